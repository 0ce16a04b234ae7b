"""What a script needs to run again in another session, found by reading it.

This sees imports and names that stand in the text, not those that the script computes.
"""

import math
import os
import pkgutil
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import PurePosixPath

from core.sandbox import filesystem
from core.sandbox.inside.imports import WORKTOP
from core.sandbox.place import Place, interpreter
from core.sandbox.running import toolchain
from core.sandbox.running.toolchain import Script

MOST_HELPERS = 100
LARGEST_HELPER = 1_000_000
_LONGEST_NAME = 255
_INSTALLED = {".local", "site-packages", "node_modules"}
CODE = re.compile(r"\.(py|sh|bash|js|mjs|cjs|rb|pl|R|awk|sed|jq|sql)$")
_WORD = re.compile(r"[\w./~+-]+")
_QUOTED = re.compile(r"""(?="([^"\n]{1,255})"|'([^'\n]{1,255})')""")
_QUOTED_NAME = re.compile(r"""["'](\w+)["']""")
_IMPORT = re.compile(
    r"\bfrom +([\w.]+) +import *(?:\(([\w,\s]*)|([\w, ]*))"
    r"|(?:\bimport +|\s-m +)([\w.]+(?:(?: +as +\w+)? *, *[\w.]+)*)"
)
# Not `ast`, whose time and memory grow with the square of a dotted name's length.
_COMMENT_OR_STRING = re.compile(r"""#.*|("{3}|'{3}|"|')((?:\\[\s\S]?|(?!\1)[^\\])*+)\1?""")


@dataclass(frozen=True)
class Needs:
    """`packages` are distributions installed in the scope's home. `helpers` maps a file's name
    to its text: relative to the working folder, or from `~/` if it lies elsewhere in the home.
    """

    packages: tuple[str, ...]
    helpers: Mapping[str, str]
    files: tuple[str, ...] = ()
    """The other paths in the working folder that it names. They may not exist."""
    changed: tuple[str, ...] = ()
    """The helpers that have changed since the script ran."""


def needs(place: Place, script: Script, ran_at: float = math.inf) -> Needs:
    """Follow `script` through the files that it imports or names. Call this off the loop."""
    helpers: dict[PurePosixPath, str] = {}
    used: set[str] = set()
    others: set[PurePosixPath] = set()
    distributions = list(installed(place))
    taken = library_modules().union(*(offered for _, offered in distributions))
    pending = [(script.text, script.type == "python", place.work)]
    while pending:
        text, python, folder = pending.pop()
        modules, words = mentions(text, python)
        used |= {module.split(".")[0] for module in modules} | {f"bin/{word}" for word in words}
        used |= set(_QUOTED_NAME.findall(text))  # As in engine="xlsxwriter".
        # A file that has a library's name was not what the script imported.
        modules = {module for module in modules if module.split(".")[0] not in taken}
        for file in _candidates(place, folder, modules, words):
            if file in helpers or len(helpers) >= MOST_HELPERS or not str(file).isprintable():
                continue
            if file.is_relative_to(place.work) and not CODE.search(file.name):
                others.add(file)
            code = _read(place, file)
            if code is None or code.startswith(f"#!{place.home}"):  # A virtual environment's own.
                continue
            if CODE.search(file.name) or code.startswith("#!"):
                helpers[file] = code
                pending.append((code, file.suffix == ".py", file.parent))
    packages = {name for name, offered in distributions if offered & used}
    named = {_name(place, file): code for file, code in helpers.items()}
    files = sorted(_name(place, file) for file in others - helpers.keys())
    changed = tuple(_name(place, file) for file in helpers if _changed_at(place, file) > ran_at)
    return Needs(tuple(sorted(packages)), dict(sorted(named.items())), tuple(files), changed)


def _changed_at(place: Place, file: PurePosixPath) -> float:
    with suppress(OSError), filesystem.open_file(place, str(file)) as opened:
        return os.fstat(opened.fileno()).st_ctime
    return math.inf


