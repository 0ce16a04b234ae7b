"""Standing instructions, for one chat or for the whole workspace."""

from memory.database import Repository

TEAM = ""
"""In place of a chat, the whole workspace."""


class Instructions(Repository):
    def get(self, chat: str, person: str = "") -> str:
        """The instructions of a direct chat are only for its person."""
        sql = "SELECT text FROM instructions WHERE chat = ? AND personal_to IN ('', ?)"
        return self._db.value(sql, [chat, person]) or ""

    def set(self, chat: str, text: str, *, personal_to: str = "") -> None:
        self._db.execute("REPLACE INTO instructions VALUES (?, ?, ?)", [chat, text, personal_to])

    def clear(self, chat: str) -> None:
        self._db.execute("DELETE FROM instructions WHERE chat = ?", [chat])
