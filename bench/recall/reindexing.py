"""What rebuilding an earlier version's index costs: python bench/recall/reindexing.py

The turns are statements from sentences/, in all of its languages. Times are processor time.
"""

import random
import time
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from memory.database.batches import SECONDS
from memory.forgetting import sweeping
from memory.recall.history import Turn
from memory.records.sweeps import Reindexing
from memory.scope import SHARED, Scope
from memory.store import Store

STATEMENTS = [
    [line.split(" | ")[0] for line in file.read_text("utf-8").splitlines()]
    for file in sorted((Path(__file__).parent / "sentences").glob("*.txt"))
]


def measure(store: Store, turns: int) -> float:
    chance, when = random.Random(1), datetime(2026, 1, 1)
    with store.db.transaction():
        for number in range(turns):
            text = " ".join(chance.sample(chance.choice(STATEMENTS), 3))
            session = str(number // 30)
            store.history.add(Turn(scope=SHARED, session=session, speaker="", text=text, time=when))
        store.db.execute("UPDATE turn_words SET text = substr(text, 1, instr(text || ' ·', ' ·'))")
    store.sweeps.add(Reindexing())
    before, batches, more = len(store.history.search(Scope(), "жалобой")), [], True
    while more:
        start = time.process_time()
        more = sweeping.advance(store)
        batches.append(time.process_time() - start)
    print(
        f"{turns:,} turns: {sum(batches):.1f} s in {len(batches):,} batches, the longest "
        f"{max(batches) / SECONDS:.1f} times its {1000 * SECONDS:.0f} ms. An inflected word had "
        f"{before} hits, and has {len(store.history.search(Scope(), 'жалобой'))}."
    )
    return sum(batches)


if __name__ == "__main__":
    with TemporaryDirectory() as home:
        small, large = (measure(Store(Path(home) / f"{n}.db"), n) for n in (3000, 30_000))
    print(f"Ten times as much takes {large / small:.1f} times as long.")
