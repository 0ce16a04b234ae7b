"""An attachment's view has the marks, and the shape check has the values that a script gets."""

import io
import math
import sqlite3
from contextlib import closing

import openpyxl
from openpyxl.styles import Font

from core.files.parsers.outline.formats import outline
from core.files.parsers.outline.source import Source
from tests.core.files.office import opendocument_cases as odf
from tests.core.files.office.excel_cases import EXCEL, row
from tests.core.files.office.packages import ods, xlsx, xml
from tests.core.files.office.word_cases import WORD
from tests.core.files.office.xls_cases import cells


def outlined(data):
    return outline(Source("file", io.BytesIO(data), math.inf))


def test_a_view_that_says_it_is_whole_has_every_mark_and_note():
    def whole(cases, kind):
        return outlined(cases[kind][0][0]).whole

    assert "[struck out: all repairs]" in whole(WORD, "Struck text")
    assert "1: open (https://example.com/)" in whole(EXCEL, "Links")
    assert "2: [hidden row] Nut | [hidden: 3]" in whole(
        EXCEL, "Hidden rows, columns, sheets, slides"
    )
    assert "North | 25%" in whole(EXCEL, "Charts")
    assert "[Macros, not shown" in whole(EXCEL, "Macros")


def test_a_table_has_one_shape_in_every_format_whatever_is_marked_in_it():
    money = (
        '<numFmts><numFmt numFmtId="9" formatCode="[$€]0"/>'
        '</numFmts><cellXfs><xf numFmtId="9"/></cellXfs>'
    )
    marked = xlsx(
        row("Part", "Cost") + row("Nut", 3, attributes='hidden="1"'),
        before='<cols><col min="2" max="2" hidden="1"/></cols>',
        shared={"styles": xml("styleSheet", money)},
    )
    assert "[hidden: €3]" in outlined(marked).whole
    others = [
        xlsx(row("Part", "Cost") + row("Nut", 3)),
        cells(["Part", "Cost"], ["Nut", 3]),
        ods(odf.row("Part", "Cost") + odf.row("Nut", odf.number(3))),
    ]
    assert [outlined(data).shape for data in others] == [outlined(marked).shape] * 3
    assert outlined(marked).shape.tables[0].columns[1].name == "Cost"


def test_a_long_sheets_view_counts_what_its_cells_show_beside_their_values():
    book = openpyxl.Workbook()
    book.active.append(["Order", "Amount"])
    for number in range(1, 400):
        book.active.append([f"A{number}", number])
        book.active.cell(number + 1, 2).number_format = "[$£]0" if number == 200 else "[$€]0"
    book.active["A100"].font = Font(strike=True)
    book.save(saved := io.BytesIO())
    view = "\n".join(outlined(saved.getvalue()).parts[0])
    assert "shown 1 as [struck out: …], 398 bare" in view
    assert view.endswith("shown 398 as €…, 1 as £…")


def test_sentences_with_a_comma_each_are_no_table():
    clauses = "".join(f"{n}.1 If it costs {n} euros, ask first.\n" for n in range(300))
    assert outlined(clauses.encode()).summary.startswith("text of 300 lines")
    assert outlined(b"name, note\n" + b"Nut, 3\n" * 300).summary.startswith("a table")


def test_a_databases_view_has_its_triggers_and_constraints():
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(
            "CREATE TABLE a (x UNIQUE); CREATE TABLE mail (y INT PRIMARY KEY, z NOT NULL);"
            "CREATE TRIGGER t AFTER DELETE ON a BEGIN INSERT INTO mail VALUES (1); END"
        )
        view = outlined(db.serialize()).whole
    assert "(x UNIQUE)" in view and "AFTER DELETE ON a" in view
    assert "mail (y INT PRIMARY KEY, z NOT NULL)" in view and "CREATE TABLE mail" not in view
    assert "each CREATE TABLE that adds no rule" in view
