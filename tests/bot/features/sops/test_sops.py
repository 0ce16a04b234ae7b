import io
import re
import shlex
import zipfile
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.cli.shell import plain_text
from bot.commands.command import Caller, CommandError, Replay
from bot.features.sops import sops
from bot.features.sops.running import arguments
from bot.layout import line
from bot.messages import Person
from core.context.clipping import fenced
from core.workspace import Workspace
from memory.knowledge.sops.procedure import Author, Evidence, File, Procedure, SavedScript
from memory.knowledge.sops.uses import Spent
from memory.records.events import Noted
from memory.scope import Scope

REPORT = Procedure(
    description="Total the week's sales",
    body="1. Read the export.\n2. Add up column C.",
    script=SavedScript('print("""\n```\ntotal\n```\n""")', usage="FILE"),
)
DM = Scope("D1")


@pytest.fixture
def audited():
    return []


@pytest.fixture
def ann(tmp_path, audited):
    workspace = Workspace(tmp_path / "slack-T1", {})
    yield Caller(workspace, Scope(), Person("slack:U1", "Ann"), False, audited.append)
    workspace.store.db.close()


@pytest.fixture
def bob(ann):
    return replace(ann, person=Person("slack:U2", "Bob"))


def teach(caller, name="weekly-report", procedure=REPORT, **more):
    author = Author(caller.person.id, caller.person.name)
    proof = Evidence(7, ((2, "Summed column C"),))
    store = caller.workspace.store
    return store.sops.save(caller.scope, author, name, procedure, evidence=proof, **more).entry


def current(caller, name="weekly-report"):
    return caller.workspace.store.sops.get(caller.scope, caller.person.id, name)


def press(caller, reply, label):
    [data] = [button.data for button in reply.buttons if button.label == label]
    assert len(data.encode()) <= 64
    return sops(caller, data.removeprefix("/sops"))


def test_buttons_page_through_every_sop_and_open_any_of_them(ann):
    names = [f"{'月' * 61}-{n:02}" for n in range(23)]
    with ann.workspace.store.db.transaction():
        for name in names:
            teach(ann, name)
    pages = [sops(ann, "")]
    while "Next" in [button.label for button in pages[-1].buttons]:
        pages.append(press(ann, pages[-1], "Next"))
    assert [n for page in pages for n in re.findall("月+-..", page.text)] == names
    assert pages[1].in_place
    assert press(ann, pages[1], "Previous").text == pages[0].text
    assert f"**{names[22]}**, version 1" in press(ann, pages[2], names[22]).text


def test_show_tells_who_taught_it_what_proved_it_and_what_it_cost(ann):
    sop, uses = teach(ann), ann.workspace.store.uses
    uses.record(ann.scope, sop, 7, "text", "done", Spent(9, 41_000, 0.125, 62))
    uses.record(ann.scope, sop, 8, "replay", "done", Spent(2, 3_500, 0.01, 4))
    text = sops(ann, "Weekly Report").text
    for part in ("Taught by Ann", "Step 2: Summed column C", "9 model calls, 41,000 tokens"):
        assert part in text
    assert "Latest (replay, done): 2 model calls, 3,500 tokens, $0.0100" in text
    fences = [t.content for t in MarkdownIt().parse(text) if t.type == "fence"]
    assert fences == [REPORT.body + "\n", REPORT.script.text + "\n"]


def test_long_steps_come_whole_as_a_file(ann):
    teach(ann, procedure=replace(REPORT, body="Step.\n" * 5000))
    reply = sops(ann, "show weekly-report")
    assert len(reply.text) < 4000
    assert reply.files[0].data == b"Step.\n" * 5000


