"""Tally sheets kept in pencil by several hands."""

from cmath import rect
from math import copysign, pi, sin, tau
from random import Random

from bot.evaluation.case import Case
from bot.evaluation.checks import table
from bot.evaluation.hard.photos.camera import Surface

_WEEKS = 6
_DAYS = "Mon", "Tue", "Wed", "Thu", "Fri"
_TOPICS = [
    "Parcels",
    "Badges",
    "Parking",
    "Keys",
    "Rooms",
    "Taxis",
    "Post",
    "Repairs",
    "Catering",
    "Visitors",
]
_CORNER, _WIDE, _HIGH = 220 + 170j, 300, 84


def tally_sheets(rng: Random) -> Case:
    totals, photos = [], {}
    first = rng.randrange(2, 45)
    for week in range(first, first + _WEEKS):
        surface, counts = _form(rng, week), dict.fromkeys(_TOPICS, 0)
        for column in range(len(_DAYS)):
            slant, phase = rng.uniform(-0.15, 0.3), rng.uniform(0, tau)
            for row, topic in enumerate(_TOPICS):
                stray = 25 * sin(phase + row / 2)
                left = _CORNER + complex(column * _WIDE, (row + 0.5) * _HIGH + stray)
                counts[topic] += _box(rng, surface, left, slant)
        totals += [(week, topic, count) for topic, count in counts.items()]
        photos[f"week-{week}.png"] = surface.photo(curl=15)
    return Case(
        f"Reception tallies its enquiries on paper, and here are photos of {_WEEKS} weeks' sheets. "
        "Each pencil stroke is one enquiry, and so is a stroke across a bundle. People bundle as "
        "they like, so a bundle is not always five. Whatever has a ring round it was a mistake, "
        "and does not count. A bundle that strays over a line belongs to the box that holds most "
        "of it. The agency bills us by the enquiry, so the figures must be exact. Write "
        "enquiries.csv with the columns week,topic,enquiries, such as 51,Keys,38: a row for each "
        "topic in each week.",
        [table("enquiries.csv", "week,topic,enquiries", totals)],
        photos,
        allowance=4,
    )


def _form(rng: Random, week: int) -> Surface:
    surface = Surface(rng, (1800, 1100), 220, 250)
    surface.label(900 + 80j, f"RECEPTION ENQUIRIES, WEEK {week}")
    for column in range(len(_DAYS) + 1):
        top = _CORNER + column * _WIDE
        surface.line((top - 50j, top + len(_TOPICS) * _HIGH * 1j), 70, 2)
    for row in range(len(_TOPICS) + 1):
        left = _CORNER + row * _HIGH * 1j
        surface.line((left - 150, left + len(_DAYS) * _WIDE), 70, 2)
    for column, day in enumerate(_DAYS):
        surface.label(_CORNER + (column + 0.5) * _WIDE - 35j, day)
    for row, topic in enumerate(_TOPICS):
        surface.label(_CORNER - 75 + (row + 0.5) * _HIGH * 1j, topic)
    return surface


def _box(rng: Random, surface: Surface, left: complex, slant: float) -> int:
    """Fills a box with bundles from the left, and returns how many strokes count."""
    count, used, room = 0, rng.uniform(30, 38), rng.uniform(170, _WIDE - 28)
    while True:
        uprights = rng.choice((1, 2, 3, 4, 4, 4, 5, 5, 6, 6, 7, 8, 9))
        gaps = [rng.uniform(8, 12) for _ in range(uprights - 1)]
        if used + sum(gaps) > room:
            return count
        start, width = left + used + rng.uniform(-3, 3) * 1j, sum(gaps)
        for index in range(uprights):
            middle = start + sum(gaps[:index]) + rng.uniform(-5, 5) * complex(-slant, 1)
            half = rng.uniform(13, 21) * complex(-slant + rng.uniform(-0.15, 0.15), 1)
            _stroke(rng, surface, middle - half, middle + half)
        across = uprights > 2 and rng.random() < 0.7
        if across:
            middle, half = start + width / 2, complex(width / 2 + 8, rng.uniform(-13, -5))
            _stroke(rng, surface, middle - half, middle + half)
        if rng.random() < 0.12:
            _ring(rng, surface, start + width / 2, width / 2 + 17, slant)
        else:
            count += uprights + across
        used += width + rng.uniform(34, 40)


def _stroke(rng: Random, surface: Surface, start: complex, end: complex) -> None:
    bow = (end - start) * rng.uniform(-0.04, 0.04) * 1j
    points = [start + (end - start) * n / 8 + bow * sin(pi * n / 8) for n in range(9)]
    surface.line(points, rng.randint(40, 125), rng.uniform(1.5, 3))


def _ring(rng: Random, surface: Surface, middle: complex, reach: float, slant: float) -> None:
    """It is squarer than an ellipse, so that it clears the bundle's corners."""
    points = []
    for n in range(41):
        way = rect(1, tau * n / 40)
        x, y = (copysign(abs(part) ** 0.7, part) for part in (way.real, way.imag))
        points.append(middle + x * reach + y * 35 * complex(-slant, 1))
    surface.line(points, rng.randint(40, 110), 2)
