"""Replace a small file of Worktop's own: all or nothing, and for this user's eyes only."""

import os
import tempfile
from pathlib import Path


def save_privately(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with tempfile.TemporaryDirectory(prefix=".worktop-", dir=path.parent) as scratch:
        with tempfile.NamedTemporaryFile(dir=scratch, delete=False) as draft:
            draft.write(data)
            draft.flush()
            os.fsync(draft.fileno())
        os.replace(draft.name, path)