def test_an_edit_is_unverified_shows_as_a_diff_and_can_be_undone(ann, audited):
    teach(ann)
    sops(ann, "edit weekly-report\n```\n1. Read the export.\n  Then add up column D.\n```")
    assert current(ann).procedure.body == "1. Read the export.\n  Then add up column D."
    assert "(script, unverified)" in sops(ann, "").text
    assert "-2. Add up column C.\n+  Then add up column D." in sops(ann, "history #1").text
    sops(ann, "undo weekly-report")
    assert (current(ann).procedure, current(ann).verified) == (REPORT, True)
    sops(ann, "edit weekly-report Description: Sum the sales")
    assert current(ann).procedure == replace(REPORT, description="Sum the sales")
    assert audited == [f"sops {verb} weekly-report" for verb in ("edit", "undo", "edit")]


CHANGES = ["edit {} New.", "describe {} New.", "undo {}", "rename {} x", "disable {}", "delete {}"]


@pytest.mark.parametrize("form", CHANGES)
def test_only_the_teacher_or_an_owner_changes_an_sop_and_live_sessions_hear_of_it(ann, bob, form):
    teach(ann, procedure=replace(REPORT, body="Old."))
    before, store = teach(ann), ann.workspace.store
    session = store.sessions.open("C1/1", Scope(), "slack:U2")
    store.journal.append(session.id, store.tasks.add(session.id, "slack:U2").id, Noted(before.name))
    if form.endswith("New."):
        assert "proposed" in sops(bob, form.format("weekly-report")).text
    else:
        with pytest.raises(CommandError, match="teacher or an owner"):
            sops(bob, form.format("weekly-report"))
    assert current(ann) == before
    assert not store.sessions.get(session.id).stale
    sops(replace(bob, owner=True), form.format("weekly-report"))
    assert current(ann) != before
    assert store.sessions.get(session.id).stale


def test_an_edit_may_add_no_credential_but_may_leave_a_sample_one(ann):
    with_key = "Log in. The password is hunter22."
    teach(ann)
    with pytest.raises(CommandError, match="key or a password"):
        sops(ann, f"edit weekly-report {with_key}")
    teach(ann, procedure=replace(REPORT, body=with_key))
    assert "version 3" in sops(ann, f"edit weekly-report {with_key}\nLog out.").text


def test_a_private_sop_is_seen_by_nobody_else_until_its_teacher_shares_it(ann, bob, audited):
    alone = replace(ann, scope=DM)
    teach(alone, "job-hunt")
    sops(alone, "describe job-hunt Look for a job")
    assert "job" not in sops(bob, "").text + sops(bob, "search job hunt").text + audited[0]
    for name in ("job-hunts", "#1"):
        with pytest.raises(CommandError, match="lists them"):
            sops(bob, name)
    with pytest.raises(CommandError, match="only its teacher"):
        sops(replace(bob, scope=DM, owner=True), "share job-hunt")
    sops(alone, "share job-hunt")
    assert "job-hunt" in sops(bob, "search job").text


def test_a_trial_is_seen_by_its_teacher_and_at_the_terminal_until_it_is_kept(ann, bob):
    teach(ann, on_trial=True)
    terminal = replace(ann, person=Person("terminal:local"), owner=True)
    assert "no SOPs" in sops(bob, "").text
    assert "on trial" in sops(terminal, "").text
    assert "Version 1" in sops(terminal, "history weekly-report").text
    with pytest.raises(CommandError, match="keep weekly-report"):
        sops(terminal, "run weekly-report")
    press(terminal, sops(terminal, "weekly-report"), "Keep")
    assert sops(bob, "run weekly-report") == Replay("weekly-report", ())


