"""Meaning that readers are known to lose, in files as the usual libraries save them."""

import io
import re
import zipfile
from datetime import date

import docx
import openpyxl
import pytest
from openpyxl.chart import BarChart, Reference

from bench.office import planted
from core.files.parsers.markup.cells import shown
from core.files.parsers.markup.counters import spelled
from core.files.parsers.markup.latex import from_mathml, from_omml
from core.files.parsers.markup.tree import parsed
from core.files.parsers.sheets.number_formats import BUILT_IN, number_cell
from core.files.reading import read
from tests.core.files.formats.reading import text, zipped
from tests.core.files.office import opendocument_cases as odf
from tests.core.files.office import packages, xls_cases
from tests.core.files.office.ooxml import frame, points
from tests.core.files.office.word_cases import p
from tests.core.files.samples import workbook


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def test_three_quarters_and_ten_to_the_sixth_are_not_34_and_106():
    read = text(planted.document())
    assert r"$\frac{3}{4}$" in read and "Up to 10^{6}" in read


def test_a_struck_clause_does_not_read_as_a_live_one():
    def lease(struck):
        document = docx.Document()
        document.add_paragraph("The buyer pays ").add_run("all duties").font.strike = struck
        return text(saved(document))

    assert lease(True) == "The buyer pays [struck out: all duties]"
    assert lease(False) == "The buyer pays all duties"


def test_a_slides_chart_gives_its_figures_and_the_way_to_its_workbook():
    data = planted.presentation()
    assert "[Chart (column): Sales by region]\nCategory | Sales\nNorth | 31\nSouth | 27.5" in text(
        data
    )
    (inside,) = re.findall(r'Its workbook\. file_read\(path="FILE/(.*)"', text(data))
    assert "South | 27.5" in text(data, inside)


def test_a_cells_link_gives_its_address():
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A1"].hyperlink = "open", "https://example.com/contracts/4"
    assert text(saved(book)) == "[Sheet Sheet]\nopen (https://example.com/contracts/4)"


async def test_the_head_of_a_long_sheet_flags_text_counts_and_what_follows(place, folder):
    book = openpyxl.Workbook()
    book.active.append(["Part", "Count"])
    for number in range(2000):
        book.active.append([f"Part {number}", number if number < 1500 else str(number)])
    chart = BarChart()
    chart.add_data(Reference(book.active, 2, 2, 2, 9))
    book.active.add_chart(chart)
    (folder / "stock.xlsx").write_bytes(saved(book))
    head = (await read(place, "stock.xlsx")).text
    assert "[Numbers stored as text: 500 in column B (Count), from row 1502]\n" in head
    assert '[After the rows: chart. keyword="[Notes on sheet" finds where.]\nPart | Count' in head
    notes = (await read(place, "stock.xlsx", keyword="[Notes on sheet")).text
    assert "Series 1: its figures are in the cells 'Sheet'!$B$2:$B$9" in notes


def test_a_date_that_is_text_is_told_from_a_real_one_and_from_a_number():
    read = text(workbook(S=[["Day"], [date(2026, 3, 8)], ["2026-03-09"], ["10.03.2026"]]))
    assert read.startswith(
        "[Sheet S]\n[Dates stored as text: 2 in column A (Day), from row 3]\nDay"
    )


def test_text_numbers_beyond_the_look_ahead_are_flagged_below_the_rows(monkeypatch):
    monkeypatch.setattr("core.files.parsers.sheets.sheet._LOOK_AHEAD", 5)
    lines = text(workbook(S=[["Count"], ["1"], ["2"]])).splitlines()
    assert (
        lines[1]
        == "[Numbers stored as text, in the first 2 lines: 1 in column A (Count), from row 2]"
    )
    assert lines[-1] == "[Numbers stored as text: 2 in column A (Count), from row 2]"


@pytest.mark.parametrize(
    ("make", "items"),
    [
        (planted.document, planted.DOCUMENT),
        (planted.workbook, planted.WORKBOOK),
        (planted.presentation, planted.PRESENTATION),
    ],
    ids=["docx", "xlsx", "pptx"],
)
def test_every_planted_item_is_found_also_in_a_template_with_macros(make, items):
    with zipfile.ZipFile(io.BytesIO(data := make())) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    kinds = parts["[Content_Types].xml"]
    parts["[Content_Types].xml"] = re.sub(rb"\w+\.main\+", b"template.macroEnabled.main+", kinds)
    assert parts["[Content_Types].xml"] != kinds
    assert text(zipped(parts)) == text(packages.strict(data)) == (read := text(data))
    assert [name for name, pattern in items.items() if not re.search(pattern, read)] == []


