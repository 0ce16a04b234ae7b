"""A number under one of Excel's formats: all of its digits, and what the format makes it mean."""

import re
from functools import cache

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

from core.files import marks
from core.files.parsers.markup.cells import TextCell, showing, shown

# Chinese, Japanese, Korean and Thai Excel keep their date formats under numbers of their own.
BUILT_IN = dict.fromkeys([*range(27, 37), *range(50, 59), *range(71, 82)], "yyyy-mm-dd")
BUILT_IN |= BUILTIN_FORMATS
# openpyxl's spelling of this one lacks the semicolons between its sections.
BUILT_IN[44] = '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)'
_TOKEN = re.compile(r'"[^"]*"|\[[^]]*]|[\\_*].|General|E[+-]|.', re.I | re.S)
_DIGITS = re.compile(r"[0#?@]|General|E[+-]", re.I)
_DAY = 86_400_000
"""In milliseconds."""
_LONGEST_SUM = 10_000
"""In days. A larger number is a date from 1927 on."""


def number_cell(stored: str, code: str, since_1904: bool) -> str:
    try:
        number = float(stored)
        meaning = _meaning(code)
        cell = _value(stored, number, meaning, code, since_1904)
    except (ValueError, OverflowError):
        return stored
    if meaning in ("date", "time", "duration") or not (forms := _forms(code)):
        return cell
    form = forms[1 if number < 0 else 2 if number == 0 else 0]
    if form.count("\0") > 1:
        fits = cell.isdigit() and len(cell) <= (places := form.count("\0"))
        digits = iter(cell.zfill(places) if fits else "")
        return showing(cell, re.sub("\0", lambda _: next(digits), form)) if fits else cell
    if "\0" in form:
        sign = "-" if number < 0 else ""
        return showing(cell, sign + form.replace("\0", cell.removeprefix("-")))
    if not form:
        return showing(cell, marks.hidden(cell)) if number or not any(forms) else cell
    return showing(cell, f"{cell} (shown as {form})")


def text_under(cell: str, code: str) -> str:
    """A format with no sections hides text too."""
    hidden = code == ";;;" and isinstance(cell, TextCell)
    return showing(cell, marks.hidden(shown(cell))) if hidden else cell


def _value(stored: str, number: float, meaning: str, code: str, since_1904: bool) -> str:
    match meaning:
        case "duration" | "time" | "date":
            return _moment(number, meaning, ".0" in code or ",0" in code, since_1904)
        case "percentage":
            return f"{number * 100:.13g}%"
        case "padded" if number.is_integer():
            return f"{number:0{len(code)}.0f}"
    return stored if stored.isdigit() else f"{number:.15g}"


def _moment(days: float, meaning: str, exact: bool, since_1904: bool) -> str:
    """`exact` keeps the fraction of a second."""
    milliseconds = round(days * _DAY) if exact else round(days * _DAY / 1000) * 1000
    fraction = f".{abs(milliseconds) % 1000:03}".rstrip("0").rstrip(".")
    in_one_day = 0 <= milliseconds < _DAY
    # Under a clock's format, a sum or a difference of hours is no day in 1900.
    if meaning == "duration" or (meaning == "time" and days < _LONGEST_SUM and not in_one_day):
        minutes, seconds = divmod(abs(milliseconds) // 1000, 60)
        return f"{'-' if days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}{fraction}"
    epoch = MAC_EPOCH if since_1904 else WINDOWS_EPOCH
    moment = from_excel(milliseconds / _DAY, epoch)
    return (str(moment).partition(".")[0] + fraction).removesuffix(" 00:00:00")


@cache
def _meaning(code: str) -> str:
    if is_timedelta_format(code):
        return "duration"
    if is_date_format(code):
        letters = set(re.sub(r'"[^"]*"|\[[^]]*]|\\.', "", code.lower()))
        return "time" if letters & {"h", "s"} and not letters & {"d", "y"} else "date"
    if "%" in re.sub(r'"[^"]*"|[\\_].', "", code):
        return "percentage"
    return "padded" if re.fullmatch("00+", code) else "plain"


@cache
def _forms(code: str) -> tuple[str, ...]:
    """What stands around a positive number, a negative one and zero. NUL is the number's place.

    There are none if the format adds nothing, or if it scales the number or has conditions, since
    a unit such as "K" would then be false beside all of the digits.
    """
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    bare = "".join(
        token[:2] if token[0] == "[" else token[0] for each in sections for token in [*each, ";"]
    )
    if not code or re.search(r"\[[<>=]|[0#?],(?![0#?])", bare):
        return ()
    forms = [
        _form(each, place) for place, each in enumerate([*sections, sections[0], sections[0]][:3])
    ]
    return () if set(forms) == {"\0"} else tuple(forms)


def _form(tokens: list[str], place: int) -> str:
    texts = ["\0" if _DIGITS.fullmatch(token) else _literal(token) for token in tokens]
    form = "".join(texts).strip()
    if re.fullmatch(r"[\0()]*\0\)?[- ]\0[\0 -]*", form) and "/" not in tokens and not place:
        return form  # As for a telephone number or a postcode.
    before, found, _ = form.partition("\0")
    after = form.rpartition("\0")[2] if found else ""
    # A negative number gets its minus sign, in place of brackets. A dash for zero is zero.
    if place:
        before, after = re.sub(r"^[-−( ]+|[-−()]", "", before), re.sub(r"[-−) ]+$", "", after)
    if not found and place == 2 and form and not re.search(r"\w", form):
        return "\0"
    return f"{before}\0{after}" if found else form


def _literal(token: str) -> str:
    if token[0] == "[":
        return token[2:-1].partition("-")[0] if token.startswith("[$") else ""
    if token[0] in "_*" or token in ".,%/":
        return ""
    return token.strip('"') if token[0] == '"' else token[-1]
