import asyncio
import re
import subprocess

import pytest
from aiohttp import web

from core.browser.browser import BrowserError
from core.sandbox.place import Place, foreign_owner

pytestmark = pytest.mark.asyncio(loop_scope="module")

PROSE = "The harbour lay quiet that morning, and the boats knocked softly against the quay. "


def unnumbered(scan):
    return re.sub(r"\[\d+(: | )", "[", scan)


async def test_the_article_comes_before_a_long_menu_which_folds(agent):
    menu = "".join(f"<li><a href=/s/{n}>Section {n}</a>" for n in range(300))
    scan = await agent.open(
        f"""<title>News</title><div class=site-menu><ul>{menu}</ul></div>
        <header><input aria-label=Find></header>
        <div><h1>Quiet harbour</h1><p>{PROSE * 5}<a href=/boats?size=2>Boats</a><p>{PROSE * 9}
        <table><tr><th>Boat<th>Note<th>Price<tr><td>Gull<td><td><s>$12</s> $9</table>
        <table><tr><th rowspan=2>Port<th colspan=2>Tide<tr><th>Low<th>High
        <tr><td rowspan=3>Oslo<td>1|2<td rowspan=2>9<tr><td>3<tr><td>4<td>5<tr><td>Bodø<td>6</table>
        <pre>def f():\n    return 1</pre><ol start=3><li>Cast off</ol></div>"""
    )
    assert scan.startswith("Title: News\nURL: http://")
    assert scan.split("\n\n")[1].startswith("# Quiet harbour")
    for part in (
        "[Boats](/boats?size=2)",
        "| Boat | Note | Price |\n| Gull | | [struck out: $12] $9 |",
        "| Port | Tide | |\n| Port | Low | High |\n| Oslo | 1\\|2 | 9 |\n| Oslo | 3 | 9 |",
        "| Oslo | 4 | 5 |\n| Bodø | 6 |",
        "def f():\n    return 1\n3. Cast off",
        "[text: Find]",
        "292 more like these",
    ):
        assert part in unnumbered(scan)
    assert "Section 200" not in scan
    assert "Section 200" in await agent.scan(page=2)
    assert not re.search(r"\[\d", await agent.scan(text_only=True))


async def test_a_long_table_folds_so_that_what_follows_it_is_seen(agent):
    rows = "".join(f"<tr><td>Order {n}<td>Paid in full" for n in range(2000))
    scan = await agent.open(f"<table>{rows}</table><p>Total: 2000 <button>Next</button>")
    assert len(scan) <= 10_000
    assert "| Order 0 | Paid in full |" in scan
    assert "Total: 2000 [button: Next]" in unnumbered(scan)
    assert "| Order 1777 |" in await agent.scan(keyword="order 1777")


async def test_fields_show_label_value_options_and_state(agent):
    countries = "".join(f"<option>Land {n}" for n in range(100))
    scan = await agent.open(
        f"""<label>Name <input value=Ada required></label>
        <label for=p>Password</label><input id=p type=password value=hunter2>
        <div><span>Phone</span> <input> - <input></div>
        <p><input type=checkbox checked> Remember me</p>
        <label><input type=radio style="display:none">Express</label>
        <select aria-label=Size><option>S<option selected>M</select>
        <select aria-label=Country>{countries}</select>
        <button disabled aria-label=Save><svg></svg></button>
        <div contenteditable aria-label=Notes>Dear all</div>
        <span id=more>Show more</span><script>more.addEventListener('click', () => {{}})</script>
        <a href=#later>Check in</a><div id=later hidden><input placeholder=Surname></div>"""
    )
    for part in (
        '[text: Name = "Ada", required]',
        "[password: Password = (filled)]",
        "[text: Phone] - [text: Phone (part 2)]",
        "[checkbox: Remember me, checked]",
        "[radio: Express]",
        '[select: Size = "M"; options: S | M]',
        "100 options: Land 0",
        "[button: Save, disabled]",
        "[editor: Notes] Dear all",
        "[clickable: Show more]",
        "[Check in; opens fields: Surname]",
    ):
        assert part in unnumbered(scan)
    assert scan.count("Remember me") == 1
    assert "Land 57" in await agent.scan(keyword="land 57")
    shown = await agent.run("p.type = 'text'")
    assert "hunter2" not in scan + shown.changes + await agent.scan()


async def test_a_choice_shows_the_value_that_it_sends_where_that_is_not_its_label(agent):
    lands = "".join(f"<option value=c{n}>Land {n}" for n in range(100))
    scan = await agent.open(
        f"""<select aria-label=Size><option value="">Any<option value=S>S<option value=l>Large
        </select><select aria-label=Country>{lands}</select>
        <label><input type=radio name=post value=2>Express</label>
        <label><input type=checkbox name=gift>Gift</label>"""
    )
    assert 'options: Any="" | S | Large="l"]' in scan
    assert 'Express, name=post, value="2"]' in scan and "checkbox: Gift]" in scan
    assert 'options: Land 57="c57"]' in await agent.scan(keyword="land 57")
    for option in ("Large", "l", 'Large="l"'):
        script = "select('Size', 'Any'); select('Size', args[0]); document.body.firstChild.value"
        assert (await agent.run(script, args=[option])).value == "l"


