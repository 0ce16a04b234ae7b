"""The photos show what their checks ask for.

The solutions here read the lines and labels as they are drawn, and not the pixels. So they show
that the drawing and the request's rules give the answer, and not that an eye can make it out.
"""

import io
from collections import Counter
from itertools import combinations
from random import Random

import pytest
from PIL import Image

from bot.evaluation.case import Outcome
from bot.evaluation.hard import GROUPS
from bot.evaluation.hard.photos.camera import CORD_WIDTH, Surface
from bot.evaluation.hard.photos.tangle import Point, Tangle
from core.sandbox import filesystem
from core.sandbox.place import Place
from tests.bot.evaluation.solutions import Job


@pytest.fixture
def drawings(monkeypatch):
    """For each surface, the arguments of all that was drawn on it."""
    found = {}

    def watch(kind):
        draw = getattr(Surface, kind)

        def watched(surface, *arguments):
            drawing = found.setdefault(surface, {"line": [], "label": [], "cord": []})
            drawing[kind].append(arguments)
            draw(surface, *arguments)

        monkeypatch.setattr(Surface, kind, watched)

    for kind in ("line", "label", "cord"):
        watch(kind)
    return found.values()


def nearest(labels, distance):
    return min(labels, key=lambda label: distance(label[0]))[1]


def patch_panels(name, drawing, careless):
    """The careless one mixes up two cables."""
    cords = [[at for at, _ in course] for (course,) in drawing["cord"]]
    if careless:
        one, other = cords[:2]
        one[0], other[0] = other[0], one[0]
    for cord in cords:
        ends = sorted((cord[0], cord[-1]), key=lambda at: at.imag)
        jacks = [nearest(drawing["label"], lambda at, end=end: abs(at - end)) for end in ends]
        yield name.removeprefix("rack-"), *jacks


def seal_count(name, drawing, careless):
    """The careless one takes two rings that lie on much the same spot for one."""
    rings = [course for (course,) in drawing["cord"] if abs(course[0][0] - course[-1][0]) < 1]
    middles = [sum(at for at, _ in ring) / len(ring) for ring in rings]
    merged = sum(abs(a - b) < 20 for a, b in combinations(middles, 2)) if careless else 0
    yield name, len(rings) - merged


def encloses(ring, point):
    crossed = 0
    for a, b in zip(ring, ring[1:] + ring[:1], strict=True):
        if (a.imag > point.imag) != (b.imag > point.imag):
            crossed += (a + (b - a) * (point.imag - a.imag) / (b - a).imag).real > point.real
    return crossed % 2 == 1


def tally_sheets(name, drawing, careless):
    """The careless one counts what is ringed too."""
    pencil = [points for points, *_ in drawing["line"] if len(points) > 2]
    rings = [line for line in pencil if abs(line[0] - line[-1]) < 1]
    topics = [label for label in drawing["label"] if label[0].real < 200]
    counts = Counter()
    for stroke in (line for line in pencil if line not in rings):
        near = [ring for ring in rings if abs(ring[0] - stroke[0]) < 200]
        ringed = {any(encloses(ring, at) for ring in near) for at in stroke[1:-1]}
        (row,) = {nearest(topics, lambda at, p=p: abs((at - p).imag)) for p in stroke[3:6]}
        assert len(ringed) == 1, "A ring cuts a stroke in two."
        counts[row] += careless or not ringed.pop()
    return [(name.removeprefix("week-"), *row) for row in counts.items()]


@pytest.mark.parametrize("solve", [patch_panels, seal_count, tally_sheets])
async def test_what_is_drawn_passes_and_a_careless_reading_fails(tmp_path, drawings, solve):
    case = GROUPS["hard-photos"][solve.__name__.replace("_", "-")](Random(1))
    filesystem.make_folder(place := Place(tmp_path, "1"))
    job, outcome = (
        Job(tmp_path / "home/work/1", case.request, "", "", False),
        Outcome(place, None, [], False),
    )

    assert "There is no" in await case.fault(outcome)
    for careless in (False, True):
        photos = zip((name.removesuffix(".png") for name in case.files), drawings, strict=True)
        job.write_rows([row for photo in photos for row in solve(*photo, careless)])
        fault = await case.fault(outcome)
        assert "lacks" in fault if careless else fault == ""
    for data in case.files.values():
        photo = Image.open(io.BytesIO(data))
        assert (photo.format, photo.mode, photo.text) == ("PNG", "L", {})


def test_a_cord_may_cross_another_but_not_hide_along_it(drawings):
    tangle = Tangle(rng := Random(1), 0j, 400 + 400j)
    down, across = (
        (Point(200 + 50j, 1j), Point(200 + 350j, 1j)),
        (Point(50 + 200j, 1), Point(350 + 200j, 1)),
    )
    for ends in (down, across):
        assert tangle.lay(*ends, detours=0)

    assert not tangle.lay(*(Point(end.at + CORD_WIDTH / 9, 1j) for end in down), detours=0)
    tangle.draw(Surface(rng, (400, 400), 0, 0))
    assert [len(drawing["cord"]) for drawing in drawings] == [2]
