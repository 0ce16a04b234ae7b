"""What a page shows beside its text: rules, pictures and drawings, and the layers they are on."""

import ctypes
from collections.abc import Iterator
from dataclasses import dataclass, field

import pypdfium2 as pdfium
from pypdfium2 import raw

from core.files.parsers.pdf import native
from core.files.parsers.pdf.geometry import Box

_THIN, _TALLEST_MARKER, _TALLEST_PATCH = 2.5, 18, 50
_MOST_OBJECTS, _DEEPEST = 30_000, 15


@dataclass
class Graphics:
    rules: list[Box] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    """Upright rectangles: the ground of some text, or else part of a drawing."""
    markers: list[Box] = field(default_factory=list)
    """The boxes that are as bright as a highlighter, and as tall as a line."""
    pictures: list[Box] = field(default_factory=list)
    patches: list[tuple[int, Box]] = field(default_factory=list)
    """Small white boxes, such as cover a mistake, each with its rank in the order of drawing."""
    ranks: dict[int, int] = field(default_factory=dict)
    """Each text object's rank in that order, by its address."""
    drawn: bool = False
    may_cover: bool = False
    """Something may lie over the text, or cut it off."""
    layers: dict[int, set[str]] = field(default_factory=dict)
    """The names of each text object's layers, by its address."""


def graphics(page: pdfium.PdfPage) -> Graphics:
    found, count = Graphics(), raw.FPDFPage_CountObjects(page)
    tops = (raw.FPDFPage_GetObject(page, index) for index in range(count))
    objects = _flattened(tops, pdfium.PdfMatrix(), set(), 0)
    for seen, (drawn, kind, matrix, layers) in enumerate(objects):
        if kind == raw.FPDF_PAGEOBJ_TEXT:
            found.ranks[address := native.address(drawn)] = seen
            if layers:
                found.layers[address] = layers
            found.may_cover = found.may_cover or _is_clipped(drawn)
            continue
        found.may_cover = True
        if seen > _MOST_OBJECTS or kind == raw.FPDF_PAGEOBJ_SHADING:
            found.drawn = True
        elif kind == raw.FPDF_PAGEOBJ_PATH:
            _add_path(found, drawn, matrix, seen)
        elif kind == raw.FPDF_PAGEOBJ_IMAGE:
            box = _bounds(drawn, matrix)
            (found.pictures if min(box.width, box.height) > _THIN else found.rules).append(box)
    return found


def descriptions(page: pdfium.PdfPage) -> list[str]:
    """What a tagged file says of its figures and formulas, for those who cannot see them."""
    tree, found = raw.FPDF_StructTree_GetForPage(page), []
    count = raw.FPDF_StructTree_CountChildren(tree)
    ahead = [raw.FPDF_StructTree_GetChildAtIndex(tree, n) for n in reversed(range(count))]
    for _ in range(_MOST_OBJECTS):
        if not ahead:
            break
        if element := ahead.pop():
            found.append(native.string(raw.FPDF_StructElement_GetAltText, element))
            children = reversed(range(raw.FPDF_StructElement_CountChildren(element)))
            ahead += [raw.FPDF_StructElement_GetChildAtIndex(element, n) for n in children]
    raw.FPDF_StructTree_Close(tree)
    return list(filter(None, found))


def _flattened(
    objects: Iterator[native.Handle], matrix: pdfium.PdfMatrix, outer: set[str], depth: int
) -> Iterator[tuple[native.Handle, int, pdfium.PdfMatrix, set[str]]]:
    for drawn in objects:
        kind, layers = raw.FPDFPageObj_GetType(drawn), outer.union(_layers(drawn))
        yield drawn, kind, matrix, layers
        if kind == raw.FPDF_PAGEOBJ_FORM and depth < _DEEPEST:
            count = raw.FPDFFormObj_CountObjects(drawn)
            inner = (raw.FPDFFormObj_GetObject(drawn, index) for index in range(count))
            yield from _flattened(inner, _matrix(drawn).multiply(matrix), layers, depth + 1)


def _layers(drawn: native.Handle) -> Iterator[str]:
    for index in range(raw.FPDFPageObj_CountMarks(drawn)):
        mark = raw.FPDFPageObj_GetMark(drawn, index)
        name, size = (ctypes.c_ushort * 256)(), ctypes.c_ulong()
        if raw.FPDFPageObjMark_GetParamStringValue(mark, b"Name", name, 512, size):
            yield bytes(name)[: size.value].decode("utf-16-le", "replace").rstrip("\0")


def _is_clipped(drawn: native.Handle) -> bool:
    return bool(raw.FPDFClipPath_CountPaths(raw.FPDFPageObj_GetClipPath(drawn)) > 0)


def _matrix(drawn: native.Handle) -> pdfium.PdfMatrix:
    raw.FPDFPageObj_GetMatrix(drawn, matrix := raw.FS_MATRIX())
    return pdfium.PdfMatrix.from_raw(matrix)


def _bounds(drawn: native.Handle, matrix: pdfium.PdfMatrix) -> Box:
    sides = [ctypes.c_float() for _ in range(4)]
    raw.FPDFPageObj_GetBounds(drawn, *sides)
    return Box(*matrix.on_rect(*(side.value for side in sides)))


def _add_path(found: Graphics, drawn: native.Handle, outer: pdfium.PdfMatrix, rank: int) -> None:
    fill, stroke = ctypes.c_int(), ctypes.c_int()
    raw.FPDFPath_GetDrawMode(drawn, fill, stroke)
    *shade, opacity = native.colour(raw.FPDFPageObj_GetFillColor, drawn)
    if not stroke.value and (min(shade) > 250 or not opacity):
        box, plain = _bounds(drawn, outer), raw.FPDFPath_CountSegments(drawn) <= 5
        solid = fill.value and not raw.FPDFPageObj_HasTransparency(drawn)
        if plain and solid and box.height < _TALLEST_PATCH and len(found.patches) < 200:
            found.patches.append((rank, box))
        return
    matrix, x, y = _matrix(drawn).multiply(outer), ctypes.c_float(), ctypes.c_float()
    figures = list[list[tuple[float, float]]]()
    for index in range(min(raw.FPDFPath_CountSegments(drawn), 2000)):
        segment = raw.FPDFPath_GetPathSegment(drawn, index)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        if not figures or raw.FPDFPathSegment_GetType(segment) == raw.FPDF_SEGMENT_MOVETO:
            figures.append([])
        figures[-1].append(matrix.on_point(x.value, y.value))
    for points in figures:
        box = Box.around(*points)
        if min(box.width, box.height) <= _THIN:
            found.rules.append(box)
        elif len(points) in (4, 5) and all(_at_corner(box, *point) for point in points):
            found.boxes.append(box)
            bright = max(shade) > 240 and min(shade) < 110
            if fill.value and bright and box.height < _TALLEST_MARKER:
                found.markers.append(box)
        else:
            found.drawn = True


def _at_corner(box: Box, x: float, y: float) -> bool:
    return min(x - box.left, box.right - x) < 1 and min(y - box.bottom, box.top - y) < 1
