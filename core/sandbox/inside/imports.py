"""Keeps a file that only lies in the scope from being imported because of its name.

An untrusted folder is one where files arrive, and that Python searches by default: the home, /tmp,
a working folder, and the folder of the program. It is searched last, and only for a module that
the script's own code or the command line names. Among the scope's packages, what pip did not put
there is untrusted too.

Every Python in the sandbox loads this as it starts, also older ones, so it imports next to nothing.
"""

import _frozen_importlib_external as machinery
import os
import site
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from importlib.machinery import ModuleSpec
    from types import CodeType, FrameType
    from typing import Any

_STANDARD: "frozenset[str]" = getattr(sys, "stdlib_module_names", frozenset())
_STANDARD_FOLDER = os.path.dirname(os.__file__)
_IMPORT_SYSTEM = ("importlib", "_frozen_importlib", "_frozen_importlib_external")
WORKTOP = ("bot", "core", "memory")  # Installed beside the libraries, but not for scripts.
_FOREIGN = (
    "[{0} was not imported: it is a download, or someone other than the user sent it. Only if "
    "the user wants that very file run, read it, and then allow it with `chmod -t {0}`.]"
)
_find = machinery.PathFinder.find_spec
_distributions = getattr(machinery.PathFinder, "find_distributions", lambda context: ())


class _Source(machinery.SourceFileLoader):
    def get_code(self, fullname: str) -> "CodeType":
        """Never from `__pycache__`, where other code may have arrived under this file's name."""
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


class _Packages:
    """What pip has installed for the scope, as its records say."""

    def __init__(self, folder: str) -> None:
        self.folder, self._changed = folder, 0
        self._records: list[str] = []
        self._waiting: dict[str, str] = {}
        self._seen: set[str] = set()

    def refresh(self) -> None:
        """Take the folders from pip's .pth files. Their code waits for `prepare`."""
        try:
            if self._changed == (changed := os.stat(self.folder).st_mtime_ns):
                return
            self._changed, names = changed, sorted(os.listdir(self.folder))
        except OSError:
            return
        self._records = [self._record(name) for name in names if name.endswith("-info")]
        for name in sorted(set(names) - self._seen):
            lines = []
            if name.endswith(".egg-link"):
                lines = self._text(name).splitlines()[:1]
            elif name.endswith(".pth") and (record := self._record_of(name)):
                lines, self._waiting[name] = self._text(name).splitlines(), record
                self._seen.add(name)
            folders = (os.path.join(self.folder, line.strip()) for line in lines if line.strip())
            sys.path += [path for path in folders if os.path.isdir(path) and path not in sys.path]

    def has(self, module: str) -> bool:
        return bool(self._record_of(module))

    def prepare(self, module: str, missing: bool) -> bool:
        """Run the .pth files of the package that has this module. Say whether there were any."""
        due = [
            name
            for name, record in self._waiting.items()
            if _lists(record, module) or (missing and module in self._text(name))
        ]
        for name in due:
            if self._waiting.pop(name, None):
                site.addpackage(self.folder, name, None)
        return bool(due)

    def _record(self, name: str) -> str:
        return f"\n{self._text(name + '/RECORD')}\n{self._text(name + '/top_level.txt')}\n"

    def _record_of(self, name: str) -> str:
        return next((record for record in self._records if _lists(record, name)), "")

    def _text(self, name: str) -> str:
        return _text(os.path.join(self.folder, name))


