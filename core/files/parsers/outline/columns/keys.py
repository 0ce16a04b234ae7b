"""The column that identifies a table's rows, and the ids that stand in more than one sheet."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from core.files.parsers.markup.blocks import counted
from core.files.parsers.outline.columns.notes import Values, quoted

_NAME = re.compile(r"(?i:(?:\b|_)(?:id|no|nr|number|code|key|ref|sku)\b|nummer\b)|[a-z]I[dD]\b|#")
_ID = re.compile(r"(?:[^\W\d]{1,8}[-_/]?)?\d[\w-]*")
_DATE = re.compile(r"\d{4}-\d\d(?:-\d\d)?")


@dataclass(frozen=True)
class Key:
    name: str
    values: Values


def key_of(columns: Iterable[tuple[str, Values]]) -> Key | None:
    """The first column of mostly distinct ids. Plain numbers count only under a name like "id"."""
    for name, values in columns:
        ids = Counter({value: count for value, count in values.items() if _is_id(value)})
        if not name or len(ids) < max(2, 0.7 * (values.total() - values[""])):
            continue
        if _NAME.search(name) or not any(value.isdecimal() for value in ids):
            return Key(name, ids)
    return None


def shared_ids(sheets: Iterable[tuple[str, Key]]) -> Iterator[str]:
    """A line for each sheet that has ids of an earlier one, in a column of the same name."""
    first_in: dict[tuple[str, str], str] = {}
    for sheet, key in sheets:
        column = key.name.strip().casefold()
        where = {value: first_in.setdefault((column, value), sheet) for value in key.values}
        if again := [value for value in where if where[value] != sheet]:
            others = ", ".join(dict.fromkeys(f'"{where[value]}"' for value in again))
            yield (
                f'Across sheets, {key.name}: {counted(len(again), "value")} in sheet "{sheet}" '
                f"{'is' if len(again) == 1 else 'are'} in {others} too, as {quoted(again)}"
            )


def _is_id(value: str) -> bool:
    return bool(_ID.fullmatch(value)) and not _DATE.fullmatch(value)
