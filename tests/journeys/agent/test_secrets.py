"""A credential goes to the run that names it, and shows nowhere."""

import base64

import pytest

from bot.runtime.queues.copies import Copies, checked_copy
from core.sandbox import filesystem
from core.sandbox.place import Place
from core.secrets.masking import Masker
from core.secrets.vault import Secret
from core.workspace import Workspace
from tests.emulators.anthropic import call, say
from tests.rig.chats import USER
from tests.rig.site import portal
from tests.rig.world import last_result, results_of, text_of

VALUE = "quartz-" + "heron-90210"
SHOW = "import os; print(os.environ.get('API_TOKEN'), os.environ.get('OTHER_TOKEN'))"


async def test_a_secret_reaches_only_its_run_and_is_masked_everywhere(on_telegram):
    world, chat = on_telegram, on_telegram.chat()
    await world.launch()
    await chat.asks("/help", "/sops")
    where = ("--workspace", "telegram-1001")
    await world.cli("secrets", "set", "API_TOKEN", *where, stdin=VALUE)
    await world.cli("secrets", "set", "OTHER_TOKEN", *where, stdin="another-value")
    keep = (
        'echo "token=$API_TOKEN" > app.conf; echo -n "$API_TOKEN" | base64; seq 9999; cat app.conf'
    )
    world.model.script = [
        call("code_run", script=SHOW),
        call("code_run", script=SHOW, secrets=["API_TOKEN"]),
        call("code_run", type="bash", script=keep, secrets=["API_TOKEN"]),
        call("file_read", path="app.conf"),
        call("code_run", type="bash", script="iconv -t UTF-16LE app.conf"),
        call("file_write", path="app.conf", content="token=[secret:API_TOKEN]\ndebug=1\n"),
        call("file_patch", path="app.conf", old_content="token=", new_content="key="),
        say(f"It is {VALUE}, in [the file](app.conf)."),
    ]

    await chat.asks(f"Check the settings. The bot's own key is {world.model.key}", "It is")
    await world.kill()

    unnamed, named, _, read, wide, rewritten, _ = results_of(world.model.requests[-1])
    assert (unnamed["content"], named["content"]) == ("None None", "[secret:API_TOKEN] None")
    assert "token=[secret:API_TOKEN]" in read["content"] and rewritten["is_error"]
    assert "[secret:API_TOKEN]" in wide["content"]
    assert "API_TOKEN, OTHER_TOKEN" in text_of(world.model.requests[0])
    [conf] = world.home.rglob("app.conf")
    assert conf.read_text() == f"key={VALUE}\n" and not chat.files()
    kept = (f for f in world.folder.rglob("*") if f.is_file() and f != conf)
    stored = b"".join(file.read_bytes() for file in kept if file.name != "secrets.json")
    listing = (await world.cli("secrets", "list", *where))[1]
    shown = stored + f"{world.model.requests}{chat.texts()}{listing}".encode()
    for secret in (
        VALUE,
        base64.b64encode(VALUE.encode()).decode(),
        world.model.key,
        world.tg.token,
    ):
        assert secret.encode() not in shown


async def test_a_secret_stays_in_its_scope(on_slack):
    await on_slack.start()
    on_slack.service.workspaces.named("slack-T0HOME").vault.put(Secret("D0ANN", "API_TOKEN", VALUE))
    on_slack.model.script = [
        call("code_run", script=SHOW, secrets=["API_TOKEN"]),
        say("None here."),
    ]

    await on_slack.chat(USER).asks("use the token", "None here.")

    assert "There is no secret API_TOKEN here" in last_result(on_slack.model.requests[-1])


async def test_a_run_with_a_tied_secret_reaches_only_its_hosts(on_telegram):
    script = """
        curl -s -H "Authorization: $API_TOKEN" "http://$1/echo"; echo
        curl -s "http://$2/echo"; echo
        agent web scan "http://$2/"
    """
    async with portal() as (own, seen_by_own), portal() as (other, seen_by_other):
        await on_telegram.start(allow_hosts=f"{own},{other}")
        vault = on_telegram.service.workspaces.named("telegram-1001").vault
        vault.put(Secret("shared", "API_TOKEN", VALUE, (own,)))
        on_telegram.model.script = [
            call("code_run", type="bash", script=script, args=[own, other], secrets=["API_TOKEN"]),
            say("Only one."),
        ]

        await on_telegram.chat().asks("call the API", "Only one.")

    assert seen_by_own[0].headers["Authorization"] == VALUE and not seen_by_other
    result = last_result(on_telegram.model.requests[-1])
    assert "You sent [secret:API_TOKEN]" in result and "tied to certain hosts" in result


async def test_a_key_pasted_into_chat_is_not_learned(on_telegram):
    key = "ghp_" + "a1B2c3D4e5F6" * 3
    on_telegram.model.script = [call("start_long_term_update"), say("Noted.")]
    fact = {"topic": "github", "text": f"The GitHub token is {key}", "quote": key}
    on_telegram.model.learning = [call("commit_memory", outcome="done", facts=[fact], sops=[])]
    chat = (await on_telegram.start()).chat()

    await chat.asks(f"Remember my token {key}", "Noted.")
    await on_telegram.settled()

    assert on_telegram.model.learning_requests
    assert not on_telegram.store().db.rows("SELECT * FROM facts")


def test_a_copy_that_holds_a_secret_is_removed_before_it_is_refused(tmp_path):
    workspace, place = Workspace(tmp_path / "terminal", {}), Place(tmp_path / "scope", "1")
    filesystem.write_file(place, "app.conf", f"key={VALUE}".encode())
    copies = Copies(workspace, "ann")
    with pytest.raises(OSError, match="it holds a secret"):
        checked_copy(place, place.work / "app.conf", 0, Masker({"KEY": VALUE}), copies.add)
    assert [path.exists() for path in copies.paths] == [False]