def test_run_needs_a_usable_script(ann):
    teach(ann, "by-hand", replace(REPORT, script=None))
    sop = teach(ann)
    with pytest.raises(CommandError, match="no script"):
        sops(ann, "run by-hand")
    for task in (1, 2):
        ann.workspace.store.uses.record(ann.scope, sop, task, "replay", "failed")
    with pytest.raises(CommandError, match="demoted"):
        sops(ann, "run weekly-report")
    press(ann, sops(ann, "weekly-report"), "Enable")
    assert sops(ann, "run weekly-report 'a b' -c") == Replay("weekly-report", ("a b", "-c"))
    sops(ann, "disable weekly-report")
    with pytest.raises(CommandError, match="disabled"):
        sops(ann, "run weekly-report")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("“New York” ‘Den Haag’", ["New York", "Den Haag"]),
        ("O'Brien D’Arcy 'it's fine'", ["O'Brien", "D’Arcy", "it's fine"]),
        ('—city="Le Mans" "" 5"', ["--city=Le Mans", "", '5"']),
        (r'a\ b C:\data \d+ "say \"hi\""', ["a b", r"C:\data", r"\d+", 'say "hi"']),
        ("""'{"a": 1}' $HOME; #x""", ['{"a": 1}', "$HOME;", "#x"]),
        ("""'it'"'"'s' 'a b'/c "wait —no" """, ["it's", "a b/c", "wait —no"]),
    ],
)
def test_arguments_as_people_type_them(typed, meant):
    assert arguments(typed) == meant


@given(st.lists(st.text("ab -=$'\"\\", max_size=6), max_size=4))
def test_what_a_shell_would_quote_arrives_as_it_was(args):
    assert arguments(shlex.join(args)) == args


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        ("weekly-reprot", "Did you mean `weekly-report`?"),
        ("delete weekly", "Did you mean `weekly-report`?"),
        ("histroy weekly-report", "`!sops history NAME`"),
        ("rename weekly-report", "Usage: `!sops rename NAME NEW-NAME`"),
        ("undo weekly-report soon", "Usage: `!sops undo NAME [VERSION]`"),
    ],
)
def test_a_slip_gets_a_suggestion_or_the_usage(ann, words, hint):
    teach(ann)
    with pytest.raises(CommandError, match=re.escape(hint)):
        sops(replace(ann, prefix="!"), words)


def test_export_sends_a_zip_of_skill_folders(ann):
    teach(ann)
    [file] = sops(ann, "export").files
    names = zipfile.ZipFile(io.BytesIO(file.data)).namelist()
    assert sorted(names) == ["weekly-report/SKILL.md", "weekly-report/scripts/weekly-report.py"]


@pytest.mark.parametrize(
    ("copies", "more", "limit"),
    [
        (201, {}, "200 SOPs"),
        (2, {"files": (File("a", b"x" * 6_000_000),)}, "10 MB"),
        (2, {"files": tuple(File(str(n), b"") for n in range(1001))}, "2,000 files"),
        (2, {"description": "long " * 6000}, "50,000 characters"),
    ],
)
def test_too_large_an_export_is_refused_and_a_part_of_it_is_not(ann, copies, more, limit):
    for number in range(copies):
        teach(ann, f"sop-{number}", replace(REPORT, **more))
    with pytest.raises(CommandError, match=f"over {limit}.*Name fewer"):
        sops(ann, "export")
    assert sops(ann, "export sop-1 sop-1").files[0].name == "sop-1.zip"


def test_a_long_history_shows_its_end_and_any_version_can_come_back(ann):
    for number in range(1, 41):
        teach(ann, procedure=replace(REPORT, body=f"Step {number}"))
    assert [entry["version"] for entry in sops(ann, "history weekly-report").data] == [
        *range(11, 41)
    ]
    assert len(sops(replace(ann, prefix="worktop "), "history weekly-report").data) == 40
    sops(ann, "undo weekly-report 2")
    assert current(ann).procedure.body == "Step 2"


@given(st.lists(st.sampled_from([*"a1 \n\\`*_[]()<>#-+.!~=", "&amp;", "```"]), min_size=1))
def test_stored_text_stays_text(pieces):
    text = "".join(pieces) + "z"
    flat, parser = " ".join(text.split()), MarkdownIt().enable("strikethrough")
    _, inline, _ = tokens = parser.parse(line(text))
    assert tokens[0].type == "paragraph_open"
    assert [(part.type, part.content) for part in inline.children] == [("text", flat)]
    assert [token.content for token in parser.parse(fenced(text))] == [text.strip("\n") + "\n"]
    assert (plain_text(line(text)), plain_text(fenced(text))) == (flat, text.strip("\n"))
