"""What a task asked to have saved, and the SOPs that its lesson may be about."""

from core.learning.corrections import corrected_task, previous_task
from core.task import Task
from core.turns.steps import sops_seen, steps, typed_request
from memory.knowledge.sops.pointers import pointers
from memory.knowledge.sops.procedure import Listing, Sop
from memory.records.events import Finished, Said

_MOST_SOPS = 3


def hints(task: Task) -> list[str]:
    """One for each call of `start_long_term_update`, even if it is empty."""
    asking = (step for step in steps(task.events) if step.call.tool == "start_long_term_update")
    return [str(step.inputs.get("hint") or "") for step in asking]


def was_promised(task: Task) -> bool:
    """Whether a person may have been told that something would be saved."""
    return task.policy.attended and bool(hints(task))


def related_sops(task: Task) -> list[Sop]:
    store, person, events = task.store, task.row.requester, task.events
    names = sops_seen(events)
    if before := corrected_task(task):
        names += store.lessons.sops_taught_by(before.id)
    for words in filter(None, [typed_request(events), " ".join(hints(task))]):
        names += [sop.name for sop in pointers(store.db, task.scope, person, words)]
    # "From now on, leave out refunds" names nothing, and means what ran just before.
    if (before or hints(task)) and (last := previous_task(task)) and not last.forgotten:
        names += [e.sop for e in store.journal.of_task(last.id) if isinstance(e, Finished)]
    wanted = list(dict.fromkeys(filter(None, names)))[:_MOST_SOPS]
    return [sop for name in wanted if (sop := store.sops.get(task.scope, person, name))]


def is_anothers(task: Task, sop: Listing) -> bool:
    """Whether a change to it needs its teacher. One to a shared SOP in private makes a copy."""
    person = task.row.requester
    owner = any(isinstance(e, Said) and e.owner and e.person == person for e in task.events)
    return sop.scope == task.scope.name and sop.teacher.id != person and not owner
