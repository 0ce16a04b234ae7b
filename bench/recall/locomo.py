"""Recall@10 on LoCoMo, beside plain FTS5: python bench/recall/locomo.py locomo10.json"""

import re
import sqlite3
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from bot.evaluation.locomo import Conversation, read
from memory.database import Database
from memory.recall.history import History
from memory.scope import Scope


def recalls(conversation: Conversation) -> list[float]:
    with TemporaryDirectory() as folder:
        history = History(Database(Path(folder) / "workspace.db"))
        history.import_turns(conversation.turns)
        return [
            len(evidence & {hit.turn.imported_id for hit in history.search(Scope(), question)})
            / len(evidence)
            for question, evidence in questions(conversation)
        ]


def questions(conversation: Conversation) -> list[tuple[str, frozenset[str]]]:
    return [(each.text, each.evidence) for each in conversation.questions if each.evidence]


def plain_recalls(conversation: Conversation) -> Iterator[float]:
    db = sqlite3.connect(":memory:")
    db.execute("CREATE VIRTUAL TABLE t USING fts5(id UNINDEXED, text, tokenize = porter)")
    for turn in conversation.turns:
        db.execute("INSERT INTO t VALUES (?, ?)", [turn.imported_id, turn.text])
    for question, evidence in questions(conversation):
        query = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question))
        found = db.execute("SELECT id FROM t WHERE t MATCH ? ORDER BY rank LIMIT 10", [query])
        yield len(evidence & {row[0] for row in found}) / len(evidence)


def main(path: Path) -> None:
    samples = read(path)
    for label, scores in {
        "Plain FTS5": [list(plain_recalls(sample)) for sample in samples],
        "Worktop": [recalls(sample) for sample in samples],
        "Worktop, no captions": [recalls(sample) for sample in read(path, captions=False)],
    }.items():
        every = [score for conversation in scores for score in conversation]
        each = " ".join(f"{mean(conversation):.3f}" for conversation in scores)
        print(f"{label}: {mean(every):.3f} over {len(every)} questions ({each})")


if __name__ == "__main__":
    main(Path(sys.argv[1])) if len(sys.argv) == 2 else sys.exit(__doc__)
