"""What the values of one column are, and how they are spelled."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from memory.records.shapes import Column

_BLANK = {"", "-", "--", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "none", "nil"}
_UNIT = r"(?:[$€£¥₹₽]|R\$|zł|kr|(?:USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|INR|SEK|NOK|DKK|PLN|BRL))"
NUMBER = re.compile(
    rf"[-+−(]?(?P<before>{_UNIT}\s?)?[-+−]?(?P<digits>[.,]?\d(?:[\d.,'’]|\s(?=\d{{3}}))*)"
    rf"(?P<power>[eE][-+]?\d+)?\s?(?P<after>{_UNIT}|%)?[-)]?"
)
_POINT = re.compile(r"(?:\d*|\d{1,3}(?:[,'’\s]\d{2,3})+)\.\d*|\d{1,3}(?:,\d{2,3})+,\d{3}")
_COMMA = re.compile(r"(?:\d*|\d{1,3}(?:[.'’\s]\d{3})+),\d+|\d{1,3}(?:\.\d{3}){2,}")
_EITHER_MARK = re.compile(r"\d+|[1-9]\d{0,2}(?:[.,]\d{3}|(?:['’\s]\d{3})+)")
MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_TIME = r"(?P<time>,?[ T]\d\d?:\d\d[\d:.,+\- APMZUTCapm]*)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
DATES = {
    re.compile(pattern + _TIME, re.I | re.A): spelling
    for pattern, spelling in {
        r"(?P<year>[12]\d{3})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)": (
            "YYYY{mark}MM{mark}DD"
        ),
        r"(?P<year>[12]\d{3})(?P<mark>[-/])(?P<month>[01]\d)": "YYYY{mark}MM",
        rf"(?P<a>\d\d?)(?P<mark>[-/.])(?P<b>\d\d?)(?P=mark){_YEAR}": "{a}{mark}{b}{mark}{year}",
        rf"(?P<day>\d\d?)\.?(?P<mark>[ -])(?P<month>{MONTH})\.?[ -]{_YEAR}": (
            "DD{mark}{month}{mark}{year}"
        ),
        rf"(?P<month>{MONTH})\.? (?P<day>\d\d?)(?P<mark>,?) {_YEAR}": "{month} DD{mark} {year}",
    }.items()
}
_CODE = re.compile(r"[A-Za-z]{1,5}[-_/]?\d[\w-]*")
_CLOCK = re.compile(r"\d\d?:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?(?: ?[AP]M)?", re.I)


@lru_cache(100_000)
def read(cell: str) -> tuple[str, str]:
    """A value's type and spelling. Either is empty where the value does not tell."""
    cell = cell.strip()
    if cell.lower() in _BLANK or cell.startswith("="):  # A formula that was never calculated.
        return "", ""
    if cell.isdecimal():
        return "numbers", ""
    if len(cell) > 40:
        return "text", ""
    if (number := NUMBER.fullmatch(cell)) and (mark := _mark(number["digits"])) is not None:
        if number["after"] == "%":
            return "percentages", mark
        return "amounts with a currency" if number["before"] or number["after"] else "numbers", mark
    for pattern, spelling in DATES.items():
        if date := pattern.fullmatch(cell):
            return _date(date.groupdict(""), spelling)
    return "times" if _CLOCK.fullmatch(cell) else "text", ""


def _mark(digits: str) -> str | None:
    if _EITHER_MARK.fullmatch(digits):
        return ""
    if _POINT.fullmatch(digits):
        return "a decimal point"
    return "a decimal comma" if _COMMA.fullmatch(digits) else None


def _date(parts: dict[str, str], spelling: str) -> tuple[str, str]:
    """`??` stands for a day or a month, where the value could be either. So does `May`
    for a month's name in full or in short.
    """
    first, second = int(parts.get("a", 1)), int(parts.get("b", 1))
    if not (1 <= min(first, second) <= 12 and max(first, second) <= 31):
        return "text", ""
    a, b = ("DD", "MM") if first > 12 else ("MM", "DD") if second > 12 else ("??", "??")
    year = "Y" * len(parts.get("year", ""))
    name = parts.get("month", "").lower()
    month = "May" if name == "may" else "Mon" if len(name) == 3 or name == "sept" else "Month"
    written = spelling.format(a=a, b=b, year=year, month=month, mark=parts.get("mark"))
    return "dates", f"{written} with a time" if parts["time"] else written


def column_of(name: str, values: Counter[str], stored: bool = False) -> Column:
    """`stored` is for a workbook, whose dates have a time only where it is not midnight."""
    types, spellings = Counter[str](), set[str]()
    for value, count in values.items():
        kind, spelling = read(value)
        types[kind] += count
        spellings.add(spelling.removesuffix(" with a time") if stored else spelling)
    del types[""]
    ranked = [kind for kind, _ in types.most_common()]
    usual = [k for k in ranked if k == ranked[0] or types[k] >= max(types.total() / 5, 2)]
    rare = [kind for kind in ranked if kind not in usual]
    codes = "text" in types and all(_CODE.fullmatch(v) for v in values if read(v)[0] == "text")
    known = sorted(set(settled(spellings - {""}).values()))
    return Column(name, tuple(usual), tuple(rare), tuple(known), codes=codes)


def settled(spellings: Iterable[str]) -> dict[str, str]:
    """Each spelling as itself, or as the only one beside it that tells what it leaves open."""
    every = set(spellings)
    fuller = {one: [s for s in every if s != one and vague(s) == one] for one in every}
    return {one: others[0] if len(others) == 1 else one for one, others in fuller.items()}


def vague(spelling: str) -> str:
    """A date's spelling, without the order of its day and month or the length of a month's name."""
    return re.sub(r"Mon(?:th)?", "May", re.sub(r"^(?:DD|MM)(\W)(?:DD|MM)", r"??\1??", spelling))
