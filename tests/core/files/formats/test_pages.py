"""Saved pages, and the books and notebooks that are made of HTML or hold it."""

import json

import pytest

from core.files.editing import patch
from core.files.errors import FileError
from core.files.parsers import readers
from core.files.reading import read
from tests.core.files.formats.reading import text, zipped


@pytest.mark.parametrize(
    ("markup", "shown"),
    [
        ("<title>T</title><script>x()</script><h2>A\n b</h2>c<br>d", "[Title: T]\n## A b\nc\nd"),
        (
            "10<sup>6</sup> <s>a</s> <del>b</del><ins>c</ins>",
            "10^{6} [struck out: a] [deleted: b][inserted: c]",
        ),
        (
            "<p hidden>a<p style='color:#FFF'>b<p style='font-size:0'>c",
            "[hidden: a]\n[hidden: b]\n[hidden: c]",
        ),
        ("<div style='font-size:0;background:red'><b style='font-size:9px;color:#fff'>a", "a"),
        (
            "<style>.x{display:none}#y{display:block}@media print{p{display:none}}"
            "</style><p class=x>a<p class=x id=y>b<p>c",
            "[hidden: a]\nb\nc",
        ),
        ("<style>b{font-size:0.6em;top:-0.3em}</style>10<b>6</b>", "10^{6}"),
        ("<details><summary>Q</summary>A</details>", "Q\nA"),
        ("<ol type=a start=3><li><p>x<ul><li>y</ul><li>z</ol>", "c. x\n  - y\nd. z"),
        ("<blockquote>old</blockquote><pre> a\n\n  b</pre>", "> old\n a\n\n  b"),
        (
            "<a href='https://example.com/'>site</a> <a href=#top>up</a>",
            "site (https://example.com/) up",
        ),
        (
            "<table><tr><td rowspan=2>a<td colspan=2>b<td>c<tr><td>d<td><td>e|f</table>",
            "[Table]\na | b |  | c\na | d |  | e\\|f\n[End of table]",
        ),
        (
            "<table><tr><td><p>a<p>b<table><tr><td>1<td>2</table></table>",
            "a\nb\n[Table]\n1 | 2\n[End of table]",
        ),
        (
            "<input name=a value=1><input type=checkbox name=b checked>",
            "[Field a: 1][Field b: [x]]",
        ),
        ("<select name=c><option>x<option selected>y</select>", "[Field c: y (choices: x, y)]"),
        ("<math><mfrac><mn>3</mn><mn>4</mn></mfrac></math>", r"$\frac{3}{4}$"),
        ("<ruby>東<rp>(</rp><rt>ひがし</rt><rp>)</rp></ruby>", "東(ひがし)"),
        (
            "<img src=a.png alt=Plan><svg><text>40%</text></svg>",
            "[Picture: Plan. Not in this file: it links to a.png][Drawing: 40%]",
        ),
        ("<iframe src=b.html></iframe>", "[Frame. Not in this file: it links to b.html]"),
        ("<font>" * 3000 + "deep", "[Nested too deep for its markup to be read: deep]"),
        (
            "<table><tfoot><tr><td>Sum<td>3</tfoot><thead><tr><th rowspan=9>A<th>B</thead>"
            "<tbody><tr><td rowspan=0>n<td>1<tr><td>2</table>",
            "[Table]\nA | B\nn | 1\nn | 2\nSum | 3\n[End of table]",
        ),
        (
            "<div><template shadowrootmode=open><style>i{display:none}</style>4<i>5</i></template>"
            "<template>unused</template><i>6</i></div>",
            "4[hidden: 5]6",
        ),
        ("<style>ol{list-style:upper-roman}</style><ol><li>x</ol>", "I. x"),
        ("<ol><li>x<li type=a>y</ol>", "1. x\nb. y"),
        ("<div style='display:flex'><span>12</span><span>34</span></div>", "12 34"),
        ("<font face=Symbol>m</font>g <b style='font-family:\"Wingdings\",serif'>ü</b>", "μg ✓"),
        ("<style>.a{background-color:#FFFF00}</style><span class=a>b</span>", "[highlighted: b]"),
        ("<style>p{white-space:pre}</style><p>1\n2", "1\n2"),
        ("<style>p{display:none!important}#a{display:block}</style><p id=a>b", "[hidden: b]"),
        ("<style media=print>p{display:none}</style><p>a", "a"),
        ("<p style='position:absolute;left:-9999px'>a", "[hidden: a]"),
        ("<style>p{position:absolute;left:-9999px}</style><p>a", "[hidden: a]"),
        ("<style>b::before{content:'x';display:none}</style><b>a</b>", "a"),
        ("<style>b::before{content:'$'}b.n::before{content:none}</style><b class=n>2</b>", "2"),
        ("<object><script>k=1</script><i hidden>a</i> b", "[Embedded file: [hidden: a] b]"),
        ("Backups<i aria-label=Included></i> <b aria-label=No>a</b>", "Backups (Included) a"),
        ("<button><img alt=Buy></button><object>40</object>", "[Button: Buy][Embedded file: 40]"),
        (
            "<style>.a::before{content:'-';display:block}.a:after{content:' EUR'}"
            "i:after{content:'.'}i:before{content:'\\f101'}</style><b class=a>40</b><i></i>",
            "-40 EUR",
        ),
    ],
    ids=range(37),
)
def test_what_a_page_can_hold_is_shown_or_named(markup, shown):
    assert text(f"<!DOCTYPE html>{markup}".encode()).partition("\n")[2] == shown


