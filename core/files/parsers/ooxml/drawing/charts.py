"""A chart's figures, from the copy that it keeps of them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from core.files.parsers.markup import blocks
from core.files.parsers.markup.cells import row_line
from core.files.parsers.markup.tree import integer, switched_on, value, words
from core.files.parsers.ooxml.drawing.text import one_line
from core.files.parsers.sheets.number_formats import number_cell

_Points = dict[int, str]
_FIGURES = {"val": "", "yVal": "", "bubbleSize": " (size)", "numDim": ""}
_CATEGORIES = ("cat", "xVal", "strDim")


def chart_lines(root: Element) -> list[str]:
    plots = [each for each in root.iterfind("chart/plotArea/*") if each.tag.endswith("Chart")]
    newer = root.findall(".//plotAreaRegion/series")
    kinds = [*map(_kind, plots), *(each.get("layoutId", "") for each in newer)]
    data = {each.get("id"): each for each in root.iterfind("chartData/data")}
    series = [(each, each) for plot in plots for each in plot.iterfind("ser")]
    series += [(each, data.get(value(each, "dataId"), each)) for each in newer]
    axes = [text for each in root.iterfind("chart/plotArea/*/title") if (text := _text(each))]
    lines = [f"Axes: {'; '.join(axes)}"] if axes else []
    lines += _tables(series, switched_on(root, "date1904"))
    lines += [f"Label: {text}" for each in root.iter("dLbl") if (text := _text(each))]
    lines += [f"Label: {text}" for each in root.iter("dlblRangeCache") if (text := words(each))]
    lines += [f"Trend line: {value(each, 'trendlineType')}" for each in root.iter("trendline")]
    lines += [
        f"Error bars: {value(each, 'errValType')} {value(each, 'val')}".strip()
        for each in root.iter("errBars")
    ]
    return blocks.chart(kinds, _text(root.find("chart/title")), lines)


def _kind(plot: Element) -> str:
    kind = "column" if value(plot, "barDir") == "col" else re.sub("(3D)?Chart", "", plot.tag)
    return f"stacked {kind}" if "stacked" in value(plot, "grouping").lower() else kind


def _text(holder: Element | None) -> str:
    """A title, a label or a series' name, which is typed in or taken from a cell."""
    if (text := None if holder is None else holder.find("tx")) is None:
        return ""
    cached = " ".join(each.text or "" for each in text.iter("v"))
    return one_line(text) or cached or words(text)


def _tables(series: list[tuple[Element, Element]], since_1904: bool) -> Iterator[str]:
    """Series with the same categories share a table."""
    tables = defaultdict[tuple[tuple[int, str], ...], list[tuple[str, _Points]]](list)
    for number, (each, data) in enumerate(series, 1):
        name = _text(each) or f"Series {number}"
        labels = next((part for part in data if part.tag in _CATEGORIES), Element(""))
        categories = tuple(_points(labels, since_1904).items())
        for part in (part for part in data if part.tag in _FIGURES):
            if points := _points(part, since_1904):
                tables[categories].append((name + _FIGURES[part.tag], points))
            elif cells := part.findtext(".//f"):
                over = f", by {by}" if (by := labels.findtext(".//f")) else ""
                yield f"{name}: its figures are in the cells {cells}{over}"
    for categories, columns in tables.items():
        labelled = dict(categories)
        yield row_line(["Category", *(name for name, _ in columns)])
        for at in sorted({*labelled, *(at for _, points in columns for at in points)}):
            figures = (points.get(at, "") for _, points in columns)
            yield row_line([labelled.get(at, str(at + 1)), *figures])


def _points(source: Element, since_1904: bool) -> _Points:
    """An outer level of categories names each group once, at its first point."""
    numeric = any(each.tag in ("numCache", "numLit", "numDim") for each in source.iter())
    levels = []
    for level in list(source.iter("lvl")) or [source]:
        code = level.findtext(".//formatCode") or level.get("formatCode", "")
        points = {}
        for point in level.iter("pt"):
            text = words(point)
            figure = (
                number_cell(text, point.get("formatCode", code), since_1904) if numeric else text
            )
            points[integer(point.get("idx"))] = figure
        levels.append(points)
    innermost, *outer = levels
    for groups in outer:
        group = ""
        for at in sorted(innermost):
            group = groups.get(at, group)
            innermost[at] = f"{group} / {innermost[at]}"
    return innermost
