import io
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from core.files.parsers import readers
from core.files.parsers.pdf import document
from core.files.reading import read
from tests.core.files.formats.pdfs import FONT, in_script, pdf, say, stream, with_attachment
from tests.core.files.formats.reading import text

SEE = 'See it with file_read(path="FILE/page-1.png")]'
PLAIN = f"[Bold, italics, underlining and colours are not shown. {SEE}"
LEFT = [
    "The tenant pays the rent on the",
    "first day of every month and",
    "keeps the garden in good order.",
]
RIGHT = [
    "The owner mends the roof and",
    "the walls within thirty days of",
    "being told about any damage.",
]
SCAN = "q 600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID \xc0 EI Q "


def body(data):
    return text(data).splitlines()[1:]


def column(x, lines):
    return [say(x, 700 - 12 * n, line) for n, line in enumerate(lines)]


@pytest.mark.parametrize("order", [(0, 1, 2, 3, 4, 5), (3, 4, 5, 0, 1, 2), (0, 3, 1, 4, 2, 5)])
def test_columns_are_read_one_by_one_however_they_were_drawn(order):
    drawn = column(50, LEFT) + column(230, RIGHT)
    title, footer = say(150, 740, "Terms of the lease", 14), say(50, 30, "Draft")
    content = footer + "".join(drawn[n] for n in order) + title
    assert body(pdf(content)) == ["Terms of the lease", *LEFT, *RIGHT, "Draft"]


def test_columns_below_a_table_are_still_columns():
    rows = "".join(a + b for a, b in zip(column(50, LEFT), column(230, RIGHT), strict=True))
    table = "".join(say(50, y, "Tea") + say(300, y, "4") for y in (780, 768, 756))
    assert body(pdf(table + rows)) == [*["Tea | 4"] * 3, *LEFT, *RIGHT]


def test_a_table_keeps_its_rows_and_its_empty_cells():
    rows = [["Item", "Debit", "Credit"], ["Rent", "900", ""], ["Refund", "", "40"]]
    cells = [(x, y, cell) for y, row in enumerate(rows) for x, cell in enumerate(row) if cell]
    drawn = "".join(say(50 + 90 * x, 700 - 14 * y, cell) for x, y, cell in cells)
    assert body(pdf(drawn)) == ["Item | Debit | Credit", "Rent | 900", "Refund |  | 40"]
    late = "".join(column(50, ["Rent", "Water"]) + column(200, ["900", "35"]))
    assert body(pdf(late)) == ["Rent | 900", "Water | 35"]


def test_a_lone_figure_or_label_does_not_join_two_columns():
    left, right = ["It reads:", "a", "see page", "b"], ["one", "more", "190", "end"]
    assert body(pdf("".join(column(50, left) + column(230, right)))) == [*left, *right]


def test_a_narrow_word_is_not_taken_for_hidden():
    content = "0 9 600 1 re f " + "".join(say(50 + n / 7, 700 - 14 * n, "I") for n in range(9))
    assert "hidden" not in text(pdf(content))


def test_ruled_rows_of_sentences_are_no_columns():
    rows = "".join(a + b for a, b in zip(column(50, LEFT), column(230, RIGHT), strict=True))
    rules = "".join(f"50 {y} m 400 {y} l S " for y in (697, 685))
    assert body(pdf(rows + rules))[0] == f"{LEFT[0]} | {RIGHT[0]}"


@pytest.mark.parametrize(
    ("seen", "meant"),
    [
        ([*"םלוע םולש"], "שלום עולם"),
        ([*".(םויה) Big Data רובע 1,250.50 םלש"], "שלם 1,250.50 עבור Big Data (היום)."),
        ([*".)םויה( םלש"], "שלם (היום)."),
        ([*"The word םלוע םולש is a greeting"], "The word שלום עולם is a greeting"),
        (["م", "لا", "س", "ل", "ا", " ", *"%60", " ", "ي", "ف"], "في 60% السلام"),
        ([*"ﺎﺒﺣﺮﻣ"], "مرحبا"),
        ([*"Договор ﬁnal 😀"], "Договор final 😀"),
    ],
    ids=range(7),
)
def test_every_script_comes_in_the_order_of_reading(seen, meant):
    assert body(in_script(seen)) == [meant]


def test_right_to_left_tables_and_vertical_lines_begin_on_the_right():
    table = in_script(
        "תומכ", "םש", "12", "חופת", places=[(100, 700), (300, 700), (100, 686), (300, 686)]
    )
    assert body(table) == ["שם | כמות", "תפוח | 12"]
    places = [(x, 700 - 10 * n) for x in (300, 285) for n in range(4)]
    assert body(in_script(*"春夏秋冬東西南北", places=places)) == ["春夏秋冬", "東西南北"]


