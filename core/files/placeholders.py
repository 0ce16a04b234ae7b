"""Names the values that may stand for missing ones, counted over all of a message's files."""

from collections import defaultdict
from collections.abc import Sequence

from core.files.outline import Outline, Suspect
from core.threads import paced

_OFTEN, _MOST_IN_COLUMN = 4, 2
_Value = list[tuple[str, Suspect]]
"""One value, in each file that has it."""
_Column = dict[str, _Value]


def placeholders(files: Sequence[tuple[str, Outline]]) -> list[str]:
    """A line for each, the commonest first."""
    columns = defaultdict[str, _Column](lambda: defaultdict(list))
    for name, outline in paced(files):
        for each in outline.suspects:
            columns[each.column.strip().casefold()][each.value.casefold()].append((name, each))
    found = [value for column in paced(columns.values()) for value in _standing_out(column)]
    return list(map(_line, sorted(found, key=_count, reverse=True)))


def _standing_out(column: _Column) -> list[_Value]:
    """Where many values repeat by chance, one that only repeats must do so twice as often."""
    plain = [value for value in column.values() if value[0][1].plain]
    others = sorted((v for v in column.values() if not v[0][1].plain), key=_count, reverse=True)
    least = max(_OFTEN, 2 * max(map(_count, others[_MOST_IN_COLUMN:]), default=0))
    return plain + [value for value in others[:_MOST_IN_COLUMN] if _count(value) >= least]


def _count(value: _Value) -> int:
    return sum(each.count for _, each in value)


def _line(value: _Value) -> str:
    (name, first), count, files = value[0], _count(value), len(dict(value))
    rows = "1 row" if count == 1 else f"{count:,} rows"
    where = name if files == 1 else f"{files} files"
    return f"{first.column}: {first.value!r} in {rows} of {where}"
