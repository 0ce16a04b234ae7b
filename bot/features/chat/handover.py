"""/hand: a requester lets one colleague answer one question."""

from dataclasses import dataclass
from functools import partial

from bot.adapters import PlatformError
from bot.commands.command import ChatCaller, CommandError, Reply
from bot.commands.people import person_named
from bot.layout import line
from bot.messages import Person
from memory.records.questions import Question

_CANNOT = (
    "I can hand it only to someone who is admitted and in this chat, so it is still yours. "
    "Mention them, or give their id."
)


def hand(caller: ChatCaller, words: str) -> Reply:
    if caller.incoming.direct:
        raise CommandError("Nobody else can see this chat, so the question stays with you.")
    if len(words.split()) != 1:
        raise CommandError(f"Name one person who is to answer: `{caller.prefix}hand @NAME`.")
    own = [each for each in _open(caller) if each.requester == caller.person.id]
    if not own:
        raise CommandError("No question of yours is waiting in this conversation.")
    if own[0].for_owner:
        raise CommandError("Only an owner can approve this, so ask one to answer here.")
    whom = words if words.startswith("@") else person_named(caller, words)
    caller.answer_later((own[0].id, whom), _Handover(caller, own[0], whom).complete)
    return Reply("")


def _open(caller: ChatCaller) -> list[Question]:
    return caller.workspace.store.questions.open_in(caller.incoming.address.conversation)


@dataclass(frozen=True)
class _Handover:
    caller: ChatCaller
    question: Question
    whom: str
    """An id, or an `@name`."""

    async def complete(self) -> None:
        caller, workspace = self.caller, self.caller.workspace
        post = partial(caller.runtime.outbox.post, workspace, caller.incoming.address)
        try:
            colleague = await self._colleague()
        except PlatformError as error:
            post(f"The question is still yours. {line(str(error))}")
            return
        if colleague is None:
            post(_CANNOT)
        elif all(each.id != self.question.id for each in _open(caller)):
            post("That question was closed before I could hand it over.")
        else:
            with workspace.store.db.transaction():
                workspace.store.questions.hand(self.question.id, colleague.id)
                caller.audit(f"handed the question of task {self.question.task} to {colleague.id}")
                asker, question = line(caller.person.name), line(self.question.text, 300)
                text = f"{asker} asks you to answer “{question}” Reply to it, or press its button."
                post(text, mention=colleague)

    async def _colleague(self) -> Person | None:
        """The person named, if they are admitted and in this chat now."""
        runtime = self.caller.runtime
        here = runtime.adapters.latest(self.caller.incoming.address).lasting
        if (chats := runtime.adapters.chats(here)) is None:
            return None
        if self.whom.startswith("@"):
            alike = await chats.people(here, self.whom, inside=True)
            named = [each for each in alike if each.name.casefold() == self.whom[1:].casefold()]
            found = named[0] if len(named) == 1 else None
        else:
            found = await chats.profile(here, self.whom)
        if found is None or found.bot or not self.whom.startswith(("@", found.id)):
            return None
        person = Person(found.id, found.name, found.full_member)
        if runtime.access.standing(person, self.caller.workspace.name) == "stranger":
            return None
        channel = await chats.channel(here, person.id)
        return person if channel and channel.member else None