def test_turned_text_is_read_as_lines():
    turned = "BT /F 10 Tf 0 1 -1 0 100 100 Tm (first line) Tj 0 -12 Td (second line) Tj ET"
    assert body(pdf(turned, page="/Rotate 90")) == ["first line", "second line"]


def test_raised_and_lowered_text():
    content = """BT /F 10 Tf 50 700 Td (10) Tj /F 7 Tf 4 Ts (6) Tj /F 10 Tf 0 Ts ( l of H) Tj
        /F 7 Tf -2 Ts (2) Tj /F 10 Tf 0 Ts (O in 5 m) Tj 4 Ts (3) Tj ET"""
    assert body(pdf(content)) == ["10^{6} l of H_{2}O in 5 m^{3}"]


def test_a_stacked_fraction_is_not_one_number_and_an_underlined_word_is_no_fraction():
    stacked = say(80, 704, "3", 7) + say(80, 696.5, "4", 7) + "80 702.3 4 0.4 re f "
    content = say(55, 700, "Add 1") + stacked + say(87, 700, "cups")
    assert body(pdf(content)) == [r"Add 1$\frac{3}{4}$ cups"]
    underlined = say(50, 700, "12") + say(50, 688, "34") + "50 698.5 11 0.5 re f"
    assert body(pdf(underlined)) == ["12", "34", PLAIN]


def test_a_line_through_words_strikes_them_and_one_below_does_not():
    content = say(50, 700, "void valid") + "50 703 m 68 703 l S 71 698.5 21 0.5 re f"
    assert body(pdf(content)) == ["[struck out: void] valid", PLAIN]


@pytest.mark.parametrize(
    "secret",
    [
        "1 g " + say(50, 600, "secret"),
        "3 Tr " + say(50, 600, "secret"),
        say(50, 600, "secret") + "45 595 60 15 re f",
        say(50, 600, "secret") + "1 g 45 595 60 15 re f",
        say(50, 600, "secret", size=0.5),
        say(50, -50, "secret"),
    ],
    ids=["white", "unpainted", "blacked out", "whited out", "tiny", "off the page"],
)
@pytest.mark.parametrize("page", ["", "/Rotate 90/CropBox[20 20 580 780]"])
def test_text_that_nobody_sees_is_marked(secret, page):
    on_black = "q 45 695 60 15 re f 1 g " + say(50, 700, "plain") + "Q "
    assert body(pdf(on_black + secret, page=page)) == ["plain", "[hidden: secret]"]


@pytest.mark.parametrize("before", ["0 0 9 9 re W n ", "7 Tr "], ids=["cut off", "only a mask"])
def test_text_that_is_clipped_is_hidden_on_a_page_with_no_drawing(before):
    assert body(pdf(say(50, 700, "a") + before + say(50, 600, "secret")))[1] == "[hidden: secret]"


def test_an_accent_that_is_drawn_apart_is_put_on_its_letter():
    small = r"[(ao)-110(\303)444(ut fa)-80(\313)420(cade )-110(\302)444(et `a`)] TJ"
    assert body(pdf(f"BT /F 10 Tf 50 700 Td {small} ET".replace("`", r"\301"))) == [
        "août façade ét `a`"
    ]
    assert body(pdf(say(51.7, 702.5, r"\302") + say(50, 700, "Ecole normale"))) == ["École normale"]


def test_a_figure_that_was_whited_out_and_written_over_is_hidden():
    content = say(50, 700, "Pay 900") + "1 g 69 697 30 12 re f 0 g " + say(70, 700, "145")
    assert body(pdf(content)) in (["Pay [hidden: 900] 145"], ["Pay [hidden: 900]145"])


def test_a_highlighters_stroke_is_marked_and_other_emphasis_is_named():
    stroke = "q 1 1 0 rg 49 697 20 12 re f Q "
    assert body(pdf(stroke + say(50, 700, "void valid"))) == ["[highlighted: void] valid"]
    assert body(pdf("1 0 0 rg " + say(50, 700, "40"))) == ["40", PLAIN]
    bold = FONT.replace("Helvetica", "Helvetica-Bold")
    assert body(pdf(say(50, 700, "40", font="G"), font=bold)) == ["40", PLAIN]


