"""/instructions."""

import re

from bot.commands.command import ChatCaller, CommandError, Reply
from bot.layout import paragraphs
from core.context.clipping import fenced
from memory.codec import storable
from memory.records.chat.instructions import TEAM

LONGEST = 4000
_FOR_TEAM = re.compile(r"team(\s+|\Z)")


def instructions(caller: ChatCaller, words: str) -> Reply:
    team = _FOR_TEAM.match(words)
    text = storable(words[team.end() :] if team else words)
    if team and not caller.scope.reads_shared:
        raise CommandError("Another organisation shares this channel. Use a direct message.")
    if not text:
        return _shown(caller)
    personal = caller.incoming.direct and not team
    whose = "the team's" if team else "this chat's"
    if not (personal or caller.owner):
        raise CommandError(f"Only an owner can change {whose} instructions. Ask one.")
    if len(text) > LONGEST:
        raise CommandError(
            f"That is {len(text):,} characters, and I take {LONGEST:,}, since every model call "
            "carries them. Nothing was changed. Shorten it, and send it again."
        )
    stored, chat = caller.workspace.store.instructions, caller.incoming.address.chat
    # Owners read the audit, and the words may be private.
    which = "the team's instructions" if team else f"the instructions of chat {chat}"
    if text.lower() == "clear":
        stored.clear(TEAM if team else chat)
        caller.audit(f"cleared {which}")
        return Reply(f"Cleared {whose} instructions.")
    stored.set(TEAM if team else chat, text, personal_to=caller.person.id if personal else "")
    caller.audit(f"set {which} ({len(text):,} characters)")
    return Reply(
        f"Those are now {whose} instructions, in place of any before. Jobs follow them too."
    )


def _shown(caller: ChatCaller) -> Reply:
    stored, command = caller.workspace.store.instructions, f"{caller.prefix}instructions"
    team = stored.get(TEAM) if caller.scope.reads_shared else ""
    own = stored.get(caller.incoming.address.chat, caller.person.id)
    return Reply(
        paragraphs(
            team and f"For the team:\n{fenced(team)}",
            f"For this chat:\n{fenced(own)}"
            if own
            else "This chat has no instructions of its own.",
            f"`{command} [team] TEXT` sets them, and `{command} [team] clear` removes them.",
        )
    )
