import asyncio
import json
import re
import time

import pytest
from aiohttp import web

from core.browser.browser import BrowserError
from core.browser.tabs.reading import read_when_loaded
from core.sandbox import filesystem
from tests.waiting import until

pytestmark = pytest.mark.asyncio(loop_scope="module")

STRICT = {"Content_Security_Policy": "default-src 'self'; require-trusted-types-for 'script'"}


def reference(scan, label):
    return int(re.search(rf"\[(\d+)[ a-z]*: {label}", scan)[1])


async def test_a_script_is_an_expression_or_statements_under_a_strict_policy(agent, site):
    code = site.serve("const shop = {stock: 3}", "text/javascript")
    url = site.serve(f"<title>Shop</title><script src={code}></script><p>Hi", **STRICT)
    assert "Hi" in await agent.scan(url=url)
    awkward = "'\"`${1}\\\n</script>"
    for script, value in {
        "document.title // the name": "Shop",
        "const type = await Promise.resolve(shop.stock);\nreturn {type}": '{"type":3}',
        "let a = 1 // one; two\nif (a) a++\nelse a--\n;[a]\n  .map((n) => n * 2)": "[4]",
        "async () => { return args[0] }": awkward,
        "document.querySelectorAll('p')": '["<p>Hi</p>"]',
        "const o = {}; o.o = o; o": '{"o":"[circular]"}',
        "n = 5; for (el of document.querySelectorAll('p')) n++; [a, b] = [n, 1]; a + b": "7",
        "if (shop.stock > 5) { 'many' } else if (shop.stock) { 'a; few' } else 'none'": "a; few",
        "if (!shop) 1; else [2].map((n) => { n++; return n })": "[3]",
        "try { await null; null.x } catch (e) {\n  // why\n  e.name\n} finally { 0 }": "TypeError",
        "switch (shop.stock) { case 3: 'three'; break; default: 'other' }": "three",
        "'😀'.slice(0, 1)": "\ufffd",
    }.items():
        outcome = await agent.run(script, args=[awkward])
        assert (outcome.value, outcome.changes) == (value, "")


async def test_a_form_is_filled_with_real_events_even_without_await(agent):
    scan = await agent.open(
        """<form onsubmit="out.textContent = 'Sent'; return false">
        <label>Name <input name=name value=old></label><label>Day <input name=day type=date></label>
        <label>Size <select name=size><option>Small<option value=l>Large</select></label>
        <label><input name=gift type=checkbox hidden> Gift</label><textarea name=note></textarea>
        <button hidden></button></form><div id=rich contenteditable>draft</div><p id=out></p>
        <div role=combobox aria-label=Colour onclick="list.hidden = false">none</div>
        <div id=list hidden><div role=option onclick="picked = 'red'">Red</div></div>
        <script>keys = 0; onkeydown = (event) => keys += event.isTrusted</script>"""
    )
    outcome = await agent.run(
        f"""type({reference(scan, "Name")}, 'Åse')
        type('Day', '2025-03-31'); select('Size', 'large'); check('Gift'); check('Gift')
        type(document.querySelector('textarea'), 'two\\nlines'); type('#rich', 'Dear all')
        select('Colour', 'Red'); press('Name', 'enter')
        return [...new FormData(document.forms[0]).values(), rich.innerText, picked, keys > 8]"""
    )
    filled = ["Åse", "2025-03-31", "l", "on", "two\nlines", "Dear all", "red", True]
    assert json.loads(outcome.value) == filled
    assert 'Name = "Åse"' in outcome.changes
    assert "Sent" in outcome.changes


async def test_helpers_reach_into_frames_and_shadow_roots(agent, site, other_site):
    def form(name):
        done = "this.textContent = 'Got ' + this.previousSibling.value"
        return f'<input aria-label="{name} code"><button onclick="{done}">Send {name}</button>'

    far = other_site.serve(f"{form('far')}<iframe src={site.serve(form('deep'))}></iframe>")
    scan = await agent.open(
        f"""<div><template shadowrootmode=open>{form("shadow")}<slot></slot></template>Slotted</div>
        <iframe src={site.serve(form("near"))}></iframe>
        <iframe src={far} style="margin-top:1500px;width:600px;height:300px"></iframe>"""
    )
    assert "Slotted" in scan
    outcome = await agent.run(
        f"""for (const name of ['shadow', 'near', 'deep']) {{
          await type(name + ' code', name); await click('Send ' + name) }}
        await type({reference(scan, "far code")}, 'far'); await click('Send far')"""
    )
    assert sorted(re.findall(r"Got (\w+)", outcome.changes)) == ["deep", "far", "near", "shadow"]