@pytest.mark.parametrize(
    ("stored", "code", "expected"),
    [
        ("-5.25", '"$"#,##0.00_);[Red]\\("$"#,##0.00\\)', "-$5.25"),
        ("1199", BUILT_IN[44], "$1199"),
        ("0", BUILT_IN[44], "$0"),
        ("0", '#,##0;-#,##0;"-"', "0"),
        ("-3", "#,##0.00\\ [$€-407];\\-#,##0.00\\ [$€-407]", "-3 €"),
        ("-3", "0;(0)", "-3"),
        ("1500", '#,##0,"K"', "1500"),
        ("1500", '[>999]0.0" t";0" kg"', "1500"),
        ("1", '"Yes";;"No"', "1 (shown as Yes)"),
        ("0", "0;-0;", "0"),
        ("-4", "0;;", "[hidden: -4]"),
        ("25550123", "(000) 000-000", "(025) 550-123"),
        ("2.5", "# ?/?", "2.5"),
        ("1200000", "0.00E+00", "1200000"),
        ("3", '"Batch "General', "Batch 3"),
        ("-0.125", "0%", "-12.5%"),
        ("1e30", "yyyy", "1e30"),
        ("0.000960069444", "mm:ss.00", "00:01:22.95"),
        ("0.000960069444", "mm:ss", "00:01:23"),
        ("45000.5000014", "yyyy-mm-dd hh:mm:ss.000", "2023-03-15 12:00:00.121"),
        ("-0.25", "h:mm", "-6:00:00"),
        ("1.5", "h:mm", "36:00:00"),
        ("45000.5", "h:mm", "2023-03-15 12:00:00"),
    ],
)
def test_a_format_adds_its_meaning_and_never_changes_the_amount(stored, code, expected):
    assert shown(number_cell(stored, code, since_1904=False)) == expected


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("<sSup><e><t>a+b</t></e><sup><t>2</t></sup></sSup>", "{a+b}^{2}"),
        ("<sPre><sub><t>6</t></sub><sup><t>14</t></sup><e><t>C</t></e></sPre>", "{}_{6}^{14}C"),
        (
            "<rad><deg><t>3</t></deg><e><t>x</t></e></rad><rad><deg/><e><t>y</t></e></rad>",
            r"\sqrt[3]{x}\sqrt{y}",
        ),
        (
            '<nary><naryPr><chr val="∑"/></naryPr><sub><t>i</t></sub><sup/><e><t>x</t></e></nary>',
            "∑_{i}{x}",
        ),
        ("<nary><sub><t>0</t></sub><sup><t>1</t></sup><e><t>x</t></e></nary>", "∫_{0}^{1}{x}"),
        (
            '<d><dPr><begChr val="{"/><endChr val=""/></dPr><e><t>a</t></e><e><t>b</t></e></d>',
            r"\{a|b",
        ),
        (
            '<d><e><f><fPr><type val="noBar"/></fPr><num>'
            "<t>n</t></num><den><t>k</t></den></f></e></d>",
            r"({n \atop k})",
        ),
        (
            "<m><mr><e><t>1</t></e><e><t>2</t></e></mr><mr><e><t>3</t></e></mr></m>",
            r"\begin{matrix}1 & 2 \\ 3\end{matrix}",
        ),
        (
            "<func><fName><limLow><e><t>lim</t></e><lim><t>n→∞</t>"
            "</lim></limLow></fName><e><t>a</t></e></func>",
            "lim_{n→∞}{a}",
        ),
        (
            '<acc><e><t>x</t></e></acc><bar><barPr><pos val="top"/></barPr><e><t>y</t></e></bar>',
            r"\hat{x}\overline{y}",
        ),
        (
            "<borderBox><borderBoxPr><strikeH/></borderBoxPr><e><t>x</t></e></borderBox>",
            r"\cancel{x}",
        ),
        ("<del><r><t>2</t></r></del><later>3</later>", "[deleted: 2]3"),
        (
            "<msubsup><mi>x</mi><mi>i</mi><mn>2</mn></msubsup><mo>+</mo><msqrt><mi>y</mi></msqrt>",
            r"x_{i}^{2} + \sqrt{y}",
        ),
        (
            "<mover><mi>v</mi><mo>→</mo></mover><mroot><mi>x</mi><mn>3</mn></mroot>",
            r"\vec{v} \sqrt[3]{x}",
        ),
        (
            "<mmultiscripts><mi>C</mi><mprescripts/><mn>6</mn><mn>14</mn></mmultiscripts>",
            "{}_{6}^{14}C",
        ),
        (
            "<mfenced><mtable><mtr><mtd><mn>1</mn></mtd><mtd>"
            "<mtext>if</mtext></mtd></mtr></mtable></mfenced>",
            r"(\begin{matrix}1 & \text{if}\end{matrix})",
        ),
    ],
)
def test_an_equation_keeps_its_structure(written, expected):
    convert = from_mathml if re.search("<m[in]>", written) else from_omml
    assert convert(parsed(io.BytesIO(f"<root>{written}</root>".encode()))) == expected


@pytest.mark.parametrize(
    ("number", "form", "expected"),
    [
        (149, "upperRoman", "CXLIX"),
        (28, "lowerLetter", "bb"),
        (3, "russianUpper", "В"),
        (20, "japaneseCounting", "二十"),
        (21, "decimalEnclosedCircle", "21"),
    ],
)
def test_a_clause_is_numbered_as_it_is_printed(number, form, expected):
    assert spelled(number, form) == expected


