"""Recall@10 on LoCoMo, beside plain FTS5: python bench/recall/locomo.py locomo10.json"""

import json
import re
import sqlite3
import sys
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

from memory.database import Database
from memory.recall.history import History, Turn
from memory.scope import SHARED, Scope


def turns(conversation: dict[str, Any], captions: bool) -> Iterator[Turn]:
    for session in filter(re.compile(r"session_\d+").fullmatch, conversation):
        time = datetime.strptime(conversation[f"{session}_date_time"], "%I:%M %p on %d %B, %Y")
        for line in conversation[session]:
            caption = line.get("blip_caption", "") if captions else ""
            yield Turn(
                scope=SHARED,
                session=session,
                speaker=line["speaker"],
                text=f"{line['text']} {caption}".strip(),
                time=time,
                imported_id=line["dia_id"],
            )


def questions(sample: dict[str, Any]) -> Iterator[tuple[str, set[str]]]:
    for item in sample["qa"]:
        evidence = set(re.findall(r"D\d+:\d+", " ".join(item["evidence"])))
        if item["category"] <= 4 and evidence:
            yield item["question"], evidence


def recalls(sample: dict[str, Any], captions: bool) -> list[float]:
    with TemporaryDirectory() as folder:
        history = History(Database(Path(folder) / "workspace.db"))
        history.import_turns(turns(sample["conversation"], captions))
        return [
            len(evidence & {hit.turn.imported_id for hit in history.search(Scope(), question)})
            / len(evidence)
            for question, evidence in questions(sample)
        ]


def plain_recalls(sample: dict[str, Any]) -> Iterator[float]:
    db = sqlite3.connect(":memory:")
    db.execute("CREATE VIRTUAL TABLE t USING fts5(id UNINDEXED, text, tokenize = porter)")
    for turn in turns(sample["conversation"], captions=True):
        db.execute("INSERT INTO t VALUES (?, ?)", [turn.imported_id, turn.text])
    for question, evidence in questions(sample):
        query = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question))
        found = db.execute("SELECT id FROM t WHERE t MATCH ? ORDER BY rank LIMIT 10", [query])
        yield len(evidence & {row[0] for row in found}) / len(evidence)


def main(path: Path) -> None:
    samples = json.loads(path.read_text(encoding="utf-8"))
    for label, scores in {
        "Plain FTS5": [list(plain_recalls(sample)) for sample in samples],
        "Worktop": [recalls(sample, captions=True) for sample in samples],
        "Worktop, no captions": [recalls(sample, captions=False) for sample in samples],
    }.items():
        every = [score for conversation in scores for score in conversation]
        each = " ".join(f"{mean(conversation):.3f}" for conversation in scores)
        print(f"{label}: {mean(every):.3f} over {len(every)} questions ({each})")


if __name__ == "__main__":
    main(Path(sys.argv[1])) if len(sys.argv) == 2 else sys.exit(__doc__)