async def test_hidden_and_covered_things_are_dropped(agent):
    scan = await agent.open(
        """<p style="display:none">gone1
        <p style="visibility:hidden">gone2 <b style="visibility:visible">kept1</b>
        <p style="opacity:0">gone3<p style="position:absolute;left:-9999px">gone4
        <div style="height:0;overflow:hidden">gone5</div><p style="font-size:0">gone6
        <p style="position:absolute;clip:rect(0,0,0,0)">gone7</p>
        <details><summary>kept2</summary>gone8</details><input type=hidden value=gone9>
        <div style="position:relative"><p>gone10 <button>gone11</button></p>
          <div style="position:absolute;inset:0;background:white">kept3</div></div>
        <div style="height:40px;overflow:auto"><p style="margin-top:60px">kept4</div><p>kept5</p>
        <div style="position:fixed;inset:0;z-index:-1;background:#eee"></div>
        <button style="transform:scale(0)">gone12</button><p style="scale:1 0">gone13</p>
        <ul style="transform:scaleY(0);position:absolute"><li><a href=/x>gone14</a></ul>
        <p style="text-indent:-9999px">gone15<p style="clip-path:inset(100%)">gone16
        <p style="position:absolute;left:9999px">gone17
        <p style="position:absolute;left:9999px">gone18
        <p style="color:transparent">gone19
        <p style="color:#123;background:#123">gone22<p style="clip-path:inset(50% 0 0 0)">kept6
        <p style="background:linear-gradient(red,blue) text;color:transparent"><b>kept7</b></p>
        <button style="text-indent:-9999px;width:30px">kept8</button>
        <label><input type=checkbox style="transform:scale(0)">kept9</label>
        <div style="overflow:auto"><table style="width:9000px"><tr><td>Far
          <td style="position:relative">kept10</table></div>
        <p style="margin-top:3000px;opacity:0;transition:opacity 1s">kept11
        <p style="opacity:0;transform:translateY(20px)">kept12<p style="opacity:0">gone23
        <p style="color:#fff">gone20 <a href=/x style="color:#fff">gone21</a></p>
        <div style="position:relative"><p>gone24 <button>gone25</button></p>
          <div style="position:absolute;inset:0;background:white">kept13</div></div>
        <div style="position:relative"><div style="position:absolute;inset:0;background:navy"></div>
          <p style="position:relative;color:white">kept14</div>
        <div style="position:relative"><p>kept15</p>
          <div style="position:absolute;inset:0;background:navy;opacity:0"></div></div>"""
    )
    assert "gone" not in scan
    assert sorted(map(int, re.findall(r"kept(\d+)", scan))) == list(range(1, 16))
    assert (await agent.run("scrollY")).value == "0"


@pytest.mark.parametrize(
    "dialog",
    [
        "<dialog id=d>We use cookies <button onclick=d.close()>Agree</button></dialog>"
        "<script>d.showModal()</script>",
        """<div id=d><div style="position:fixed;inset:0;background:#0008"></div>
        <div style="position:fixed;bottom:0;background:white">We use cookies
        <button onclick=d.remove()>Agree</button></div></div>""",
    ],
)
async def test_a_dialog_is_shown_in_place_of_what_it_covers(agent, dialog):
    scan = await agent.open(f"<h1>Shop</h1><p style='margin-top:2000px'>Far below</p>{dialog}")
    assert "A dialog covers the page" in scan
    assert "We use cookies [button: Agree]" in unnumbered(scan)
    assert "Shop" not in scan
    assert "Far below" not in scan
    assert "# Shop" in (await agent.run("click('Agree')")).changes


async def test_a_page_that_renders_late_is_waited_for(agent, site):
    async def slow(request):
        await asyncio.sleep(0.4)
        return web.Response(text="Three orders")

    load = f"async () => app.textContent = await (await fetch('{site.route(slow)}')).text()"
    late = f"<div id=app></div><script>setTimeout({load}, 700)</script>"
    assert "Three orders" in await agent.open(f"<p>{PROSE * 15}{'<i></i>' * 1500}{late}")
    assert "Three orders" in await agent.open(f"<iframe src={site.serve(f'Loading…{late}')}>")