class _Finder:
    """Takes over Python's own search of `sys.path`."""

    def __init__(
        self, home: str, untrusted: "set[str]", libraries: "tuple[str, ...]", site: str
    ) -> None:
        self.home, self.untrusted, self.libraries = home, {home, *untrusted}, libraries
        self.packages = _Packages(site)
        self.real: dict[str, str] = {}

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "ModuleSpec | None":
        if path is not None:
            return _find(name, path, target)
        if name in ("sitecustomize", "usercustomize"):
            return _find(
                name, list(filter(self._is_library, self._trusted_folders(name, installed=False)))
            )
        if saved := os.environ.get("WORKTOP_HELPERS"):
            spec = self._find_untrusted(name)
            file = os.path.realpath(spec.origin or "/") if spec else "/"
            # A random.py that was saved to be run is not the `random` that it or a library means.
            if file in saved.split("\n") and file != _program_file() and self._asked_for(name):
                return spec
        if name in _STANDARD and (spec := _find(name, list(filter(_is_standard, sys.path)))):
            return spec
        self.packages.refresh()
        if self.packages.prepare(name, missing=False):
            return _search_again(name)
        spec = _find(name, self._trusted_folders(name, self.packages.has(name)), target)
        if spec and spec.origin:
            return spec
        # A folder without __init__.py runs nothing, but would hide a module that is installed.
        untrusted = self._find_untrusted(name)
        if untrusted and (untrusted.origin or not spec) and self._asked_for(name):
            if not _is_foreign(untrusted.origin):
                return untrusted
            print(_FOREIGN.format(os.path.basename(untrusted.origin or "")), file=sys.stderr)
        if not spec and self._asked_for(name) and self.packages.prepare(name, missing=True):
            return _search_again(name)
        return spec

    def find_distributions(self, context: "Any" = None) -> "Any":
        """A package's metadata names plugins, which programs load unasked."""
        from importlib.metadata import DistributionFinder

        given = vars(context) if context else {}
        path = [entry for entry in sys.path if not self._is_untrusted(entry)]
        context = DistributionFinder.Context(**{"path": path, **given})
        return _distributions(context)

    def _trusted_folders(self, name: str, installed: bool) -> "list[str]":
        """The folders that are searched whichever code asks for the module."""
        left_out = [] if installed else [self.packages.folder]
        left_out += self.libraries if name in WORKTOP else ()
        trusted = [
            entry for entry in sys.path if entry not in left_out and not self._is_untrusted(entry)
        ]
        return list(filter(self._is_library, trusted)) if name in _STANDARD else trusted

    def _find_untrusted(self, name: str) -> "ModuleSpec | None":
        """helper.py comes before a package or a compiled file of the same name."""
        folders = [e for e in sys.path if self._is_untrusted(e) or e == self.packages.folder]
        for folder in folders:
            for ending in (".py", "/__init__.py"):
                if os.path.isfile(file := os.path.abspath(os.path.join(folder, name + ending))):
                    return machinery.spec_from_file_location(name, file, loader=_Source(name, file))
        return _find(name, folders)

    def _is_untrusted(self, entry: object) -> bool:
        if not isinstance(entry, str):
            return False
        if (path := os.path.abspath(entry)) not in self.real:
            self.real[path] = os.path.realpath(path)
        real = self.real[path]
        return not entry or real in self.untrusted or os.path.dirname(real) == f"{self.home}/work"

    def _is_library(self, path: object) -> bool:
        inside = f"{path}/"
        installed = "/site-packages/" in inside or "/dist-packages/" in inside
        return installed or _is_standard(path) or inside.startswith(self.libraries)

    def _asked_for(self, name: str) -> bool:
        """Whether the import under way comes from the script, and not from a library."""
        frame: FrameType | None = sys._getframe(1)
        while frame and _package(frame) in (__name__, *_IMPORT_SYSTEM):
            if frame.f_code.co_name in ("_load_unlocked", "_asked_for"):
                return False  # A compiled library, which has no frame of its own, or this method.
            frame = frame.f_back
        if frame is None or not self._is_library(frame.f_globals.get("__file__")):
            return True
        import opcode
        import re

        if frame.f_code.co_code[frame.f_lasti] == opcode.opmap["IMPORT_NAME"]:
            return False
        if _package(frame) in _STANDARD or _package(frame) == "_pytest":
            return True  # These import what they are handed: -m, tests, pickled functions.
        files = (getattr(m, "__dict__", {}).get("__file__") for m in list(sys.modules.values()))
        own = [_text(file) for file in files if file and not self._is_library(file)]
        said = "\n".join([*getattr(sys, "orig_argv", sys.argv), *own])
        return bool(re.search(rf"\b{re.escape(name)}\b", said))


def install(home: str, tmp: str, libraries: "tuple[str, ...]", packages: str = "") -> None:
    """Without `packages`, this is some other Python than the toolchain's, such as a venv's."""
    if machinery.PathFinder.find_spec != _find:
        return  # Python reads a .pth file more than once.
    if packages:
        # pip installs in the home only if this is on, but Python must not run what lies there.
        vars(site).update(ENABLE_USER_SITE=True, addusersitepackages=lambda known: known)
        # Its sitecustomize would only call this again, and the search for one is slow.
        vars(site).update(execsitecustomize=lambda: None, execusercustomize=lambda: None)
    elif sys.prefix == sys.base_prefix:
        sys.path.append(packages := site.getusersitepackages())
    named = map(os.path.realpath, filter(None, os.environ.get("PYTHONPATH", "").split(":")))
    beside = {_program_folder(), *os.environ.get("WORKTOP_UNTRUSTED", "").split(":")} - {"", *named}
    # multiprocessing hands this sys.path to its workers, which must treat it alike.
    os.environ["WORKTOP_UNTRUSTED"] = ":".join(sorted(beside))
    finder = _Finder(os.path.realpath(home), {os.path.realpath(tmp), *beside}, libraries, packages)
    for name in ("find_spec", "find_distributions"):  # In place, since libraries look for it.
        setattr(machinery.PathFinder, name, getattr(finder, name))


def _program_file() -> str:
    return os.path.realpath(getattr(sys.modules.get("__main__"), "__file__", None) or "/")


def _program_folder() -> str:
    """What Python is about to put first in `sys.path`."""
    program: str = getattr(sys, "argv", [""])[0]
    # Whoever runs a project's tests means that project, even if a library has its name.
    if program == "-m" and {"pytest", "unittest"} & {*getattr(sys, "orig_argv", ())}:
        return ""
    try:
        if program in ("", "-", "-c", "-m"):
            return os.getcwd()
        return os.path.dirname(os.path.realpath(program))
    except OSError:
        return ""


def _search_again(name: str) -> "ModuleSpec | None":
    """A .pth file may have added a finder of its own, or made the module."""
    if name in sys.modules:
        return sys.modules[name].__spec__
    specs: Iterator[Any] = (finder.find_spec(name, None) for finder in list(sys.meta_path))
    return next(filter(None, specs), None)


def _is_foreign(file: "str | None") -> bool:
    """The bot sets the sticky bit on a download, and on an attachment that is not the user's."""
    return bool(file and os.stat(file).st_mode & 0o1000)


def _is_standard(path: object) -> bool:
    inside = f"{path}/"
    return inside.startswith(f"{_STANDARD_FOLDER}/") and "-packages/" not in inside


def _package(frame: "FrameType") -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _lists(record: str, name: str) -> bool:
    return f"\n{name}" in record and any(f"\n{name}{end}" in record for end in "/.,\n")


def _text(path: str) -> str:
    try:
        if os.path.isfile(path):  # A pipe would block.
            with open(path, encoding="utf-8", errors="replace") as file:
                return file.read()
    except OSError:
        return ""
    return ""
