"""The values of a table that may stand in for a missing one."""

import re
from collections import Counter
from collections.abc import Sequence

from core.files.outline import Suspect
from core.files.parsers.outline.columns.cells import read
from core.files.parsers.outline.columns.notes import Values, mostly_distinct

_MOST, _LONGEST = 300, 40
_SENTINEL = re.compile(
    r"-9{2,}(?:[.,][09]+)?|(?:0000-00-00|1899-12-30|19[07]0-01-01|9999-12-31)(?:[ T]\S+)?"
)


def suspects(columns: Sequence[tuple[str, Values]]) -> tuple[Suspect, ...]:
    """Those that look it, and those that repeat where few do, since other files may add to them."""
    found = []
    for place, (name, values) in enumerate(columns, 1):
        short, spelled = Counter[str](), dict[str, str]()
        for value, count in values.items():
            if 0 < len(value := value.strip()) <= _LONGEST and value[0] != "=":
                # It keeps a spelling of the file's, or a secret would escape its mask.
                short[spelled.setdefault(value.casefold(), value)] += count
        distinct = mostly_distinct(short)
        for value, count in short.items():
            plain = bool(_SENTINEL.fullmatch(value)) or (len(value) < 5 and not read(value)[0])
            if plain or (distinct and count > 1 and _may_identify(value)):
                found.append(Suspect(name or f"column {place}", value, count, plain))
    return tuple(sorted(found, key=lambda each: (not each.plain, -each.count))[:_MOST])


def _may_identify(value: str) -> bool:
    """A text or a long row of digits. Dates and amounts repeat in the ordinary way of things."""
    return read(value)[0] == "text" or (value.isdecimal() and len(value) > 6)
