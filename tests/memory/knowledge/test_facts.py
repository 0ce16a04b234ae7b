from datetime import datetime

import pytest

from memory.knowledge.changes import KnowledgeError
from memory.knowledge.facts import Claim, RulesFullError
from memory.recall.history import History, Turn
from memory.scope import Scope

SHARED, DM = Scope(), Scope("dm")


def claim(text, teacher="ann", **more):
    return Claim(topic="Servers", text=text, teacher=teacher, **more)


def texts(found):
    return [fact.text for fact in found]


def test_a_correction_takes_the_place_of_the_stale_fact(facts):
    oslo = facts.add(SHARED, claim("The server is in Oslo")).entry
    riga = facts.replace(SHARED, oslo.id, claim("The server is in Riga"))
    assert (riga.entry.id, riga.change) == (oslo.id, "replaced")
    assert texts(facts.search(SHARED, "Where is the server?")) == ["The server is in Riga"]
    assert facts.search(SHARED, "Oslo") == []


def test_a_private_correction_shadows_the_shared_fact_until_it_is_shared(facts):
    oslo = facts.add(SHARED, claim("The server is in Oslo")).entry
    riga = facts.replace(DM, oslo.id, claim("The server is in Riga", quote="I quit; Riga")).entry
    assert facts.list(DM) == [riga]
    assert facts.list(SHARED) == facts.list(Scope("other")) == [oslo]
    assert facts.get(SHARED, riga.id) is None

    shared = facts.share(DM, riga.id)
    assert facts.list(SHARED) == facts.list(DM) == [shared]
    assert shared.text == riga.text
    assert "quit" not in repr(shared)


def test_near_duplicates_merge(facts):
    first = facts.add(SHARED, claim("The server is in Oslo.")).entry
    again = facts.add(SHARED, claim("our server is  located in OSLO", "bob", task=2))
    assert (again.entry, again.change) == (first, "unchanged")
    assert facts.list(SHARED) == [first]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("The limit is 1.5", "The limit is 15"),
        ("The offset is -5", "The offset is 5"),
        ("It costs $5", "It costs €5"),
        ("Ask Robert", "Ask Roberts"),
        ("Ann reports to Bob", "Bob reports to Ann"),
        ("We deploy on Friday", "We don't deploy on Friday"),
        ("Logs go to /Data", "Logs go to /data"),
        ("Use plan A", "Use plan"),
        ("服务器在北京", "服务器不在北京"),
    ],
)
def test_facts_that_differ_never_merge(facts, one, other):
    for text in (one, other):
        facts.add(SHARED, claim(text))
    assert texts(facts.list(SHARED)) == [one, other]


def test_two_people_can_say_the_same_of_themselves(facts):
    for person in ("ann", "bob"):
        facts.add(SHARED, claim("My desk is upstairs", person))
        facts.add(SHARED, claim("Answer briefly", person, rule=True))
    assert len(facts.list(SHARED)) == 4


def test_forgetting_clears_revisions_sources_and_indexes(db, facts, lessons):
    said = {1: "Backups go to Zanzibar", 2: "backups go to zanzibar!", 3: "Backups go to Quimper"}
    for task, text in said.items():
        when = datetime(2024, 1, 1)
        History(db).add(
            Turn(scope="shared", session="s", speaker="Ann", text=text, time=when, task=task)
        )
        new = claim(text, quote=text, task=task)
        saved = facts.replace(SHARED, 1, new) if task == 3 else facts.add(SHARED, new)
        lessons.record(SHARED, "ann", task, [saved])
    facts.forget(SHARED, 1)

    on_disk = b"".join(file.read_bytes() for file in db.path.parent.iterdir())
    assert b"anzibar" not in on_disk
    assert b"uimper" not in on_disk
    lessons.undo(SHARED, 3)
    assert facts.list(SHARED) == []
    assert facts.add(SHARED, claim("Something new")).entry.id > 1


def test_a_private_fact_cannot_be_changed_from_another_scope(facts):
    secret = facts.add(DM, claim("I have an interview")).entry
    for change in (facts.forget, facts.share):
        with pytest.raises(KnowledgeError, match="no fact"):
            change(SHARED, secret.id)
    assert facts.list(DM) == [secret]


def test_a_rule_binds_its_teacher_until_an_owner_shares_it(facts):
    rule = facts.add(SHARED, claim("Answer in French", rule=True)).entry
    assert facts.rules(DM, "ann") == [rule]
    assert facts.rules(SHARED, "bob") == []
    for usurper in (claim("Answer in Greek", "bob", rule=True), claim("A page says so", step=1)):
        with pytest.raises(KnowledgeError, match="same person"):
            facts.replace(SHARED, rule.id, usurper)
    facts.share(SHARED, rule.id, binds_everyone=True)
    assert texts(facts.rules(SHARED, "bob")) == ["Answer in French"]


def test_a_rule_that_does_not_fit_names_the_rules_to_choose_from(facts):
    kept = [facts.add(SHARED, claim(letter * 250, rule=True)).entry for letter in "xy"]
    with pytest.raises(RulesFullError) as full:
        facts.add(SHARED, claim("z" * 250, rule=True))
    assert list(full.value.rules) == facts.list(SHARED) == kept
    facts.forget(SHARED, kept[0].id)
    assert facts.add(SHARED, claim("z" * 250, rule=True)).change == "added"


def test_private_rules_take_up_room_without_being_shown(facts):
    facts.add(DM, claim("x" * 500, rule=True))
    with pytest.raises(RulesFullError, match="another chat") as full:
        facts.add(SHARED, claim("y" * 200, rule=True))
    assert full.value.rules == ()


def test_a_rule_longer_than_the_room_asks_for_a_shorter_one(facts):
    with pytest.raises(KnowledgeError, match="at most 600") as error:
        facts.add(SHARED, claim("x" * 601, rule=True))
    assert not isinstance(error.value, RulesFullError)