@pytest.mark.parametrize("codec", ["cp1251", "utf-8", "utf-8-sig", "utf-16"])
def test_a_page_is_read_as_it_was_saved_whatever_it_declares(codec):
    page = "<!-- saved -->\r\n<HTML><meta charset=windows-1251>Да"
    assert text(page.encode(codec)).endswith("]\nДа")


def test_a_picture_written_into_a_page_is_a_member():
    data = b'<html><img src="data:image/png;base64,UE5H">'
    assert text(data).endswith('[Picture. file_read(path="FILE/picture-1.png")]')
    assert readers.member(data, "picture-1.png") == b"PNG"


async def test_a_pages_markup_can_still_be_read_and_patched(place, folder):
    (folder / "a.html").write_text("<html><b>old</b>")
    assert (await read(place, "a.html")).text.endswith('file_read(path="a.html/source")]\nold')
    await patch(place, "a.html", "<b>old", "<b>new")
    assert (await read(place, "a.html/source")).text == "<html><b>new</b>"


async def test_lines_and_keywords_are_those_of_a_pages_markup(place, folder):
    page = '<html>\n<p class="price">caf&eacute; <s>4</s></p>\n' + "<p>more</p>\n" * 200
    (folder / "a.html").write_text(page)
    assert (await read(place, "a.html", own=lambda: True)).text == page
    for asked in ({"start": 2, "count": 1}, {"keyword": 'class="price"'}):
        found = (await read(place, "a.html", **asked)).text
        assert page.splitlines()[1] in found and 'file_read(path="a.html/text"' in found
    found = (await read(place, "a.html", keyword="café")).text
    assert "2: café [struck out: 4]" in found and "Searched in a.html/text" in found
    assert 'Next: file_read(path="a.html/text"' in (await read(place, "a.html", limit=600)).text
    assert (await read(place, "a.html/text", start=3, count=1)).text.startswith("more\n")


@pytest.mark.parametrize("code", ["{% for x in rows %}", "{{ name }}", "<?php echo 1 ?>"])
async def test_a_template_is_read_as_it_is_written(place, folder, code):
    (folder / "a.html").write_text(page := f"<html><table>{code}</table>")
    assert (await read(place, "a.html")).text == page


async def test_markup_that_is_refused_names_its_plain_text(place, folder):
    (folder / "a.html").write_text("<html>" + "<div>" * 100_000)
    with pytest.raises(FileError, match=r'over 3,000 levels.*path="a\.html/source"'):
        await read(place, "a.html")


BOOK = {
    "mimetype": "application/epub+zip",
    "META-INF/container.xml": '<container><rootfile full-path="O/b.opf"/></container>',
    "O/b.opf": """<package xmlns="urn:o" xmlns:dc="urn:dc"><metadata><dc:title>Tides</dc:title>
        </metadata><manifest><item id="a" href="t/a%201.xhtml"/><item id="b" href="../b.xhtml"/>
        <item id="c" href="gone.xhtml"/></manifest>
        <spine><itemref idref="b"/><itemref idref="a"/><itemref idref="c"/></spine></package>""",
    "O/t/a 1.xhtml": '<html><head><title/></head><body><i class="x">Ebb</i><img src="../i.png"/>',
    "b.xhtml": '<?xml version="1.0" encoding="windows-1251"?><html>Да'.encode("cp1251"),
    "O/s.css": ".x { text-decoration: line-through }",
    "O/i.png": "PNG",
}


def test_a_book_is_read_in_the_order_of_its_spine():
    assert text(zipped(BOOK)).splitlines() == [
        *("[Title: Tides]", "[Chapter 1 of 3: ../b.xhtml]", "Да"),
        "[Chapter 2 of 3: t/a 1.xhtml]",
        '[struck out: Ebb][Picture. file_read(path="FILE/O/i.png")]',
        "[Chapter 3 of 3: gone.xhtml]",
        "[This chapter is missing from the file. Ask for another copy.]",
    ]
    assert text(zipped(BOOK), "O/i.png") == "PNG"
    lock = {"META-INF/encryption.xml": '<e><CipherReference URI="b.xhtml"/></e>'}
    with pytest.raises(FileError, match="DRM"):
        text(zipped(BOOK | lock))


def test_a_notebook_gives_its_cells_and_what_they_put_out():
    outputs = [
        {"output_type": "stream", "name": "stdout", "text": ["1%\r", "done\n"]},
        {"data": {"text/plain": "<Figure>", "image/png": "UE5H\n"}},
        {"data": {"text/plain": "<Styler>", "text/html": ["10<sup>6</sup>"]}},
        {"ename": "KeyError", "evalue": "'a'", "traceback": ["\x1b[31mline 1\x1b[0m"]},
    ]
    cells = [
        {"cell_type": "markdown", "source": ["# Größe\n", "text"]},
        {"cell_type": "code", "execution_count": 7, "source": "plot()", "outputs": outputs},
        {"cell_type": "code", "execution_count": None, "source": "x", "outputs": []},
    ]
    data = json.dumps({"cells": cells, "nbformat": 4}).encode()
    assert text(data).splitlines()[1:] == [
        *("[Cell 1: markdown]", "# Größe", "text", "[Cell 2: code, run as [7]]", "plot()"),
        *("[Output]", "done", "[Output]", '[Picture. file_read(path="FILE/cell-2-output-2.png")]'),
        *("[Output]", "10^{6}", "[Error: KeyError: 'a']", "line 1", "[Cell 3: code, not run]", "x"),
    ]
    assert readers.member(data, "cell-2-output-2.png") == b"PNG"
    with pytest.raises(FileError, match="no whole notebook"):
        text(data[:-9])
