"""Each model call's tokens and price."""

import time
from dataclasses import dataclass

from memory.database import Database
from memory.records.events import Usage


@dataclass(frozen=True)
class Totals:
    calls: int
    usage: Usage
    cost: float
    """Dollars, for the calls whose model has a known price."""
    unpriced: int
    """The tokens of the others."""

    @property
    def tokens(self) -> int:
        return self.usage.prompt + self.usage.output


class Calls:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(
        self,
        task: int,
        person: str,
        purpose: str,
        model: str,
        usage: Usage,
        cost: float | None,
        charge: float,
    ) -> None:
        self._db.insert(
            "calls",
            task=task,
            person=person,
            purpose=purpose,
            model=model,
            cost=cost,
            charge=charge,
            time=time.time(),
            **vars(usage),
        )

    def charged(self, task: int) -> float:
        """What the task has used of its cap."""
        return float(self._db.value("SELECT total(charge) FROM calls WHERE task = ?", [task]))

    def of_task(self, task: int) -> Totals:
        """Its own work, without the learning that followed."""
        return self._totals("task = ? AND purpose != 'learning'", task)

    def since(self, start: float, person: str | None = None) -> Totals:
        return self._totals("time >= ? AND person = coalesce(?, person)", start, person)

    def _totals(self, condition: str, *parameters: object) -> Totals:
        sql = f"""
            SELECT total(cost), count(*),
                total(input + output + cache_read + cache_write) FILTER (WHERE cost IS NULL),
                total(input), total(output), total(cache_read), total(cache_write)
            FROM calls WHERE {condition}"""
        cost, calls, unpriced, *tokens = self._db.rows(sql, parameters)[0]
        return Totals(calls, Usage(*map(int, tokens)), cost, int(unpriced))
