"""Photos of meters with pointers, taken askew and in poor light."""

import io
from cmath import rect
from math import cos, pi, sin
from random import Random
from zipfile import ZipFile, ZipInfo

from PIL import Image, ImageChops, ImageDraw, ImageFont

from bot.evaluation.case import Case
from bot.evaluation.checks import table
from bot.evaluation.tasks.sample_data import ids

_METERS, _DIALS, _RADIUS, _SIZE = 40, 5, 54, (800, 480)
_PLAY = 0.14
"""How far a pointer may be off, in digits. Below a half, the next dial settles every doubt."""


def meter_photos(rng: Random) -> Case:
    faces, readings = {turn: _face(turn) for turn in (1, -1)}, []
    grain = Image.frombytes("L", _SIZE, rng.randbytes(_SIZE[0] * _SIZE[1])).point(lambda v: v // 9)
    with ZipFile(photos := io.BytesIO(), "w") as archive:
        for meter in ids(rng, "E", _METERS):
            kwh = rng.randrange(10 ** (_DIALS - 1), 10**_DIALS)
            readings.append((meter, kwh))
            photo = _photo(rng, _plate(rng, kwh + rng.uniform(0.4, 0.6), faces))
            ImageChops.subtract(photo, grain).save(jpeg := io.BytesIO(), "JPEG", quality=60)
            archive.writestr(ZipInfo(f"{meter}.jpg"), jpeg.getvalue())
    return Case(
        f"The caretaker photographed our {_METERS} old electricity meters, and named each photo "
        "after its meter. Tenants are billed from these, so every digit must be right. Give the "
        "whole kWh that each has completed. They are of several makes, and the gears have some "
        "play, so a pointer near a numeral is settled by the next dial on its right. Write "
        "readings.csv with the columns meter,kwh.",
        [table("readings.csv", "meter,kwh", readings)],
        {"photos.zip": photos.getvalue()},
    )


def _towards(digit: float, turn: int) -> complex:
    """Zero is at the top. A `turn` of 1 is clockwise, and -1 the other way."""
    return rect(1, turn * digit * pi / 5 - pi / 2)


def _xy(*points: complex) -> list[tuple[float, float]]:
    return [(point.real, point.imag) for point in points]


def _face(turn: int) -> Image.Image:
    face, middle = Image.new("L", (2 * _RADIUS + 1,) * 2), complex(_RADIUS, _RADIUS)
    draw, font = ImageDraw.Draw(face), ImageFont.load_default(17)
    draw.circle((_RADIUS, _RADIUS), _RADIUS, outline=255)
    for digit in range(10):
        way = _towards(digit, turn) * _RADIUS
        draw.line(_xy(middle + way * 0.92, middle + way), 255, 2)
        draw.text(_xy(middle + way * 0.76)[0], str(digit), 255, font, "mm")
    return face


def _plate(rng: Random, kwh: float, faces: dict[int, Image.Image]) -> Image.Image:
    """Neighbouring dials turn opposite ways, and only their numerals say which."""
    plate = Image.new("L", _SIZE, rng.randrange(205, 240))
    draw, font = ImageDraw.Draw(plate), ImageFont.load_default(14)
    turn, arch, tail = rng.choice((1, -1)), rng.choice((-9, 0, 7, 13)), rng.uniform(12, 22)
    shadow = rect(rng.uniform(4, 9), rng.uniform(0, 2 * pi))
    for _ in range(14):
        stain = rng.randrange(_SIZE[0]), rng.randrange(_SIZE[1])
        draw.circle(stain, rng.uniform(4, 26), rng.randrange(150, 200))
    for place in range(_DIALS):
        unit, turn = 10 ** (_DIALS - 1 - place), -turn
        hub = complex(400 + (place - 2) * (2 * _RADIUS + 2), 215 + arch * (place - 2) ** 2)
        way = _towards(kwh / unit % 10 + rng.uniform(-_PLAY, _PLAY), turn)
        outline = [way * reach for reach in (33, 4j, 3j - tail, -3j - tail, -4j)]
        draw.polygon(_xy(*(hub + shadow + corner for corner in outline)), 135)
        draw.bitmap((int(hub.real) - _RADIUS, int(hub.imag) - _RADIUS), faces[turn], 30)
        draw.text(_xy(hub + (_RADIUS + 12) * 1j)[0], f"{unit:,}", 30, font, "mm")
        draw.polygon(_xy(*(hub + corner for corner in outline)), 30)
        draw.circle(_xy(hub)[0], 8, 30)
    draw.text((400, 360), "KILOWATT HOURS     230 V     50 Hz", 30, font, "mm")
    for _ in range(9):
        start = complex(rng.randrange(100, 700), rng.randrange(120, 330))
        end = start + rect(rng.uniform(40, 160), rng.uniform(0, 2 * pi))
        draw.line(_xy(start, end), rng.randrange(60, 120))
    return plate


def _photo(rng: Random, plate: Image.Image) -> Image.Image:
    tilt, wide, high = rng.uniform(-0.35, 0.35), rng.uniform(0.95, 1.15), rng.uniform(0.95, 1.25)
    a, b = wide * cos(tilt), rng.uniform(-0.12, 0.12) - wide * sin(tilt)
    d, e = high * sin(tilt), high * cos(tilt)
    x, y = 400 + rng.uniform(-25, 25), 240 + rng.uniform(-25, 25)
    view = a, b, 400 - a * x - b * y, d, e, 240 - d * x - e * y
    photo = plate.transform(_SIZE, Image.Transform.AFFINE, view, Image.Resampling.BILINEAR, 0, 170)
    light = Image.frombytes("L", (5, 3), bytes(rng.randrange(130, 256) for _ in range(15)))
    return ImageChops.multiply(photo, light.resize(_SIZE, Image.Resampling.BILINEAR))
