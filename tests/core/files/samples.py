"""Files made for a test, and their outlines."""

import io
import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryFile

import openpyxl

from core.files.outlining import outlines
from core.secrets.masking import Masker


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def database(sql):
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(sql)
        return db.serialize()


async def outlined(files, scope=Path("shared"), **secrets):
    with ExitStack() as stack:
        opened = [(name, stack.enter_context(TemporaryFile())) for name in files]
        for (_, file), data in zip(opened, files.values(), strict=True):
            file.write(data.encode() if isinstance(data, str) else data)
            file.flush()
        return await outlines(scope, opened, Masker(secrets))
