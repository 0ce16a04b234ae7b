"""Keeps libraries from loading the optional ones that they find installed, at a cost in memory."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager


@contextmanager
def without(*names: str) -> Iterator[None]:
    """Within the block, these seem not to be installed, unless they are loaded already."""
    hidden = dict.fromkeys(names - sys.modules.keys())
    sys.modules.update(hidden)  # type: ignore[arg-type]  # None makes an import fail.
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]


def without_pandas() -> AbstractContextManager[None]:
    """These are there for the sandbox, and sqlite-utils and openpyxl would import them."""
    return without("numpy", "pandas")
