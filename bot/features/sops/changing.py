"""The forms of `/sops` that change an SOP. The old version leaves the sessions that saw it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Literal

from bot.commands.command import Caller, CommandError, Reply, Shown
from bot.commands.finding_sops import find
from bot.commands.forms import refuse_credentials, require_sharer, require_teacher
from bot.commands.paging import number
from bot.commands.sweeps import start_sweeps
from bot.features.sops.auditing import audit
from bot.features.sops.proposals import propose
from bot.layout import line
from bot.messages import Button
from memory.knowledge.sops.procedure import Author, Procedure, SavedScript, Sop
from memory.records.sweeps import Withdrawal
from memory.scope import SHARED, Scope


def edit(caller: Caller, name: str, text: str) -> Reply:
    text = unfenced(text)
    if headed := re.fullmatch(r"(?is)description:\s*([^\n]*)\s*(.*)", text):
        return revise(caller, name, description=headed[1], body=headed[2] or None)
    return revise(caller, name, body=text)


def unfenced(text: str) -> str:
    """The inside of a text that is one code block, and any other text as it is."""
    opening = re.match(r"(`{3,}+)(?:\w*+\n)?", text)
    if not opening or not text.endswith(opening[1], opening.end()):
        return text
    return text[opening.end() :].removesuffix(opening[1]).removesuffix("\n")


def describe(caller: Caller, name: str, text: str) -> Reply:
    return revise(caller, name, description=text)


def revise(
    caller: Caller,
    name: str,
    *,
    description: str | None = None,
    body: str | None = None,
    script: str | None = None,
    language: Literal["python", "bash"] | None = None,
    usage: str | None = None,
) -> Reply:
    """Save the given parts as the next version where the SOP lives, or propose them."""
    sop = find(caller, name)
    old = _not_on_anothers_trial(caller, sop).procedure
    for part, text in {"description": description, "steps": body, "script": script}.items():
        if text is not None and not text.strip():
            raise CommandError(f"That would leave no {part}, so nothing changed. Give a text.")
    if usage is not None and not (script or old.script):
        raise CommandError(f"`{sop.name}` has no script. Give it one before a usage line.")
    code = old.script or (SavedScript("") if script else None)
    new = replace(
        old,
        description=description.strip() if description else old.description,
        body=body if body and body.strip() != old.body.strip() else old.body,
        script=code
        and replace(
            code,
            text=script or code.text,
            type=language or code.type,
            usage=code.usage if usage is None else usage,
        ),
    )
    if new == old:
        raise CommandError(f"`{sop.name}` already reads like that, so nothing changed.")
    # An imported skill may hold a sample key, which must not block every edit of it.
    known = set(_lines(old))
    refuse_credentials(caller, "\n".join(text for text in _lines(new) if text not in known))
    if caller.person.id != sop.teacher.id and not caller.owner:
        return propose(caller, sop, new)
    with _changing(caller, name, "edit") as current:
        if current.revision != sop.revision:
            raise CommandError(f"`{sop.name}` has just been changed. Read it, and edit it again.")
        home = caller.scope if sop.scope == caller.scope.name else Scope(sop.scope)
        saved = caller.workspace.store.sops.save(home, author(caller), sop.name, new).entry
    shared = "" if home == caller.scope else ", which everyone shares"
    return Reply(
        f"Saved version {saved.version} of `{sop.name}`{shared}. It is unverified until it has "
        f"run, and `{caller.prefix}sops undo {sop.name}` takes it back."
    )


def undo(caller: Caller, name: str, version: str = "") -> Reply:
    if version and number(version) is None:
        raise CommandError(f"Usage: `{caller.prefix}sops undo NAME [VERSION]`, with a number.")
    with _changing(caller, name, "undo") as sop:
        _not_on_anothers_trial(caller, sop)
        sops = caller.workspace.store.sops
        new = sops.revert(caller.scope, author(caller), sop.name, number(version))
    was = f"in version {number(version)}" if version else f"before version {sop.version}"
    return Reply(f"Undone: `{sop.name}` reads as it did {was}. This is version {new.version}.")


def rename(caller: Caller, name: str, new_name: str) -> Reply:
    with _changing(caller, name, "rename") as sop:
        new = caller.workspace.store.sops.rename(sop, new_name.removeprefix("to "))
    return Reply(f"Renamed `{sop.name}` to `{new}`.")


def disable(caller: Caller, name: str) -> Reply:
    with _changing(caller, name, "disable") as sop:
        caller.workspace.store.sops.disable(sop)
    return Reply(f"Disabled `{sop.name}`. `{caller.prefix}sops enable {sop.name}` brings it back.")


def enable(caller: Caller, name: str) -> Reply:
    sop = find(caller, name)
    require_teacher(caller, sop.teacher.id, "enable an SOP")
    caller.workspace.store.sops.enable(sop)
    audit(caller, "enable", sop)
    return Reply(f"Enabled `{sop.name}`. Its earlier failures no longer count against it.")


def delete(caller: Caller, name: str) -> Reply:
    with _changing(caller, name, "delete") as sop:
        caller.workspace.store.sops.delete(sop)
    return Reply(f"Deleted `{sop.name}`, with all its versions.")


def share(caller: Caller, name: str) -> Reply:
    """One that keeps files is shared only with `NAME confirm VERSION`."""
    name, _, confirmed = name.partition(" confirm ")
    sop, store = find(caller, name), caller.workspace.store
    if sop.scope == SHARED:
        return Reply(f"`{sop.name}` is shared already.")
    require_sharer(caller, sop.teacher.id)
    if sop.procedure.kept and number(confirmed) != sop.version:
        files = line(", ".join(file.path for file in sop.procedure.kept), 1000)
        return Shown(
            f"Sharing `{sop.name}` also gives everyone here the files that it keeps: {files}. "
            f"To go ahead, send `{caller.prefix}sops share {sop.name} confirm {sop.version}`.",
            (Button("Share with its files", f"/sops share #{sop.id} confirm {sop.version}"),),
            ok=False,
        )
    with store.db.transaction():
        shared = store.sops.share(caller.scope, author(caller), sop, owner=caller.owner)
        if shared.version > 1:
            store.sweeps.add(Withdrawal(SHARED, (shared.name,)))
    start_sweeps(caller)
    audit(caller, "share", shared)
    return Reply(f"Shared `{sop.name}` with this workspace, without its evidence and old versions.")


def keep(caller: Caller, name: str) -> Reply:
    sop = find(caller, name)
    if not sop.on_trial:
        return Reply(f"`{sop.name}` is not on trial, so it is kept already.")
    require_teacher(caller, sop.author.id, "keep an SOP")
    caller.workspace.store.sops.keep(sop)
    audit(caller, "keep", sop)
    return Reply(f"Kept `{sop.name}`. It now serves everyone who can see it, and jobs too.")


def author(caller: Caller) -> Author:
    return Author(caller.person.id, caller.person.name)


@contextmanager
def _changing(caller: Caller, name: str, verb: str) -> Iterator[Sop]:
    store = caller.workspace.store
    with store.db.transaction():
        sop = find(caller, name)
        require_teacher(caller, sop.teacher.id, f"{verb} an SOP")
        yield sop
        store.sweeps.add(Withdrawal(sop.scope, (sop.name,)))
    start_sweeps(caller)
    audit(caller, verb, sop)


def _not_on_anothers_trial(caller: Caller, sop: Sop) -> Sop:
    if sop.on_trial and sop.author.id != caller.person.id:
        raise CommandError(
            f"`{sop.name}` is on trial with its teacher. "
            f"Read it, and then use `{caller.prefix}sops keep {sop.name}` first."
        )
    return sop


def _lines(procedure: Procedure) -> list[str]:
    script = procedure.script or SavedScript("")
    return "\n".join([procedure.description, procedure.body, script.text, script.usage]).split("\n")
