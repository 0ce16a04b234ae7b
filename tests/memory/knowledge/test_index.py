from contextlib import suppress

from memory.knowledge.facts import Claim, RulesFullError
from memory.knowledge.index import build_index
from memory.knowledge.sops.procedure import Author, Procedure
from memory.scope import Scope

SHARED = Scope()
GUIDES = ["browser", "files", "jobs", "mcp", "packages", "secrets", "subtasks"]


def save(sops, name, category="general"):
    procedure = Procedure(description="d", body="b", category=category)
    return sops.save(SHARED, Author("ann"), name, procedure).entry


def test_a_small_memory_is_short_and_names_everything(db, sops):
    empty = build_index(db, SHARED, "ann", GUIDES).text
    assert len(empty) < 380
    assert "memory/history" in empty and "No facts or procedures yet" in empty
    names = [f"a-fairly-long-skill-name-{n}" for n in range(20)]
    for name in names:
        save(sops, name)
    sops.disable(save(sops, "switched-off"))
    text = build_index(db, SHARED, "ann", GUIDES).text
    assert len(text) - len(empty) < 650
    assert all(name in text for name in names)
    assert "switched-off" not in text and "No facts yet" in text


def test_a_full_memory_folds_into_categories_and_keeps_every_rule(db, facts, sops, uses):
    for n in range(200):
        sop = save(sops, f"procedure-{n}", f"category-{n % 90}")
        facts.add(SHARED, Claim(topic=f"topic {n}", text=f"fact {n}", teacher="ann"))
    uses.record(SHARED, sop, 1, "text")
    for n in range(20):
        with suppress(RulesFullError):
            rule = facts.add(SHARED, Claim(topic="", text=f"{n:x<50}", teacher="ann", rule=True))
            facts.share(SHARED, rule.entry.id, binds_everyone=True)
    rules = facts.rules(SHARED, "ann")
    text = build_index(db, SHARED, "ann", GUIDES).text
    assert len(rules) == 17
    assert all(rule.text in text for rule in rules)
    assert len(text) <= 1500
    assert len(text.splitlines()) <= 30
    assert "by category: category-19 (3), " in text
    assert "Fact topics: topic 0, " in text


def test_a_live_session_is_told_only_what_is_new(db, facts, sops):
    save(sops, "known")
    before = build_index(db, SHARED, "ann")
    assert before.news(before.entries) == ""
    save(sops, "fresh")
    facts.add(SHARED, Claim(topic="servers", text="In Oslo", teacher="ann"))
    facts.add(SHARED, Claim(topic="", text="Note: be brief.", teacher="ann", rule=True))
    facts.add(SHARED, Claim(topic="", text="Be wordy.", teacher="bob", rule=True))
    assert build_index(db, SHARED, "ann").news(before.entries).splitlines() == [
        "New standing rule: Note: be brief.",
        "New fact topics: servers.",
        "New procedures: fresh.",
    ]
