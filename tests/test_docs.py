import re
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[1]
PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]


def test_the_generated_files_match_the_code():
    # In a process of its own, since click remembers how a command's help was first asked for.
    check = [sys.executable, PROJECT / "scripts/reference.py", "--check"]

    assert subprocess.run(check, capture_output=True, text=True).stderr == ""


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_names_only_files_and_settings_that_exist(page):
    text = page.read_text(encoding="utf-8")
    prose = re.sub(r"```.*?```|`[^`]*`", "", text, flags=re.DOTALL)
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    paths = re.findall(r"`((?:bot|core|tests|bench|scripts|deploy)/[\w/.-]*)`", text)
    paths += re.findall(r"`(memory/[\w/]+\.py)`", text)  # Others are paths that the agent reads.
    known = (PROJECT / ".env.example").read_text(encoding="utf-8")

    assert [link for link in links if not (page.parent / link).exists()] == []
    assert [path for path in paths if not (PROJECT / path).exists()] == []
    assert [name for name in re.findall(r"WORKTOP_[A-Z_]+", text) if name not in known] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_links_only_to_headings_that_exist(page):
    def anchors(target):
        headings = re.findall(r"(?m)^#+ (.+)", target.read_text(encoding="utf-8"))
        return [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]

    links = re.findall(r"\]\(([\w/.-]*)#([^)]+)\)", page.read_text(encoding="utf-8"))

    assert [
        (name, anchor)
        for name, anchor in links
        if anchor not in anchors(page.parent / (name or page.name))
    ] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")

    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
