"""What a script needs to run again in another session, found by reading it.

This sees imports and names that stand in the text, not those that the script computes.
"""

import ast
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from core.sandbox import reach
from core.sandbox.place import Place
from core.sandbox.running import kit
from core.sandbox.running.kit import Script

MOST_HELPERS = 100
LARGEST_HELPER = 1_000_000
_INSTALLED = {".local", "site-packages", "node_modules"}
_CODE = re.compile(r"\.(py|sh|bash|js|mjs|cjs|rb|pl|R|awk|sed|jq|sql)$")
_WORD = re.compile(r"[\w./~+-]+")
_QUOTED = re.compile(r"""(?="([^"\n]{1,255})"|'([^'\n]{1,255})')""")
_QUOTED_NAME = re.compile(r"""["'](\w+)["']""")
_IMPORT = re.compile(
    r"\bfrom +([\w.]+) +import +\(?([\w, ]*)|(?:\bimport +|\s-m +)([\w.]+(?:, *[\w.]+)*)"
)


@dataclass(frozen=True)
class Needs:
    """`packages` are distributions installed in the scope's home. `helpers` maps a file's name
    to its text: relative to the working folder, or from `~/` if it lies elsewhere in the home.
    """

    packages: tuple[str, ...]
    helpers: Mapping[str, str]


def needs(place: Place, script: Script) -> Needs:
    """Follow `script` through the files that it imports or names. Call this off the loop."""
    helpers: dict[PurePosixPath, str] = {}
    used: set[str] = set()
    ahead = [(script.text, script.type == "python", place.work)]
    while ahead:
        text, python, folder = ahead.pop()
        modules, words = _mentions(text, python)
        used |= {module.split(".")[0] for module in modules} | {f"bin/{word}" for word in words}
        used |= set(_QUOTED_NAME.findall(text))  # As in engine="xlsxwriter".
        for file in _candidates(place, folder, modules, words):
            if file in helpers or len(helpers) >= MOST_HELPERS:
                continue
            code = _read(place, file)
            if code is None or code.startswith(f"#!{place.home}"):  # A virtual environment's own.
                continue
            if _CODE.search(file.name) or code.startswith("#!"):
                helpers[file] = code
                ahead.append((code, file.suffix == ".py", file.parent))
    packages = {name for name, offered in installed(place) if offered & used}
    named = {_name(place, file): code for file, code in helpers.items()}
    return Needs(tuple(sorted(packages)), dict(sorted(named.items())))


def _mentions(text: str, python: bool) -> tuple[set[str], set[str]]:
    """The modules that `text` imports, and the words that may name a file or a command."""
    modules: set[str] = set()
    strings = [text]
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        if python:
            nodes, strings = ast.walk(ast.parse(text)), []
            for node in nodes:
                match node:
                    case ast.Import(names):
                        modules |= {alias.name for alias in names}
                    case ast.ImportFrom(module, names, level):
                        base = "." * level + (f"{module}." if module else "")
                        modules |= {base + alias.name for alias in names}
                    case ast.Constant(str(value)):
                        strings.append(value)
                    case ast.List(items):  # Perhaps a command, such as [python, "-m", "black"].
                        strings.append(" ".join(str(getattr(item, "value", "")) for item in items))
    words = {string for string in strings if len(string) < 256}
    for string in strings:
        string = re.sub(r"\$\{?HOME\}?/", "~/", re.sub(r"(?m)^[ \t]*#.*", "", string))
        words |= {*_WORD.findall(string), *map("".join, _QUOTED.findall(string))}
        for base, names, plain in _IMPORT.findall(string):
            modules |= {f"{base}.{name}" for name in names.replace(",", " ").split()}
            modules |= set(plain.replace(",", " ").split())
    return modules, words


def _candidates(
    place: Place, folder: PurePosixPath, modules: set[str], words: set[str]
) -> Iterator[PurePosixPath]:
    """Paths in the home that the words or modules may mean."""
    folders = list(dict.fromkeys([folder, place.work, place.home]))
    words = {str(place.home) + word[1:] if word.startswith("~/") else word for word in words}
    for base in folders:
        entries = _entries(place, base) | {"..", "/"}
        names = [word for word in words if entries.intersection(PurePosixPath(word).parts[:1])]
        for module in modules:
            dots, parts = len(module) - len(module.lstrip(".")), module.lstrip(".").split(".")
            if dots > 1 or {parts[0], f"{parts[0]}.py"} & entries:
                for depth in range(1, len(parts) + 1):
                    stem = "../" * (dots - 1) + "/".join(parts[:depth])
                    names += [f"{stem}.py", f"{stem}/__init__.py", f"{stem}/__main__.py"]
        for name in sorted(names):
            with suppress(OSError):
                path = reach.resolve(place, str(base / name))
                if path.is_relative_to(place.home) and _INSTALLED.isdisjoint(path.parts):
                    yield path
                    # The script may enter a folder that it names, or add it to sys.path.
                    if path not in folders and len(folders) < 50 and _entries(place, path):
                        folders.append(path)


def installed(place: Place) -> Iterator[tuple[str, set[str]]]:
    """Each distribution in the scope's site, with the modules and `bin/` commands that it has."""
    site = PurePosixPath(kit.site(place))
    for entry in _entries(place, site):
        if entry.endswith(".dist-info"):
            record = _read(place, site / entry / "RECORD", most=20_000_000) or ""
            offered = re.findall(r"(?m)^(?:\.\./)*(bin/[^,]+|\w+)", record)
            yield entry.split("-")[0].lower().replace("_", "-"), set(offered)


def _entries(place: Place, folder: PurePosixPath) -> set[str]:
    try:
        return set(reach.list_folder(place, str(folder)))
    except OSError:
        return set()


def _read(place: Place, path: PurePosixPath, most: int = LARGEST_HELPER) -> str | None:
    with suppress(OSError, UnicodeError), reach.open_file(place, str(path)) as file:
        if len(data := file.read(most + 1)) <= most:
            return data.decode()
    return None


def _name(place: Place, file: PurePosixPath) -> str:
    if file.is_relative_to(place.work):
        return str(file.relative_to(place.work))
    return f"~/{file.relative_to(place.home)}"
