"""Recall in each language, beside English: python bench/recall/languages.py [--tuning]

Each file in sentences/ says the same things. A line is a statement, a question about it, and a
keyword in its plain form. Odd lines are for tuning, and even ones are held out. All statements of a
language are stored, and a query counts if its own comes first.
"""

import argparse
import sqlite3
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from memory.knowledge.facts import Claim
from memory.knowledge.sops.pointers import pointers
from memory.knowledge.sops.procedure import Author, Procedure
from memory.recall.history import Turn
from memory.recall.words import any_of, phrases, terms
from memory.scope import SHARED, Scope
from memory.store import Store

Search = Callable[[str], list[str]]


def searches(store: Store, statements: list[str]) -> dict[str, Search]:
    scope, plain = Scope(), sqlite3.connect(":memory:")
    plain.execute("CREATE VIRTUAL TABLE t USING fts5(text UNINDEXED, words, tokenize = ascii)")
    for number, text in enumerate(statements):
        plain.execute("INSERT INTO t VALUES (?, ?)", [text, terms(text)])
        store.facts.add(scope, Claim(topic="office", text=text, teacher="bench"))
        when = datetime(2026, 1, 1)
        store.history.add(Turn(scope=SHARED, session=str(number), speaker="", text=text, time=when))
        store.sops.save(scope, Author("bench"), f"n{number}", Procedure(description=text, body="-"))
    ranked = "SELECT text FROM t WHERE t MATCH ? ORDER BY rank"
    return {
        "no stems": lambda q: [row[0] for row in plain.execute(ranked, [any_of(phrases(q))])],
        "facts": lambda q: [fact.text for fact in store.facts.search(scope, q)],
        "history": lambda q: [hit.turn.text for hit in store.history.search(scope, q)],
        "SOPs": lambda q: [sop.description for sop in store.sops.search(scope, "", q)],
        "pointers": lambda q: [sop.description for sop in pointers(store.db, scope, "", q)],
    }


def measure(file: Path, tuning: bool) -> dict[str, float]:
    rows = [line.split(" | ") for line in file.read_text("utf-8").splitlines()]
    asked = [(query, text) for text, *queries in rows[not tuning :: 2] for query in queries]
    with TemporaryDirectory() as home:
        store, scores = Store(Path(home) / "workspace.db"), {}
        for name, search in searches(store, [row[0] for row in rows]).items():
            missed = [query for query, text in asked if search(query)[:1] != [text]]
            scores[name] = 1 - len(missed) / len(asked)
            if tuning and missed and name != "no stems":
                print(f"  {file.stem}, {name}: {missed}")
        store.db.close()
    return scores


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="that half, with its misses")
    tuning = parser.parse_args().tuning
    files = sorted((Path(__file__).parent / "sentences").glob("*.txt"))
    table = {file.stem: measure(file, tuning) for file in files}
    others = [scores for language, scores in table.items() if language != "english"]
    table["all but English"] = {name: mean(s[name] for s in others) for name in table["english"]}
    print(" " * 16 + "".join(f"{name:>10}" for name in table["english"]))
    for language, scores in table.items():
        print(f"{language:16}" + "".join(f"{score:10.2f}" for score in scores.values()))
