"""The `.env` file, for the commands that must work while it is wrong."""

import os
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path


def update(path: Path, changes: Mapping[str, str], copy: Path) -> None:
    """Set these variables, keep all other lines, and leave the old file's bytes in `copy`."""
    old = path.read_bytes() if path.exists() else b""
    wide = "utf-16" if old[:1] > b"\xfd" else "utf-16-le" if old[:1] != b"\0" else "utf-16-be"
    text = old.decode(wide if b"\0" in old else "utf-8-sig", "replace")
    text = "".join(f"{line}\n" for line in text.splitlines())
    for name, value in changes.items():
        if not re.fullmatch(r"[\w:,./@*+=-]*", value):
            value = "'{}'".format(re.sub(r"['\\]", r"\\\g<0>", value))
        before, *after = re.split(rf"(?m)^[^\S\n]*(?:export\s+)?{name}[^\S\n]*=.*\n", text)
        text = "".join([before, f"{name}={value}\n", *after])
    if old:
        _write(copy, old)
    _write(path.resolve(), text.encode())


def _write(path: Path, data: bytes) -> None:
    """All or nothing, and for this user's eyes only."""
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with tempfile.TemporaryDirectory(prefix=".worktop-", dir=path.parent) as scratch:
        with tempfile.NamedTemporaryFile(dir=scratch, delete=False) as draft:
            draft.write(data)
            draft.flush()
            os.fsync(draft.fileno())
        os.replace(draft.name, path)
