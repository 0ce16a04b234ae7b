"""Posts and edits messages and uploads files, giving up no more than Telegram refuses."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from telegram import InlineKeyboardButton, InlineKeyboardMarkup, InputFile, ReplyParameters
from telegram.error import BadRequest

from bot.adapters import PlatformError
from bot.adapters.telegram.client import FILE_SECONDS, LOST_CHAT, LOST_TOPIC, MB, Client
from bot.adapters.telegram.parts import Part
from bot.messages import Address, Button, File
from core.context.clipping import one_line
from memory.codec import storable

MAX_PHOTO, MAX_UPLOAD = 10 * MB, 50 * MB
MAX_LABEL = 64
NO_FILES = re.compile("rights to send (photos|documents)|chat_send_(photos|docs|media)_forbidden")


@dataclass(frozen=True)
class Post:
    to: Address
    content: Part | File
    buttons: Sequence[Button]
    reply_to: str = ""
    replaces: str = ""


async def send(client: Client, post: Post) -> str:
    try:
        return await _attempt(client, post)
    except BadRequest as refusal:
        if "not modified" in (said := refusal.message.lower()):
            return post.replaces
        if simpler := _without_refused(post, said):
            return await send(client, simpler)
        if NO_FILES.search(said):  # Text still gets through, so the chat is not lost.
            remedy = "An admin can allow that, or make the bot an admin."
            raise PlatformError(f"This group does not let the bot send files. {remedy}") from None
        raise
    except (AttributeError, KeyError, TypeError) as odd:
        # It was taken, so trying again would post it twice.
        raise PlatformError(
            "Telegram took the message, but its answer could not be read. Check TELEGRAM_API_URL."
        ) from odd


def _without_refused(post: Post, said: str) -> Post | None:
    content = post.content
    if any(sign in said for sign in LOST_CHAT + LOST_TOPIC) and not NO_FILES.search(said):
        return None
    if post.reply_to and re.search("replied|reply message|to reply", said):
        return replace(post, reply_to="")
    if post.replaces and re.search("to edit|be edited|message_id_invalid", said):
        return replace(post, replaces="")
    if isinstance(content, File) and content.picture:
        return replace(post, content=replace(content, picture=False))
    if isinstance(content, Part) and content.entities:
        return replace(post, content=Part(content.plain, (), content.plain))
    return None


async def _attempt(client: Client, post: Post) -> str:
    content = post.content
    options: dict[str, Any] = {"chat_id": post.to.chat, "reply_markup": _keyboard(post.buttons)}
    if isinstance(content, Part):
        options |= {"text": content.text, "entities": content.entities or None}
        options["disable_web_page_preview"] = True
        if edited := number(post.replaces):
            await client.edit_message_text(message_id=edited, **options)
            return post.replaces
    options["message_thread_id"] = number(post.to.thread)
    if target := number(post.reply_to):
        options["reply_parameters"] = ReplyParameters(target, allow_sending_without_reply=True)
    if isinstance(content, Part):
        return str((await client.send_message(**options)).message_id)
    return await _upload(client, content, options)


async def _upload(client: Client, file: File, options: dict[str, Any]) -> str:
    name = re.sub(r'[\x00-\x1f\x7f"\\/]', "_", storable(file.name)) or "file"
    if not file.size:
        raise PlatformError(f"{name} is empty, and Telegram takes no empty file.")
    if file.size > MAX_UPLOAD:
        raise PlatformError(
            f"{name} is over the 50 MB that Telegram lets a bot send. "
            "Ask for it compressed or in pieces."
        )
    as_photo = file.picture and file.size <= MAX_PHOTO
    send = client.send_photo if as_photo else client.send_document
    chat = options.pop("chat_id")
    with file.open() as data:
        streamed = InputFile(data, name, read_file_handle=False)
        sent = await send(chat, streamed, read_timeout=FILE_SECONDS, **options)
    return str(sent.message_id)


def number(text: str) -> int | None:
    return int(text) if text.isdecimal() else None


def _keyboard(buttons: Sequence[Button]) -> InlineKeyboardMarkup | None:
    """One to a row, since a phone cuts off labels that share one."""
    keys = [
        InlineKeyboardButton(one_line(storable(b.label), MAX_LABEL) or "…", callback_data=b.data)
        for b in buttons
    ]
    return InlineKeyboardMarkup.from_column(keys) if keys else None
