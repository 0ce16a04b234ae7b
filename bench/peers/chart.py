"""Request size by step, as SVG."""

from collections.abc import Mapping, Sequence
from html import escape

_LEFT, _RIGHT, _TOP, _BOTTOM = 50, 620, 40, 260
_COLOURS = ("#0b6bcb", "#c2570c")
_GRID = 20_000


def draw(series: Mapping[str, Sequence[int]]) -> str:
    steps = max(map(len, series.values()))
    ceiling = (max(map(max, series.values())) // _GRID + 1) * _GRID

    def x(step: int) -> int:
        return round(_LEFT + (_RIGHT - _LEFT) * (step - 1) / (steps - 1))

    def y(size: int) -> int:
        return round(_BOTTOM - (_BOTTOM - _TOP) * size / ceiling)

    parts = [
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 290" width="640" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="640" height="290" fill="white"/>',
        f'<text x="{_LEFT}" y="22">Characters in each request, by step</text>',
    ]
    for size in range(0, ceiling + 1, _GRID):
        parts.append(f'<path d="M{_LEFT} {y(size)}H{_RIGHT}" stroke="#ddd"/>')
        parts.append(f'<text x="44" y="{y(size) + 4}" text-anchor="end">{size // 1000}k</text>')
    for step in (1, *range(10, steps + 1, 10)):
        parts.append(f'<text x="{x(step)}" y="278" text-anchor="middle">{step}</text>')
    for place, (name, sizes) in enumerate(series.items()):
        points = " ".join(f"{x(step)},{y(size)}" for step, size in enumerate(sizes, 1))
        colour = _COLOURS[place]
        parts.append(
            f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>'
        )
        parts.append(f'<text x="{440 + 80 * place}" y="22" fill="{colour}">{escape(name)}</text>')
    return "\n".join([*parts, "</svg>\n"])
