"""The one check for messages, commands and buttons. It denies by default."""

import re
import secrets
from collections.abc import Collection
from dataclasses import replace
from typing import Literal

from bot.adapters.registry import team_of, traits
from bot.messages import Person
from bot.runtime.workspaces import TERMINAL
from memory.installation import Installation

Standing = Literal["owner", "team owner", "user", "stranger"]
"""An owner runs the installation. A team owner has an owner's say in one workspace alone."""
_ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"


class Access:
    def __init__(
        self, installation: Installation, owners: Collection[str], users: Collection[str]
    ) -> None:
        self._installation, self._teams = installation, installation.teams()
        self.configured = dict.fromkeys(users, False) | dict.fromkeys(owners, True)
        """The people named in the settings, and whether each is an owner."""
        self._pairing = False

    def people(self) -> dict[str, bool]:
        admitted = self._installation.people()
        return admitted | {
            p: owner or admitted.get(p, False) for p, owner in self.configured.items()
        }

    def standing(self, person: Person, workspace: str) -> Standing:
        team = team_of(workspace)

        def entries(name: str) -> tuple[bool | None, ...]:
            """Whether each list has them as an owner: the settings, the chat's, and the team's."""
            in_team = self._teams.is_owner(team, name) if team else None
            return self.configured.get(name), self._installation.is_owner(name), in_team

        *everywhere, in_team = own = entries(person.id)
        if person.id.startswith(f"{TERMINAL}:") or any(everywhere):
            return "owner"
        if in_team:
            return "team owner"
        if person.full_member and (rules := traits(person.id).teams):
            own += entries(rules.every_member)
        return "stranger" if all(entry is None for entry in own) else "user"

    def may_admit(self, person: Person, workspace: str) -> bool:
        """For someone of whom the platform has not yet said whether they are a full member."""
        return self.standing(replace(person, full_member=True), workspace) != "stranger"

    def pairing_code(self) -> str | None:
        """A new one-time code that makes its sender an owner, unless there is one already."""
        if any(self.people().values()):
            return None
        self._pairing = True
        return self._installation.pairing_code(
            "".join(secrets.choice(_ALPHABET) for _ in range(10))
        )

    def pair(self, person: Person, text: str) -> bool:
        if not (code := self._pairing and self._installation.pairing_code()):
            return False
        word = re.sub(r"^[/!]?(pair|start)\s+|[\s`*]", "", text.strip(), flags=re.IGNORECASE)
        if not secrets.compare_digest(word.upper().encode(), code.encode()):
            return False
        self._installation.admit(person.id, owner=True)
        self._installation.end_pairing()
        return True
