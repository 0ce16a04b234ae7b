from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from memory.knowledge.changes import KnowledgeError
from memory.knowledge.sops.procedure import Author, Evidence, File, Procedure, SavedScript
from memory.knowledge.sops.uses import Spent
from memory.scope import Scope

SHARED, DM = Scope(), Scope("dm")
ANN, BOB = Author("ann", "Ann"), Author("bob", "Bob")
PROOF = Evidence(1, ((2, "Summed the column"),))
FIRST = Procedure(description="Sum sales", body="one", script=SavedScript("print(1)", usage="FILE"))
SECOND = replace(FIRST, body="two")


def current(sops, scope=SHARED, person="ann"):
    return sops.get(scope, person, "sum-sales")


def test_a_version_comes_back_exactly_as_it_was_saved(sops):
    script = SavedScript("ls", "bash", "DIR", (File("lib.sh", b"x"),), ("jq",), ("TOKEN",))
    files = (File("scripts/run", b"\x00\xff", executable=True), File("a.md", b""))
    whole = replace(FIRST, script=script, files=files, front_matter="a: b\r\n", read_only=True)
    sop = sops.save(SHARED, ANN, "Sum Sales!", whole, evidence=PROOF).entry
    assert (sop.name, sop.procedure, sop.evidence, sop.verified) == (
        "sum-sales",
        whole,
        PROOF,
        True,
    )
    assert sops.save(SHARED, BOB, "sum-sales", whole).change == "unchanged"


def test_an_edit_is_unverified_until_it_runs_and_can_be_reverted(sops, uses):
    sops.save(SHARED, ANN, "sum-sales", FIRST, evidence=PROOF)
    with pytest.raises(KnowledgeError, match="no such earlier version"):
        sops.revert(SHARED, ANN, "sum-sales")
    edit = sops.save(SHARED, BOB, "sum-sales", SECOND).entry
    assert (edit.version, edit.teacher, edit.author, edit.verified) == (2, ANN, BOB, False)
    uses.record(SHARED, edit, 5, "replay", "done")
    assert current(sops).verified
    uses.withdraw(5)
    uses.settle(5, "done")
    assert not current(sops).verified

    sops.revert(SHARED, ANN, "sum-sales")
    bodies = [sop.procedure.body for sop in sops.versions(SHARED, "ann", "sum-sales")]
    assert bodies == ["one", "two", "one"]


def test_a_private_repair_shadows_the_shared_sop_until_it_is_shared(sops):
    sops.save(SHARED, ANN, "sum-sales", FIRST)
    sops.save(DM, BOB, "sum-sales", replace(FIRST, body="draft"), evidence=PROOF)
    repair = sops.save(DM, BOB, "sum-sales", SECOND, evidence=PROOF).entry
    assert [sop.scope for sop in sops.list(DM, "bob")] == ["dm"]
    assert current(sops).procedure == FIRST
    with pytest.raises(KnowledgeError, match="Someone else"):
        sops.share(DM, BOB, repair)

    sops.share(DM, BOB, repair, owner=True)
    assert current(sops, DM).scope == "shared"
    history = sops.versions(SHARED, "ann", "sum-sales")
    assert [(v.procedure, v.evidence) for v in history] == [
        (p, Evidence()) for p in (FIRST, SECOND)
    ]


def test_a_trial_serves_only_its_author_until_it_is_kept(sops):
    sops.save(SHARED, ANN, "from-web", FIRST, on_trial=True)
    assert sops.list(SHARED, "bob") == sops.search(SHARED, "", "sales") == []
    assert sops.suggest(SHARED, "bob", "from-wbe") == ()

    sops.save(SHARED, ANN, "sum-sales", FIRST)
    sops.save(SHARED, BOB, "sum-sales", replace(FIRST, body="web"), on_trial=True)
    revised = sops.save(SHARED, BOB, "sum-sales", SECOND).entry
    assert (current(sops).procedure, current(sops, person="bob")) == (FIRST, revised)
    sops.keep(revised)
    assert current(sops).procedure == SECOND


@pytest.mark.parametrize("scope", [SHARED, DM])
def test_a_name_that_is_on_trial_with_another_joins_nothing(sops, scope):
    if scope == DM:
        sops.save(SHARED, Author("cy"), "sum-sales", replace(FIRST, body="shared"))
    anns = sops.save(scope, ANN, "sum-sales", FIRST, on_trial=True).entry
    sops.save(scope, ANN, "sum-sales-2", FIRST)
    changes = [sops.save(scope, BOB, "Sum sales", SECOND).change for _ in range(2)]
    assert changes == ["added", "unchanged"] and current(sops, scope) == anns
    sops.keep(anns)
    taught = [(sop.name, sop.teacher, sop.version) for sop in sops.list(scope, "bob")]
    assert taught == [("sum-sales", ANN, 1), ("sum-sales-2", ANN, 1), ("sum-sales-3", BOB, 1)]


