"""How search, adding and pointers grow with memory: python bench/recall/scaling.py"""

import random
import time
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from itertools import accumulate
from pathlib import Path
from statistics import median
from string import ascii_lowercase
from tempfile import TemporaryDirectory

from memory.database import Database
from memory.knowledge.index import build_index
from memory.knowledge.sops import Sops
from memory.knowledge.sops.pointers import pointers
from memory.knowledge.sops.procedure import Author, Procedure
from memory.recall.history import History, Turn
from memory.scope import SHARED, Scope

chance = random.Random(1)
WORDS = ["".join(chance.choices(ascii_lowercase, k=chance.randint(3, 9))) for _ in range(20_000)]
ZIPF = list(accumulate(1 / rank for rank in range(10, len(WORDS) + 10)))
NEEDLE = "The spare key is under the blue flowerpot"


def prose(words: int) -> str:
    return " ".join(chance.choices(WORDS, cum_weights=ZIPF, k=words))


def turn(number: int, text: str) -> Turn:
    when = datetime(2020, 1, 1) + timedelta(minutes=number)
    return Turn(scope=SHARED, session=str(number // 30), speaker="user", text=text, time=when)


def milliseconds(action: Callable[[str], object], texts: Sequence[str]) -> float:
    """The median of processor time, which other work on the machine disturbs least."""
    times = []
    for text in texts:
        start = time.process_time()
        action(text)
        times.append(1000 * (time.process_time() - start))
    return median(times)


def measure_history(db: Database, size: int, queries: Sequence[str]) -> float:
    history = History(db)
    with db.transaction():
        for number in range(size):
            history.add(turn(number, NEEDLE if number == 7 else prose(25)))
    search = milliseconds(lambda query: history.search(Scope(), query), queries)
    found = history.search(Scope(), "Where is the spare key?")[0].turn.text == NEEDLE
    outputs = [f"Café — {prose(2000)}"[:10_000] for _ in range(100)]
    with db.transaction():
        add = milliseconds(lambda text: history.add(turn(size, text)), outputs)
    print(
        f"{size} turns: search {search:.1f} ms; an old turn comes first: {found}; "
        f"adding 10,000 characters {add:.1f} ms"
    )
    return search


def measure_sops(db: Database, size: int, queries: Sequence[str]) -> float:
    with db.transaction():
        for number in range(size):
            procedure = Procedure(description=prose(15), body=prose(130), category=prose(1))
            Sops(db).save(Scope(), Author("bench"), f"{prose(2)} {number}", procedure)
    short, long = (
        milliseconds(lambda request: pointers(db, Scope(), "bench", request), requests)
        for requests in (queries, [prose(1500)[:8000] for _ in range(10)])
    )
    rendering = milliseconds(lambda person: build_index(db, Scope(), person), ["bench"] * 10)
    print(
        f"{size} SOPs: pointers {short:.1f} ms, or {long:.1f} ms for 8,000 characters; "
        f"L1 {rendering:.1f} ms"
    )
    return short


def main() -> None:
    queries = [prose(6) for _ in range(100)]
    with TemporaryDirectory() as home:
        for measure, size in ((measure_history, 10_000), (measure_sops, 100)):
            small, large = (
                measure(Database(Path(home) / f"{n}.db"), n, queries) for n in (size, 10 * size)
            )
            print(f"Ten times as much takes {large / small:.1f} times as long.")


if __name__ == "__main__":
    main()
