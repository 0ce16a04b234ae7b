import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from bot.commands.command import Caller, CommandError
from bot.features.memory import memory
from bot.messages import Person
from core.workspace import Workspace
from memory.knowledge.changes import KnowledgeError
from memory.knowledge.facts import OWN_ROOM, Claim
from memory.knowledge.lessons import Refusal
from memory.knowledge.sops.procedure import Author, Procedure
from memory.recall.history import Turn
from memory.scope import Scope


@pytest.fixture
def audited():
    return []


@pytest.fixture
def ann(tmp_path, audited):
    workspace = Workspace(tmp_path / "slack-T1", {"BOT": "plain-bot-words"})
    yield Caller(workspace, Scope(), Person("slack:U1", "Ann"), False, audited.append)
    workspace.store.db.close()


@pytest.fixture
def bob(ann):
    return replace(ann, person=Person("slack:U2", "Bob"))


@pytest.fixture
def store(ann):
    return ann.workspace.store


def press(caller, button):
    assert len(button.data.encode()) <= 64
    return memory(caller, button.data.removeprefix("/memory"))


def texts(caller):
    return [fact["text"] for fact in json.loads(memory(caller, "export").files[0].data)]


def test_a_fact_is_added_once_listed_and_shown_with_its_source(ann, store):
    assert "Saved" in memory(ann, "add The server is in Oslo").text
    assert "already" in memory(ann, "add the server is in Oslo.").text
    claim = Claim(topic="db", text="Port 5433", quote="port=5433", teacher="slack:U1", task=4)
    store.facts.add(Scope(), replace(claim, step=2, source="code_run"))
    assert "Source: code_run, task 4, step 2.\n\n```\nport=5433" in memory(ann, "#2").text
    for n in range(9):
        memory(ann, f"add Room {n} is free")
    first = memory(ann, "")
    assert "Oslo" not in first.text
    assert "`#1` The server is in Oslo" in press(ann, first.buttons[0]).text


@pytest.mark.parametrize("text", ["The password is hunter22.", "Send plain-bot-words along"])
def test_a_credential_is_refused(ann, text):
    for verb in ("add", "rule"):
        with pytest.raises(CommandError, match="key or a password"):
            memory(ann, f"{verb} {text}")
    assert texts(ann) == []


def test_search_spans_facts_sops_and_history(ann, store):
    memory(ann, "add Invoices go to accounting")
    store.sops.save(Scope(), Author("x"), "pay-invoices", Procedure(description="Pay", body="."))
    said = Turn(scope="shared", session="1", speaker="Ann", text="", time=datetime.now(UTC))
    store.history.add(replace(said, text="Is the invoice paid?"))
    store.history.add(replace(said, text="My private invoice", scope="D9"))
    assert [hit["kind"] for hit in memory(ann, "search invoice").data] == ["fact", "sop", "history"]


def test_words_forget_only_the_one_fact_that_holds_them_all(ann, bob):
    for text in ("The server is in Oslo", "The backup server is in Riga", "Gate 7 is ours"):
        memory(ann, f"add {text}")
    for vague in ("server", "Oslo office", "7"):
        assert "Which one?" in memory(ann, f"forget {vague}").text
    with pytest.raises(CommandError, match="teacher or an owner"):
        memory(bob, "forget riga")
    assert len(texts(ann)) == 3
    memory(ann, "forget riga")
    [button] = memory(ann, "forget 7").buttons
    press(ann, button)
    with pytest.raises(CommandError, match="no fact"):
        press(ann, button)
    assert texts(ann) == ["The server is in Oslo"]


def test_when_the_rules_are_full_a_button_makes_room(ann):
    for n in range(OWN_ROOM[0]):
        memory(ann, f"rule Never use font {n}")
    full = memory(ann, "rule Answer in French")
    assert len(full.buttons) == OWN_ROOM[0]
    assert "Answer in French" not in texts(ann)
    press(ann, full.buttons[3])
    memory(ann, "rule Answer in French")
    assert "Answer in French" in texts(ann)


