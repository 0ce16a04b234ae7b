"""`/sops run`: a script's arguments as people type them, and whether it may run."""

import re
from collections.abc import Sequence

from bot.commands.command import Caller, CommandError, Replay
from bot.commands.sops.finding import find

# A single quote opens only at the start of a word or a value, so O'Brien is a name. A backslash
# escapes only a space or a quote, so a pattern or a Windows path stays as it was typed.
_PIECE = re.compile(
    r"""["“”„«]((?:\\"|[^"“”»])*+)["“”»]
    | (?<![^\s="])(?:'(.*?)'|['‘’‚](.*?)['‘’])(?!\w)
    | \\([ "'])
    | (?<!\S)([—–])(?=[A-Za-z])  # Phones join two hyphens.
    | (\S)""",
    re.VERBOSE | re.DOTALL,
)


def run(caller: Caller, name: str, words: str = "") -> Replay:
    return replay_of(caller, name, arguments(words))


def replay_of(caller: Caller, name: str, args: Sequence[str]) -> Replay:
    name = find(caller, name).name
    sop = caller.workspace.store.sops.get(caller.scope, caller.person.id, name)
    enable = f"`{caller.prefix}sops enable {name}`"
    if sop is None:
        why = f"is on trial with its teacher. Use `{caller.prefix}sops keep {name}` first"
    elif sop.usage is None:
        why = "has no script yet. Ask me to do the task, and I will follow its steps"
    elif sop.disabled:
        why = f"is disabled. {enable} brings it back"
    elif not sop.replayable:
        state = "retired" if sop.retired else "demoted"
        why = f"was {state} after repeated failures. Ask me to do the task, or use {enable}"
    else:
        return Replay(name, tuple(args))
    raise CommandError(f"`{name}` {why}.")


def arguments(words: str) -> list[str]:
    """Split as a shell does, but take a phone's quotes too, and a lone quote as itself."""
    found: list[str] = []
    end = None
    for piece in _PIECE.finditer(words):
        if piece.start() != end:
            found.append("")
        quoted, end = piece[1] and piece[1].replace('\\"', '"'), piece.end()
        found[-1] += "--" if piece[5] else quoted or piece[piece.lastindex or 0]
    return found
