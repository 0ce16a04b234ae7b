"""A request that names a channel or links a message comes with the syntax of `agent chat`."""

from pathlib import Path

from bot.messages import Message
from bot.runtime import Runtime
from bot.runtime.hooks import Hooks
from core.prompts import prompt


class SyntaxHint(Hooks):
    def __init__(self, runtime: Runtime) -> None:
        self._adapters = runtime.adapters

    def hint(self, request: Message) -> str:
        chats = self._adapters.chats(request.address)
        wanted = chats and chats.has_target(request.text)
        return prompt("hint", Path(__file__).parent) if wanted else ""
