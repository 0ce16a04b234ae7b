"""Which version of its SOP a job runs, and whether there is a newer one to take."""

from memory.knowledge.sops.procedure import Listing, Sop
from memory.records.jobs import Job
from memory.scope import Scope
from memory.store import Store


def pinned_version(store: Store, scope: Scope, job: Job) -> Listing | None:
    """The confirmed version, or a later one that a run of this very job repaired."""
    confirmed = store.sops.listings(scope, "", [job.work.revision])
    if not confirmed or confirmed[0].disabled:
        return None
    repairs = [
        version
        for version in store.sops.versions(scope, "", confirmed[0].name)
        if version.revision > job.work.revision
        and (task := version.evidence.task)
        and store.tasks.get(task).job == job.id
    ]
    return [*confirmed, *repairs][-1]


def newer_version(store: Store, scope: Scope, job: Job) -> Sop | None:
    """The SOP's current version, if a job may run it and it would run differently."""
    if job.work.only_replayed:
        sop = store.sops.get(scope, "", job.work.only_replayed)
        return sop if sop and sop.replayable and not sop.procedure.judge else None
    pinned = pinned_version(store, scope, job)
    current = store.sops.get(scope, "", pinned.name if pinned else job.work.text)
    if job.work.kind != "sop" or current is None or not current.replayable:
        return None
    if pinned is None:
        return current
    old, new = store.sops.load(pinned).procedure, current.procedure
    same = (old.script, old.kept, old.judge) == (new.script, new.kept, new.judge)
    return None if same else current
