"""/secrets. `Screening` has normalised what was typed, and taken the value out."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from bot.commands.command import ChatCaller, CommandError, Reply
from bot.features.secrets import prompting, questions, storing, typed_answers, wording
from bot.features.secrets.recognising import UNSURE, unquoted
from bot.features.secrets.waiting import Awaited, Prompt, Target, Waiting
from bot.layout import line, paragraphs
from bot.messages import Message
from bot.runtime.workspaces import TERMINAL
from core.secrets.specs import SecretSpec, parse_spec
from memory.records.questions import Question


def secrets(caller: ChatCaller, words: str) -> Reply:
    incoming = caller.incoming
    if not (isinstance(incoming, Message) and incoming.withheld):
        return _run(caller, words)
    if words == UNSURE:
        target = None
        with suppress(CommandError):
            _, target = _awaited(caller, "")
        return typed_answers.ask_what_it_is(caller, incoming, target)
    return _and_delete_message(caller, incoming, lambda: _run(caller, words))


def _and_delete_message(caller: ChatCaller, incoming: Message, act: Callable[[], Reply]) -> Reply:
    """Act, and have the message that holds the value deleted, even if the act is refused."""
    try:
        reply = act()
    except CommandError as error:
        reply = Reply(f"Nothing was stored. {error}")
    if not incoming.id or incoming.address.platform == TERMINAL:
        return reply  # A dialog and a slash command leave nothing in the chat.
    remains = "I cannot delete the message that holds the value, so delete it yourself."
    caller.runtime.outbox.post(caller.workspace, incoming.address, remains, deletes=incoming.id)
    if incoming.direct:
        return reply
    warning = (
        "The model is not shown that message, but others here could read it. Replace the value "
        f"where it was issued, then send `{caller.prefix}secrets set NAME` without it."
    )
    return Reply(paragraphs(reply.text, warning))


def _run(caller: ChatCaller, words: str) -> Reply:
    """People type the first three verbs. The others come from buttons, links and `Screening`."""
    verb, _, rest = words.partition(" ")
    match verb:
        case "" | "list":
            return _list(caller)
        case "set" | "open":
            return _start(caller, verb, rest)
        case "delete" if rest:
            return _delete(caller, rest)
        case "cancel":
            Waiting(caller.workspace).drop(caller.person.id, Prompt, Awaited)
            return Reply("I am no longer waiting for a value.", in_place=True)
        case "answer":
            asked = caller.workspace.store.questions.open_in(caller.incoming.address.conversation)
            if not (question := next((q for q in asked if q.secret and str(q.id) == rest), None)):
                raise CommandError("That question is closed.")
            return prompting.ask_for_value(caller, _target_of(caller, question))
        case "enter":
            return prompting.show(caller, _prompt(caller, rest))
        case "give":
            return _give(caller, rest)
        case "keep":
            return _keep(caller, rest)
        case "pass":
            return typed_answers.pass_on(caller, typed_answers.held(caller, rest).message)
        case "refused":
            how = f"Send `{caller.prefix}secrets set NAME --host HOST`, and I ask for the value."
            raise CommandError(f"{line(rest)} {how}")
    return Reply(wording.usage(caller.prefix))


def _list(caller: ChatCaller) -> Reply:
    stored = caller.workspace.vault.of_scope(caller.scope.name)
    rows = [f"- `{name}`: {wording.reach(SecretSpec.of(stored[name]))}" for name in sorted(stored)]
    whose = "Your own secrets" if caller.incoming.direct else "The secrets that are shared here"
    listing = paragraphs(f"{whose}:", "\n".join(rows)) if rows else "There are no secrets here."
    return Reply(paragraphs(listing, f"`{caller.prefix}secrets set NAME --host HOST` stores one."))


def _start(caller: ChatCaller, verb: str, words: str) -> Reply:
    waiting, incoming = Waiting(caller.workspace), caller.incoming
    waiting.drop(caller.person.id, Prompt)
    try:
        if verb == "open":
            return prompting.show(caller, prompting.follow_link(caller, words))
        target = _target_here(caller, storing.completed(caller, parse_spec(words)[0]))
        if isinstance(incoming, Message) and incoming.withheld:
            return storing.store(caller, target, waiting.held(incoming.key))
        return prompting.ask_for_value(caller, target)
    except (CommandError, ValueError) as error:
        waiting.drop(caller.person.id, Awaited)
        raise CommandError(str(error)) from None


def _delete(caller: ChatCaller, name: str) -> Reply:
    vault = caller.workspace.vault
    target = _target_here(caller, SecretSpec(name))
    if name not in vault.of_scope(target.scope):
        raise CommandError(f"There is no such secret here. `{caller.prefix}secrets` lists them.")
    vault.remove(target.scope, name)
    storing.audit(caller, caller.workspace, "deleted", target)
    return Reply(f"Deleted `{name}`. Scripts and jobs that need it fail until it is set again.")


def _awaited(caller: ChatCaller, number: str) -> tuple[Prompt | None, Target]:
    """With no number, the value came as a message of its own."""
    waiting, incoming = Waiting(caller.workspace), caller.incoming
    prompt = _prompt(caller, number) if number else waiting.get(Prompt, caller.person.id)
    if prompt and (number or prompt.chat == incoming.address.chat):
        return prompt, prompt.target
    if question := questions.asked_in(caller.workspace, incoming):
        return None, _target_of(caller, question)
    raise CommandError(f"I was not waiting for a value. Start with `{caller.prefix}secrets`.")


def _keep(caller: ChatCaller, number: str) -> Reply:
    waiting, answer = Waiting(caller.workspace), typed_answers.held(caller, number)
    message, target = answer.message, answer.target
    if not target:
        raise CommandError(prompting.EXPIRED)
    value = unquoted(message.text)
    reply = _and_delete_message(caller, message, lambda: storing.store(caller, target, value))
    waiting.release(message.key)
    waiting.drop(caller.person.id, Prompt)
    return replace(reply, in_place=True)


def _give(caller: ChatCaller, number: str) -> Reply:
    waiting, person, incoming = Waiting(caller.workspace), caller.person.id, caller.incoming
    prompt, target = _awaited(caller, number)
    try:
        reply = storing.store(caller, target, waiting.held(incoming.key))
    except CommandError as error:
        if not prompt or not incoming.direct or number:
            raise
        waiting.await_value(person, incoming.id)  # A second try must not be taken for a task.
        again = f"Send another value, or `{caller.prefix}secrets cancel`."
        raise CommandError(f"{error} {again}") from None
    if prompt:
        for workspace in (caller.workspace, storing.workspace_of(caller, target)):
            Waiting(workspace).drop(person, Prompt)
    return reply


def _prompt(caller: ChatCaller, number: str) -> Prompt:
    prompt = Waiting(caller.workspace).get(Prompt, caller.person.id)
    if not prompt or prompt.id != number:
        raise CommandError(prompting.EXPIRED)
    return prompt


def _target_here(caller: ChatCaller, spec: SecretSpec) -> Target:
    incoming = caller.incoming
    storing.require_right(caller, caller.workspace, personal=incoming.direct)
    return Target(spec, incoming.address.lasting, caller.scope.name, incoming.direct)


def _target_of(caller: ChatCaller, question: Question) -> Target:
    scope, incoming = questions.scope_of(caller.workspace, question), caller.incoming
    personal = incoming.direct and scope == caller.scope.name
    storing.require_right(caller, caller.workspace, personal=personal)
    spec = questions.spec_of(question)
    return Target(spec, incoming.address.lasting, scope, personal, by_agent=True)
