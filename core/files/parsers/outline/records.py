"""JSON and JSON Lines: the path to each key, and what stands there."""

import json
import re
from collections import Counter, defaultdict
from dataclasses import replace
from typing import cast

from core.files.outline import Outline
from core.files.parsers.markup.blocks import counted
from core.files.parsers.outline.columns.cells import column_of
from core.files.parsers.outline.columns.notes import describe
from core.files.parsers.outline.source import LONGEST_LINE, MOST_COLUMNS, Source
from memory.records.shapes import UNEXAMINED, Column, Shape, Table

_MOST_VALUES, _DEEPEST, _MOST_KEYS = 300_000, 8, 60
_TYPES = {dict: "objects", list: "lists", bool: "true or false", int: "numbers", float: "numbers"}


class _Paths:
    """Paths are written as in jq, with `.*` for keys that are themselves values, such as ids."""

    def __init__(self, script: str | None) -> None:
        self.values = defaultdict[str, list[object]](list)
        self.parents: dict[str, str] = {}
        self.left = _MOST_VALUES
        self._named = None if script is None else set(_words(script))

    def visit(self, path: str, value: object, depth: int = 0) -> None:
        if depth > _DEEPEST or (path not in self.values and len(self.values) >= MOST_COLUMNS):
            return
        self.values[path].append(value)
        self.left -= 1
        if isinstance(value, list):
            for item in value:
                if self.left > 0:
                    self.visit(f"{path}[]", item, depth + 1)
        elif isinstance(value, dict):
            for key, item in value.items():
                inner = f"{path}.{key if self._is_field(path, key, len(value)) else '*'}"
                self.parents[inner] = path
                self.visit(inner, item, depth + 1)

    def _is_field(self, path: str, key: str, among: int) -> bool:
        plain = among <= _MOST_KEYS and len(key) <= 60 and not re.search(r"^\d|\d{3}|@", key)
        if self._named is None:
            return plain
        # Outside a list of records, only the script can tell {"total": 3} from {"ann": 3}.
        return key in self._named or (plain and path.endswith("[]"))


def outline(source: Source, text: str, cut: bool) -> Outline | None:
    if not re.match(r'\s*(?:\{\s*["}]|\[\s*[-\d"{\[\]tfn])', text):
        return None
    try:
        value, kind = json.loads(text), "JSON"
        if source.name.lower().endswith((".jsonl", ".ndjson")):
            value, kind = [value], "JSON Lines"
    except ValueError:
        try:
            value = [json.loads(line) for line in text.split("\n") if line.strip()]
            kind = "JSON Lines"
        except ValueError:
            too_large = cut and source.name.lower().endswith(".json")
            return Outline(Shape(UNEXAMINED), "JSON, too large to examine") if too_large else None
    table, lines, complete = table_of(source, [value])
    sample = "Begins: " + re.sub(r"\n\s*", "", text[: LONGEST_LINE * 2])
    extent = "" if complete and not cut else ", examined in part"
    return Outline(Shape(kind, (table,)), kind + extent, ((*lines, sample),))


def table_of(source: Source, documents: list[object]) -> tuple[Table, list[str], bool]:
    """The keys of documents of one kind, a line on each, and whether all values were examined."""
    paths = _Paths(source.script)
    for document in documents:
        paths.visit("", document)
    columns, lines = [], []
    for path, values in paths.values.items():
        column, line = _summed_up(path or ".", values)
        parent = paths.values.get(paths.parents.get(path, path), [])
        optional = len(values) < sum(isinstance(each, dict) for each in parent)
        columns.append(replace(column, optional=optional))
        if column.types != ("objects",) or optional:
            lines.append(f"{column.name}: {line}{f'; only in {len(values):,}' if optional else ''}")
    lists = [each for values in paths.values.values() for each in values if isinstance(each, list)]
    empty = not any(documents) or (bool(lists) and not any(lists))
    return Table("", tuple(columns), empty=empty), lines, paths.left > 0


def _summed_up(path: str, values: list[object]) -> tuple[Column, str]:
    others = Counter(_TYPES[type(each)] for each in values if type(each) in _TYPES)
    notes = list(others)
    if items := [len(each) for each in values if isinstance(each, list)]:
        notes[notes.index("lists")] = (
            f"{counted(len(items), 'list')}, {counted(sum(items), 'item')}"
        )
    if numbers := [each for each in values if type(each) in (int, float)]:
        sizes = cast("list[float]", numbers)
        notes[notes.index("numbers")] = f"numbers from {min(sizes)} to {max(sizes)}"
    texts = Counter(each for each in values if isinstance(each, str))
    strings = column_of(path, texts)
    if strings.types:
        notes.append(f"strings of {describe(texts)}".replace("strings of text", "text"))
    if nulls := values.count(None):
        notes.append(f"{nulls:,} null")
    # A number in quotes is not a number to a script.
    quoted = ("dates" if kind == "dates" else "text" for kind in strings.types)
    types = tuple(dict.fromkeys([*others, *quoted]))
    return Column(path, types, spellings=strings.spellings), "; ".join(notes) or "blank"


def _words(script: str) -> list[str]:
    """What may be a key in a script: a quoted word, or one after a dot as in jq."""
    found = re.findall(r"""(?=["']([^"'\n]{1,60})["'])|\.(\w+)""", script)
    return [quoted or dotted for quoted, dotted in found]
