"""What a task can reach: its scope's home and a read-only system, and nothing else."""

import os
import shutil
from pathlib import Path

from tests.emulators.anthropic import call, say
from tests.rig.chats import OWNER, USER
from tests.rig.world import last_result, results_of, text_of
from tests.waiting import skip_ahead, until

SEARCH = """
import os, sys
for top in os.listdir('/'):
    if top in ('usr', 'opt', 'bin', 'sbin', 'lib', 'lib64', 'dev', 'sys', 'proc'):
        continue
    for folder, _, files in os.walk('/' + top):
        found = (name for name in files if name.endswith(('.db', '.env', '-wal', 'private.txt')))
        print(*found, end='')
for path in sys.argv[1:]:
    print('seen' if os.path.exists(path) else 'absent', end=' ')
for process in filter(str.isdigit, os.listdir('/proc')):
    for part in ('environ', 'cmdline'):
        try:
            print(open(f'/proc/{process}/{part}').read().count('TOKEN'), end='')
        except OSError:
            pass
print('', os.getuid() != 0, os.access('/usr', os.W_OK))
"""


async def test_no_token_database_or_foreign_file_is_within_reach(either):
    (either.folder / ".env").write_text(f"ANTHROPIC_API_KEY={either.model.key}\n")
    (either.folder / "private.txt").write_text("a host user's diary")
    either.model.script = [call("file_write", path="private.txt", content="a diary"), say("Kept.")]
    await either.launch()
    await either.chat(USER).asks("keep this", "Kept.")
    [theirs] = either.home.rglob("private.txt")
    database = next(either.home.rglob("worktop.db"))
    hidden = [theirs, database, either.folder / ".env", either.folder / "private.txt", Path.home()]
    hidden += ["/etc/shadow", f"/proc/{either.process.pid}/environ"]
    hidden = list(map(str, hidden))
    links = "import os, sys; [os.symlink(p, f'link{n}') for n, p in enumerate(sys.argv[1:])]"
    paths = [*hidden, *(f"link{n}" for n in range(len(hidden))), "../../../../../worktop.db"]
    either.model.script = [
        call("code_run", script=SEARCH, args=hidden),
        call("code_run", script=links, args=hidden),
        [call("file_read", path=path) for path in paths],
        say("Nothing read."),
        [call("file_write", path=f"link{n}", content="x", mode="append") for n in (0, 3)],
        say("Nothing there."),
    ]

    chat = either.chat(OWNER)
    await chat.asks("look around", "Nothing read.")
    searched, _, *attempts = results_of(either.model.requests[-1])
    await chat.asks("now write", "Nothing there.")

    *found, tokens, unprivileged, writable = searched["content"].partition("\n")[0].split()
    assert found == ["absent"] * len(hidden) and set(tokens) == {"0"}
    assert (unprivileged, writable) == ("True", "False")
    assert len(attempts) == len(paths) and all(attempt["is_error"] for attempt in attempts)
    assert "diary" not in "".join(map(text_of, either.model.requests[2:]))
    assert theirs.read_text() == "a diary"
    assert (either.folder / "private.txt").read_text() == "a host user's diary"


async def test_a_script_that_waits_for_input_or_for_ever_ends_with_what_it_printed(on_telegram):
    sleep = 'echo "so far $1"; touch printed; sleep 999'
    on_telegram.model.script = [
        call("code_run", script="input('continue? ')"),
        call("code_run", type="bash", script=sleep, args=["$x"], timeout=20),
        say("Neither finished."),
    ]

    chat = (await on_telegram.start()).chat()
    await chat.say("run them")
    await until(lambda: list(on_telegram.home.glob("workspaces/*/scopes/*/home/work/*/printed")))
    skip_ahead(20)
    await chat.sees("Neither finished.")

    asked, slept = (result["content"] for result in results_of(on_telegram.model.requests[-1]))
    assert "continue?" in asked and "EOFError" in asked
    assert slept.startswith("so far $x\n") and "timeout" in slept


async def test_without_bubblewrap_nothing_runs_and_the_remedy_is_named(at_terminal):
    programs = at_terminal.folder / "bin"
    programs.mkdir()
    (programs / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1\n")
    (programs / "bwrap").chmod(0o755)
    usual = at_terminal.environment() | {"PATH": f"{programs}:{os.environ['PATH']}"}
    at_terminal.environment = lambda: usual
    at_terminal.model.script = [call("code_run", script="open('ran', 'w')"), say("I could not.")]

    _, _, errors = await at_terminal.cli("ask", "run it")

    assert "WORKTOP_SANDBOX=ask" in errors and "No permissions" in errors
    assert "WORKTOP_SANDBOX=ask" in last_result(at_terminal.model.requests[-1])
    assert not list(at_terminal.home.rglob("ran")) and shutil.which("bwrap")


async def test_in_ask_mode_each_run_needs_an_owners_approval(either):
    script = "open('ran', 'a').write('x'); print('on the host')"
    either.model.script = [call("code_run", script=script) for _ in range(2)] + [say("Once only.")]
    chat = (await either.start(sandbox="ask")).chat(USER, shared=True)

    approval = await chat.asks("run it twice", "outside any sandbox")
    await chat.press(approval, "Approve")
    await chat.sees("Only an owner")
    assert script in approval.text and not list(either.home.rglob("ran"))

    await either.start()
    await chat.press(approval, "Approve", who=OWNER)
    await chat.sees("outside any sandbox")
    await chat.asks("yes, but not that", "Once only.")

    ran, denied = results_of(either.model.requests[-1])
    assert ran["content"].startswith("on the host\n") and "did not approve" in denied["content"]
    assert [file.read_text() for file in either.home.rglob("ran")] == ["x"]