@cache
def library_modules() -> frozenset[str]:
    """The names of the standard modules, and of those that Worktop lends."""
    bundled = {module.name for module in pkgutil.iter_modules(interpreter(False).libraries)}
    return sys.stdlib_module_names | (bundled - set(WORKTOP))


def mentions(text: str, python: bool) -> tuple[set[str], set[str]]:
    """The modules that `text` imports, and the words that may name a file or a command."""
    modules: set[str] = set()
    strings = [text]
    if python:
        strings = [re.sub(r"\\[nt]", "\n", body) for _, body in _COMMENT_OR_STRING.findall(text)]
        modules = _imports(_COMMENT_OR_STRING.sub(" ", text).replace("\\\n", " "))
        modules |= {module for flag, module in pairwise(strings) if flag == "-m"}
    words = {string for string in strings if len(string) <= _LONGEST_NAME}
    for string in strings:
        string = re.sub(r"\$\{?HOME\}?/", "~/", re.sub(r"(?m)^[ \t]*#.*", "", string))
        words |= {*_WORD.findall(string), *map("".join, _QUOTED.findall(string))}
        modules |= _imports(string)
    return {module for module in modules if len(module) < _LONGEST_NAME}, words


def _imports(code: str) -> set[str]:
    modules: set[str] = set()
    for base, enclosed, names, plain in _IMPORT.findall(code):
        base = base[:_LONGEST_NAME] if base.endswith(".") else f"{base[:_LONGEST_NAME]}."
        modules |= {base + name for name in _unaliased(enclosed + names) or ["*"] if not plain}
        modules.update(_unaliased(plain))
    return modules


def _unaliased(names: str) -> list[str]:
    """The names that an import takes: `a as b, c` gives a and c."""
    return [word for name in names.split(",") for word in name.split()[:1]]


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
                path = filesystem.resolve(place, str(base / name))
                if path.is_relative_to(place.home) and _INSTALLED.isdisjoint(path.parts):
                    yield path
                    # The script may enter a folder that it names, or add it to sys.path.
                    if path not in folders and len(folders) < 50 and _entries(place, path):
                        folders.append(path)


def installed(place: Place) -> Iterator[tuple[str, set[str]]]:
    """Each distribution in the scope's site, with the modules and `bin/` commands that it has."""
    site = PurePosixPath(toolchain.site(place))
    for entry in _entries(place, site):
        if entry.endswith(".dist-info") and entry.isprintable():
            record = _read(place, site / entry / "RECORD", most=20_000_000) or ""
            offered = re.findall(r"(?m)^(?:\.\./)*(bin/[^,]+|\w+)", record)
            yield _package_name(entry), set(offered)


def available(place: Place) -> set[str]:
    """The distributions that need no `pip install`: the scope's own, and those that are lent."""
    folders = interpreter(False).libraries
    lent = (entry for folder in folders for entry in os.listdir(folder))
    names = {_package_name(entry) for entry in lent if entry.endswith(".dist-info")}
    return names | dict(installed(place)).keys()


def _package_name(dist_info: str) -> str:
    return dist_info.split("-")[0].lower().replace("_", "-")


def _entries(place: Place, folder: PurePosixPath) -> set[str]:
    return set(filesystem.entries_if_any(place, folder))


def _read(place: Place, path: PurePosixPath, most: int = LARGEST_HELPER) -> str | None:
    with suppress(OSError, UnicodeError), filesystem.open_file(place, str(path)) as file:
        foreign = filesystem.is_foreign(os.fstat(file.fileno()))  # A replay would trust it.
        if not foreign and len(data := file.read(most + 1)) <= most:
            return data.decode()
    return None


def _name(place: Place, file: PurePosixPath) -> str:
    if file.is_relative_to(place.work):
        return str(file.relative_to(place.work))
    return f"~/{file.relative_to(place.home)}"
