"""What a message from an allowed person means: a command, then an answer, then new work. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bot.inbound.mentions import handed_to, is_aside
from bot.messages import STOP, Incoming, Message, Press
from core.consent import consents, declines
from memory.records.questions import FRESH, FRESH_ELSEWHERE, Question
from memory.records.sessions import Session
from memory.records.tasks import TaskRow

MOST_WAITING = 50
"""One person's messages that may wait to be heard."""
STILL_WANTED = ("Go ahead", "Skip it")
"""The choices about a request that waited very long."""


@dataclass(frozen=True, kw_only=True)
class Situation:
    """How things stood when a message arrived."""

    arrival: int
    """Its place in the inbox, which orders it against questions and tasks."""
    received: float
    owner: bool = False
    threads: bool = False
    session: Session | None = None
    tasks: Sequence[TaskRow] = ()
    """The open tasks of its session."""
    questions: Sequence[Question] = ()
    """The open questions that it could answer, newest first."""
    backlog: int = 0
    command: tuple[str, str] | None = None
    """The name and words of the command that its text or its button spells."""
    typo: str | None = None
    """What to tell its sender, if it looks like a command that does not exist."""
    proposal: tuple[str, str] | None = None
    """The command that a plain yes would stand for, such as confirming a job."""
    original: Literal["missing", "ignored", "heard"] = "missing"
    """For an edit: what became of the message before it was edited."""


@dataclass(frozen=True)
class Command:
    name: str
    words: str = ""


@dataclass(frozen=True)
class Answer:
    question: Question
    text: str


@dataclass(frozen=True)
class Steer:
    task: int


@dataclass(frozen=True)
class Request:
    pass


@dataclass(frozen=True)
class Tell:
    text: str


@dataclass(frozen=True)
class Flood:
    pass


Route = Command | Answer | Steer | Request | Tell | Flood | None
"""None is talk among people, which only ever reaches the agent as quoted material."""


def route(incoming: Incoming, situation: Situation) -> Route:
    if isinstance(incoming, Press):
        return _pressed(incoming, situation)
    message = incoming
    if command := situation.command:
        return None if message.edited and situation.original != "missing" else Command(*command)
    if message.edited and situation.original == "heard":
        done = "I had already acted on that message, so its edit changes nothing. Send it anew."
        return _steering(message, situation) or Tell(done)
    if message.unreadable:
        return Tell(message.unreadable) if _for_the_agent(message, situation) else None
    bare = not (message.text.strip() or message.quotes or message.attachments)
    if bare and message.id == message.address.thread:
        return Tell("I am here. Tell me what to do, or send !help.")
    question = _answered(message, situation)
    if question and (colleague := handed_to(message)):
        return Command("hand", colleague)
    if is_aside(message):
        return None
    if question:
        # Words that arrived before a question was asked cannot be its answer.
        early = situation.arrival <= question.last_arrival
        return Steer(question.task) if early else _answer(question, message.text, situation)
    if situation.proposal and consents(message.text) and _for_the_agent(message, situation):
        return Command(*situation.proposal)
    steering = _steering(message, situation)
    if not steering and not _for_the_agent(message, situation):
        return None
    if situation.typo:
        return Tell(situation.typo)
    if situation.backlog >= MOST_WAITING:
        return Flood()
    return steering or Request()


def _pressed(press: Press, situation: Situation) -> Route:
    match press.data.split(":"):
        case [kind, *task] if kind == STOP:
            return Command("stop", "".join(task))
        case ["answer", number, choice]:
            for question in situation.questions:
                offered = {str(place): text for place, text in enumerate(question.candidates)}
                here = question.conversation == press.address.conversation
                if str(question.id) == number and choice in offered and here:
                    if not question.is_for(press.sender.id) and not situation.owner:
                        return Tell("Only the person who asked for this, or an owner, can answer.")
                    return _answer(question, offered[choice], situation)
            return Tell("That question is closed: it was answered, or its task was stopped.")
    return Command(*situation.command) if situation.command else Tell("That button has expired.")


def _answer(question: Question, text: str, situation: Situation) -> Answer | Tell:
    if question.for_owner and not situation.owner and consents(text):
        return Tell("Only an owner can approve this. Ask one to answer here, or say no.")
    return Answer(question, text)


def _answered(message: Message, situation: Situation) -> Question | None:
    address, sender = message.address, message.sender.id
    # Only a yes or a no settles an old request. Other words are a request of their own.
    decides = bool(situation.questions) and (consents(message.text) or declines(message.text))
    questions = [
        q
        for q in situation.questions
        if q.candidates != STILL_WANTED or (decides and q.last_arrival < situation.arrival)
    ]
    here = [q for q in questions if q.conversation == address.conversation]
    for question in here:
        if message.reply_to in question.messages and (question.is_for(sender) or situation.owner):
            return question
    for question in here:
        fresh = situation.threads or situation.received - question.asked < FRESH
        if question.is_for(sender) and fresh:
            return question
    if (
        situation.threads
        and situation.owner
        and here
        and (message.addressed or consents(message.text))
    ):
        return here[0] if message.addressed or here[0].for_owner else None
    if situation.threads and message.direct and message.id == address.thread:
        for question in questions:
            later = question.last_arrival < situation.arrival
            recent = later and situation.received - question.asked < FRESH_ELSEWHERE
            if question.conversation.startswith(f"{address.chat}/") and recent:
                return question if question.requester == sender else None
    return None


def _steering(message: Message, situation: Situation) -> Steer | None:
    for task in situation.tasks:
        # Messages that piled up before a task began are requests of their own.
        under_way = (
            task.status != "parked" and task.started and task.last_arrival < situation.arrival
        )
        edits_it = message.edited and message.id == task.message
        if task.requester == message.sender.id and (under_way or edits_it):
            return Steer(task.id)
    for task in situation.tasks:
        pointed = message.reply_to and message.reply_to == task.progress
        if situation.owner and task.status == "running" and pointed:
            return Steer(task.id)
        if situation.owner and task.status == "running" and situation.threads and message.addressed:
            return Steer(task.id)
    return None


def _for_the_agent(message: Message, situation: Situation) -> bool:
    session = situation.session
    alone = session is not None and session.opener == message.sender.id and not session.crowded
    return message.addressed or alone
