"""What code puts beside a new request: the clock, the secrets, and what memory has for it."""

import json
import zoneinfo
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, tzinfo
from pathlib import PurePosixPath

from core.context import guidance
from core.context.clipping import one_line
from core.context.recaps import TaskHistory
from core.context.render import messages
from core.learning.corrections import corrected_task
from core.learning.earlier_work.pointers import pointer
from core.learning.earlier_work.precedents import offer
from core.prompts import note
from core.task import Task
from core.turns.follow_ups import earlier_exchanges
from memory.codec import storable
from memory.knowledge.sops.pointers import pointers
from memory.knowledge.sops.procedure import Sop
from memory.precedents.requests import request_of, without_views
from memory.records.events import Framed, Noted, Said

_NAMES_MATCHED = 3


def begin(task: Task, said: Said, zone: str, setting: str, *, may_follow_up: bool) -> list[Sop]:
    """Record a request and its notes, and return the SOPs named. `setting` says where it was."""
    store, index = task.store, task.index()
    known = dict.fromkeys(n for e in task.view if isinstance(e, Framed | Noted) for n in e.known)
    before = store.journal.latest_task(task.session.id)
    past = TaskHistory(store.tasks.get(before), store.journal.of_task(before)) if before else None
    # L1 loses entries when something is withdrawn, and when someone with other rules speaks.
    if (past and not past.stays_whole) or not index.has_all(known) or guidance.is_outdated(task):
        store.sessions.mark_stale(task.session.id)
    reframed = not task.view or store.sessions.get(task.session.id).stale

    def stays_in_view(text: str) -> bool:
        return not reframed and shown_in(task)(text)

    now = datetime.now().astimezone(_zone(zone or store.jobs.zone(said.person)))
    lines = [note("new task", task=task.id, now=f"{now:%A %Y-%m-%d %H:%M %Z}", cwd=task.place.work)]
    lines += _on_secrets(task)
    if setting and not stays_in_view(setting):
        lines.append(task.mask(storable(setting)))
    hosts = one_line(", ".join(task.agent.egress.policy.only or ()), 300)
    lines.append(note("only hosts", hosts=hosts) if hosts else note("internet"))
    # A new frame has all of L1 and of the standing guidance in its system prompt.
    lines += [] if reframed else [index.news(known)]
    news = () if reframed else tuple(entry for entry in index.entries if entry not in known)
    standing = {} if reframed else guidance.not_yet_shown(task)
    lines += standing.values()
    task.record(said)
    sops, precedent = _earlier_work(task, said, stays_in_view)
    lines += map(pointer, sops)
    exchanges = earlier_exchanges(task) if may_follow_up and not task.row.replay else None
    opening = Noted("\n".join(filter(None, lines)), news, guidance=tuple(standing))
    task.record(opening, *filter(None, [precedent, exchanges]))
    return sops


def shown_in(task: Task) -> Callable[[str], bool]:
    """A function that tells whether a text is already in the session's view."""
    framed = [event.messages for event in task.view if isinstance(event, Framed)]
    view = json.dumps([framed, messages(task.view)])
    return lambda text: json.dumps(task.mask(text))[1:-1] in view


def _on_secrets(task: Task) -> list[str]:
    if task.policy.isolated or not (secrets := task.workspace.vault.of_scope(task.scope.name)):
        return []
    lines = [note("secrets", names=", ".join(secrets))]
    if injected := [secret for secret in secrets.values() if secret.inject]:
        places = (f"{s.name}: {s.header or 'Authorization'}, {' '.join(s.hosts)}" for s in injected)
        lines.append(note("injected secrets", places="; ".join(places)))
    return lines


def _earlier_work(
    task: Task, said: Said, in_view: Callable[[str], bool]
) -> tuple[list[Sop], Noted | None]:
    """The SOPs to point to, and a note with one whole or with the precedent."""
    # Where the words are few, as in "Offer for Borg", a file's name may say the rest.
    names = [PurePosixPath(name).stem for name in request_of(said).files[:_NAMES_MATCHED]]
    wanted = " ".join([said.typed, *names]) if said.typed else without_views(said)
    sops = pointers(task.store.db, task.scope, task.attendant, wanted)
    if corrected := corrected_task(task, surely=True):
        task.store.precedents.mark_corrected(corrected.id)
        return sops, None
    return offer(task, said, sops, in_view)


def _zone(name: str) -> tzinfo | None:
    with suppress(ValueError, OSError, zoneinfo.ZoneInfoNotFoundError):
        return zoneinfo.ZoneInfo(name)
    return None
