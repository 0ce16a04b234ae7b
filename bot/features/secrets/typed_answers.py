"""Words typed where a value is awaited. A password can read like any, so their sender decides."""

import secrets
from dataclasses import dataclass, replace

from bot.commands.command import ChatCaller, CommandError, Reply
from bot.features.secrets import wording
from bot.features.secrets.waiting import Target, Waiting
from bot.messages import Button, Message
from bot.runtime.queues.inbox import serialize
from memory.codec import decode, encode


@dataclass(frozen=True)
class TypedAnswer:
    message: Message
    """As it was typed, under the key that it is held by."""
    target: Target | None
    """None if its sender may not store the secret."""


def ask_what_it_is(caller: ChatCaller, screened: Message, target: Target | None) -> Reply:
    waiting, number = Waiting(caller.workspace), secrets.token_hex(6)
    key = _key(caller, number)
    typed = replace(screened, key=key, text=waiting.held(screened.key), withheld=False)
    waiting.hold(key, encode(TypedAnswer(typed, target)))
    text = "I am waiting for a secret, so the model has not been shown that."
    buttons = [Button("It is no secret: pass it on", f"/secrets pass {number}")]
    if target:
        text += f" Is it the value of `{target.spec.name}`? {wording.reach(target.spec)}"
        buttons.insert(0, Button("Store it", f"/secrets keep {number}"))
    return Reply(text, tuple(buttons))


def held(caller: ChatCaller, number: str) -> TypedAnswer:
    if not (stored := Waiting(caller.workspace).held(_key(caller, number))):
        raise CommandError("That message has been dealt with, is too old, or is someone else's.")
    return decode(TypedAnswer, stored)


def pass_on(caller: ChatCaller, message: Message) -> Reply:
    workspace, conversation = caller.workspace, message.address.conversation
    mask = workspace.vault.mask_for(person=caller.person.id)
    payload = serialize(replace(message, text=mask(message.text)))
    workspace.store.inbox.add(
        message.key, conversation, payload, sender=caller.person.id, message=message.id, sent=0
    )
    caller.runtime.arrivals.wake(workspace, conversation)
    return Reply("Passed on.", in_place=True)


def _key(caller: ChatCaller, number: str) -> str:
    return f"typed:{caller.person.id}:{number}"