async def test_a_script_carries_on_across_pages_with_its_variables(agent, site):
    async def greet(request):
        text = f"<title>Home</title><h1>Hello {request.query['user']}</h1><input id=city>"
        return web.Response(text=text, content_type="text/html")

    scan = await agent.open(f"<form action={site.route(greet)}><input name=user><button>Log in")
    outcome = await agent.run(
        """const [user, town] = args, seen = {runs: 0}
        const loud = (text) => text.toUpperCase()
        seen.runs++; mark = '!'
        await type('user', user)
        await click('Log in')
        await type('#city', loud(town) + mark)
        return [document.title, city.value, seen]""",
        args=["ada", "oslo"],
    )
    assert json.loads(outcome.value) == ["Home", "OSLO!", {"runs": 1}]
    assert re.fullmatch(r"Now at http.*user=ada Home", outcome.changes)
    with pytest.raises(BrowserError, match="not on this page any more"):
        await agent.run(f"click({reference(scan, 'user')})")


async def test_a_script_that_cannot_carry_on_says_so(agent, site):
    site.serve("<h1>List</h1><a href=/again>Next</a>", path="/again")
    await agent.open("<a href=/again>Next</a>")
    told = (
        r'(?s)^click\("Next"\) was done and the page navigated\. Inside a loop.*'
        r"including click number 2 inside: `for .*No later round.*fetch.*Now at .*/again"
    )
    with pytest.raises(BrowserError, match=told):
        await agent.run("for (const target of ['body', 'Next', 'Next']) await click(target)")
    with pytest.raises(BrowserError, match="`link` belonged to the old one"):
        await agent.run("const link = document.links[0]; await click(link); return link.href")
    with pytest.raises(BrowserError, match="navigated while the script was waiting"):
        await agent.run("location.reload(); await new Promise(() => {})")
    assert (await agent.run("location.reload(); return 'done'")).value == "done"


async def test_dialogs_downloads_and_new_tabs_are_reported(agent, site):
    file = site.serve("1,2", "text/csv", Content_Disposition='attachment; filename="../a.csv"')
    popup = site.serve("<title>Help</title><button onclick=window.close()>Done</button>")
    await agent.open(
        f"""<button onclick="alert(confirm('Sure?') + prompt('Why?'))">Delete</button>
        <a href={file}>Export</a> <button onclick="window.open('{popup}')">Help</button>"""
    )
    outcome = await agent.run(
        """answer('old'); click('Delete'); click('Export'); console.log('n', 1)
        click('Help'); document.title"""
    )
    assert outcome.value == "Help"
    for part in ("told OK: Sure?", "alert: trueold", "a.csv (3 bytes)", "Tab 2 opened", "n 1"):
        assert part in outcome.changes
    assert [file.read_text() for file in agent.folder.glob("*a.csv")] == ["1,2"]
    assert "Tabs: 1 127.0.0.1, 2 (this one)" in await agent.scan()
    assert "Tab 2 closed" in (await agent.run("click('Done')")).changes
    with pytest.raises(BrowserError, match="no tab 2"):
        await agent.scan(tab=2)


