from contextlib import suppress
from datetime import datetime

from hypothesis import given
from hypothesis import strategies as st

from memory.knowledge.changes import KnowledgeError
from memory.knowledge.facts import Claim
from memory.knowledge.index import build_index
from memory.knowledge.lessons import Refusal
from memory.knowledge.sops.pointers import pointers
from memory.knowledge.sops.procedure import Author, Evidence, Procedure
from memory.recall.history import History, Turn
from memory.scope import Scope

SCOPES = [Scope(), Scope("one"), Scope("two"), Scope("outside", reads_shared=False)]
ACTIONS = ["teach", "rule", "correct", "forget", "undo", "revert"]
STEPS = st.tuples(st.sampled_from(SCOPES), st.sampled_from(ACTIONS), st.integers(1, 4))


def test_no_order_of_changes_shows_one_scopes_text_to_another(db, facts, sops, lessons):
    def act(scope, action, n):
        text = f"deploy secret{scope.name} {n}"
        claim = Claim(topic=text, text=text, quote=text, teacher="ann", rule=action == "rule")
        if action == "forget":
            facts.forget(scope, n)
        elif action == "undo":
            lessons.undo(scope, n)
        elif action == "revert":
            sops.revert(scope, Author("ann"), "deploy")
        else:
            fact = (
                facts.replace(scope, n, claim) if action == "correct" else facts.add(scope, claim)
            )
            procedure = Procedure(description=text, body=text, category=text)
            proof = Evidence(n, ((1, text),))
            sop = sops.save(scope, Author("ann"), "deploy", procedure, evidence=proof)
            lessons.record(scope, "ann", n, [fact, sop], [Refusal(text, text)])
            when = datetime(2024, 1, 1)
            History(db).add(Turn(scope=scope.name, session="s", speaker="a", text=text, time=when))

    def everything(scope):
        return [
            *(read(scope, "deploy") for read in (facts.search, History(db).search)),
            *(read(scope, n) for read in (facts.get, lessons.get) for n in range(1, 13)),
            *(read(scope, "ann", "deploy") for read in (sops.get, sops.search, sops.versions)),
            facts.list(scope),
            sops.list(scope, "ann"),
            History(db).recent(scope),
            pointers(db, scope, "ann", "deploy"),
            build_index(db, scope, "ann"),
        ]

    @given(st.lists(STEPS, min_size=4, max_size=12))
    def check(steps):
        db.execute("BEGIN")
        try:
            for step in steps:
                with suppress(KnowledgeError):
                    act(*step)
            for scope in SCOPES:
                seen = repr(everything(scope))
                assert {s.name for s in SCOPES if f"secret{s.name}" in seen} <= {*scope.readable}
        finally:
            db.execute("ROLLBACK")

    check()
    act(SCOPES[1], "teach", 1)
    assert "secretone" in repr(everything(SCOPES[1]))
