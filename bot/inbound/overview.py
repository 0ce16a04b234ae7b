"""Gathers a person's own page from the features, if they are admitted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from bot.adapters.overview import Section
from bot.adapters.registry import traits
from bot.commands.command import Caller
from bot.messages import Address, Person
from bot.runtime import Runtime
from bot.runtime.workspaces import workspace_name
from core.secrets.masking import Masker
from core.workspace import Workspace
from memory.codec import decode, encode
from memory.scope import Scope

_LONGEST_WAIT = 5


@dataclass(frozen=True)
class _Visit:
    chat: Address
    person: Person
    scope: Scope


@dataclass(frozen=True)
class Overview:
    runtime: Runtime
    sources: Sequence[Callable[[Caller], Section]]

    def __post_init__(self) -> None:
        self.runtime.mailbox.handlers["overview"] = self._gather

    async def of(self, chat: Address, person: Person, scope: Scope) -> list[Section]:
        runtime, name = self.runtime, workspace_name(chat)
        await self._dealt_with(name, chat)
        if runtime.access.standing(person, name) == "stranger":
            how = f"Your id is {person.id}. An owner can admit you."
            return [Section("This Worktop is private", note=how)]
        reply = await runtime.mailbox.ask(name, "overview", encode(_Visit(chat, person, scope)))
        if not reply:
            return [Section("This page is not ready", note="Open it again in a minute.")]
        return decode(list[Section], reply)

    async def _dealt_with(self, name: str, chat: Address) -> None:
        await self.runtime.arrivals.workers.wait((name, chat.conversation), timeout=_LONGEST_WAIT)

    async def _gather(self, workspace: Workspace, payload: str) -> str:
        visit, runtime, name = decode(_Visit, payload), self.runtime, workspace.name
        chat, person, scope = visit.chat, visit.person, visit.scope
        await self._dealt_with(name, chat)
        owner = runtime.access.standing(person, name) in ("owner", "team owner")
        audit = partial(runtime.installation.audit, name, person.id)
        prefix = traits(chat.platform).prefix
        caller = Caller(workspace, scope, person, owner, audit, prefix)
        mask = workspace.vault.mask_for(person=person.id)
        return encode([_masked(source(caller), mask) for source in self.sources])


def _masked(section: Section, mask: Masker) -> Section:
    return replace(section, items=[replace(item, text=mask(item.text)) for item in section.items])
