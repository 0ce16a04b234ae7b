import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.browser.errors import BrowserError
from core.browser.layout import Control, Line, Zone, difference, render


def scan(lines, *, keyword="", page=1, limit=10_000, mask=str):
    return render("URL: x", lines, keyword=keyword, page=page, limit=limit, mask=mask)


def every_page(lines, **options):
    first = scan(lines, **options)
    count = int(found[1]) if (found := re.search(r"Page 1 of (\d+)", first)) else 1
    return [first, *(scan(lines, page=page, **options) for page in range(2, count + 1))]


shapes = st.tuples(
    st.integers(1, 900), st.sampled_from(Zone), st.sampled_from(Control), st.booleans()
)


@given(st.lists(shapes, max_size=40), st.integers(1000, 10_000))
def test_pages_keep_the_limit_and_together_hold_every_word_once(shapes, limit):
    lines = [
        Line(" ".join(f"w{at}x{n}" for n in range(size // 3 + 1)) + " [1: a]\x01(/b)\x02", *rest)
        for at, (size, *rest) in enumerate(shapes)
    ]
    pages = every_page(lines, limit=limit)
    assert max(map(len, pages)) <= limit
    words = re.compile(r"w\d+x\d+")
    assert sorted(words.findall(" ".join(pages))) == sorted(words.findall(repr(lines)))


def test_a_secret_is_masked_even_where_a_page_ends_inside_it():
    lines = [Line("x" * 1995 + "hunter2hunter2" * 2000)]
    text = "".join(every_page(lines, mask=lambda text: text.replace("hunter2hunter2", "[secret]")))
    assert "[secret]" in text
    assert "hunt" not in text


def test_a_secret_of_several_lines_is_masked():
    lines = [Line("BEGIN KEY"), Line("abc"), Line("END KEY")]
    assert "abc" not in scan(lines, mask=lambda text: text.replace("BEGIN KEY\nabc", "[secret]"))


def test_a_search_box_below_a_long_text_is_on_the_first_page():
    text = [Line(f"Paragraph {n}. " + "Words. " * 40) for n in range(200)]
    first = scan([*text, Line("[9 search: Find]", Zone.MARGIN, Control.ENTRY)])
    assert "Paragraph 0." in first
    assert "[9 search: Find]" in first
    assert "scan with page=2" in first


def test_link_targets_give_way_to_text_and_a_keyword_brings_them_back():
    lines = [
        Line(f"Some text, [{n}: topic {n}]\x01(/topics/{n})\x02, and more.") for n in range(900)
    ]
    assert "/topics/150" not in scan(lines)
    assert "[150: topic 150]" in scan(lines)
    assert "[150: topic 150](/topics/150)" in scan(lines, keyword="text, topic 150")


def test_a_keyword_shows_a_row_with_the_head_of_its_table():
    rows = [Line("| City | Beds |"), *(Line(f"| Town {n} | {n} |") for n in range(500))]
    found = scan(rows, keyword="TOWN 321")
    assert "| City | Beds |" in found
    assert "| Town 321 | 321 |" in found
    assert "Town 100" not in found
    assert "Nothing visible matches" in scan(rows, keyword="village")


def test_a_page_past_the_end_names_the_last():
    with pytest.raises(BrowserError, match="the last is 1"):
        scan([Line("short")], page=2)


def test_a_changed_field_is_reported_once():
    before = [Line("[1 text: Name]"), Line("Draft"), Line("Footer")]
    after = [Line('[1 text: Name = "Ada"]'), Line("Footer")]
    changes = difference(before, after, str)
    assert changes == ["New or changed:", '[1 text: Name = "Ada"]', "Gone:", "Draft"]
