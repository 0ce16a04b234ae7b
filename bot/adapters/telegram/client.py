"""python-telegram-bot's `Bot`, carried over aiohttp, with its errors put in our terms."""

import json
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import aiohttp
from telegram import Bot, error
from telegram.request import BaseRequest, RequestData

from bot.adapters import PlatformError, TryLaterError, UnreachableError

Json = dict[str, Any]

CONNECTIONS = 256
ANSWER_SECONDS = 30
FILE_SECONDS = 300
LOST_CHAT = ("chat not found", "rights", "topic_closed", "chat_write_forbidden", "peer_id_invalid")
LOST_TOPIC = ("thread not found", "topic_deleted")
RIVAL = (
    "Another program is receiving this Telegram bot's messages. Stop it, or revoke the token "
    "with @BotFather and put the new one in TELEGRAM_BOT_TOKEN."
)


class Transport(BaseRequest):
    """Replaces the library's httpx pool, which scans all its connections for every request."""

    _session: aiohttp.ClientSession | None = None

    @property
    def read_timeout(self) -> float:
        return ANSWER_SECONDS

    async def initialize(self) -> None:
        """The session opens on first use, so that a send need not wait for anything."""

    async def shutdown(self) -> None:
        if self._session:
            await self._session.close()
            self._session = None

    async def do_request(
        self,
        url: str,
        method: str,
        request_data: RequestData | None = None,
        read_timeout: object = None,
        write_timeout: object = None,
        connect_timeout: object = None,
        pool_timeout: object = None,
    ) -> tuple[int, bytes]:
        # A plain-http server is a self-hosted one nearby, which a proxy would not reach.
        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=CONNECTIONS), trust_env=url.startswith("https:")
        )
        form = None
        if request_data:
            form = aiohttp.FormData(request_data.json_parameters, quote_fields=False)
            for field, (name, data, media_type) in request_data.multipart_data.items():
                form.add_field(field, data, filename=name, content_type=media_type)
        seconds = read_timeout if isinstance(read_timeout, int) else ANSWER_SECONDS
        timeout = aiohttp.ClientTimeout(total=seconds, sock_connect=10)
        try:
            async with self._session.request(method, url, data=form, timeout=timeout) as response:
                body = await response.read()
        except (aiohttp.ClientError, TimeoutError) as failure:
            # Only its kind: the text may hold the URL, and so the token.
            raise error.NetworkError(type(failure).__name__) from None
        if response.status == 413:
            raise error.BadRequest("the file is too large")
        if not response.ok and not body.lstrip().startswith(b"{"):
            # A gateway's error page says nothing about the token or the chat.
            raise error.NetworkError(f"HTTP {response.status}")
        if response.ok and method == "POST" and b'"result"' not in body:
            raise error.NetworkError("an answer that is not the Bot API's")
        return response.status, body

    @staticmethod
    def parse_json_payload(payload: bytes) -> Json:
        """Unlike the library's, logs no payload and mends lone surrogates, which SQLite refuses."""
        try:
            answer = json.loads(payload.decode(errors="replace"))
            answer = json.loads(whole_characters(json.dumps(answer, ensure_ascii=False)))
        except ValueError:
            answer = None
        if not isinstance(answer, dict):
            raise error.NetworkError("an answer that is not the Bot API's")
        return answer


class Client(Bot):
    def __init__(self, token: str, api_url: str) -> None:
        # At debug level the library logs the token and every message.
        logging.getLogger("telegram.Bot").setLevel(logging.WARNING)
        root, transport = api_url.rstrip("/"), Transport()
        super().__init__(token, f"{root}/bot", f"{root}/file/bot", transport, transport)

    async def raw(self, method: str, seconds: int = ANSWER_SECONDS, **parameters: object) -> Any:
        """A result as it came. The typed methods fail a whole batch over one odd field."""
        return await self._post(method, parameters, read_timeout=seconds)

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn the library's errors into ours, free of the token."""
        try:
            yield
        except error.TelegramError as failure:
            said = re.sub(
                re.escape(self.token).replace(":", "(:|%3A)"), "…", failure.message, flags=re.I
            )
            raise _explain(failure, said[:200]) from None


def _explain(failure: error.TelegramError, said: str) -> PlatformError:
    match failure:
        case error.RetryAfter(retry_after=wait):
            seconds = wait.total_seconds() if isinstance(wait, timedelta) else wait
            return TryLaterError(f"Telegram asks for a pause of {seconds:g} s.", seconds)
        case error.InvalidToken():
            return UnreachableError(
                "Telegram refused the bot's token. Get it again from @BotFather and put it in "
                "TELEGRAM_BOT_TOKEN; if you set TELEGRAM_API_URL, check that too."
            )
        case error.Conflict():
            return TryLaterError(RIVAL)
        case error.BadRequest() if any(sign in said.lower() for sign in LOST_TOPIC):
            return PlatformError("That Telegram topic is gone. Ask again in another topic.")
        case error.BadRequest() if not any(sign in said.lower() for sign in LOST_CHAT):
            return PlatformError(f"Telegram refused it ({said}). Try it in another form.")
        case error.BadRequest() | error.Forbidden():
            return UnreachableError(
                f"The bot cannot write to this Telegram chat ({said}). "
                "Unblock it, add it again, or let it post there."
            )
    return TryLaterError(
        f"Telegram cannot be reached ({said}). If this lasts, check the network and "
        "TELEGRAM_API_URL."
    )


def whole_characters(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
