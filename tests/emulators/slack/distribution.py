"""Events over HTTP, and installs into many teams by OAuth."""

import hmac
import json
import socket
import time
from dataclasses import dataclass
from urllib.parse import urlencode

import aiohttp
from aiohttp import web
from yarl import URL

from tests.emulators.slack.rules import require
from tests.emulators.slack.web_api import WebApi
from tests.emulators.slack.workspace import BOT


@dataclass
class Page:
    """Where an installer's browser ended up."""

    status: int
    text: str
    url: URL
    cookie: str


class Distribution(WebApi):
    signing_secret = "emulated-signing-secret"
    client_id, client_secret = "1001.2002", "emulated-client-secret"

    def __init__(self):
        super().__init__()
        self.site = ""
        """The origin of the bot's own pages."""
        self.over_http = False
        """Whether events go to that site, and not down a socket."""
        self._codes = {}

    @property
    def connected(self):
        if self.site:
            with socket.socket() as probe:
                if probe.connect_ex((URL(self.site).host, URL(self.site).port)):
                    return False
        return self.over_http or super().connected

    async def post(self, body, *, secret=None, age=0, kind="application/json", headers=()):
        """Send a signed request. Return the status and the text of the answer."""
        moment, key = str(int(time.time()) - age), secret or self.signing_secret
        digest = hmac.new(key.encode(), f"v0:{moment}:{body}".encode(), "sha256").hexdigest()
        signed = {"X-Slack-Request-Timestamp": moment, "X-Slack-Signature": f"v0={digest}"}
        async with aiohttp.request(
            "POST",
            f"{self.site}/slack/events",
            data=body.encode(),
            headers=signed | {"Content-Type": kind} | dict(headers),
        ) as response:
            return response.status, await response.text()

    async def _push(self, frame):
        if not self.over_http:
            return await super()._push(frame)
        body, kind = json.dumps(frame["payload"]), "application/json"
        if frame["type"] != "events_api":
            form = {"payload": body} if frame["type"] == "interactive" else frame["payload"]
            body, kind = urlencode(form), "application/x-www-form-urlencoded"
        retry = {"X-Slack-Retry-Num": str(frame["retry_attempt"])} if frame["retry_attempt"] else {}
        try:
            status, _ = await self.post(body, kind=kind, headers=retry)
        except aiohttp.ClientError:
            return None
        return self.acked.append(frame["envelope_id"]) if status == 200 else None

    async def install(self, team, user, *, same_browser=True):
        """Click through /slack/install. A team that starts with E is a whole organisation."""
        async with aiohttp.request("GET", f"{self.site}/slack/install") as start:
            link = URL((await start.text()).split('<a href="')[1].split('"')[0].replace("amp;", ""))
            cookie = start.headers["Set-Cookie"].partition(";")[0]
        assert str(link.origin()) == self.origin, f"the page leads away, to {link}"
        choice = {"Cookie": f"team={team}; user={user}"}
        async with aiohttp.request("GET", link, headers=choice, allow_redirects=False) as consent:
            assert consent.status == 302, await consent.text()
            return await self.visit(URL(consent.headers["Location"]), cookie * same_browser)

    async def visit(self, url, cookie):
        async with aiohttp.request("GET", url, headers={"Cookie": cookie}) as page:
            return Page(page.status, await page.text(), url, cookie)

    async def uninstall(self, team, *, tell=True):
        """Kill the team's tokens, and return the envelopes that say so."""
        self.revoked |= {token for token, holder in self.tokens.items() if holder == team}
        whole = team.startswith("E")
        place = {"enterprise_id": team} if whole else {"team_id": team}
        wrapper = {"type": "event_callback", "event_time": int(time.time())} | place
        wrapper["authorizations"] = [place | {"is_enterprise_install": whole}]
        events = [{"type": "tokens_revoked", "tokens": {"bot": [BOT]}}, {"type": "app_uninstalled"}]
        return [await self.deliver("events_api", wrapper | {"event": e}) for e in events if tell]

    def token_of(self, team):
        return [token for token, holder in self.tokens.items() if holder == team][-1]

    async def _serve_authorize(self, request):
        query = request.query
        if query.get("client_id") != self.client_id or query.get("user_scope"):
            raise web.HTTPBadRequest(text="invalid_client_id, or scopes that the app lacks")
        code = self._new_id("code-")
        self._codes[code] = (request.cookies["team"], request.cookies["user"], query["scope"])
        back = URL(f"{self.site}/slack/oauth_redirect").with_query(code=code, state=query["state"])
        raise web.HTTPFound(back)

    def _call(self, method, token, arguments):
        if method == "auth.revoke":
            require(token in self.tokens, "invalid_auth")
            self.revoked.add(token)
            return {"revoked": True}
        if method != "oauth.v2.access":
            return super()._call(method, token, arguments)
        require(
            token == aiohttp.encode_basic_auth(self.client_id, self.client_secret), "bad_client"
        )
        require(arguments.get("code") in self._codes, "invalid_code")
        team, user, scope = self._codes.pop(arguments["code"])
        self.tokens[token := self._new_id(f"xoxb-{team}-")] = team
        self.scopes, whole = set(scope.split(",")), team.startswith("E")
        organisation = team if whole else self.grid.get(team)
        return {
            "app_id": "A0WORKTOP",
            "authed_user": {"id": user},
            "scope": scope,
            "token_type": "bot",
            "access_token": token,
            "bot_user_id": BOT,
            "team": None if whole else {"id": team, "name": team},
            "enterprise": organisation and {"id": organisation, "name": organisation},
            "is_enterprise_install": whole,
        }
