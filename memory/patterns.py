"""Regular expressions that are slow to compile, and that many a run never needs."""

import re
from typing import Any, cast


class LazyPattern:
    def __init__(self, source: str, flags: int) -> None:
        self._given = source, flags

    def __getattr__(self, name: str) -> Any:
        value = self.__dict__[name] = getattr(re.compile(*self._given), name)
        return value


def lazy_regex(source: str, flags: int = 0) -> re.Pattern[str]:
    """Compiled when one of its methods is first used. The functions of `re` do not take it."""
    return cast(re.Pattern[str], LazyPattern(source, flags))