def test_a_private_fact_stays_private_until_its_teacher_shares_it(ann, bob, audited):
    alone = replace(ann, scope=Scope("D1"))
    memory(alone, "add My interview is on Friday")
    assert (texts(bob), memory(bob, "search interview").data) == ([], [])
    for words in ("1", "forget #1", "share 1", "forget interview"):
        with pytest.raises(CommandError, match=r"[Nn]o fact"):
            memory(replace(bob, owner=True), words)
    with pytest.raises(CommandError, match="only its teacher"):
        memory(replace(bob, scope=alone.scope, owner=True), "share 1")
    memory(alone, "share 1")
    assert texts(bob) == ["My interview is on Friday"]
    assert audited == ["memory add #1", "memory share #2"]


def test_only_an_owner_makes_a_rule_bind_everyone(ann, bob, store):
    memory(ann, "rule Use metric units")
    memory(ann, "share 1")
    assert store.facts.rules(Scope(), "slack:U3") == []
    memory(replace(bob, owner=True), "share 1")
    assert [rule.text for rule in store.facts.rules(Scope(), "slack:U3")] == ["Use metric units"]


def test_a_lesson_is_kept_and_undone_by_its_teacher_and_a_second_press_says_so(ann, bob, store):
    procedure = Procedure(description="Book a desk", body="Open the page.")
    saved = [
        store.facts.add(Scope(), Claim(topic="desks", text="Desk 4 is free", teacher="slack:U1")),
        store.sops.save(Scope(), Author("slack:U1"), "book-desk", procedure, on_trial=True),
    ]
    store.lessons.record(Scope(), "slack:U1", None, saved, [Refusal("Desk 9", "It has no quote.")])
    assert "book-desk" in memory(ann, "lesson 1").text
    assert "Refused: Desk 9 (It has no quote.)" in memory(ann, "refused").text
    for verb in ("keep", "undo"):
        with pytest.raises(CommandError, match="teacher or an owner"):
            memory(bob, f"{verb} 1")
    assert "Kept `book-desk`" in memory(ann, "keep 1").text
    assert "kept already" in memory(ann, "keep 1").text
    assert store.sops.get(Scope(), "slack:U2", "book-desk")
    memory(ann, "undo 1")
    assert (texts(ann), store.sops.list(Scope(), "slack:U1")) == ([], [])
    for verb in ("keep", "undo"):
        with pytest.raises(KnowledgeError, match="undone"):
            memory(ann, f"{verb} 1")


@pytest.mark.parametrize("who", ["slack:U1", "u1", "@Ann", "<@U1|ann>"])
def test_an_owner_erases_a_history_after_confirming(ann, bob, store, who):
    session = store.sessions.open("C1/1", Scope(), "slack:U1")
    task = store.tasks.add(session.id, "slack:U1", "Ann", title="Plan my trip")
    owner = replace(bob, owner=True)
    [button] = memory(owner, f"erase {who}").buttons
    with pytest.raises(CommandError, match="Only an owner"):
        press(bob, button)
    with pytest.raises(CommandError, match=r"no history of Anne.*slack:U1 \(Ann\)"):
        memory(owner, "erase Anne confirm")
    assert store.tasks.get(task.id) == task
    assert "1 task" in press(owner, button).text
    assert store.tasks.get(task.id).title == ""


def test_a_large_export_comes_in_pages_that_hold_every_fact(ann, monkeypatch):
    monkeypatch.setattr("bot.features.memory.recalling.MOST_EXPORTED", 2)
    facts = [f"Room {number} is free" for number in range(3)]
    for fact in facts:
        memory(ann, f"add {fact}")
    first = memory(ann, "export")
    assert "Page 1 of 2" in first.text
    pages = [json.loads(reply.files[0].data) for reply in (first, press(ann, first.buttons[0]))]
    assert [[fact["text"] for fact in page] for page in pages] == [facts[:2], facts[2:]]
    assert texts(replace(ann, prefix="worktop ")) == facts
