"""Racks whose patch cables are tangled, and all of one colour."""

from random import Random

from bot.evaluation.case import Case
from bot.evaluation.checks import table
from bot.evaluation.hard.photos.camera import Surface
from bot.evaluation.hard.photos.tangle import Point, Tangle

_RACKS, _PORTS = "ABCDEF", 24
_CABLES = 23
"""How many are tried in one photo. Those that could not be followed by eye are left out."""
_PANEL, _SWITCH = 130, 1270


def patch_panels(rng: Random) -> Case:
    links, photos = [], {}
    for rack in _RACKS:
        surface = Surface(rng, (1550, 1400), 130, 195)
        tangle = Tangle(rng, complex(60, _PANEL), complex(1490, _SWITCH))
        sockets, ports = list(range(1, _PORTS + 1)), list(range(1, _PORTS + 1))
        for _ in range(_CABLES):
            socket, port = rng.choice(sockets), rng.choice(ports)
            ends = Point(_jack(socket, _PANEL), 1j), Point(_jack(port, _SWITCH), 1j)
            if tangle.lay(*ends, detours=9):
                sockets.remove(socket)
                ports.remove(port)
                links.append((rack, socket, port))
        tangle.draw(surface)
        _unit(surface, f"RACK {rack}   PATCH PANEL", _PANEL, -1j)
        _unit(surface, "SWITCH", _SWITCH, 1j)
        photos[f"rack-{rack}.png"] = surface.photo(curl=3)
    return Case(
        f"The switches in our {len(_RACKS)} racks are replaced on Saturday, and every cable must "
        "go back into the port of the same number. Nobody wrote the patching down, so I took a "
        "photo of each rack. Each cable runs from a socket of the patch panel to a port of the "
        "switch. Write patching.csv with the columns rack,socket,port, such as A,7,19, with a row "
        "for each cable. One wrong row puts a desk on the wrong network.",
        [table("patching.csv", "rack,socket,port", links)],
        photos,
        allowance=4,
    )


def _jack(number: int, level: int) -> complex:
    return complex(100 + 54 * number, level)


def _unit(surface: Surface, name: str, level: int, away: complex) -> None:
    edge = level * 1j
    surface.fill((edge + 90, edge + 1460, edge + 1460 + 95 * away, edge + 90 + 95 * away), 70)
    surface.label(edge + 775 + 72 * away, name, 250)
    for number in range(1, _PORTS + 1):
        jack = _jack(number, level)
        surface.line((jack, jack + 22 * away), 15, 26)
        surface.label(jack + 40 * away, str(number), 250)