def test_symbol_fonts_give_their_symbols():
    assert body(pdf(say(50, 700, "p", font="G"), font=FONT.replace("Helvetica", "Symbol"))) == ["π"]
    assert body(in_script("\uf0fc", font="ABCDEF+Wingdings-Regular")) == ["✓"]


def test_clause_numbers_footnotes_and_margins_are_read_where_they_stand():
    margins = say(50, 20, "Page 1") + say(50, 780, "Draft")
    clause = say(50, 700, "2.1") + say(76, 700, "Pay") + say(93.5, 704, "1", 7)
    note = say(50, 63, "1", 6) + say(53.5, 60, "In euros", 8)
    wanted = ["Draft", "2.1 Pay^{1}", "^{1}In euros", "Page 1"]
    assert body(pdf(margins + clause + note)) == wanted


def test_layers_are_named_and_one_that_is_off_is_hidden():
    data = pdf(
        f"/OC /A BDC {say(50, 700, 'Price')} EMC /OC /B BDC {say(50, 680, 'Cost')} EMC",
        objects=["<</Type/OCG/Name(Public)>>", "<</Type/OCG/Name(Internal)>>"],
        resources="/Properties<</A 5 0 R/B 6 0 R>>",
        catalog="/OCProperties<</OCGs[5 0 R 6 0 R]/D<</OFF[6 0 R]>>>>",
    )
    assert body(data) == ["Price", "[hidden: Cost]", "[Layers: Public; Internal (off)]"]


OVER = "/Rect[48 697 69 710]"


@pytest.mark.parametrize(
    ("note", "shown"),
    [
        (f"/Link{OVER}/A<</S/URI/URI(https://example.com/)>>", "void (https://example.com/) valid"),
        (
            "/Link/Rect[0 0 9 9]/A<</S/URI/URI(https://example.com/)>>",
            "[Link: https://example.com/]",
        ),
        (f"/StrikeOut{OVER}/QuadPoints[48 710 69 710 48 697 69 697]", "[struck out: void] valid"),
        (f"/Highlight{OVER}", "[highlighted: void] valid"),
        (f"/Underline{OVER}/T(Legal)/Contents(Why?)", "On “void”: [Comment by Legal: Why?]"),
        (f"/Redact{OVER}", "[marked for redaction: void] valid"),
        (f"/Text{OVER}/RC(<body><p>Too <b>late</b></p></body>)", "[Comment: Too late]"),
        (f"/Text{OVER}/IRT 5 0 R/T(Sales)/State(Rejected)", "[Reply by Sales: Rejected]"),
        ("/Caret/Rect[95 697 99 710]/Contents(today)", "void valid [inserted: today]"),
        ("/FreeText/Rect[50 600 99 612]/Contents(Paid)", "[Written on the page: Paid]"),
        (f"/Stamp{OVER}/Name/Approved", "[Stamp: Approved]"),
        (f"/Stamp{OVER}/Name/Approved/F 2", "[hidden: [Stamp: Approved]]"),
        (f"/Ink{OVER}/InkList[[1 1 9 9]]", f"[Not shown: marks on the page. {SEE}"),
        (f"/Novel{OVER}/Contents(Odd)", "[Drawn on the page: Odd]"),
        (f"/Movie{OVER}", "[Sound, video or a 3D model. Extract it with code_run]"),
    ],
    ids=lambda value: value[1:7],
)
def test_what_lies_on_a_page_is_shown_or_named(note, shown):
    assert shown in body(pdf(say(50, 700, "void valid"), notes=[f"/Subtype{note}"]))