def test_a_chart_of_the_newer_kind_gives_its_figures():
    levels = "".join(f"<lvl>{points(*each)}</lvl>" for each in (["Rent", "Wages"], ["Costs"]))
    data = (
        f'<data id="0"><strDim>{levels}</strDim><numDim><lvl>{points(-4, -9)}</lvl></numDim></data>'
    )
    series = (
        '<series layoutId="waterfall"><tx><txData>'
        '<v>March</v></txData></tx><dataId val="0"/></series>'
    )
    plot = f"<chart><plotArea><plotAreaRegion>{series}</plotAreaRegion></plotArea></chart>"
    chart = packages.xml("chartSpace", f"<chartData>{data}</chartData>{plot}")
    read = text(packages.pptx(frame('<c:chart r:id="chartEx"/>'), chartEx=chart))
    assert "[Chart (waterfall)]\nCategory | March\nCosts / Rent | -4\nCosts / Wages | -9" in read


def test_a_damaged_or_missing_part_is_named_and_the_rest_is_read():
    data = packages.docx(p("Kept"), footer="<w:ftr", header=packages.xml("w:hdr", p("Draft")))
    assert (
        text(data)
        == "Kept\n[Header]\nDraft\n[Damaged parts, not shown: footer.xml. Ask for another copy.]"
    )
    with zipfile.ZipFile(io.BytesIO(packages.pptx())) as archive:
        parts = {name: archive.read(name) for name in archive.namelist() if name != "slide.xml"}
    assert "[This slide is missing or damaged." in text(zipped(parts))


def test_an_ods_gives_times_as_stored_and_says_what_a_number_is_shown_as():
    times = {"PT36H00M15S": "12:00", "-PT06H": "18:00", "PT1M22.949999S": "01:22,95", "PT9H": ""}
    cells = [
        odf.cell(written, f'office:value-type="time" office:time-value="{stored}"')
        for stored, written in times.items()
    ]
    numbers = odf.row(odf.number(1, "Yes"), odf.number(25550123, "(025) 550-123"))
    assert text(packages.ods(odf.row(*cells) + numbers)).splitlines()[1:] == [
        "36:00:15 | -6:00:00 | 00:01:22.95 | 09:00:00",
        "1 (shown as Yes) | (025) 550-123",
    ]


@pytest.mark.parametrize(("part", "read"), [("text", "[hidden: Cost]"), ("text-content", "Cost")])
def test_an_ods_marks_text_that_its_format_hides(part, read):
    styles = (
        f'<text-style style:name="N"><{part}/></text-style>'
        '<style:style style:name="C" style:family="table-cell" style:data-style-name="N"/>'
    )
    cell = odf.cell("Cost", 'office:value-type="string" table:style-name="C"')
    assert text(packages.ods(odf.row(cell), styles=styles)).endswith(f"\n{read}")


def test_an_xls_marks_text_that_its_format_or_its_columns_width_hides():
    def narrow(sheet):
        sheet.write(0, 0, "Cost")
        sheet.col(0).width = 0

    assert text(xls_cases.cells(["Cost"], code=";;;")).endswith("\n[hidden: Cost]")
    assert text(packages.xls(narrow)).endswith("\n[hidden: Cost]")


def test_what_other_writers_of_opendocument_leave_to_styles_and_attributes():
    styles = (
        '<text:list-style style:name="L"><text:list-level-style-number text:level="1" '
        'style:num-format="a" style:num-suffix=")"/></text:list-style>'
        '<style:style style:name="P" style:family="paragraph" style:list-style-name="L"/>'
    ) + odf.style("text", "text", 'fo:font-family="Symbol"')
    item = '<text:p text:style-name="P"><text:span text:style-name="Own">m</text:span>g</text:p>'
    table = f"<table:table>{odf.row('Tea', odf.number(4, ''))}</table:table>"
    read = text(packages.odt(odf.listed(item) + table, styles=styles))
    assert read == "a) μg\n[Table]\nTea | 4\n[End of table]"


def test_a_shape_on_a_layer_that_is_off_is_hidden():
    layers = '<draw:layer draw:name="A"/><draw:layer draw:name="B" draw:display="none"/>'
    shapes = "".join(odf.box(odf.p(name), f'draw:layer="{name}"') for name in "AB")
    assert text(packages.odp(shapes, shared=layers)).splitlines()[1:] == ["A", "[hidden: B]"]


def test_a_symbol_that_word_keeps_as_a_field_is_shown():
    field = r"""<w:p><w:fldSimple w:instr='SYMBOL 177 \f "Symbol" \s 10'/></w:p>"""
    assert text(packages.docx(field)) == "±"


def test_a_drawing_is_read_by_page():
    page = "<draw:page><draw:rect><text:p>Dock</text:p></draw:rect></draw:page>"
    assert text(packages.opendocument("drawing", page)) == "[Page 1 of 1]\nDock"
