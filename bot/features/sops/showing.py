"""The forms of `/sops` that change nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from hashlib import sha256

from bot.commands.command import SHELL, Caller, Shown
from bot.commands.finding_sops import find, matching, visible, visible_names
from bot.commands.paging import paged
from bot.commands.sop_rows import row, states, summary
from bot.features.sops.diff import unified
from bot.layout import count, line, paragraphs
from bot.messages import Button, File
from core.context.clipping import fenced
from memory.codec import storable
from memory.knowledge.sops.procedure import Author, Listing, Procedure
from memory.knowledge.sops.uses import Use

_MOST_IN_CHAT = 3000
"""Characters of one text in a message. The whole of a longer one comes as a file."""
MOST_VERSIONS, MOST_COMPARED = 30, 15_000
"""In chat, a history ends after so many versions, or so many of their lines."""


def listing(caller: Caller, page: str = "") -> Shown:
    every = visible_names(caller)
    if not every:
        return Shown("There are no SOPs yet. I write one when a task is worth repeating.", data=[])
    names, place, buttons = paged(caller, every, page, "sops list")
    sops = visible(caller, names)
    hint = f"`{caller.prefix}sops NAME` shows one. {place}".strip()
    text = paragraphs(f"**{count(len(every), 'SOP')}**", "\n".join(map(row, sops)), hint)
    return Shown(text, _buttons(sops) + buttons, in_place=True, data=list(map(summary, sops)))


def search(caller: Caller, query: str) -> Shown:
    sops = matching(caller, query)
    text = "\n".join(map(row, sops)) or f"No SOP matches. `{caller.prefix}sops` lists them all."
    return Shown(text, _buttons(sops), data=list(map(summary, sops)))


def show(caller: Caller, name: str) -> Shown:
    sop = find(caller, name)
    procedure, script = sop.procedure, sop.procedure.script
    # Only the command line has a use for every run: it prints them as JSON.
    recorded = caller.workspace.store.uses
    uses = (recorded.of if caller.prefix == SHELL else recorded.first_and_latest)(caller.scope, sop)
    kept = [file.path for file in procedure.kept]
    files = [file.path for file in procedure.all_files if file not in procedure.kept]
    attached: list[File] = []
    parts = [
        f"**{sop.name}**, version {sop.version} ({', '.join(states(sop)) or 'verified'})",
        line(sop.description),
        f"Taught by {who(sop.teacher)}. This version is by {who(sop.author)}, {sop.date:%Y-%m-%d}.",
        "**Steps**\n" + code_block(procedure.body, "", f"{sop.name}.md", attached, caller.prefix),
    ]
    if script:
        file = f"{sop.name}.{'sh' if script.type == 'bash' else 'py'}"
        parts += [
            f"**Script**{' (read-only)' if procedure.read_only else ''}\n"
            + code_block(script.text, script.type, file, attached, caller.prefix),
            f"Run it with `{caller.prefix}sops run {sop.name}`."
            + (f" Usage: {line(script.usage)}" if script.usage else ""),
        ]
    proof = [f"- Step {step}: {line(text, 200)}" for step, text in sop.evidence.steps]
    parts += [
        f"Needs judgement at each run: {line(procedure.judge, 600)}" if procedure.judge else "",
        f"Kept for every run: {line(', '.join(kept), 1000)}" if kept else "",
        f"Files: {line(', '.join(files), 600)}" if files else "",
        "\n".join([f"**Evidence** from task {sop.evidence.task}", *proof]) if proof else "",
        "\n".join([f"**{count(sop.uses, 'run')}**", *_costs(uses)]) if uses else "No runs yet.",
    ]
    verbs = ["history", "disable" if sop.active and not sop.demoted else "enable"]
    verbs += ["keep"] if sop.on_trial else []
    buttons = [Button(verb.title(), f"/sops {verb} #{sop.id}") for verb in verbs]
    data = summary(sop) | {
        "body": procedure.body,
        "script": script and script.text,
        "type": script and script.type,
        "packages": script.packages if script else (),
        "read_only": procedure.read_only,
        "files": files,
        "kept": kept,
        "judge": procedure.judge,
        "evidence": asdict(sop.evidence),
        "runs": list(map(asdict, uses)),
    }
    return Shown(paragraphs(*parts), tuple(buttons), tuple(attached), data=data)


def history(caller: Caller, name: str) -> Shown:
    sop = find(caller, name)
    viewer = sop.author.id if sop.on_trial else caller.person.id
    most = -1 if caller.prefix == SHELL else MOST_VERSIONS + 1
    versions = caller.workspace.store.sops.versions(caller.scope, viewer, sop.name, most)
    entries, data, compared = list[str](), list[dict[str, object]](), 0
    for old, new in reversed(list(zip([None, *versions], versions, strict=False))):
        if most > 0 and (len(data) == MOST_VERSIONS or compared > MOST_COMPARED):
            entries.append("`worktop sops history` shows the earlier versions too.")
            break
        compared += len(_lines(new.procedure))
        diff = difference(old.procedure, new.procedure) if old else "The first version."
        author = new.author.name or new.author.id
        title = f"Version {new.version}, by {author}, {new.date:%Y-%m-%d %H:%M} UTC"
        entries.append(f"{title}{'' if new.verified else ', unverified'}\n{diff}")
        data.append(summary(new) | {"diff": diff if old else ""})
    attached: list[File] = []
    changes = code_block(paragraphs(*entries), "diff", f"{sop.name}.diff", attached, caller.prefix)
    hint = f"`{caller.prefix}sops undo {sop.name} VERSION` brings one back."
    text = paragraphs(f"**{sop.name}**", changes, hint if len(versions) > 1 else "")
    return Shown(text, files=tuple(attached), data=data[::-1])


def _buttons(sops: Sequence[Listing]) -> tuple[Button, ...]:
    return tuple(Button(sop.name, f"/sops show #{sop.id}") for sop in sops)


def who(author: Author) -> str:
    return line(author.name or author.id)


def _costs(uses: Sequence[Use]) -> Iterator[str]:
    for label, use in zip(("First", "Latest")[: len(uses)], (uses[0], uses[-1]), strict=False):
        spent = use.spent
        price = f", ${spent.cost:.4f}" if spent.cost or not spent.tokens else ""
        yield (
            f"- {label} ({use.kind}, {use.outcome}): {count(spent.calls, 'model call')}, "
            f"{count(spent.tokens, 'token')}{price}, {spent.seconds:.1f} s"
        )


def code_block(text: str, language: str, name: str, attached: list[File], prefix: str) -> str:
    if prefix == SHELL or len(text) <= _MOST_IN_CHAT:
        return fenced(text, language)
    attached.append(File(name, storable(text).encode()))
    return f"{fenced(text[:_MOST_IN_CHAT], language)}\nThe whole of it is in `{name}`."


def difference(old: Procedure, new: Procedure) -> str:
    return "\n".join(unified(_lines(old), _lines(new))) or "No change to its text."


def _lines(procedure: Procedure) -> list[str]:
    lines = [f"Description: {procedure.description}", *procedure.body.splitlines()]
    lines += [f"Judgement: {procedure.judge}"] if procedure.judge else []
    if script := procedure.script:
        lines += [f"Script ({script.type}): {script.usage}", *script.text.splitlines()]
        lines += [f"Package: {package}" for package in script.packages]
        lines += [f"Secret: {secret}" for secret in script.secrets]
    lines += [f"File: {f.path} {sha256(f.data).hexdigest()[:8]}" for f in procedure.all_files]
    return [*lines, "Read-only"] if procedure.read_only else lines
