"""Lines in the order of reading, and a table's cells under their headings.

The order of drawing is the author's, and mostly right. It gives way only where places are clear.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from statistics import median

from core.files.parsers.markup.cells import row_line
from core.files.parsers.pdf.geometry import Box
from core.files.parsers.pdf.layout.lines import Line, Piece

_FIGURE = re.compile(r"\W*+\d[\d\W]*+")
_Numbered = list[tuple[int, Line]]


def ordered(lines: list[Line], rules: list[Box], leftward: bool) -> list[Line]:
    """Lines of one angle, in the order of reading."""
    if any(line.vertical and len(line.pieces[0].glyphs) > 3 for line in lines):
        return lines
    lines = _in_columns(_with_values_in_rows(lines), rules, leftward)
    return [line for _, line in _cut(list(enumerate(lines)), leftward, across=True, depth=0)]


def add(lines: list[Line], extra: Line, box: Box) -> None:
    """Puts a form's field beside the words on its level, or else below those above it."""
    level = [line for line in lines if box.bottom - 2 <= line.y <= box.top - line.size / 3]
    if level:
        line = min(
            level, key=lambda line: (max(line.left - box.right, box.left - line.right), -line.y)
        )
        line.pieces = sorted([*line.pieces, *extra.pieces], key=lambda piece: piece.left)
    else:
        above = [(line.y, -at) for at, line in enumerate(lines, 1) if line.y >= extra.y]
        lines.insert(-min(above)[1] if above else 0, extra)


def texts(lines: list[Line], rules: list[Box], leftward: bool) -> Iterator[str]:
    uprights = sorted(rule for rule in rules if rule.height > rule.width)
    rows = [(line, _cells(line, uprights)) for line in lines]
    for run in _tables(rows):
        heads = max((cells for _, cells in run), key=len)
        for _, cells in run:
            placed = _placed(cells, heads)[:: -1 if leftward else 1]
            row = [
                " ".join(p.text(leftward) for p in cell[:: -1 if leftward else 1])
                for cell in placed
            ]
            yield row_line(row).strip() if any(row[1:]) else row[0]


def _with_values_in_rows(lines: list[Line]) -> list[Line]:
    """Figures and filled-in blanks are often drawn long after the words that they stand beside."""
    rows, levels = list[Line | None](), dict[int, Line]()
    for line in lines:
        row = levels.get(round(line.y))
        rows.append(row if row and _is_value(line, row) else None)
        if not rows[-1]:
            levels[round(line.y)] = line
    kept = []
    for at, (line, row) in enumerate(zip(lines, rows, strict=True)):
        # One such line among others that are not belongs to a column of its own.
        others = [n for n in (at - 1, at + 1) if 0 <= n < len(lines) and _follow(line, lines[n])]
        if row and (not others or any(rows[n] for n in others)):
            row.pieces = sorted([*row.pieces, *line.pieces], key=lambda piece: piece.left)
        else:
            kept.append(line)
    return kept


def _is_value(line: Line, row: Line) -> bool:
    label = row.pieces[-1].plain
    figures = all(_FIGURE.fullmatch(piece.plain) for piece in line.pieces)
    return row.right < line.left and len(label) < 40 and (figures or label.endswith(":"))


def _follow(one: Line, other: Line) -> bool:
    overlap = one.left < other.right + 3 * one.size and other.left < one.right + 3 * one.size
    return overlap and 1 < abs(one.y - other.y) < 1.6 * one.size


def _in_columns(lines: list[Line], rules: list[Box], leftward: bool, depth: int = 0) -> list[Line]:
    """Parts columns of running text that were drawn a line of each in turn."""
    found, at = list[Line](), 0
    while at < len(lines):
        end, gutter = _sharing_a_gutter(lines, at)
        band, at = lines[at:end], end
        left, right = _sides(band, gutter)
        if depth < 6 and _are_columns(left, right) and not _is_ruled(band, gutter, rules):
            right = _in_columns(right, rules, leftward, depth + 1)
            band = [*right, *left] if leftward else [*left, *right]
        found += band
    return found


def _sharing_a_gutter(lines: list[Line], start: int) -> tuple[int, float]:
    """The end of the run of lines that leave the first one's first gap open, and its place."""
    pieces = lines[start].pieces
    if (
        len(pieces) == 1
        and start + 1 < len(lines)
        and abs(lines[start + 1].y - lines[start].y) < lines[start].size
    ):
        pieces = sorted([*pieces, *lines[start + 1].pieces], key=lambda piece: piece.left)
    if len(pieces) == 1:
        return start + 1, 0
    low, high = pieces[0].right, pieces[1].left
    for end in range(start, len(lines)):
        line, middle = lines[end], high - lines[start].size / 2
        lower = max([low, *(piece.right for piece in line.pieces if piece.left < low)])
        apart = end > start and abs(lines[end - 1].y - line.y) > 3 * line.size
        if (
            apart
            or lower > middle
            or any(low <= p.left < middle < p.right < high for p in line.pieces)
        ):
            return max(end, start + 1), low
        low = lower
    return len(lines), low


def _sides(band: list[Line], gutter: float) -> tuple[list[Line], list[Line]]:
    left = [replace(line, pieces=[p for p in line.pieces if p.left < gutter]) for line in band]
    right = [replace(line, pieces=[p for p in line.pieces if p.left >= gutter]) for line in band]
    return [line for line in left if line.pieces], [line for line in right if line.pieces]


