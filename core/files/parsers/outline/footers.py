"""The rows that end a table and are no data: totals and remarks."""

import re
from itertools import takewhile

from core.files.parsers.outline.columns.cells import read

Row = tuple[int, list[str]]
LONGEST_FOOTER = 5
TOTAL = re.compile(r"(?:grand )?(?:totals?|sum|summe|gesamt|totale|totaal|итого|合计|合計):?", re.I)
ANY_SUM = re.compile(rf"(?:sub-? ?|zwischen|sous-)?{TOTAL.pattern}", re.I)


def footer_of(ending: list[Row], width: int, opening: list[list[str]], stored: bool) -> list[Row]:
    """The totals and remarks that end a table, judged against its first rows of data."""
    usual = opening[: max(len(opening) - LONGEST_FOOTER, 1)]
    sparsest = min((len(_filled(row)) for row in usual), default=0)
    always_labelled = all(row[0].strip() for row in usual)

    def closes(row: Row) -> bool:
        cells, filled = row[1], _filled(row[1])
        if is_remark(cells, width, stored) or any(ANY_SUM.fullmatch(c.strip()) for c in cells[:3]):
            return True
        figures = all(read(cell)[0] not in ("text", "dates", "times") for cell in filled)
        unlabelled = figures and always_labelled and not cells[0].strip()
        labelled = bool(ANY_SUM.fullmatch(filled[0].split()[0]))
        # "Total May" leaves cells empty, and a firm called "Total Logistics" does not.
        return len(filled) < sparsest and (labelled or unlabelled)

    footer = list(takewhile(closes, reversed(ending)))[::-1]
    # So many rows of one kind are data, of which only the last may be a footer.
    return footer if len(footer) <= LONGEST_FOOTER else footer[-1:]


def is_remark(cells: list[str], width: int, stored: bool) -> bool:
    """Whether a row is words by themselves, such as "End of export"."""
    alone = read(cells[0])[0] == "text" and not "".join(cells[1:]).strip()
    return alone and (width > 2 or (len(cells) < width and not stored))


def _filled(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell.strip()]
