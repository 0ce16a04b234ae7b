"""The commands that the manual shows exist, with their flags. The safe and quick ones are run."""

import json
import re
import shlex
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from bot.cli import main
from bot.features import memory, sops
from bot.features.enabled import COMMANDS
from tests.core.files.samples import workbook
from tests.core.learning.teaching import command, tell
from tests.emulators.anthropic import call, say
from tests.journeys.unattended.test_jobs import make
from tests.journeys.unattended.test_mcp import CLOCK, configure
from tests.rig.world import last_result, text_of
from tests.test_docs import PAGES, PROJECT

WRITTEN = [page for page in PAGES if page.name != "reference.md"]
NO_COMMANDS = {
    *("bot", "dev", "etc", "health", "healthz", "home", "metrics", "proc", "settings", "tmp"),
    *("newbot", "setprivacy"),  # BotFather's
    *("attach", "quit"),  # The terminal's own
    *("command", "COMMAND", "great", "secerts"),  # Examples of a form, and of what is no command
}
PLAYED = {
    "jobs confirm 1": "Next:",
    "jobs pause 1": "(paused)",
    "jobs resume 1": "Next:",
    "jobs time 1 17:00": "17:00 Europe/Oslo",
    "jobs to 1 thread": "whether it may report there",
    "jobs run 1": "Running job 1",
    "jobs update 1": "no newer working script",
    "jobs address 1": "has no webhook",
    "jobs zone Asia/Tokyo": "will use Asia/Tokyo",
    "jobs delete 1": "Deleted job 1",
    "allow team": "No team may install",
    "audit all": "made job 1",
    "connect tracker": "No server here has that name",
    "connect share tracker": "No server here has that name",
    "connect remove tracker": "Nothing of that name is connected",
    "explore on": "Exploration is on",
    "explore off": "Exploration is off",
    "explore show 1": "no such lesson",
    "instructions team Be brief.": "now the team's instructions",
    "model default": "This chat now works with",
    "posts send 1": "No such post waits",
    "posts cancel 1": "No such post waits",
    "secrets set CRM_KEY --host crm.example.com": "goes only to `crm.example.com`",
    "secrets cancel": "no longer waiting",
    "secrets delete CRM_KEY": "no such secret",
    "secret": "secrets set",
    "stop all": "Nothing is running",
    "usage lift": "Lifted for today",
    "sops help": "!sops run",
    "memory help": "!memory forget",
}
"""Forms that a command reads for itself, so only sending them shows that they exist."""


def code_in(page):
    """Each span of code, and each line of a shell block."""
    text = page.read_text(encoding="utf-8")
    blocks = "".join(re.findall(r"(?s)```sh\n(.*?)```", text))
    return re.findall(r"`([^`]+)`", re.sub(r"(?s)```.*?```", "", text)) + blocks.splitlines()


def shell_commands(page):
    """The words after `worktop`, and after `scripts/start`, which passes them on."""
    program = r"(?:^(?:\w+=\S+ )*|/bin/|\$options )(?:worktop|scripts/start) (.+)"
    found = (re.search(program, code) for code in code_in(page))
    return [shlex.split(re.sub(r"[\[\]]", "", each[1]), comments=True) for each in found if each]


def chat_commands():
    """Each as its name, and the word after that unless it is a placeholder."""
    shown = set()
    for code in (code for page in WRITTEN for code in code_in(page)):
        if found := re.match(r"(?:/worktop |[/!])([A-Za-z]+)(?: ([a-z\\|]+))?(?: |$)", code):
            shown |= {(found[1], verb) for verb in (found[2] or "").split("\\|")}
    return {each for each in shown if each[0] not in NO_COMMANDS} - {("secrets", "sett")}


def unknown_in(words):
    command, context = main, click.Context(main)
    while isinstance(command, click.Group) and words and not words[0].startswith("-"):
        if not (command := command.get_command(context, words[0])):
            return words[:1]
        words = words[1:]
    flags = {flag for parameter in command.get_params(context) for flag in parameter.opts}
    return [word for word in words if word.startswith("-") and word not in flags]


@pytest.mark.parametrize("page", WRITTEN, ids=lambda page: page.name)
def test_a_page_shows_only_commands_and_flags_that_exist(page):
    modules = re.findall(r"python -m (bench[\w.]+)", page.read_text(encoding="utf-8"))
    paths = [PROJECT / module.replace(".", "/") for module in modules]

    assert [words for words in shell_commands(page) if unknown_in(words)] == []
    assert [p for p in paths if not (p.is_dir() or p.with_suffix(".py").exists())] == []


def test_a_wrong_command_or_flag_would_be_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("`worktop sops lisst`\n```sh\nA=1 worktop ask Hi [--json] --fiel a  # --b\n```")

    assert [unknown_in(words) for words in shell_commands(page)] == [["lisst"], ["--fiel"]]


def block_of(page, words):
    """A page's one shell block that holds these words."""
    blocks = re.findall(r"(?s)```sh\n(.*?)```", (PROJECT / "docs" / page).read_text("utf-8"))
    [block] = (block for block in blocks if words in block)
    return block


async def run_in(world, block, typed=""):
    """Run each line as the installed program, beside the emulators. Returns their outputs."""
    outputs = []
    for line in block.splitlines():
        code, output, errors = await world.cli(*shlex.split(line, comments=True)[1:], stdin=typed)
        assert code == 0, f"{line}\n{output}{errors}"
        outputs.append(output)
    return outputs


