"""The Telegram adapter: what the bot sends and fetches."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from telegram import InlineKeyboardButton, InlineKeyboardMarkup, ReplyParameters
from telegram.error import BadRequest, ChatMigrated, InvalidToken

from bot.adapters import Intake, PlatformError, Received
from bot.adapters.telegram import markup
from bot.adapters.telegram.client import (
    FILE_SECONDS,
    LOST_CHAT,
    LOST_TOPIC,
    Client,
    whole_characters,
)
from bot.adapters.telegram.incoming import PLATFORM
from bot.adapters.telegram.parts import Part
from bot.adapters.telegram.polling import Poller
from bot.messages import Activity, Address, Attachment, Button, File

MB = 1024 * 1024
MAX_DOWNLOAD, MAX_PHOTO, MAX_UPLOAD = 20 * MB, 10 * MB, 50 * MB
MAX_LABEL = 64
TYPING_SECONDS = 2


class TelegramAdapter:
    platform = PLATFORM
    threads = False

    def __init__(self, token: str, api_url: str, commands: Mapping[str, str]) -> None:
        self._client = Client(token, api_url)
        self._commands = commands
        self._intake: Intake | None = None

    async def close(self) -> None:
        await self._client.request.shutdown()

    async def listen(self, intake: Intake) -> None:
        self._intake = intake
        await Poller(self._client, self._commands, intake).run()

    async def describe(self, incoming: Received, *, context: bool = False) -> Received:
        """An update already holds all there is: a bot cannot read a chat's history."""
        return incoming

    async def download(self, source: Address, attachment: Attachment) -> bytes:
        too_big = PlatformError(
            f"{attachment.name} is over the 20 MB that Telegram lets a bot download. "
            "Send a link to it, or send it compressed or in pieces."
        )
        if attachment.size > MAX_DOWNLOAD:
            raise too_big
        with self._client.explained():
            try:
                file = await self._client.raw("getFile", file_id=attachment.handle)
                url = f"{self._client.base_file_url}/{file['file_path']}"
                return await self._client.request.retrieve(url, read_timeout=FILE_SECONDS)
            except (BadRequest, InvalidToken, KeyError, TypeError) as failure:
                gone = f"Telegram did not hand over {attachment.name}. Please send it again."
                raise (too_big if "too big" in str(failure) else PlatformError(gone)) from None

    def render(self, markdown: str) -> Sequence[Part]:
        return markup.render(markdown)

    async def send(
        self,
        to: Address,
        content: Part | File,
        *,
        buttons: Sequence[Button] = (),
        reply_to: str = "",
        replaces: str = "",
    ) -> str:
        with self._client.explained():
            try:
                return await self._send(to, content, buttons, reply_to, replaces)
            except ChatMigrated as migration:
                moved = replace(to, chat=str(migration.new_chat_id))
                if self._intake:
                    with suppress(Exception):  # If it is not stored, the next send tells again.
                        self._intake.moved(PLATFORM, to.chat, moved.chat)
                # The old chat's message ids mean other messages in the new one.
                return await self._send(moved, content, buttons, "", "")

    async def signal(self, to: Address, activity: Activity) -> bool:
        if activity == "working":
            with suppress(Exception):
                async with asyncio.timeout(TYPING_SECONDS):
                    await self._client.send_chat_action(to.chat, "typing", _number(to.thread))
                    return True
        return False

    async def _send(
        self,
        to: Address,
        content: Part | File,
        buttons: Sequence[Button],
        reply_to: str,
        replaces: str,
    ) -> str:
        """Try, and after each refusal give up only what was refused."""
        while True:
            try:
                return await self._attempt(to, content, buttons, reply_to, replaces)
            except BadRequest as refusal:
                said = refusal.message.lower()
                if "not modified" in said:
                    return replaces
                if any(sign in said for sign in LOST_CHAT + LOST_TOPIC):
                    raise
                if reply_to and re.search("replied|reply message|to reply", said):
                    reply_to = ""
                elif replaces and re.search("to edit|be edited|message_id_invalid", said):
                    replaces = ""
                elif isinstance(content, File) and content.picture:
                    content = replace(content, picture=False)
                elif isinstance(content, Part) and content.entities:
                    content = Part(content.plain, (), content.plain)
                else:
                    raise
            except (AttributeError, KeyError, TypeError) as odd:
                # It was taken, so trying again would post it twice.
                raise PlatformError(
                    "Telegram took the message, but its answer could not be read. "
                    "Check TELEGRAM_API_URL."
                ) from odd

    async def _attempt(
        self,
        to: Address,
        content: Part | File,
        buttons: Sequence[Button],
        reply_to: str,
        replaces: str,
    ) -> str:
        options: dict[str, Any] = {"chat_id": to.chat, "reply_markup": _keyboard(buttons)}
        if isinstance(content, Part):
            options |= {"text": content.text, "entities": content.entities or None}
            options["disable_web_page_preview"] = True
            if edited := _number(replaces):
                await self._client.edit_message_text(message_id=edited, **options)
                return replaces
        options["message_thread_id"] = _number(to.thread)
        if target := _number(reply_to):
            options["reply_parameters"] = ReplyParameters(target, allow_sending_without_reply=True)
        if isinstance(content, Part):
            return str((await self._client.send_message(**options)).message_id)
        return await self._upload(content, options)

    async def _upload(self, file: File, options: dict[str, Any]) -> str:
        name = re.sub(r'[\x00-\x1f\x7f"\\/]', "_", whole_characters(file.name)) or "file"
        if not file.data:
            raise PlatformError(f"{name} is empty, and Telegram takes no empty file.")
        if len(file.data) > MAX_UPLOAD:
            raise PlatformError(
                f"{name} is over the 50 MB that Telegram lets a bot send. "
                "Ask for it compressed or in pieces."
            )
        as_photo = file.picture and len(file.data) <= MAX_PHOTO
        send = self._client.send_photo if as_photo else self._client.send_document
        chat = options.pop("chat_id")
        sent = await send(chat, file.data, filename=name, read_timeout=FILE_SECONDS, **options)
        return str(sent.message_id)


def _number(text: str) -> int | None:
    return int(text) if text.isdecimal() else None


def _keyboard(buttons: Sequence[Button]) -> InlineKeyboardMarkup | None:
    """One to a row, since a phone cuts off labels that share one."""
    keys = []
    for button in buttons:
        label = " ".join(whole_characters(button.label).split()) or "…"
        label = label if len(label) <= MAX_LABEL else f"{label[: MAX_LABEL - 1]}…"
        keys.append(InlineKeyboardButton(label, callback_data=button.data))
    return InlineKeyboardMarkup.from_column(keys) if keys else None
