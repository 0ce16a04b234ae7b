"""A line on one column: its types, its range, its blanks, and each form that its values take."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable

from core.files.parsers.markup.blocks import counted
from core.files.parsers.outline.columns.cells import DATES, NUMBER, read, settled

Values = Counter[str]
_FEW, _MOST_FORMS, _SHORT, _EXAMPLES = 8, 6, 40, 3
_AMOUNTS = "amounts with a currency"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WORDS = re.compile(r"[^\W\d_]+(?:(?:[-'’.]|\.? )[^\W\d_]+)*\.?")


def describe(values: Values, texts: Values | None = None, nulls: int = 0) -> str:
    """`texts` are the values that are stored as text, in a format that has other types too."""
    kinds = defaultdict[str, Values](Counter)
    for value, count in values.items():
        kinds[read(value)[0]][value] = count
    blanks = kinds.pop("", Counter())
    if _AMOUNTS in kinds:
        kinds["amounts"] = kinds.pop(_AMOUNTS) + kinds.pop("numbers", Counter())
    missing = [*([f"{nulls:,} SQL NULL"] if nulls else []), *_blanks(blanks)]
    if not kinds:
        return "; ".join(["blank", *missing])
    (kind, usual), *others = sorted(kinds.items(), key=lambda pair: -pair[1].total())
    filled = sorted(value for each in kinds.values() for value in each)
    few = len(filled) <= _FEW and values.total() > 2 * len(filled) and _short(filled)
    head = f"{usual.total():,} {kind}" if others else kind
    notes = [head if few else head + _extent(kind, usual)]
    notes += [f"{each.total():,} {name}, as {quoted(each)}" for name, each in others]
    if texts is not None:
        notes += stored_as_text(texts, values)
    notes += missing
    if few:
        return "; ".join([*notes, f"only {quoted(filled, _FEW)}"])
    if kind == "dates":
        # A date cell has no spelling.
        return "; ".join([*notes, *_date_forms(usual if texts is None else usual & texts)])
    if kind == "times":
        return "; ".join([*notes, *_forms(_grouped(usual, _pattern))])
    notes += _text_forms(usual) if kind == "text" else _number_forms(usual)
    return "; ".join([*notes, *_repeated(values)])


def _repeated(values: Values) -> list[str]:
    """Among values that mostly stand once, one that stands often may be a placeholder."""
    filled = Counter({value: count for value, count in values.items() if read(value)[0]})
    if not mostly_distinct(filled):
        return []
    often = [(v, n) for v, n in filled.most_common(2) if n > 3 and len(v) <= _SHORT]
    return [f"{value!r} stands {count:,} times" for value, count in often]


def mostly_distinct(values: Values) -> bool:
    return 10 * sum(count == 1 for count in values.values()) >= 6 * len(values)


def stored_as_text(texts: Values, values: Values) -> list[str]:
    """For each type other than text, how many of its values a script would get as strings."""
    totals, found = Counter[str](), defaultdict[str, Values](Counter)
    for value, count in values.items():
        kind = read(value)[0].replace(_AMOUNTS, "numbers")
        totals[kind] += count
        if value in texts and kind not in ("", "text"):
            found[kind][value] = texts[value]
    notes = [
        f"{each.total():,} of {totals[kind]:,} {kind} stored as text, "
        f"{'like' if len(each) > 1 else 'as'} {next(iter(each))!r}"
        for kind, each in found.items()
    ]
    if cells := totals["dates"] - found["dates"].total():
        notes.append(counted(cells, "real date cell"))
    return notes


def _blanks(values: Values) -> list[str]:
    empty = values.pop("", 0)
    formulas = sum(values.pop(value) for value in list(values) if value.startswith("="))
    return [
        *([f"{empty:,} empty"] if empty else []),
        *([f"{counted(formulas, 'formula')} with no result"] if formulas else []),
        *(f"{count:,} with the text {value!r}" for value, count in values.most_common(_FEW)),
        *([f"{len(values) - _FEW:,} more kinds of blank"] if len(values) > _FEW else []),
    ]


def _extent(kind: str, values: Values) -> str:
    if kind == "text":
        return f", {len(values):,} distinct"
    if kind == "dates":
        return _date_range(values)
    if kind == "times":
        return f" from {min(values, key=_seconds)} to {max(values, key=_seconds)}"
    marks = Counter(read(value)[1] for value in values)
    comma = marks["a decimal comma"] > marks["a decimal point"]
    sizes = {value: _size(value, comma) for value in values}
    low, high = (pick(sizes, key=sizes.__getitem__).strip() for pick in (min, max))
    negative = sum(values[value] for value, size in sizes.items() if size < 0)
    return f" from {low} to {high}" + (f", {negative:,} negative" if negative else "")


def _size(value: str, comma: bool) -> float:
    """`comma` says how to read a value such as 1,104, which does not tell by itself."""
    value, mark = value.strip(), read(value)[1]
    if value.isdecimal() or not (number := NUMBER.fullmatch(value)):
        return float(value)
    point = "," if mark == "a decimal comma" or (comma and not mark) else "."
    digits = re.sub(rf"[^\d{point}]", "", number["digits"]).replace(",", ".")
    size = float(digits + (number["power"] or ""))
    return -size if re.search(r"^\D*[-−(]|-$", value) else size


def _seconds(time: str) -> list[int]:
    hour, *rest = map(int, re.findall(r"\d+", time))
    half = time.strip()[-2:].lower()
    return [hour % 12 + 12 * (half == "pm") if half in ("am", "pm") else hour, *rest]


def _date_range(values: Values) -> str:
    sure = settled(read(value)[1] for value in values)
    spellings = {value: sure[read(value)[1]] for value in values}
    days = [_iso(value.strip(), spelling) for value, spelling in spellings.items()]
    unsure = any("??" in spelling for spelling in spellings.values())
    return f" from {min(days)} to {max(days)}" + (" if the day is first" if unsure else "")


def _iso(value: str, spelling: str) -> str:
    date = next(found for pattern in DATES if (found := pattern.fullmatch(value)))
    parts = date.groupdict("")
    day, month = parts.get("day", ""), parts.get("month", "")
    if "a" in parts:
        day, month = date.group("b", "a") if spelling.startswith("MM") else date.group("a", "b")
    number = int(month) if month.isdecimal() else _MONTHS.index(month[:3].casefold()) + 1
    year = int(parts["year"])
    year += 0 if year > 99 else 2000 if year < 69 else 1900
    return f"{year}-{number:02}" + (f"-{int(day):02}" if day else "")


def _date_forms(values: Values) -> list[str]:
    sure = settled(read(value)[1] for value in values)
    forms = _grouped(values, lambda value: sure[read(value)[1]])
    named = [
        (sure[read(example)[1]].replace("??", "NN"), example, count)
        for example, count in map(_example, forms)
    ]
    if len(named) < 2:
        return [f"written {spelling}" for spelling, _, _ in named]
    return _listed([f"{example!r} ({count:,}, {spelling})" for spelling, example, count in named])


def _number_forms(values: Values) -> list[str]:
    """A value that shows no decimal mark, or no thousands, belongs with those that do."""
    traits = {value: _traits(value) for value in values}
    known = sorted(dict.fromkeys(traits.values()), key=lambda each: each.count(""))[:200]
    fuller = {
        own: next((k for k in known if all(a in ("", b) for a, b in zip(own, k, strict=True))), own)
        for own in set(traits.values())
    }
    forms = _grouped(values, lambda value: fuller[traits[value]])
    shown = [(max(f, key=lambda v: traits[v] == fuller[traits[v]]), f.total()) for f in forms]
    if len(shown) > 1:
        return _listed([f"{example!r} ({count:,})" for example, count in shown])
    _, mark, thousands = traits[example := shown[0][0]]
    notes = [mark] if mark == "a decimal comma" else []
    return [*notes, f"written as {example!r}"] if thousands else notes


def _traits(value: str) -> tuple[str, str, str]:
    """What stands around a number's digits, its decimal mark, and its mark for thousands."""
    if not (number := NUMBER.fullmatch(value := value.strip())):
        return "9", "", ""
    digits = number["digits"]
    around = value.replace(digits, "09" if re.match(r"0\d", digits) else "9", 1).lstrip("-")
    thousands = re.match(r"[1-9]\d{0,2}(\D)\d{2,3}(?=\D)|[1-9]\d{0,2}(\D)\d{3}$", digits)
    mark = (thousands[1] or thousands[2]) if thousands else ""
    return around.replace(number["power"] or "e", "e"), read(value)[1], mark