def _are_columns(left: list[Line], right: list[Line]) -> bool:
    """Rather than a table: both are of one width, and their lines are long or run on."""
    if min(len(left), len(right)) < 3:
        return False
    sides = [[line.pieces[0] for line in side] for side in (left, right)]
    ems = [median(p.right - p.left for p in side) / (left[0].size or 1) for side in sides]
    words = all(2 * sum(map(str.isalpha, p.plain)) > len(p.plain) for s in sides for p in s[1:3])
    run_on = all(3 * sum(p.plain[0].islower() for p in side) >= len(side) for side in sides)
    return words and min(ems) > (7 if run_on else 12) and min(ems) > 0.65 * max(ems)


def _is_ruled(band: list[Line], gutter: float, rules: list[Box]) -> bool:
    low, high = min(line.y for line in band), max(line.y for line in band)
    return sum(r.left < gutter < r.right and low < r.bottom < high for r in rules) > 1


def _cut(lines: _Numbered, leftward: bool, across: bool, depth: int) -> _Numbered:
    """Splits at the clear gaps, and moves only those groups that were each drawn in one go."""
    if len(lines) < 2 or depth > 5:
        return lines
    groups, end = list[tuple[float, _Numbered]](), 0.0
    for (low, high), number, line in sorted(
        (_span(line, leftward, across), n, line) for n, line in lines
    ):
        if not groups or low > end:
            groups.append((low, []))
            end = high
        groups[-1][1].append((number, line))
        end = max(end, high)
    merged, last = list[tuple[float, _Numbered]](), -1
    for place, group in sorted(groups, key=lambda group: min(number for number, _ in group[1])):
        if min(number for number, _ in group) > last:
            merged.append((place, []))
        merged[-1][1].extend(group)
        last = max(last, *(number for number, _ in group))
    merged.sort(key=lambda group: group[0])
    parts = (sorted(group, key=lambda pair: pair[0]) for _, group in merged)
    return [pair for part in parts for pair in _cut(part, leftward, not across, depth + 1)]


def _span(line: Line, leftward: bool, across: bool) -> tuple[float, float]:
    if across:
        return -line.y - 0.75 * line.size, -line.y + 0.2 * line.size
    return (-line.right, -line.left) if leftward else (line.left, line.right)


_Cells = list[list[Piece]]


def _cells(line: Line, uprights: list[Box]) -> _Cells:
    """A gap parts two cells if it is very wide, has a rule in it, or lies between two figures."""
    cells = list[list[Piece]]()
    for piece in (part for whole in line.pieces for part in _split(whole, line.y, uprights)):
        before = cells[-1][-1] if cells else None
        if (
            before is None
            or (piece.left - before.right > 1.6 * line.size and any(map(str.isalnum, before.plain)))
            or (before.plain[-1].isdigit() and piece.plain[0].isdigit())
            or _crossing(uprights, before.right - 1, piece.left + 1, line.y)
        ):
            cells.append([])
        cells[-1].append(piece)
    return cells


def _crossing(uprights: list[Box], left: float, right: float, y: float) -> list[float]:
    between = uprights[bisect_left(uprights, (left,)) : bisect_left(uprights, (right,))]
    return [rule.left for rule in between if rule.bottom <= y <= rule.top]


def _split(piece: Piece, y: float, uprights: list[Box]) -> list[Piece]:
    if not (edges := _crossing(uprights, piece.left, piece.right, y)):
        return [piece]
    runs = [piece.glyphs[:1]]
    for glyph in piece.glyphs[1:]:
        if any(runs[-1][-1].right - 1 < edge < glyph.left + 1 for edge in edges):
            runs.append([])
        runs[-1].append(glyph)
    return list(map(Piece.of, runs))


def _tables(rows: list[tuple[Line, _Cells]]) -> Iterator[list[tuple[Line, _Cells]]]:
    """Runs that begin with a row of several cells, and end at a gap or a line across them."""
    run = list[tuple[Line, _Cells]]()
    for line, cells in rows:
        if run and not _goes_on(run, line, cells):
            yield run
            run = []
        run.append((line, cells))
    if run:
        yield run


def _goes_on(run: list[tuple[Line, _Cells]], line: Line, cells: _Cells) -> bool:
    """A lone cell must be in line with one above it, and stay out of the next column."""
    first = run[0][1]
    if len(first) == 1 or abs(run[-1][0].y - line.y) > 3.5 * line.size:
        return False
    if len(cells) > 1:
        return True
    above = [(c[0].left, c[-1].right) for _, row in run[-9:] if len(row) > 1 for c in row]
    shifts = ((line.left - left, line.right - right) for left, right in above)
    aligned = any(min(abs(a), abs(b), abs(a + b) / 2) < line.size / 2 for a, b in shifts)
    return aligned and not (line.left < first[0][-1].right and line.right > first[1][0].left)


def _placed(cells: _Cells, heads: _Cells) -> _Cells:
    """With the empty cells put in, if each of the others lies plainly under one head."""
    if len(cells) == len(heads) or len(heads) > 100:
        return cells
    placed: _Cells = [[] for _ in heads]
    for cell in cells:
        left, right = cell[0].left, cell[-1].right
        gaps = [max(head[0].left - right, left - head[-1].right) for head in heads]
        at = gaps.index(min(gaps))
        if placed[at] or sum(gap < 0 for gap in gaps) > 1:
            return cells
        placed[at] = cell
    return placed
