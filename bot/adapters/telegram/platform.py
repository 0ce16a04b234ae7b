"""Telegram's settings and description."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import Annotated, Any

from pydantic import Field

from bot.adapters import Adapter
from bot.adapters.platform import Findings, Platform
from bot.messages import Address
from bot.settings import BasicSettings
from bot.settings.values import Token, Url, without_suffix
from memory.optional_imports import without


class TelegramSettings(BasicSettings):
    telegram_bot_token: Token = Field("", repr=False, description="From @BotFather.")
    telegram_api_url: Annotated[Url, without_suffix("/bot")] = Field(
        "https://api.telegram.org", description="The Bot API server's root."
    )


def _conflicts(settings: TelegramSettings) -> list[tuple[str, object, str]]:
    token, remedy = settings.telegram_bot_token, "a token reads like 123456:ABC-DEF; copy all of it"
    return [("telegram_bot_token", token and ":" not in token, remedy)]


def _adapter(settings: TelegramSettings, menu: Mapping[str, str]) -> Adapter[Any]:
    # For Telegram Passport and httpx's command line, which would take 10 MB.
    with without("cryptography", "httpx._main"), ThreadPoolExecutor() as pool:
        # Half of this import reads certificates, which another core can do meanwhile.
        pool.submit(import_module, "aiohttp")
        from bot.adapters.telegram.adapter import TelegramAdapter

    return TelegramAdapter(settings.telegram_bot_token, settings.telegram_api_url, menu)


async def telegram(settings: TelegramSettings) -> Findings:
    if not settings.telegram_bot_token:
        return []
    from bot.adapters.telegram.checks import check

    name, warnings = await check(settings.telegram_bot_token, settings.telegram_api_url)
    return [("ok", f"The bot is {name}."), *(("warning", text) for text in warnings)]


def _privately(chat: Address, person: str) -> Address:
    user = person.partition(":")[2]
    return chat if chat.chat == user else Address(chat.platform, user, user)


TELEGRAM = Platform(
    name="telegram",
    title="Telegram",
    user_id=r"\d+",
    example_user="1001",
    example_workspace="1001",
    # A group takes 20 messages a minute, and other chats one a second.
    edit_pause=lambda address: 4 if address.chat.startswith("-") else 1.5,
    private_workspaces=True,
    privately=_privately,
    settings=TelegramSettings,
    configured=lambda settings: bool(settings.telegram_bot_token),
    conflicts=_conflicts,
    adapter=_adapter,
    locks=lambda settings: {"telegram_bot_token": settings.telegram_api_url},
    one_listener=True,
    setup=lambda _: (
        " Send /newbot to @BotFather, who answers with a token.",
        ["telegram_bot_token"],
    ),
    check=telegram,
    loggers=["telegram"],
)
