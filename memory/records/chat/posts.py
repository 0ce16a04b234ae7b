"""Posts that wait for their requester's yes. Fields are stored by name: rename none."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass

from memory.codec import encode, from_row
from memory.database import Repository
from memory.records.chat.inbox import last_arrival


@dataclass(frozen=True)
class PostFile:
    name: str
    copy: str
    """Its path within the outbox's folder."""
    size: int
    picture: bool


@dataclass(frozen=True)
class Post:
    id: int
    task: int
    requester: str
    address: str
    """Where it goes, in the bot's own encoding."""
    label: str
    """How that place was shown to the requester."""
    outsiders: bool
    """They were told that guests or another organisation read there."""
    text: str
    files: tuple[PostFile, ...]
    confirmed: bool
    created: float
    last_arrival: int
    """Inbox rows up to this one came before its preview."""


class Posts(Repository):
    def add(
        self,
        task: int,
        requester: str,
        address: str,
        label: str,
        outsiders: bool,
        text: str,
        files: Sequence[PostFile],
    ) -> Post:
        post = self._db.insert(
            "posts",
            task=task,
            requester=requester,
            address=address,
            label=label,
            outsiders=outsiders,
            text=text,
            files=encode(files),
            created=time.time(),
            last_arrival=last_arrival(self._db),
        )
        return self._where("id = ?", post)[0]

    def get(self, post: int) -> Post | None:
        return next(iter(self._where("id = ?", post)), None)

    def set_confirmed(self, post: int, confirmed: bool) -> None:
        self._db.update("posts", post, confirmed=confirmed)

    def delete(self, post: int) -> None:
        self._db.execute("DELETE FROM posts WHERE id = ?", [post])

    def of(self, requester: str) -> list[Post]:
        return self._where("requester = ?", requester)

    def confirmed(self) -> list[Post]:
        return self._where("confirmed")

    def unconfirmed_since(self, moment: float) -> list[Post]:
        return self._where("created < ? AND NOT confirmed", moment)

    def proposed(self, session: int, person: str, inbox_row: int) -> list[Post]:
        """The waiting posts of the session's latest task, if previewed before that row came."""
        where = """requester = ? AND NOT confirmed AND last_arrival < ?
            AND task = (SELECT max(id) FROM tasks WHERE session = ?)"""
        return self._where(where, person, inbox_row, session)

    def _where(self, condition: str, *parameters: object) -> list[Post]:
        rows = self._db.rows(f"SELECT * FROM posts WHERE {condition} ORDER BY +id", parameters)
        return [from_row(Post, row, files=json.loads(row["files"])) for row in rows]
