"""Keeps each released module and name importable where it was. Our own code uses the new ones.

It lies in this package because all three may import that.
"""

import sys
import tomllib
from collections.abc import Callable, Sequence
from functools import reduce, wraps
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from operator import attrgetter
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

MOVED: dict[str, str] = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
_OLD_NAMES: dict[str, dict[str, str]] = {}
"""By today's module, the names that it had under any of its paths, and their successors."""
for _old in filter(lambda old: ":" in old, MOVED):
    _module, _name = _old.split(":")
    _OLD_NAMES.setdefault(MOVED.get(_module) or _module, {})[_name] = MOVED[_old]


class _Module(ModuleType):
    """It also answers to the names that it had, under any of its paths."""

    def __getattr__(self, name: str) -> Any:
        if new := _OLD_NAMES.get(self.__name__, {}).get(name):
            return resolve_name(new)
        raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")


class _Source(SourceFileLoader):
    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _Module(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """Give its classes their old attributes, and its functions their old keywords."""
        super().exec_module(module)
        for old, new in _OLD_NAMES.get(self.name, {}).items():
            path, _, keyword = old.rstrip(")").partition("(")
            *classes, name = path.split(".")
            owner = reduce(getattr, classes, module)
            if keyword:
                setattr(owner, name, _also_taking(getattr(owner, name), keyword, new))
            elif classes:
                setattr(owner, name, property(attrgetter(new)))


def _also_taking(function: Callable[..., Any], old: str, new: str) -> Callable[..., Any]:
    @wraps(function)
    def call(*args: Any, **keywords: Any) -> Any:
        if old in keywords:
            keywords[new] = keywords.pop(old)
        return function(*args, **keywords)

    return call


class _OldPath(_Source):
    """It stands for the very module that took its place, or else only for its moved names."""

    def exec_module(self, module: ModuleType) -> None:
        if new := MOVED.get(self.name):
            sys.modules[self.name] = import_module(new)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> Any:
        if name not in MOVED and name not in _OLD_NAMES:
            return None
        if name in MOVED or not ((spec := PathFinder.find_spec(name, path)) and spec.origin):
            return ModuleSpec(name, _OldPath(name, ""), is_package=True)
        spec.loader = _Source(name, spec.origin)
        return spec


def install() -> None:
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
