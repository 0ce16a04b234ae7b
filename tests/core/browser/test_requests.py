"""What a script's result tells of the requests that were sent."""

import pytest

from core.browser.browser import BrowserError

pytestmark = pytest.mark.asyncio(loop_scope="module")

NONE_SENT = "No POST, PUT, PATCH or DELETE request was sent."


@pytest.fixture(autouse=True)
def shop(site):
    site.serve("<h1>Sign in</h1>", path="/login")
    site.serve("", path="/expired", status=302, Location="/login")
    site.serve("{}", "application/json", path="/orders")
    site.serve("No", path="/locked", status=409)


async def failure(agent, script, **options):
    with pytest.raises(BrowserError) as caught:
        await agent.run(script, **options)
    return str(caught.value)


async def test_a_fetch_that_was_redirected_or_failed_is_named_beside_the_value(agent, other_site):
    await agent.open("<p>Orders")
    foreign = other_site.serve("No other origin may read this.")
    outcome = await agent.run(
        """await fetch('/orders', {method: 'POST'}); await fetch('/locked'); await fetch('/locked')
        await fetch(args[0]).catch(() => {}); (await fetch('/expired?page=2')).status""",
        args=[foreign],
    )
    assert outcome.value == "200"
    assert outcome.changes.splitlines() == [
        "Requests that failed or were redirected:",
        "GET /locked: status 409 (2 times)",
        f"GET {foreign}: no answer",
        "GET /expired?page=2: redirected to /login, status 200",
    ]
    assert (await agent.run("goto('/expired'); location.pathname")).changes.endswith("/login")


async def test_an_error_lists_what_was_already_sent(agent):
    await agent.open("<form method=post action=/expired><button>Pay</button></form>")
    told = await failure(
        agent,
        """await fetch('/orders'); await fetch('/orders?id=1', {method: 'DELETE'})
        await fetch('/locked', {method: 'PUT'}); await click('Pay'); null.x""",
    )
    assert told.splitlines()[1:6] == [
        "It stopped at: `null.x`.",
        "Already sent, so do not repeat what worked:",
        "DELETE /orders?id=1: status 200",
        "PUT /locked: status 409",
        "POST /expired: redirected to /login, status 200",
    ]
    assert NONE_SENT in await failure(agent, "await fetch('/orders'); throw ''")
    assert NONE_SENT not in await failure(agent, "return (")


async def test_a_form_that_opens_a_tab_is_not_taken_for_no_request(agent):
    await agent.open("<form method=post action=/login target=_blank><button>Pay</button></form>")
    told = await failure(agent, "await click('Pay'); null.x")
    assert "whether that sent a form is not known" in told and NONE_SENT not in told


async def test_a_timeout_tells_how_far_the_script_got(agent):
    await agent.open("<p>Orders")
    script = """await fetch('/orders', {method: 'PATCH'}); console.log('patched')
        await new Promise(() => {}); await fetch('/locked', {method: 'POST'})"""
    assert (await failure(agent, script, timeout=2)).splitlines()[1:] == [
        "It stopped at: `await new Promise(() => {});`.",
        "Already sent, so do not repeat what worked:",
        "PATCH /orders: status 200",
        "Logged:",
        "patched",
    ]


async def test_a_write_with_no_answer_may_have_worked(agent, other_site):
    await agent.open("<p>Orders")
    url = other_site.serve("Booked, though this page may not read that.", path="/book")
    told = await failure(agent, "await fetch(args[0], {method: 'POST'})", args=[url])
    assert "/book" in other_site.visits
    assert f"(one with no answer may have worked too):\nPOST {url}: no answer" in told


async def test_a_long_list_keeps_its_ends_and_no_secret(agent):
    await agent.open("<p>Orders")
    secret = "s3cret" * 40
    told = await failure(
        agent,
        """for (let n = 1; n <= 30; n++)
          await fetch(`/${n == 15 ? 'locked' : 'orders'}?n=${n}&key=${args[0]}`, {method: 'POST'})
        null.x""",
        args=[secret],
        mask=lambda text: text.replace(secret, "[secret]"),
    )
    listed = told.splitlines()[3:]
    assert len(listed) == 21 and "s3cret" not in told
    assert listed[10] == "… 10 more: 9 with status 200, 1 with status 409"
    assert listed[-1] == "POST /orders?n=30&key=[secret]: status 200"