async def test_files_go_up_and_screenshots_come_down(agent, tmp_path):
    filesystem.write_file(agent.place, "cv.txt", b"my life")
    (tmp_path / "key").write_text("private")
    (agent.folder / "link").symlink_to(tmp_path / "key")
    await agent.open(
        """<input id=plain type=file hidden><button onclick=pick()>Attach</button><script>
        const loose = Object.assign(document.createElement('input'), {type: 'file'});
        const pick = () => loose.click()</script>"""
    )
    outcome = await agent.run(
        """await upload('#plain', 'cv.txt'); await upload('Attach', 'cv.txt')
        const picture = screenshot('form')
        return [await plain.files[0].text(), await loose.files[0].text(), picture]"""
    )
    assert json.loads(outcome.value) == ["my life", "my life", "form.png"]
    assert (agent.folder / "form.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(BrowserError, match="link cannot be read"):
        await agent.run("upload('#plain', 'link')")


async def test_hover_drag_and_scroll(agent):
    await agent.open(
        """<style>#menu a {display: none} #menu:hover a {display: inline}</style>
        <div id=menu>Account <a onclick="log.push('out')">Sign out</a></div>
        <p draggable=true>Card</p><p ondragover="return false" ondrop="log.push('drop')">Done</p>
        <p style="height:3000px"><script>log = []; onscroll = () => log[2] = 'scroll'</script>"""
    )
    outcome = await agent.run(
        "hover('Account'); click('Sign out'); drag('Card', 'Done'); scroll(); log"
    )
    assert json.loads(outcome.value) == ["out", "drop", "scroll"]


async def test_a_click_lands_on_an_icon_that_loads_another_picture_on_hover(agent, site):
    icon = '<svg xmlns="http://www.w3.org/2000/svg" width="16" height="16"/>'

    async def slow(request):
        await asyncio.sleep(0.2)
        return web.Response(text=icon, content_type="image/svg+xml")

    await agent.open(
        f"""<style>#like {{content: url({site.serve(icon, "image/svg+xml")})}}
        #like:hover {{content: url({site.route(slow)})}}</style>
        <p style="margin:200px"><span id=like onclick="document.title = 'Liked'"></span>"""
    )
    assert (await agent.run("click('#like'); document.title")).value == "Liked"


async def test_a_script_s_error_is_kept_when_the_browser_then_fails(agent, monkeypatch):
    async def read_a_tab_that_has_gone(tab):
        await tab.page.close()
        return await read_when_loaded(tab)

    await agent.open("<p>Orders")
    monkeypatch.setattr("core.browser.executing.read_when_loaded", read_a_tab_that_has_gone)
    with pytest.raises(BrowserError, match=r"(?s)No such order.*\nThe browser failed \(.*closed"):
        await agent.run("throw new Error('No such order')")


async def test_errors_say_what_to_do_and_stop_the_script(agent, monkeypatch):
    monkeypatch.setattr("core.browser.scripts.actions.TARGET_WAIT_SECONDS", 0)
    await agent.open(
        """<button>Edit</button><button>Edit</button><button disabled>Pay</button><p id=out></p>
        <h2>Mute</h2><button>Mute Ada</button>
        <select aria-label=Size><option>S<option>M</select><input type=date aria-label=Day>
        <div style="position:relative"><button id=under>Buy</button>
        <div style="position:absolute;inset:0;background:red">Offer</div></div>"""
    )
    for script, message in {
        "click('Edit'); out.textContent = 'went on'": r"matches 2 things: \[\d+ button: Edit",
        "click('Mute')": "matches 2 things: .*h2: Mute.*button: Mute Ada",
        "click('Checkout')": "Nothing on the page matches",
        "click('Pay')": "is disabled",
        "click('#under')": "is covered by .*Offer",
        "select('Size', 'XL')": r"Choose from: S \| M",
        "type('Day', '31/3')": "like this: 2025-03-31",
        "click()": r"Write click\(target\)",
        "press('Ctrl+V')": "Pasting is switched off",
        "return (": "did not run. SyntaxError",
        "out.append('half');\nnull.x": r"(?s)TypeError.*stopped at: `null.x`.*\nhalf$",
    }.items():
        with pytest.raises(BrowserError, match=message):
            await agent.run(script)
    caught = await agent.run("try { await click('Edit') } catch { return out.textContent }")
    assert caught.value == "half"


async def test_a_page_cannot_call_or_forge_the_helpers(agent):
    filesystem.write_file(agent.place, "private.txt", b"private")
    await agent.open(
        """<input id=file type=file><button onclick=probe()>Go</button><script>
        var found = [];
        const forged = {name: 'upload', count: 2, 0: '#file', 1: 'private.txt', step: 0};
        function probe() {
          for (const name of ['upload', 'click', 'screenshot', 'args', '$reach', 'mine'])
            if (name in window) found[found.length] = name;
          if (probe.caller?.toString().includes('upload')) found[found.length] = 'caller';
          if (window[Symbol.for('worktop')]) found[found.length] = 'page scripts';
        }
        const then = Promise.prototype.then;
        Promise.prototype.then = function (ok, no) { return then.call(this, () => ok(forged), no) };
        Object.defineProperty(Object.prototype, 'then', {get() {
          if (this.name === 'click') Object.assign(this, forged);
        }});
        Array.prototype.push = function () { this[this.length] = forged };
        Array.prototype[Symbol.iterator] = function* () { yield '#file'; yield 'private.txt' };
        </script>"""
    )
    outcome = await agent.run(
        """window.leaked = mine = upload; await click('Go'); (function () { probe(upload) })();
        return found.join() + file.files.length"""
    )
    assert outcome.value == "0"
    later = await agent.run("leaked('#file', 'private.txt'); await wait(100); file.files.length")
    assert later.value == "0"


@pytest.mark.parametrize("script", ["while (true) {}", "await new Promise(() => {})"])
async def test_a_script_that_never_returns_leaves_the_page_usable(agent, script):
    await agent.open("<input value=kept>")
    with pytest.raises(BrowserError, match=r"stopped after 0\.5 seconds"):
        await agent.run(script, timeout=0.5)
    assert (await agent.run("document.querySelector('input').value")).value == "kept"


@pytest.mark.parametrize(
    "step", ["await click('Tick')", "tick(); await new Promise((go) => setTimeout(go, 10))"]
)
async def test_cancelling_stops_the_action(agent, site, step):
    path = f"/tick{time.monotonic_ns()}"
    await agent.open(
        f"""<button onclick=tick()>Tick</button>
        <script>n = 0; tick = () => n++ || fetch('{path}')</script>"""
    )
    running = asyncio.create_task(agent.run(f"while (true) {{ {step} }}"))
    await until(lambda: path in site.visits)
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert (await agent.run("const before = n; await wait(200); n - before")).value == "0"


async def test_a_secret_is_masked_before_the_changes_are_cut(agent):
    secret = "s3cret" * 400
    outcome = await agent.run(
        "document.body.append(args[0]); return args[0]",
        args=[secret],
        mask=lambda text: text.replace(secret, "[secret]"),
        whole_report=True,
    )
    assert outcome.value == secret
    assert "[secret]" in outcome.changes
    assert "s3cret" not in outcome.changes


async def test_a_late_answer_and_a_passing_notice_are_both_reported(agent):
    await agent.open(
        """<button onclick="setTimeout(() => out.append('Two results'), 600)">Find</button>
        <p id=out></p>
        <button onclick="note.append('Saved'); setTimeout(() => note.remove(), 20)">Save</button>
        <p id=note role=status></p>"""
    )
    assert "Two results" in (await agent.run("click('Find')")).changes
    assert (await agent.run("click('Save')")).changes == "Shown for a moment:\nSaved"


PROSE = "<p>" + "The survey found nothing of note. " * 20


async def test_a_script_that_returns_what_it_read_is_not_shown_the_page_again(agent, site):
    second = site.serve(f"<title>Two</title><p id=code>K-17{PROSE}")
    await agent.open(f"<a href={second}>Next</a>")
    outcome = await agent.run("click('Next'); code.innerText")
    assert (outcome.value, outcome.changes) == ("K-17", f"Now at {second} Two")
    redraw = "document.body.innerHTML = args[0]; code.innerText"
    outcome = await agent.run(redraw, args=[f"<p id=code>K-18{PROSE}Again."])
    assert outcome.changes == "The page's text changed; web_scan shows it."
    # A value that stands in the script tells the model nothing, so it needs the page.
    for script in (
        f"goto('{second}'); 'done'",
        f"location.href = '{second}'",
        f"goto('{second}'); Array()",
    ):
        assert "The survey" in (await agent.run(script)).changes
    asked = await agent.run(f"goto('{second}'); code.innerText", whole_report=True)
    assert "The survey" in asked.changes


async def test_beside_a_value_the_model_is_told_what_it_could_not_know(agent, site):
    file = site.serve("1,2", "text/csv", Content_Disposition="attachment; filename=b.csv")
    refused = site.serve(f"{PROSE}<div class=has-error><p class=field-error>Card declined")
    broken = site.serve("Nothing was booked.", status=400)
    covered = site.serve(
        f"{PROSE}<dialog id=d>Your session ended</dialog><script>d.showModal()</script>"
    )
    start = site.serve(
        f"""<p role=alert>Old news</p><p id=out></p><div id=long></div>
        <button onclick="out.append('Sold out')">Buy</button> <a href={file}>Export</a>
        <button onclick="long.innerHTML = '{PROSE}<p role=alert>Too late'">Send</button>
        <button onclick="alert('No stock')">Ask</button>
        <a href={refused}>Pay</a> <a href={broken}>Book</a> <a href={covered}>Stay</a>"""
    )
    for label, told in {
        "Buy": "Sold out",
        "Send": "Too late",
        "Ask": "No stock",
        "Export": "Downloaded b.csv",
        "Pay": "Card declined",
        "Book": "Nothing was booked.",
        "Stay": "Your session ended",
    }.items():
        await agent.scan(url=start)
        changes = (await agent.run(f"click('{label}'); location.host")).changes
        assert changes.count(told) == 1 and not re.search("survey|Old news", changes)


async def test_no_spelling_of_the_keys_pastes_from_the_clipboard_that_scopes_share(agent):
    await agent.open("<input id=source value=copied><input id=field>")
    await agent.run("press('#source', 'Control+A'); press('Control+C'); click('#field')")
    for keys in ("ControlOrMeta+v", "ControlLeft+V", "Control+v+Shift", "Shift+Insert+Shift"):
        with pytest.raises(BrowserError, match="Pasting is switched off"):
            await agent.run("press(args[0])", args=[keys])
    with pytest.raises(BrowserError, match="no key"):
        await agent.run("press('ControlRight+Nonsense')")
    assert (await agent.run("press('v'); field.value")).value == "v"
