"""/audit: who did and approved what."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from string import digits

from bot.commands.command import ChatCaller, CommandError, Reply
from core.context.clipping import fenced
from memory.installation import AuditEntry

SHOWN, SEARCHED = 30, 10_000
_MOST_ALIKE = 10


def audit(caller: ChatCaller, words: str) -> Reply:
    """`/audit [all] [WORDS]`. Others may read this chat, so other workspaces take the `all`."""
    wanted, here = words.lower().split(), caller.workspace.name
    everywhere = wanted[:1] == ["all"]
    if not caller.owner or (everywhere and not caller.owns_installation):
        whose = " of the installation" if everywhere else ""
        raise CommandError(f"Only an owner{whose} can do that.")
    if not caller.scope.reads_shared:
        raise CommandError("People from outside read this chat. Ask me in a direct message.")
    latest = caller.runtime.installation.audit_entries(SEARCHED)
    entries = [entry for entry in latest if everywhere or entry.workspace == here]
    sought = set(wanted[1:] if everywhere else wanted)
    text = "\n".join([*_folded([entry for entry in entries if matches(entry, sought)])][-SHOWN:])
    more = f"`{caller.prefix}audit all` covers every workspace, and further words narrow the list."
    return Reply(f"{fenced(text) if text else 'Nothing is on record.'}\n\n{more}")


def _folded(entries: Sequence[AuditEntry]) -> Iterator[str]:
    """Many that differ only in their last number are one line, so a flood hides nothing else."""
    kinds = [(entry.workspace, entry.person, entry.action.rstrip(digits)) for entry in entries]
    total, seen = Counter(kinds), Counter[tuple[str, str, str]]()
    for entry, kind in zip(entries, kinds, strict=True):
        seen[kind] += 1
        if total[kind] <= _MOST_ALIKE:
            yield line(entry)
        elif seen[kind] == total[kind]:
            yield f"{line(entry)} (the last of {total[kind]:,} alike)"


def matches(entry: AuditEntry, words: Iterable[str]) -> bool:
    text = line(entry).lower()
    return all(word.lower() in text for word in words)


def line(entry: AuditEntry) -> str:
    when = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(entry.time))
    text = f"{when}  {entry.workspace}  {entry.person}  {entry.action}"
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else " " for character in text)
