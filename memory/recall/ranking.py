"""Which turns answer a query: FTS5 proposes, then each turn is judged with its neighbours."""

from memory.database import Database
from memory.recall.sql import READABLE, reader
from memory.recall.words import any_of
from memory.scope import Scope


def best_turns(db: Database, scope: Scope, wanted: list[str], limit: int) -> list[int]:
    rows = db.rows(
        f"""SELECT id FROM turn_words JOIN turns ON id = turn_words.rowid
        WHERE turn_words MATCH :query AND scope {READABLE} ORDER BY bm25(turn_words) LIMIT :most""",
        reader(scope, query=any_of(wanted[:64]), most=limit),
    )
    return [row["id"] for row in rows]