def test_nor_does_sharing_join_one(sops):
    anns = sops.save(SHARED, ANN, "sum-sales", FIRST, on_trial=True).entry
    bobs = sops.save(DM, BOB, "sum-sales", SECOND).entry
    with pytest.raises(KnowledgeError, match="on trial"):
        sops.share(DM, BOB, bobs)
    assert (current(sops), current(sops, DM, "bob")) == (anns, bobs)


def test_renaming_disabling_and_deleting(db, sops):
    sop = sops.save(SHARED, ANN, "old", replace(FIRST, body="xylophone")).entry
    sops.save(SHARED, ANN, "taken", FIRST)
    for name in ("taken", "../"):
        with pytest.raises(KnowledgeError):
            sops.rename(sop, name)
    sops.rename(sop, "Quarterly Totals")
    assert [found.id for found in sops.search(SHARED, "ann", "quarterly")] == [sop.id]
    assert sops.suggest(SHARED, "ann", "quartely-total") == ("quarterly-totals",)
    sops.disable(sop)
    assert not sops.get(SHARED, "ann", "quarterly-totals").active
    sops.delete(sop)
    assert [left.name for left in sops.list(SHARED, "ann")] == ["taken"]
    assert not any(b"ylophon" in file.read_bytes() for file in db.path.parent.iterdir())


def test_each_shared_script_version_needs_approval_in_a_private_scope(sops):
    first = sops.save(SHARED, ANN, "sum-sales", FIRST).entry
    assert not sops.needs_approval(SHARED, "bob", first)
    assert sops.needs_approval(DM, "bob", first)
    sops.approve(DM, "bob", first)
    assert not sops.needs_approval(DM, "bob", first)
    assert sops.needs_approval(DM, "ann", first)
    assert sops.needs_approval(DM, "bob", sops.save(SHARED, ANN, "sum-sales", SECOND).entry)


def test_two_failed_replays_in_a_row_demote_the_script(sops, uses):
    sop = sops.save(SHARED, ANN, "sum-sales", FIRST).entry
    for task, outcome in enumerate(["failed", "done", "failed"]):
        uses.record(SHARED, sop, task, "replay", outcome)
    assert current(sops).replayable
    uses.record(SHARED, sop, 3, "replay", "failed")
    uses.settle(3, "done")  # The agent finished by hand, which does not clear the script.
    assert (current(sops).demoted, current(sops).active) == (True, True)
    assert sops.save(SHARED, ANN, "sum-sales", SECOND).entry.replayable


def test_failures_in_a_private_scope_show_nowhere_else(sops, uses):
    sop = sops.save(SHARED, ANN, "sum-sales", FIRST).entry
    for task in range(3):
        uses.record(DM, sop, task, "replay", "failed")
    assert current(sops, DM).retired
    assert (current(sops), uses.of(SHARED, sop)) == (sop, [])


def test_three_failed_tasks_retire_an_sop_until_it_is_enabled(sops, uses):
    sop = sops.save(SHARED, ANN, "sum-sales", FIRST).entry
    for task in (1, 1, 2, 3):
        assert current(sops).active
        uses.record(SHARED, sop, task, "text")
        uses.settle(task, "failed")
    assert current(sops).retired
    sops.enable(sop)
    assert current(sops).active


def test_savings_are_counted_against_the_first_success(sops, uses):
    sop = sops.save(SHARED, ANN, "sum-sales", FIRST).entry
    uses.record(SHARED, sop, 1, "text", "done", Spent(9, 9000, 1.0, 60))
    uses.record(SHARED, sop, 2, "replay", "failed", Spent(1, 1, 0, 1))
    for _ in range(2):
        uses.record(SHARED, sop, 3, "replay", "done")
    uses.settle(3, None, Spent(2, 1000, 0.25, 5))
    assert uses.saved(SHARED) == Spent(7, 8000, 0.75, 55)
    assert uses.saved(SHARED, datetime.now(UTC) + timedelta(days=1)) == Spent()
    assert [use.spent.calls for use in uses.of(SHARED, sop)] == [9, 1, 2, 2]