def test_every_kind_of_field_stands_beside_its_label():
    states = "/AP<</N<</{}<<>>/Off<<>>>>>>".format
    fields = {
        "/FT/Tx/T(a)/TU(Town)/V<feff004b00f6006c006e>": "[Field a (Town): Köln]",
        "/FT/Tx/T(b)": "[Field b: (empty)]",
        "/FT/Btn/T(c)/V/Yes/AS/Yes" + states("Yes"): "[Field c: [x]]",
        "/FT/Btn/T(d)/V/Off/AS/Off" + states("Yes"): "[Field d: [ ]]",
        "/Parent 17 0 R/AS/Off" + states("Cash"): "[Field pay: [ ] Cash]",
        "/Parent 17 0 R/AS/Card" + states("Card"): "[Field pay: [x] Card]",
        "/FT/Ch/Ff 131072/T(e)/V(2)/Opt[[(1)(Red)][(2)(Blue)]]": (
            "[Field e: Blue (choices: Red, Blue)]"
        ),
        "/FT/Ch/Ff 2097152/T(f)/V[(A)(C)]/Opt[(A)(B)(C)]": "[Field f: A, C (choices: A, B, C)]",
        "/FT/Btn/Ff 65536/T(Send)": "[Button: Send]",
        "/FT/Sig/T(g)": "[Field g: (not signed)]",
        "/FT/Sig/T(h)/V<</Reason(Agreed)>>": "[Field h: signed digitally, not verified here]",
        "/FT/Tx/F 2/T(i)/V(7)": "[hidden: [Field i: 7]]",
    }
    levels = [700 - 20 * n for n in range(len(fields))]
    notes = [
        f"/Subtype/Widget/Rect[150 {y - 3} 250 {y + 10}]{f}"
        for f, y in zip(fields, levels, strict=True)
    ]
    listed = " ".join(f"{n} 0 R" for n in range(5, 18) if n not in (9, 10))
    data = pdf(
        "".join(say(50, y, f"Q{y}") for y in levels),
        notes=notes,
        objects=["<</FT/Btn/Ff 32768/T(pay)/V/Card/Kids[9 0 R 10 0 R]>>"],
        catalog=f"/AcroForm<</Fields[{listed}]>>",
    )
    wanted = [f"Q{y} | {shown}" for shown, y in zip(fields.values(), levels, strict=True)]
    assert body(data)[: len(wanted)] == wanted
    assert "[Digital signature, not verified: Agreed]" in body(data)
    assert "[Field Town: Köln]" in text(pdf(notes=notes[:1]))


def test_a_field_that_draws_words_and_stores_none_is_not_called_empty():
    def field(drawn):
        widget = "/Subtype/Widget/FT/Tx/T(a)/Rect[50 600 99 612]/AP<</N 6 0 R>>"
        look = stream(say(1, 1, drawn), "/Subtype/Form/BBox[0 0 49 12]")
        return body(pdf(notes=[widget], objects=[look], catalog="/AcroForm<</Fields[5 0 R]>>"))[0]

    assert field("Paid") == "[Field a: (no stored value, but the page's picture may show one)]"
    assert field("") == "[Field a: (empty)]"


def test_an_xfa_form_gives_its_answers():
    answers = "<x:datasets xmlns:x='urn:x'><x:data><form><sum>12</sum></form></x:data></x:datasets>"
    catalog = "/AcroForm<</Fields[]/XFA[(datasets) 5 0 R]>>"
    assert "[Field form.sum: 12]" in text(pdf(objects=[stream(answers)], catalog=catalog))


def test_attached_and_pinned_files_are_named_and_read():
    pin = "/Subtype/FileAttachment/Rect[0 0 9 9]/FS<</Type/Filespec/F(n.txt)/EF<</F 6 0 R>>>>"
    data = with_attachment(pdf(notes=[pin], objects=[stream("pinned")]), "счёт.xml", b"<sum/>")
    assert 'счёт.xml (6 bytes). Read it with file_read(path="FILE/счёт.xml")' in text(data)
    assert 'file_read(path="FILE/page-1-n.txt")' in text(data)
    assert (text(data, "счёт.xml"), text(data, "page-1-n.txt")) == ("<sum/>", "pinned")


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (SCAN.replace("600 0 0 800", "90 0 0 90"), "[Not shown: a picture."),
        ("100 100 m 200 300 l 300 150 l S ", "[Not shown: drawings or shapes."),
        ("100 100 20 50 re 130 100 20 90 re f ", "[Not shown: drawings or shapes."),
        (SCAN + "3 Tr ", "[A scan. Its text was recognised by a machine, and may be wrong."),
    ],
    ids=range(4),
)
def test_pictures_drawings_and_scans_are_named_with_the_way_to_see_them(content, named):
    assert body(pdf(content + say(50, 700, "Sales"))) == ["Sales", f"{named} {SEE}"]


def test_equations_and_letters_that_the_font_does_not_give_are_named():
    maths = pdf(say(50, 700, "x", font="G"), font="<</Type/Font/Subtype/Type1/BaseFont/CMMI10>>")
    assert "Not shown: the layout of equations" in text(maths)
    assert "the true letters of 2 characters" in text(in_script("a\ue001\ue002"))