async def test_json_text_and_downloads_are_read(agent, site):
    json = site.serve('{\n  "city": "Århus",\n  "id": 12345678901234567890\n}', "application/json")
    assert '{"city": "Århus","id": 12345678901234567890}' in await agent.scan(url=json)
    json = site.serve(r'{"name":"M\u00fcller \ud83d\ude00 \\u00fc \u0022"}', "application/json")
    assert r'"Müller 😀 \\u00fc \u0022"' in await agent.scan(url=json, keyword="Müller")
    words = "Le café de la gare est fermé, désolé."
    for encoding in ("utf-8", "cp1252"):
        undeclared = site.serve(f"{' ' * 200_000}<button>{words}</button>".encode(encoding))
        assert words in await agent.scan(url=undeclared)
    assert "naïve <b>\n  text" in await agent.scan(
        url=site.serve("naïve <b>\n  text", "text/plain")
    )
    attached = 'attachment; filename="sales.csv"'
    scan = await agent.scan(url=site.serve("a,b\n1,2", "text/csv", Content_Disposition=attached))
    assert "Downloaded sales.csv" in scan
    assert "a,b\n1,2" in scan
    scan = await agent.scan(url=site.serve(b"%PDF-1.4\n", "application/pdf", path="/paper.pdf"))
    assert "file_read" in scan
    assert (agent.folder / "paper.pdf").read_bytes() == b"%PDF-1.4\n"


async def test_chromium_runs_in_its_own_sandbox_where_the_system_allows(agent):
    if subprocess.run(["unshare", "--user", "true"], user=foreign_owner()).returncode:
        pytest.skip("This system has no unprivileged user namespaces.")
    assert await agent.browser.check()


async def test_an_error_status_is_said(agent, site):
    scan = await agent.scan(url=site.serve("<h1>No such order", status=404))
    assert "(status 404)" in scan
    assert "No such order" in scan


@pytest.mark.parametrize(
    "url", ["file:///etc/hostname", "chrome://version", "view-source:http://a", "data:,a", "/tmp/a"]
)
async def test_only_http_is_opened(agent, url):
    with pytest.raises(BrowserError, match="only whole http and https"):
        await agent.scan(url=url)


async def test_no_redirect_or_script_reaches_a_file(agent, site, tmp_path):
    file = (tmp_path / "private.txt").as_uri()
    with pytest.raises(BrowserError, match="other than http"):
        await agent.scan(url=site.serve("", status=302, Location=file))
    await agent.open(f"<a href='{file}'>Open</a>")
    await agent.run("await click('Open'); location.href = args[0]", args=[file])
    assert (await agent.run("location.protocol")).value == "http:"
    with pytest.raises(BrowserError, match="only whole http"):
        await agent.run("goto(args[0])", args=[file])


async def test_nothing_reaches_a_server_that_the_policy_refuses(agent, site, private_site):
    inside = private_site.serve("secret")
    for url in (
        inside,
        inside.replace("http:", "https:"),
        site.serve("", status=302, Location=inside),
    ):
        with pytest.raises(BrowserError, match=r"Worktop refused .* WORKTOP_"):
            await agent.scan(url=url)

    packets = []

    class Listener(asyncio.DatagramProtocol):
        def datagram_received(self, data, address):
            packets.append(data)

    loop = asyncio.get_running_loop()
    udp, _ = await loop.create_datagram_endpoint(Listener, local_addr=("127.0.0.1", 0))
    work = f"oninstall = (e) => e.waitUntil(fetch('{inside}').catch(() => {{}}))"
    await agent.open(f"<img src={inside}><iframe src={inside}></iframe>")
    await agent.run(
        """const [url, worker, stun] = args;
        await fetch(url, {mode: 'no-cors'}).catch(() => {});
        await new Promise((done) => new WebSocket(url.replace('http', 'ws')).onclose = done);
        await navigator.serviceWorker.register(worker);
        await navigator.serviceWorker.ready;
        const call = new RTCPeerConnection({iceServers: [{urls: stun}]});
        call.createDataChannel('');
        await call.setLocalDescription();
        for (let n = 0; n < 20 && call.iceGatheringState !== 'complete'; n++) await wait(20);""",
        args=[
            inside,
            site.serve(work, "text/javascript"),
            f"stun:127.0.0.1:{udp.get_extra_info('sockname')[1]}",
        ],
    )
    udp.close()
    assert private_site.visits == []
    assert packets == []


async def test_a_refused_request_names_the_setting_to_its_own_session(
    agent, private_site, tmp_path
):
    neighbours = [Place(agent.place.root, "other"), Place(tmp_path / "scope", "thread")]
    url = agent.site.serve("<p>Hi")
    for place in (agent.place, *neighbours):
        await agent.browser.scan(place, url=url)
    for script in (
        "await fetch(`http://${args[0]}`).catch(() => {})",
        "await fetch(`https://${args[0]}`).catch(() => {})",
        "await new Promise((done) => new WebSocket(`ws://${args[0]}`).onclose = done)",
    ):
        outcome = await agent.run(script, args=[private_site.host])
        assert re.search(rf"refused {private_site.host}.* WORKTOP_", outcome.changes)
    for place in (agent.place, *neighbours):
        assert "refused" not in await agent.browser.scan(place)
