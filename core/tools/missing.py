"""When a script lacks a program or a module, what it has instead and how to get more."""

import re
import sys
from contextlib import suppress

from core.prompts import note
from core.sandbox import filesystem, needs
from core.sandbox.place import Place

_PROGRAM = re.compile(
    r": command not found$"  # From bash,
    r"|sh: \d+: \S+: not found$"  # from sh,
    r"|\b(env|make(\[\d+\])?): [^\s/]+: No such file or directory$"
    r"|command '\S+' failed: No such file"  # from a package's build,
    r"|in _execute_child\n.*\n(.*\n)?FileNotFoundError"  # from subprocess,
    r"|dpkg frontend lock|/var/lib/apt/lists",  # and from apt, which needs root.
    re.MULTILINE,
)
_MODULE = re.compile(r"No module named |Missing optional dependency|Use pip or conda to install")
_USED_MODULE = re.compile(r"\b(?:module|from|named) '(\w+)|\b(\w+)\.\w+\(")
_SOURCE_FOLDER = re.compile(r'File "([^"\n]+)/')
_MOST_FOLDERS = 5
_LAST_CHARACTERS, _MOST_INSTALLED = 3000, 20
_PROGRAMS = """
    gcc g++ clang make go rustc java node perl ruby Rscript git curl wget jq sqlite3 unzip
    ffmpeg convert pandoc soffice pdftotext tesseract dot pdflatex
"""
_LIBRARIES = "numpy scipy sympy networkx scikit-learn beautifulsoup4 pyyaml xlrd"
"""Those worth naming beside the ones in the tool's description."""
_FOLDERS = ("/usr/local/bin", "/usr/bin", "/bin")


def advice(place: Place, output: str) -> tuple[str, ...]:
    """For a failed run's output. It reads the disk, so call this off the loop."""
    last = output[-_LAST_CHARACTERS:]
    if _PROGRAM.search(last):
        programs = [name for name in _PROGRAMS.split() if _is_present(place, name)]
        return (note("missing program", names=", ".join(["python", "bash", *programs])),)
    if clash := _file_named_like_a_library(place, last):
        return (note("library name", name=clash),)
    if _MODULE.search(last):
        own = sorted(name for name, _ in needs.installed(place))[:_MOST_INSTALLED]
        names = sorted(needs.available(place) & {*_LIBRARIES.split(), *own})
        version = "{}.{}".format(*sys.version_info)
        return (note("missing module", version=version, names=", ".join(names)),)
    return ()


def on_writing(place: Place, path: str) -> tuple[str, ...]:
    """For a new file that no import would find. It reads the disk, so call this off the loop."""
    file = place.work / path
    if file.suffix == ".py" and file.parent == place.work and file.stem in needs.library_modules():
        return (note("library name", name=file.stem),)
    return ()


def _file_named_like_a_library(place: Place, error: str) -> str:
    """A library module that the error names, if a file beside the script has its name too."""
    used = {quoted or called for quoted, called in _USED_MODULE.findall(error)}
    if not (names := sorted(used & needs.library_modules())):
        return ""
    named = dict.fromkeys(_SOURCE_FOLDER.findall(error))
    own = [f for f in named if f.startswith(f"{place.work}/")][:_MOST_FOLDERS]
    files = {name for folder in (".", *own) for name in filesystem.entries_if_any(place, folder)}
    return next((name for name in names if f"{name}.py" in files), "")


def _is_present(place: Place, program: str) -> bool:
    for folder in (*_FOLDERS, f"{place.home}/.local/bin"):
        with suppress(OSError), filesystem.open_file(place, f"{folder}/{program}"):
            return True
    return False