@pytest.fixture
def run_block(tmp_path, monkeypatch):
    """Run a page's shell block in an empty home. Returns its output."""
    monkeypatch.setenv("WORKTOP_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)

    def run(page, words, typed=None):
        return "".join(worktop(line, typed) for line in block_of(page, words).splitlines())

    return run


def worktop(line, typed=None):
    words = shlex.split(line, comments=True)[1:]
    result = CliRunner().invoke(main, words, input=typed, catch_exceptions=False)
    assert result.exit_code == 0, f"{line}\n{result.output}"
    return result.output


def test_the_examples_of_sops_run(run_block):
    Path("skills/invoice-total").mkdir(parents=True)
    skill = "---\nname: invoice-total\ndescription: Total a month's invoices\n---\nSum them.\n"
    Path("skills/invoice-total/SKILL.md").write_text(skill)
    Path("fixed.py").write_text("import sys\nprint(sys.argv[2], sum(map(int, open(sys.argv[1]))))")
    Path("may.csv").write_text("19\n23\n")

    assert "2026-05 42" in run_block("sops.md", "sops import")
    assert "Sum them." in Path("saved/invoice-total/SKILL.md").read_text()


def test_the_examples_of_memory_run_and_a_backup_brings_it_back(run_block):
    turn = {"id": 1, "session": 1, "time": "2026-05-08", "speaker": "Ann", "text": "Hello"}
    Path("chat.jsonl").write_text(json.dumps(turn))

    assert "Imported 1 turn" in run_block("memory.md", "memory add")
    assert "in euros" in Path("facts.json").read_text()

    run_block("operation.md", "worktop backup")
    assert list(Path("home").glob("before-restore-*"))
    assert "closes at six" in worktop("worktop memory")


def test_the_examples_of_injected_secrets_run(run_block):
    run_block("connect.md", "--inject", typed="a-made-up-value\n")

    listed = worktop("worktop secrets")
    assert all(word in listed for word in ("GITHUB_TOKEN", "api.github.com", "X-Api-Key"))


async def test_the_first_commands_run(at_terminal):
    model = at_terminal.model
    model.script = [call("get_time", city="Oslo"), say("Noon."), say("North sold most.")]
    (at_terminal.folder / "sales.xlsx").write_bytes(workbook(May=[["region"], ["Northmost"]]))

    checked, answer, _ = await run_in(at_terminal, block_of("start.md", "worktop doctor"))

    assert re.search(r"ok +sandbox", checked) and "North sold most." in answer
    assert "Northmost" in text_of(model.requests[-1])


async def test_the_examples_for_a_slack_workspace_run(on_slack):
    chat = (await on_slack.start()).chat()
    await tell(on_slack, chat, "The office closes at six")
    await command(on_slack, chat, "/memory forget #1")
    block = block_of("connect.md", "--workspace") + block_of("memory.md", "memory hidden")
    block = block.replace("slack-T01", "slack-T0HOME").replace("D0123", chat.channel)

    _, hidden, _ = await run_in(on_slack, block, typed="a-made-up-value\n")

    await on_slack.chat(shared=True).asks("/secrets", "GITHUB_TOKEN")
    assert "closes at six" in hidden
    await chat.asks("/memory hidden", "None of your tasks")


async def test_the_examples_of_outside_tools_run(on_telegram):
    configure(on_telegram, time=CLOCK)
    script = f"set -e\n{block_of('connect.md', 'agent mcp list')}"
    on_telegram.model.script = [call("code_run", type="bash", script=script), say("Done.")]

    await (await on_telegram.start()).chat().asks("What time is it in Tokyo?", "Done.")

    assert last_result(on_telegram.model.requests[-1]).count("+09:00") == 2


def test_the_evaluations_examples_name_what_it_can_play():
    names = set(re.findall(r"[\w-]+", worktop("worktop eval --list")))
    examples = shell_commands(PROJECT / "docs/evaluation.md")
    chosen = [words[words.index("--only") + 1] for words in examples if "--only" in words]

    assert chosen and {name for each in chosen for name in each.split(",")} <= names


def test_the_chat_commands_exist():
    shown = chat_commands()
    forms = {"sops": sops.FORMS, "memory": memory.FORMS}
    verbs = {(name, verb) for name, verb in shown if verb not in ("", "help", "x")}
    sent = {tuple(text.split()[:2]) for text in PLAYED}

    assert [
        name for name, _ in shown if not COMMANDS.parse(f"/{name}") and (name,) not in sent
    ] == []
    assert [each for each in verbs if each[0] in forms and not forms[each[0]].verb(each[1])] == []
    assert [each for each in verbs if each[0] not in forms and each not in sent] == []


async def test_the_chat_commands_answer_with_no_model(on_slack):
    chat = (await on_slack.start(timezone="Europe/Oslo")).chat()
    await make(on_slack, chat, "agent schedule --every 1d --say Stretch", confirm=False)
    calls = len(on_slack.model.requests)

    for text, expected in PLAYED.items():
        before = len(chat.texts())
        await chat.say(f"!{text}")
        await on_slack.settled()
        assert expected in "\n".join(chat.texts()[before:]), text
    assert len(on_slack.model.requests) == calls