def _text_forms(values: Values) -> list[str]:
    notes = []
    alike = list({" ".join(v.split()).casefold(): v.strip() for v in sorted(values)}.values())
    if len(alike) < len(values):
        few = f": {quoted(alike, _FEW)}" if len(alike) <= _FEW and _short(alike) else ""
        notes.append(f"{len(alike):,} apart from case and spaces{few}")
    short = Counter({value: count for value, count in values.items() if len(value) <= _SHORT})
    if short.total() < values.total() * 0.9:
        return notes  # Sentences have no forms.
    # Where values differ mostly in their digits, another word makes another form.
    wordings = _grouped(short, lambda value: re.sub(r"\d+", "9", value))
    templated = 2 * len(wordings) <= len(short)
    if templated and len(wordings) <= _MOST_FORMS:
        notes += _forms(wordings)
    elif len(forms := _grouped(short, _pattern)) <= _MOST_FORMS:
        notes += _forms(forms)
    else:
        notes += [*_forms(_grouped(short, _style)), f"punctuated in {len(forms):,} ways"]
    if templated and len(wordings) > _MOST_FORMS:
        notes.append(f"{len(wordings):,} apart from digits")
    if long := values - short:
        notes.append(f"{long.total():,} longer, like {next(iter(long))!r}")
    return notes


def _forms(forms: list[Values]) -> list[str]:
    shown = [f"{example!r} ({count:,})" for example, count in map(_example, forms)]
    return _listed(shown) if len(shown) > 1 else []


def _style(value: str) -> Hashable:
    """Stray spaces, one case throughout, or else whether it has a comma."""
    if value != " ".join(value.split()):
        return value[0].isspace(), value[-1].isspace()
    return "upper" if value.isupper() else "lower" if value.islower() else "," in value


def _pattern(value: str) -> Hashable:
    return _style(value), re.sub(r"\d+", "9", _WORDS.sub("a", value.strip()))


def _grouped(values: Values, form: Callable[[str], Hashable]) -> list[Values]:
    """The commonest form first."""
    groups = defaultdict[Hashable, Values](Counter)
    for value, count in values.items():
        groups[form(value)][value] = count
    return sorted(groups.values(), key=lambda group: -group.total())


def _example(form: Values) -> tuple[str, int]:
    return next(iter(form)), form.total()


def _listed(forms: list[str]) -> list[str]:
    more = ", …" if len(forms) > _MOST_FORMS else ""
    return [f"{len(forms)} styles, like {', '.join(forms[:_MOST_FORMS])}{more}"]


def quoted(values: Collection[str], most: int = _EXAMPLES) -> str:
    more = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(repr, list(values)[:most])) + more


def _short(values: list[str]) -> bool:
    return max(map(len, values)) <= _SHORT
