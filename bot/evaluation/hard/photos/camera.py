"""A surface to draw on, and a photo of it: bent, askew, grainy and unevenly lit."""

import io
from cmath import rect
from collections.abc import Iterable
from itertools import pairwise, product
from math import sin, tau
from random import Random

from PIL import Image, ImageChops, ImageDraw, ImageFont

CORD_WIDTH = 11
_FINE = 2
"""Pillow draws jagged lines, so it draws this much larger than the photo."""
_TILE = 50


class Surface:
    """Points are complex numbers, in the photo's pixels. The size is a multiple of `_TILE`."""

    def __init__(self, rng: Random, size: tuple[int, int], darkest: int, lightest: int) -> None:
        self._rng, self._size = rng, size
        ground = self._patches((30, 20), darkest, lightest)
        self._image = ground.resize((size[0] * _FINE, size[1] * _FINE), Image.Resampling.NEAREST)
        self._draw = ImageDraw.Draw(self._image)
        self._font = ImageFont.load_default(22 * _FINE)

    def line(self, points: Iterable[complex], shade: int, width: float) -> None:
        self._draw.line(_xy(points), shade, round(width * _FINE))

    def fill(self, corners: Iterable[complex], shade: int) -> None:
        self._draw.polygon(_xy(corners), shade)

    def cord(self, course: Iterable[tuple[complex, complex]]) -> None:
        """Through points, each with its direction. Its dark edges show what lies on top."""
        sides = [(at + way * CORD_WIDTH * 0.5j, at - way * CORD_WIDTH * 0.5j) for at, way in course]
        for (left, right), (next_left, next_right) in pairwise(sides):
            self.fill((left, right, next_right, next_left), 205)
            self.line((left, next_left), 45, 1.5)
            self.line((right, next_right), 45, 1.5)

    def label(self, middle: complex, text: str, shade: int = 25) -> None:
        self._draw.text(_xy([middle])[0], text, shade, self._font, "mm")

    def photo(self, curl: float) -> bytes:
        rng, (wide, high) = self._rng, self._size
        middle, view = complex(wide, high) / 2, rect(1.05, rng.uniform(-0.04, 0.04))
        across, down = rng.uniform(0, tau), rng.uniform(0, tau)

        def source(x: int, y: int) -> tuple[float, float]:
            bend = curl * complex(0.6 * sin(y / 170 + down), sin(x / 190 + y / 500 + across))
            point = middle + (complex(x, y) - middle) * view + bend
            return point.real, point.imag

        mesh = []
        for x, y in product(range(0, wide, _TILE), range(0, high, _TILE)):
            right, low = x + _TILE, y + _TILE
            quad = *source(x, y), *source(x, low), *source(right, low), *source(right, y)
            mesh.append(((x, y, right, low), quad))
        photo = self._image.reduce(_FINE).transform(
            self._size, Image.Transform.MESH, mesh, Image.Resampling.BILINEAR, fillcolor=90
        )
        grain = Image.frombytes("L", self._size, rng.randbytes(wide * high)).point(
            lambda v: v // 20
        )
        photo = ImageChops.multiply(photo, self._patches((7, 5), 165, 255))
        ImageChops.subtract(photo, grain).save(png := io.BytesIO(), "PNG", compress_level=1)
        return png.getvalue()

    def _patches(self, grid: tuple[int, int], darkest: int, lightest: int) -> Image.Image:
        shades = bytes(self._rng.randint(darkest, lightest) for _ in range(grid[0] * grid[1]))
        return Image.frombytes("L", grid, shades).resize(self._size, Image.Resampling.BILINEAR)


def _xy(points: Iterable[complex]) -> list[tuple[float, float]]:
    return [(point.real * _FINE, point.imag * _FINE) for point in points]
