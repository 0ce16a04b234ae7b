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
    if _MODULE.search(last):
        own = sorted(name for name, _ in needs.installed(place))[:_MOST_INSTALLED]
        names = sorted(needs.available(place) & {*_LIBRARIES.split(), *own})
        version = "{}.{}".format(*sys.version_info)
        return (note("missing module", version=version, names=", ".join(names)),)
    return ()


def _is_present(place: Place, program: str) -> bool:
    for folder in (*_FOLDERS, f"{place.home}/.local/bin"):
        with suppress(OSError), filesystem.open_file(place, f"{folder}/{program}"):
            return True
    return False
