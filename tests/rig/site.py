"""A small site with a consent dialog, a login, a form and a download."""

from contextlib import asynccontextmanager

from aiohttp import web

PASSWORD = "tin-lantern-" + "4417"
_CONSENT = """<div role="dialog" style="position:fixed;inset:0;background:#fff">
  <p>We use cookies.</p>
  <button onclick="document.cookie='consent=1';this.parentNode.remove()">Accept cookies</button>
</div>"""
_LOGIN = """<h1>Sign in</h1><form method="post" action="/login">
  <label>User <input name="user"></label>
  <label>Password <input name="password" type="password"></label><button>Sign in</button></form>"""
_REPORTS = """<h1>Reports for ops</h1><form action="/export">
  <label>Month <input name="month"></label>
  <label>Region <select name="region"><option>North</option><option>South</option></select></label>
  <button>Export</button></form>"""


@asynccontextmanager
async def portal():
    """Yields its `host:port`, and the list of the requests that it gets."""
    seen = []

    async def answer(request):
        seen.append(request)
        signed_in = request.cookies.get("session") == "ops"
        if request.path == "/login" and (await request.post()).get("password") == PASSWORD:
            return web.Response(status=303, headers={"Location": "/", "Set-Cookie": "session=ops"})
        if request.path == "/export" and signed_in:
            month, region = request.query["month"], request.query["region"]
            disposition = {"Content-Disposition": f'attachment; filename="{month}.csv"'}
            return web.Response(text=f"{month},{region},42\n", headers=disposition)
        if request.path == "/echo":
            return web.Response(text=f"You sent {request.headers.get('Authorization')}")
        page = (_REPORTS if signed_in else _LOGIN) + _CONSENT * ("consent" not in request.cookies)
        return web.Response(text=f"<title>Portal</title>{page}", content_type="text/html")

    runner = web.ServerRunner(web.Server(answer), shutdown_timeout=0.01)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    try:
        yield f"127.0.0.1:{runner.addresses[0][1]}", seen
    finally:
        await runner.cleanup()
