"""The tasks by group, and the families that repeat a request with fresh data."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from bot.evaluation.case import MakeCase, MakeRound
from bot.evaluation.tasks import (
    logs,
    questions,
    repositories,
    revenue,
    shipments,
    sites,
    spending,
    tables,
    traps,
)

_Maker = TypeVar("_Maker", bound=Callable[..., object])


def named(*makers: _Maker) -> dict[str, _Maker]:
    return {maker.__name__.replace("_", "-"): maker for maker in makers}


GROUPS: Mapping[str, Mapping[str, MakeCase]] = {
    "tables": named(*tables.TASKS),
    "logs": named(*logs.TASKS),
    "repositories": repositories.TASKS,
    "sites": named(*sites.TASKS),
    "questions": named(*questions.TASKS),
    "traps": named(*traps.TASKS),
}
FAMILIES: Mapping[str, MakeCase] = {
    "sales": tables.regional_sales,
    "errors": logs.failing_endpoints,
    "orders": sites.cheapest_order,
}
JOBS: Mapping[str, MakeRound] = named(spending.spending, revenue.revenue, shipments.shipments)
"""The families that take real work, and that are no task of their own."""