def test_what_a_file_says_of_itself():
    data = pdf(
        SCAN + say(50, 700, "Sales"),
        objects=[
            "<</Type/Outlines/First 6 0 R/Last 6 0 R>>",
            "<</Title(Prices)/Parent 5 0 R/Dest[3 0 R/Fit]>>",
            "<</Title(Offer)>>",
            "<</Type/StructTreeRoot/K 9 0 R/ParentTree<</Nums[0[9 0 R]]>>>>",
            "<</Type/StructElem/S/Figure/P 8 0 R/Pg 3 0 R/K 0/Alt(Up by half)>>",
        ],
        page="/StructParents 0",
        catalog="""/Outlines 5 0 R/PageLabels<</Nums[0<</S/r/St 4>>]>>/MarkInfo<</Marked true>>
            /StructTreeRoot 8 0 R/Names<</JavaScript<</Names[(a)<</S/JavaScript/JS(1)>>]>>>>""",
        trailer="/Info 7 0 R",
    )
    shown = text(data)
    for wanted in ("1 of 1, numbered iv]", "[Figure: Up by half]", "Prices (page 1)", "not run"):
        assert wanted in shown
    assert shown.endswith("[Title: Offer]")


def test_the_end_of_a_very_long_file_is_bare_text_and_says_so(monkeypatch):
    monkeypatch.setattr(document, "_CAREFUL_SECONDS", 0)
    assert body(pdf(say(50, 700, "Late"))) == [
        f"[Bare text only, since the file is so long. {SEE}",
        "Late",
    ]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(st.integers(0, 6), st.integers(0, 6), st.sampled_from([6, 10, 30])),
        max_size=14,
        unique_by=lambda place: place[:2],
    )
)
def test_wherever_words_stand_each_comes_out_once(places):
    words = [f"w{chr(97 + n)}q" for n in range(len(places))]
    placed = zip(places, words, strict=True)
    shown = text(pdf("".join(say(40 + 70 * x, 700 - 7 * y, w, size) for (x, y, size), w in placed)))
    assert "Bare text" not in shown
    assert sorted(re.findall("w[a-n]q", shown)) == words


def test_a_page_as_a_picture_shows_what_is_drawn():
    page = Image.open(io.BytesIO(readers.member(pdf("1 0 0 rg 0 400 300 400 re f"), "page-1.png")))
    assert (page.getpixel((9, 9)), page.getpixel((1100, 9))) == ((255, 0, 0), (255, 255, 255))


async def test_a_scanned_page_is_offered_as_a_picture_and_then_seen(place, folder):
    (folder / "scan.pdf").write_bytes(pdf(SCAN))
    assert 'file_read(path="scan.pdf/page-1.png")' in (await read(place, "scan.pdf")).text
    assert (await read(place, "scan.pdf/page-1.png")).image.height == 1568


BEHIND = {
    test_columns_are_read_one_by_one_however_they_were_drawn: ["Text in reading order"],
    test_clause_numbers_footnotes_and_margins_are_read_where_they_stand: [
        "Headings and list numbers",
        "Footnotes and speaker's notes",
        "Headers, footers, layouts",
    ],
    test_a_table_keeps_its_rows_and_its_empty_cells: ["Tables and merged cells"],
    test_equations_and_letters_that_the_font_does_not_give_are_named: ["Equations"],
    test_raised_and_lowered_text: ["Raised and lowered text"],
    test_a_line_through_words_strikes_them_and_one_below_does_not: ["Struck text"],
    test_a_highlighters_stroke_is_marked_and_other_emphasis_is_named: [
        "Highlighted text",
        "Bold, italics, underlining, colours",
    ],
    test_symbol_fonts_give_their_symbols: ["Symbol fonts"],
    test_text_that_nobody_sees_is_marked: ["Hidden text and shapes"],
    test_layers_are_named_and_one_that_is_off_is_hidden: ["Layers of a PDF"],
    test_what_lies_on_a_page_is_shown_or_named: [
        "Tracked changes",
        "Comments",
        "Links",
        "Unknown elements and parts",
    ],
    test_pictures_drawings_and_scans_are_named_with_the_way_to_see_them: [
        "Text boxes and shapes",
        "Charts",
        "Pictures",
        "Scanned pages",
    ],
    test_attached_and_pinned_files_are_named_and_read: ["Embedded files, sound, video"],
    test_every_kind_of_field_stands_beside_its_label: ["Form fields"],
    test_what_a_file_says_of_itself: ["Macros", "Properties"],
}


def test_a_test_stands_behind_each_cell_of_the_manuals_column():
    manual = (Path(__file__).parents[4] / "docs" / "files.md").read_text()
    table = manual[manual.index("| Content |") :].partition("\n\n")[0].splitlines()
    heading, _, *rows = (line.strip("| ").split(" | ") for line in table)
    promised = {row[0] for row in rows if row[heading.index("PDF")] != "–"}
    assert promised == {kind for kinds in BEHIND.values() for kind in kinds}
