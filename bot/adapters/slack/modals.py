"""A dialog as a Slack modal, and its submission as a message."""

import time

from bot.adapters.private_input import Dialog
from bot.adapters.slack.payloads import PLATFORM, Json, plain_text, record, string
from bot.messages import Address, Message, Person
from memory.scope import Scope

_FIELD = "value"


def modal(at: Address, dialog: Dialog) -> Json:
    """A submission names no channel, so the modal carries where it was opened."""
    field = {"type": "plain_text_input", "action_id": _FIELD, "multiline": True}
    return {
        "type": "modal",
        "callback_id": "dialog",
        "title": plain_text(dialog.title),
        "submit": plain_text("Save"),
        "private_metadata": f"{at.conversation} {dialog.command}",
        "blocks": [
            {"type": "section", "text": plain_text(dialog.text)},
            {
                "type": "input",
                "block_id": _FIELD,
                "label": plain_text(dialog.label),
                "element": field,
            },
        ],
    }


def submitted(workspace: str, payload: Json) -> Message | None:
    view, user = record(payload.get("view")), string(payload.get("user"), "id")
    conversation, _, command = string(view, "private_metadata").partition(" ")
    chat, _, thread = conversation.partition("/")
    fields = record(record(record(view.get("state")).get("values")).get(_FIELD))
    if not (user and chat and command):
        return None
    return Message(
        key=f"modal:{string(view, 'id')}",
        address=Address(PLATFORM, workspace, chat, thread, via=f"{user} "),
        sender=Person(f"{PLATFORM}:{user}"),
        id="",
        sent_at=time.time(),
        text=f"{command} {string(fields.get(_FIELD), 'value')}",
        scope=Scope(chat),
        direct=chat.startswith("D"),
        addressed=True,
    )
