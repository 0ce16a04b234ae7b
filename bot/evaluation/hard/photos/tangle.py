"""Cords that wander over and under each other, and can still each be followed by eye."""

from cmath import rect
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, product
from random import Random
from typing import NamedTuple

from bot.evaluation.hard.photos.camera import CORD_WIDTH, Surface

_STEP, _NEAR = 6, 16
_LONGEST_HIDDEN, _TIGHTEST_RADIUS = 36, 26
_ALIKE = 0.55
"""The sine of the angle below which two hidden cords could be taken for each other."""
_TRIES, _TRIES_OF_A_BEND = 60, 10
_AROUND = [complex(x, y) for x, y in product((-1, 0, 1), repeat=2)]


class Point(NamedTuple):
    at: complex
    way: complex
    unseen: int = 0
    """How far the cord has run under others, less what has shown of it since."""
    hidden: bool = False


class Tangle:
    """A cord is laid bend by bend between two corners, under all that is there."""

    def __init__(self, rng: Random, corner: complex, opposite: complex) -> None:
        self._rng, self._corner, self._opposite = rng, corner, opposite
        self._cords: list[list[Point]] = []
        self._around: defaultdict[complex, list[Point]] = defaultdict(list)

    def lay(self, start: Point, end: Point, detours: int) -> bool:
        """Makes its detours, then heads for the end. If it finds no way, nothing stays."""
        bends: list[list[Point]] = []
        goal = end.at - 170 * end.way
        for attempt in range(1, _TRIES):
            behind = bends[-1][-3:] if bends else [start]
            last, homing = behind[-1], len(bends) >= detours
            if homing and 90 < abs(end.at - last.at) < 400 and (bend := self._bend(behind, end)):
                self._keep(bend)
                self._cords.append([start, *chain(*bends), *bend])
                return True
            for _ in range(_TRIES_OF_A_BEND):
                onward = self._onward(last)
                strays = homing and abs(onward.at - goal) > max(280, abs(last.at - goal))
                if (
                    not strays
                    and self._inside(onward.at, 75)
                    and (bend := self._bend(behind, onward))
                ):
                    self._keep(bend)
                    bends.append(bend)
                    break
            else:  # A dead end. Now and then it backs further out.
                self._take_back(bends, 3 if attempt % 5 == 0 else 1)
        self._take_back(bends, len(bends))
        return False

    def draw(self, surface: Surface) -> None:
        for cord in reversed(self._cords):
            surface.cord([(point.at, point.way) for point in reversed(cord)])

    def _onward(self, last: Point) -> Point:
        half_turn = rect(1, self._rng.uniform(-1.1, 1.1))
        chord = last.way * half_turn * self._rng.uniform(130, 260)
        return Point(last.at + chord, last.way * half_turn**2)

    def _inside(self, at: complex, margin: float) -> bool:
        inner, outer = at - self._corner, self._opposite - at
        return min(inner.real, inner.imag, outer.real, outer.imag) >= margin

    def _bend(self, behind: list[Point], end: Point) -> list[Point]:
        """Empty if it would leave the area, kink, hide for long, or hide beside another cord."""
        bend: list[Point] = []
        last = behind[-1]
        for at, way in _curve(last, end):
            kinks = abs(way - last.way) * _TIGHTEST_RADIUS > abs(at - last.at)
            # Only its ends come close to the edge, so that the jacks there stay in plain view.
            at_an_end = min(abs(at - behind[-1].at), abs(at - end.at)) < 45
            if kinks or not (at_an_end or self._inside(at, 35)):
                return []
            near = [p for p in self._around[_square(at)] if abs(p.at - at) < _NEAR]
            if len(bend) < 3:  # It does not hide under its own last steps.
                near = [p for p in near if p not in behind]
            hidden = any(abs(p.at - at) < 0.75 * CORD_WIDTH for p in near)
            unseen = last.unseen + _STEP if hidden else max(0, last.unseen - 2 * _STEP)
            rival = hidden and any(p.hidden and abs((p.way / way).imag) < _ALIKE for p in near)
            if rival or unseen > _LONGEST_HIDDEN:
                return []
            bend.append(last := Point(at, way, unseen, hidden))
        return bend

    def _keep(self, bend: list[Point]) -> None:
        for point in bend:
            for points in self._lists_of(point):
                points.append(point)

    def _take_back(self, bends: list[list[Point]], count: int) -> None:
        for _ in range(min(count, len(bends))):
            for point in bends.pop():
                for points in self._lists_of(point):
                    points.pop()

    def _lists_of(self, point: Point) -> list[list[Point]]:
        square = _square(point.at)
        return [self._around[square + offset] for offset in _AROUND]


def _curve(start: Point, end: Point) -> Iterator[tuple[complex, complex]]:
    """Points of a cubic Hermite curve, about a step apart, each with its direction."""
    chord = end.at - start.at
    reach = abs(chord) * (1 + abs(end.way - start.way) ** 2 / 7)
    leave, arrive, steps = start.way * reach, end.way * reach, round(reach / _STEP)
    square, cube = 3 * chord - 2 * leave - arrive, leave + arrive - 2 * chord
    for t in (step / steps for step in range(1, steps + 1)):
        speed = leave + t * (2 * square + 3 * t * cube)
        yield start.at + t * (leave + t * (square + t * cube)), speed / abs(speed)


def _square(at: complex) -> complex:
    return complex(at.real // _NEAR, at.imag // _NEAR)
