"""Where a person can be reached. An address is in the bot's own encoding."""

from memory.database import Repository

_LATEST_TASKS = 200


class Contacts(Repository):
    def note_direct_chat(self, person: str, address: str) -> None:
        if self.direct_chat(person) != address:
            self._db.execute("REPLACE INTO direct_chats VALUES (?, ?)", [person, address])

    def direct_chat(self, person: str) -> str:
        return self._db.value("SELECT address FROM direct_chats WHERE person = ?", [person]) or ""

    def direct_chats(self) -> list[str]:
        return self._db.column("SELECT address FROM direct_chats")

    def name(self, person: str) -> str:
        """Their name, as of their latest task."""
        sql = "SELECT requester_name FROM tasks WHERE requester = ? ORDER BY session DESC, id DESC"
        return self._db.value(f"{sql} LIMIT 1", [person]) or ""

    def latest_addresses(self, person: str, scope: str) -> list[str]:
        """Where they asked for their latest tasks of this scope, the newest first."""
        sql = """SELECT address FROM (SELECT address, session, origin FROM tasks
                WHERE requester = ? ORDER BY session DESC, id DESC LIMIT ?)
            WHERE origin = 'chat' AND address != ''
                AND (SELECT scope FROM sessions WHERE id = session) = ?"""
        return self._db.column(sql, [person, _LATEST_TASKS, scope])
