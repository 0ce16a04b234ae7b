"""Trays of heaped rubber rings to count."""

from cmath import rect
from math import tau
from random import Random

from PIL import Image, ImageDraw

from bot.evaluation.case import Case
from bot.evaluation.checks import table
from bot.evaluation.hard.photos.camera import CORD_WIDTH, Surface
from bot.evaluation.tasks.sample_data import ids

_TRAYS, _SIZE, _POINTS = 8, (1200, 1000), 48
_MOST_HIDDEN, _LONGEST_HIDDEN = 15, 4
"""Of a ring's points: in all, and in a row."""

_Ring = list[tuple[complex, complex]]


def seal_count(rng: Random) -> Case:
    counts, photos = [], {}
    for tray in ids(rng, "S", _TRAYS):
        surface, heap = Surface(rng, _SIZE, 105, 175), _heap(rng)
        for ring in reversed(heap):
            surface.cord(ring)
        counts.append((tray, len(heap)))
        photos[f"{tray}.png"] = surface.photo(curl=3)
    return Case(
        f"For the stocktake, the store sent a photo of each of its {_TRAYS} trays of rubber seals, "
        "named after the tray. Each seal is one closed ring. They are soft and of mixed sizes, and "
        "lie over each other, but more than half of each shows. The auditor recounts, so each "
        "figure must be exact. Write stock.csv with the columns tray,seals.",
        [table("stock.csv", "tray,seals", counts)],
        photos,
        allowance=4,
    )


def _heap(rng: Random) -> list[_Ring]:
    """From the top down. A ring that those above it would hide too much is left out."""
    heap, covered = [], Image.new("1", _SIZE)
    for _ in range(500):
        ring = _ring(rng)
        line = [(round(at.real), round(at.imag)) for at, _ in ring]
        hidden = bytes(bool(covered.getpixel(point)) for point in line[1:])
        if sum(hidden) <= _MOST_HIDDEN and b"\1" * (_LONGEST_HIDDEN + 1) not in hidden * 2:
            ImageDraw.Draw(covered).line(line, 1, CORD_WIDTH + 2, "curve")
            heap.append(ring)
    return heap


def _ring(rng: Random) -> _Ring:
    """A dented oval, as points with their directions. The last is the first again."""
    middle, size = complex(rng.uniform(190, 1010), rng.uniform(190, 810)), rng.uniform(40, 88)
    arms = {1: complex(size)} | {
        turns: rect(size * rng.uniform(0, share), rng.uniform(0, tau))
        for turns, share in ((-1, 0.3), (2, 0.12), (-2, 0.1))
    }
    ring = []
    for step in range(_POINTS + 1):
        turned = {turns: arm * rect(1, tau * turns * step / _POINTS) for turns, arm in arms.items()}
        speed = sum(1j * turns * arm for turns, arm in turned.items())
        ring.append((middle + sum(turned.values()), speed / abs(speed)))
    return ring
