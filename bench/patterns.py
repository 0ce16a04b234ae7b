"""Looks for regular expressions that are slower than linear, by feeding each its own pieces.

    python -m bench.patterns [FILE_OR_FOLDER ...]

It finds the patterns that a module compiles at import or hands to `re` as literals. Each is run on
repeats of one or two of its own pieces, after any other piece. A pattern that is listed may still
be harmless, if its input is short or its caller anchors it; bench/parsers.py measures the callers.
"""

import ast
import importlib
import itertools
import re
import signal
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from memory.patterns import LazyPattern

SIZE, MOST_SECONDS = 1000, 2
USES = ("search", "match", "fullmatch", "findall", "finditer", "split", "sub", "subn")


def patterns(path: Path) -> Iterator[tuple[str, re.Pattern[str], str]]:
    """Where each one is, the pattern, and the method that runs it."""
    dotted = ".".join(path.with_suffix("").parts).removesuffix(".__init__")
    try:
        module = importlib.import_module(dotted)
    except ModuleNotFoundError as error:  # An optional extra, such as voice.
        print(f"{path}: not tried, since {error.name} is not installed")
        return
    seen = set()
    for call in ast.walk(ast.parse(path.read_text())):
        match call:
            case ast.Call(ast.Attribute(ast.Name("re"), use), [ast.Constant(source), *_]):
                pattern = re.compile(source) if use in USES else None
            case ast.Call(ast.Attribute(ast.Name(name), use)):
                if isinstance(pattern := getattr(module, name, None), LazyPattern):
                    pattern = re.compile(pattern.pattern, pattern.flags)
            case _:
                continue
        use = use if use.endswith("match") else "findall" if use in USES else ""
        if use and isinstance(pattern, re.Pattern) and (pattern, use) not in seen:
            seen.add((pattern, use))
            if isinstance(pattern.pattern, str) and re.search(r"[*+]|,}", pattern.pattern):
                yield f"{path}:{call.lineno}", pattern, use


def pieces(source: str) -> list[str]:
    plain = re.sub(r"\\[A-Za-z]|\(\?[:=!<>a-zP-]*", "\0", source).replace("\\", "")
    signs = re.findall(r"[^\w\0^*+?{}|]", plain) + re.findall(r"\\([\\^*+?{}|])", source)
    words = re.findall(r"[A-Za-z]{2,}:?", plain)
    return list(dict.fromkeys([*" \naA1٣", *list(dict.fromkeys(signs))[:14], *words[:6]]))


def cost(run: Callable[[str], object], text: str) -> float:
    signal.setitimer(signal.ITIMER_REAL, MOST_SECONDS)
    start = time.process_time()
    try:
        run(text)
    except TimeoutError:
        return MOST_SECONDS
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    return time.process_time() - start


def hostile(pattern: re.Pattern[str], use: str) -> str | None:
    """An input on which four times the length takes over ten times as long."""
    run, own = getattr(pattern, use), pieces(pattern.pattern)
    pumps = [("", a + b) for a, b in itertools.product(own, own)]
    for opening, unit in [*pumps, *itertools.product(own, own)]:
        small, large = (opening + unit * (n // len(unit)) + "\0\n\0" for n in (SIZE, 4 * SIZE))
        if (first := cost(run, small)) < 0.0005:
            continue
        if (second := cost(run, large)) > 10 * first or second >= MOST_SECONDS:
            return f"{opening!r} + {unit!r} * n"
    return None


def _give_up(*_: object) -> None:
    raise TimeoutError


def main(places: list[str]) -> None:
    signal.signal(signal.SIGALRM, _give_up)
    paths = [path for place in map(Path, places) for path in (place, *place.rglob("*.py"))]
    programs = ("__main__", "launch", "agent")  # Importing one would run it.
    modules = [path for path in paths if path.suffix == ".py" and path.stem not in programs]
    found = [each for path in sorted(modules) for each in patterns(path)]
    for where, pattern, use in found:
        if text := hostile(pattern, use):
            print(f"{where}: {pattern.pattern[:50]!r} on {text}", flush=True)
    print(f"{len(found)} patterns with an unbounded repeat were tried")


if __name__ == "__main__":
    main(sys.argv[1:] or ["bot", "core", "memory"])
