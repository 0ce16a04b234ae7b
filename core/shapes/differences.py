"""How one file's shape differs from another's, in the ways that can make a script wrong. Pure.

Each difference is a phrase that follows the name of the file, or of one of its tables.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from core.context.clipping import one_line
from core.files.outline import UNREADABLE
from core.files.parsers.outline.columns.cells import MONTH, vague
from memory.records.shapes import UNEXAMINED, Column, Shape, Table

_HASHED = "\0"
_LONGEST_LINK = 300
_PRIVATE = re.compile(r'(?<=//)[^/]*(?=@)|(?<==)(?!\d{1,7}(&|$))[^&]+|(?<=: )["\[{].*|\w{20,}')
"""A link's user, its values but for small numbers, a cursor, and a long run of letters and digits.

Any may be a token that the script obtained as it ran, and a warning may go to a channel.
"""
_PERIOD = re.compile(rf"\d+|(?<![a-z]){MONTH}(?![a-z])", re.I)
# A script that reads the first encoding reads these too.
_ALSO_READS = {
    "ASCII": ("UTF-8",),
    "UTF-8": ("ASCII",),
    "UTF-8 with a byte-order mark": ("ASCII", "UTF-8"),
    "a legacy code page": ("ASCII",),
}


def without_values(shape: Shape, script: str) -> Shape:
    """A header that may be a row of values is kept only as hashes, unless the script names it."""

    def hashed(column: Column) -> Column:
        named = re.search(rf"""["']{re.escape(column.name)}["']""", script)
        return column if named or not column.name else replace(column, name=_hash(column.name))

    tables = (
        replace(table, columns=tuple(map(hashed, table.columns))) if table.doubtful else table
        for table in shape.tables
    )
    return replace(shape, tables=tuple(tables))


def differences(name: str, old: Shape, new: Shape, next_page: str = "") -> list[str]:
    """A sentence for each. `next_page` is the link by which the new one leads on."""
    if new.kind == UNEXAMINED:
        return [f"{name} was too large or too slow to compare."]
    if old.kind == UNREADABLE:
        return []  # Its kind had no reader then, so there is nothing to compare with.
    if new.kind != old.kind:
        return [f"{name} is {new.kind}, and was {old.kind}."]
    found = []
    if new.more and not old.more:
        link = f': "{one_line(_PRIVATE.sub("…", next_page), _LONGEST_LINK)}"' if next_page else ""
        found.append(f"{name} leads to a next page, which this run did not fetch{link}.")
    if old.delimiter and new.delimiter and new.delimiter != old.delimiter:
        found.append(f"{name} is separated by {new.delimiter}, and was by {old.delimiter}.")
    if new.encoding not in (old.encoding, *_ALSO_READS.get(old.encoding, ())):
        found.append(f"{name} is encoded in {new.encoding}, and was in {old.encoding}.")
    if old.kind.startswith(("a workbook", "an SQLite")):
        noun = "sheet" if old.kind.startswith("a workbook") else "table"
        return found + list(_named_tables(name, noun, old.tables, new.tables))
    on_page = old.kind == "a web page"
    for table in old.tables:
        if on_page and table.doubtful:
            continue  # It may be a list of labels and values.
        # Where a page was cut off decides its last row.
        table = replace(table, totals=None) if on_page else table
        closest = min((list(_table(table, each)) for each in new.tables), key=len, default=None)
        if closest is None:
            found.append(f"{name} no longer has the table of {_list(table.columns)}.")
        found += [f"{name} {phrase}." for phrase in closest or ()]
    return list(dict.fromkeys(found))


def _named_tables(
    name: str, noun: str, old: Sequence[Table], new: Sequence[Table]
) -> Iterator[str]:
    before, now = ({table.name: table for table in tables} for tables in (old, new))
    renamed = _renamed(list(before), list(now)) if noun == "sheet" else {}
    for was, is_now in renamed.items():
        if _PERIOD.sub("#", was) != _PERIOD.sub("#", is_now):  # Not as from "May" to "June".
            yield f"{name} has the sheet {_quoted(is_now)} in place of {_quoted(was)}."
    before = {renamed.get(was, was): table for was, table in before.items()}
    yield from (f"{name} lacks the {noun} {_quoted(n)}." for n in before if n not in now)
    yield from (f"{name} has a new {noun} {_quoted(n)}." for n in now if n not in before)
    if (common := [n for n in now if n in before]) != [n for n in before if n in now]:
        yield f"{name} has its {noun}s in another order: {', '.join(map(_quoted, common[:10]))}."
    for each in common:
        phrases = _table(before[each], now[each])
        yield from (f"The {noun} {_quoted(each)} of {name} {phrase}." for phrase in phrases)


def _table(old: Table, new: Table) -> Iterator[str]:
    if new.empty and not old.empty:
        yield "has no rows, and had some"
    if not (old.columns and new.columns):
        return
    if old.columns[0].name == "." and not old.header:
        yield from _keys(old.columns, new.columns)
        return
    plain = {_hash(column.name): column.name for column in new.columns}
    was = _unique([plain.get(column.name, column.name) for column in old.columns])
    now = _unique([column.name for column in new.columns])
    sure = (old.header and not old.doubtful, new.header and not new.doubtful)
    if old.header and new.header and (all(sure) or set(was) & set(now)):
        if new.header != old.header:
            yield f"has its header on row {new.header}, and had it on row {old.header}"
        renamed = _renamed(was, now)
        yield from _names(was, now, renamed)
        by_name = dict(zip(now, new.columns, strict=True))
        pairs = [
            (_label(kept, now.index(kept)), column, by_name[kept])
            for name, column in zip(was, old.columns, strict=True)
            if (kept := renamed.get(name, name)) in by_name
        ]
    else:
        if any(sure):
            yield "no longer has the header that it had" if sure[0] else "has a new header"
        if len(was) != len(now):
            yield f"has {len(now)} columns, and had {len(was)}"
            return
        both = enumerate(zip(old.columns, new.columns, strict=True))
        pairs = [(_label("", place), *pair) for place, pair in both]
    marks = [s for column in old.columns for s in column.spellings if "decimal" in s]
    for label, before, after in pairs:
        yield from _values(label, before, after, marks, strict=not old.header)
    if None not in (old.totals, new.totals) and new.totals != old.totals:
        yield "now ends with a row of totals" if new.totals else "no longer ends with its totals"


def _names(was: list[str], now: list[str], renamed: dict[str, str]) -> Iterator[str]:
    for old, new in renamed.items():
        yield f"has {_label(new, now.index(new))} in place of {_label(old, was.index(old))}"
    was = [renamed.get(name, name) for name in was]
    yield from (f"lacks {_label(name, at)}" for at, name in enumerate(was) if name not in now)
    for place, name in enumerate(now):
        if name not in was:
            yield f"has a new column {_quoted(name)}, number {place + 1} of {len(now)}"
    before, after = [n for n in was if n in now], [n for n in now if n in was]
    swapped = (name for name, other in zip(after, before, strict=True) if name != other)
    if moved := [name for name in swapped if now.index(name) != was.index(name)]:
        name = max(moved, key=lambda each: abs(after.index(each) - before.index(each)))
        place, earlier = now.index(name), was.index(name)
        moves = f"{_label(name, place)} is number {place + 1}, and was number {earlier + 1}"
        yield f"has its columns in another order: {moves}"


def _keys(old: Sequence[Column], new: Sequence[Column]) -> Iterator[str]:
    """A key counts as new or missing only where all records agree, and there are some."""
    before, now = ({column.name: column for column in columns} for columns in (old, new))
    for phrase, these, others in (("lacks the key", before, now), ("has a new key", now, before)):
        for path, column in these.items():
            parent = others.get(path.rpartition(".")[0] or ".")
            sure = parent and "objects" in parent.types and not column.optional
            if sure and path not in others and not path.endswith(("*", "[]")):
                yield f"{phrase} {_quoted(path)}"
    for path, column in now.items():
        if path in before and not path.endswith("*"):
            yield from _values(_quoted(path), before[path], column, (), strict=True)


def _values(
    label: str, old: Column, new: Column, marks: Sequence[str], strict: bool
) -> Iterator[str]:
    """`marks` are the old table's decimal marks. `strict` is for JSON, and for no header."""
    if not (old.types and new.types):
        return
    fresh = [kind for kind in new.types if kind not in (*old.types, *old.rare_types)]
    # Codes may happen to be whole numbers, and some remarks to be numbers or dates.
    if not strict and ((_is_whole(old) and new.codes) or ("text" in old.types and _is_whole(new))):
        return
    if "text" in old.types and "text" in (*new.types, *new.rare_types):
        return
    if fresh:
        yield f"has {fresh[0]} in {label}, which held {old.types[0]}"
    elif old.types[0] != "text":
        for spelling in new.spellings:
            decimal = "decimal" in spelling
            known = [s for s in old.spellings if ("decimal" in s) == decimal]
            known = known or (list(marks) if decimal else [])
            if known and not any(_agree(spelling, each) for each in known):
                what = "numbers with" if decimal else "dates as"
                yield f"writes {what} {_shown(spelling)} in {label}, not {_shown(known[0])}"


def _is_whole(column: Column) -> bool:
    return column.types == ("numbers",) and not column.spellings


def _agree(one: str, other: str) -> bool:
    return one in (other, vague(other)) or other == vague(one)


def _shown(spelling: str) -> str:
    return spelling.replace("??", "NN")


def _renamed(was: list[str], now: list[str]) -> dict[str, str]:
    """Each name that has gone, with the new one that stands in its place."""
    pairs = zip(was, now, strict=False) if len(was) == len(now) else ()
    return {old: new for old, new in pairs if old not in now and new not in was}


def _unique(names: list[str]) -> list[str]:
    seen, unique = Counter[str](), []
    for name in names:
        seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return unique


def _hash(name: str) -> str:
    return _HASHED + hashlib.sha256(name.encode(errors="replace")).hexdigest()[:8]


def _label(name: str, place: int) -> str:
    return f"the column {_quoted(name)}" if name[:1] not in _HASHED else f"column {place + 1}"


def _list(columns: Sequence[Column]) -> str:
    return ", ".join(_quoted(column.name) for column in columns[:5])


def _quoted(name: str) -> str:
    """Spaces at its ends are kept, since they may be the whole difference."""
    before, after = (" " if end.isspace() else "" for end in (name[:1], name[-1:]))
    return f'"{before}{one_line(name, 60)}{after}"'
