"""Slack teams: which may install, their tokens, and who is admitted to each."""

import secrets
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace

from memory.cipher import NO_KEY, Cipher
from memory.database.queries import Queries

ANY_TEAM = "*"
_ORGANISATION = "(SELECT enterprise FROM grid_workspaces WHERE workspace = :team)"


@dataclass(frozen=True)
class Install:
    team: str
    """A workspace's id, or the organisation's if it is installed in all of one."""
    enterprise: str
    token: str = field(repr=False)
    bot_user: str
    time: float = field(default_factory=time.time)


class Teams:
    """`configured` are the teams that the settings allow."""

    def __init__(
        self, db: Queries, configured: Collection[str] = (), cipher: Cipher = NO_KEY
    ) -> None:
        self.db, self._configured, self._cipher = db, configured, cipher

    def allowed(self) -> set[str]:
        return {*self._configured, *self.db.column("SELECT id FROM allowed_teams")}

    def allow(self, team: str) -> None:
        self.db.put("allowed_teams", "id", id=team)

    def disallow(self, team: str) -> None:
        """Also forget each token that nothing else allows."""
        self.db.execute("DELETE FROM allowed_teams WHERE id = ?", [team])
        for install in self.installs():
            if not self.permits(install):
                self.uninstall(install.team)

    def permits(self, install: Install) -> bool:
        names = (install.team, install.enterprise, ANY_TEAM)
        in_chat = self.db.value("SELECT 1 FROM allowed_teams WHERE id IN (?, ?, ?)", names)
        return bool(in_chat) or any(name in self._configured for name in names)

    def installs(self) -> list[Install]:
        return self._installs("SELECT * FROM installs")

    def serving(self, workspace: str) -> Install | None:
        """The workspace's own install, or else its organisation's, while that is allowed."""
        sql = (
            f"SELECT * FROM installs WHERE team IN (:team, {_ORGANISATION}) ORDER BY team != :team"
        )
        return next(filter(self.permits, self._installs(sql, team=workspace)), None)

    def install(self, install: Install, installer: str) -> None:
        with self.db.transaction():
            # Any member can go through the flow again, and must not become an owner by that.
            if not self.db.value("SELECT 1 FROM installs WHERE team = ?", [install.team]):
                self.admit(install.team, installer, owner=True)
            stored = replace(install, token=self._cipher.encrypt(install.token))
            self.db.put("installs", "team", **vars(stored))

    def rewrite_tokens(self, change: Callable[[str], str | None]) -> None:
        """Replace each token as it is stored. None uninstalls its team."""
        for team, old in self.db.rows("SELECT team, token FROM installs"):
            if (new := change(old)) is None:
                self.uninstall(team)
            elif new != old:
                sql = "UPDATE installs SET token = ? WHERE team = ? AND token = ?"
                self.db.execute(sql, [new, team, old])
                self.db.empty_log()  # It still holds the old token.

    def uninstall(self, team: str) -> None:
        with self.db.transaction():
            self.db.execute("DELETE FROM installs WHERE team = ?", [team])
            sql = """
                UPDATE team_people SET owner = 0 WHERE team = :team
                OR team IN (SELECT workspace FROM grid_workspaces WHERE enterprise = :team)"""
            self.db.execute(sql, {"team": team})
        self.db.empty_log()  # It still holds the token.

    def organisation(self, workspace: str) -> str:
        return self.db.value(f"SELECT {_ORGANISATION}", {"team": workspace}) or ""

    def note_organisation(self, workspace: str, enterprise: str) -> None:
        if self.organisation(workspace) != enterprise:
            self.db.put("grid_workspaces", "workspace", workspace=workspace, enterprise=enterprise)

    def people(self, team: str) -> dict[str, bool]:
        """The people admitted to the team or its organisation, and whether each is a team owner."""
        sql = f"""
            SELECT person, max(owner) FROM team_people WHERE team IN (:team, {_ORGANISATION})
            GROUP BY person"""
        return {person: bool(owner) for person, owner in self.db.rows(sql, {"team": team})}

    def is_owner(self, team: str, person: str) -> bool | None:
        """None if they are admitted neither to the team nor to its organisation."""
        sql = f"""SELECT max(owner) FROM team_people
            WHERE team IN (:team, {_ORGANISATION}) AND person = :person"""
        owner = self.db.value(sql, {"team": team, "person": person})
        return None if owner is None else bool(owner)

    def admit(self, team: str, person: str, *, owner: bool = False) -> None:
        self.db.put("team_people", "team, person", team=team, person=person, owner=int(owner))

    def expel(self, team: str, person: str) -> None:
        self.db.execute("DELETE FROM team_people WHERE team = ? AND person = ?", [team, person])

    def issue_state(self, seconds: float) -> str:
        state = secrets.token_hex(16)
        with self.db.transaction():
            self.db.execute("DELETE FROM oauth_states WHERE expires < ?", [time.time()])
            self.db.put("oauth_states", "state", state=state, expires=time.time() + seconds)
        return state

    def consume_state(self, state: str) -> bool:
        sql = "DELETE FROM oauth_states WHERE state = ? AND expires >= ?"
        return bool(self.db.execute(sql, [state, time.time()]).rowcount)

    def close(self) -> None:
        self.db.close()

    def _installs(self, sql: str, **parameters: str) -> list[Install]:
        stored = self.db.records(Install, sql, parameters)
        return [replace(each, token=self._cipher.decrypt(each.token)) for each in stored]
