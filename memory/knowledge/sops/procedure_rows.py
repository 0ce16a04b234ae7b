"""A procedure as it is stored: JSON, and beside it a row for each file."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

from memory.codec import from_row, storable
from memory.knowledge.sops.procedure import Procedure


def without_files(procedure: Procedure) -> str:
    script = procedure.script and replace(procedure.script, helpers=())
    return json.dumps(asdict(replace(procedure, files=(), kept=(), script=script)))


def file_rows(procedure: Procedure) -> Iterator[dict[str, Any]]:
    helpers = procedure.script.helpers if procedure.script else ()
    for kind, files in (("skill", procedure.files), ("helper", helpers), ("kept", procedure.kept)):
        for file in files:
            stored = vars(replace(file, path=storable(file.path)))
            yield stored | {"helper": kind == "helper", "kept": kind == "kept"}


def with_files(text: str, rows: Sequence[sqlite3.Row]) -> Procedure:
    content = json.loads(text)
    content["files"] = [dict(row) for row in rows if not (row["helper"] or row["kept"])]
    content["kept"] = [dict(row) for row in rows if row["kept"]]
    if content["script"]:
        content["script"]["helpers"] = [dict(row) for row in rows if row["helper"]]
    return from_row(Procedure, content)
