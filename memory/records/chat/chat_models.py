"""The model that each chat has chosen."""

from memory.database import Repository


class ChatModels(Repository):
    def get(self, chat: str) -> str:
        return self._db.value("SELECT model FROM chat_models WHERE chat = ?", [chat]) or ""

    def set(self, chat: str, model: str) -> None:
        self._db.execute("REPLACE INTO chat_models VALUES (?, ?)", [chat, model])

    def clear(self, chat: str) -> None:
        self._db.execute("DELETE FROM chat_models WHERE chat = ?", [chat])
