import re
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from core import skills
from memory.knowledge.sops.procedure import File, Procedure, SavedScript

CLEAN = "---\nname: menu-cards\ndescription: Print the café's menu\n---\n\n# Menu\n\nFold it.\n"


def write(folder, files):
    for file in files:
        path = folder / file.path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(file.data)
        path.chmod(0o755 if file.executable else 0o644)


def read(folder, notes=None):
    note = pytest.fail if notes is None else notes.append
    [file] = skills.skill_files(folder, note)
    return skills.read(file, note)


def skill(folder, text, name="SKILL.md"):
    write(folder, [File(f"some/folder/{name}", text if isinstance(text, bytes) else text.encode())])
    return read(folder)


def exported(name, procedure):
    """The files, after checking them against the format and that they read back the same."""
    files = skills.folder_of(name, procedure)
    folder = files[-1].path.removesuffix("/SKILL.md")
    fields = yaml.safe_load(files[-1].data.decode().split("\n---\n")[0])
    assert fields.pop("name") == folder
    assert re.fullmatch(r"(?=.{1,64}$)[a-z0-9]+(-[a-z0-9]+)*", folder)
    assert not {"<", ">"} & set(fields["description"])
    assert 0 < len(fields.pop("description").strip()) <= 1024
    assert all(isinstance(value, str) for value in fields.pop("metadata", {}).values())
    assert set(fields) <= {"license", "compatibility", "allowed-tools"}
    with tempfile.TemporaryDirectory() as scratch:
        write(Path(scratch), files)
        assert read(Path(scratch)) == (name, procedure)
    return files


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_a_skill_saved_on_windows_reads_like_a_clean_one(tmp_path, codec):
    name, procedure = skill(tmp_path, CLEAN.replace("\n", "\r\n").encode(codec), "skill.md")
    assert (name, procedure.description) == ("menu-cards", "Print the café's menu")
    assert exported(name, procedure)[-1].data == CLEAN.encode()


def test_a_skill_in_a_windows_code_page_is_read(tmp_path):
    body = "Le café de la gare est fermé à midi, désolé.\n"
    assert skill(tmp_path, (CLEAN + body).encode("cp1252"))[1].body.endswith(body)


@pytest.mark.parametrize(
    ("front", "description"),
    [
        ("description: Use when: the menu\n  changes", "Use when: the menu changes"),
        ("description: >\n  Folded\n  text\nargument-hint: [day] [size]", "Folded text"),
        ('description: "Menu" cards\nallowed-tools:\n\t- Read\n\t- Bash', '"Menu" cards'),
        ("description: 2024\nversion: 1.10\nmetadata: {tags: [a, b], n: 1}", "2024"),
        (f"description: {'long ' * 400}end\nlicense: MIT", f"{'long ' * 400}end"),
        ("# A comment\ndescription: 'Quoted'\nlicense: MIT", "Quoted"),
    ],
)
def test_loose_front_matter_comes_in_and_goes_out_valid(tmp_path, front, description):
    name, procedure = skill(tmp_path, f"\n---\nname: Menu Cards\n{front}\n---\nFold.\n---\nCut.")
    assert (name, procedure.description) == ("menu-cards", description)
    assert procedure.body == "Fold.\n---\nCut."
    exported(name, procedure)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# Only Markdown\n", "no front matter"),
        (b"\0\1\2\xff" * 50, "no front matter"),
        ("---\nname: a\n---\n", "no description"),
        ("---\nname: [open\ndescription: b\n---\n", "not YAML at 'name: [open'"),
        ("---\n- a list\n---\n", "not YAML"),
        ("---\nname: '!!'\ndescription: b\n---\n", "name needs letters"),
        ("---\ndescription: b\nmetadata: {worktop: x}\n---\n", "damaged"),
        (CLEAN + "x" * 2**20, "over 1 MB"),
    ],
    ids=range(8),
)
def test_a_broken_skill_says_what_is_wrong(tmp_path, text, cause):
    with pytest.raises(skills.SkillError, match=re.escape(cause)):
        skill(tmp_path, text)


def test_files_come_along_but_no_link_leads_out(tmp_path):
    files = (File("assets/logo.png", b"\x89PNG\0\r\n"), File("scripts/cut.sh", b"ls\r\n", True))
    folder, outside, notes = tmp_path / "all/menu", tmp_path / "outside", []
    write(folder, [*files, File("SKILL.md", CLEAN.encode()), File(".git/HEAD", b"ref")])
    write(outside, [File("SKILL.md", CLEAN.encode())])
    (folder / "key").symlink_to(outside / "SKILL.md")
    (folder / "more").symlink_to(outside)
    (folder.parent / "linked").symlink_to(outside)
    name, procedure = read(folder.parent, notes)
    assert procedure.files == files
    assert sorted(Path(note.split()[0]).name for note in notes) == ["key", "linked", "more"]
    exported(name, procedure)


def test_what_is_edited_after_an_export_wins_over_what_was_set_aside(tmp_path):
    file = exported("月报", Procedure(description="x" * 2000, body="Sum.", category="sales"))[-1]
    text = re.sub("(?m)^name.*\ndescription.*", "name: a\ndescription: Short", file.data.decode())
    name, procedure = skill(tmp_path, text)
    assert (name, procedure.description, procedure.category) == ("a", "Short", "sales")
    exported(name, procedure)


def test_a_file_path_cannot_leave_the_export():
    script = SavedScript("pass", helpers=(File("../../x.py", b""),))
    with pytest.raises(skills.SkillError, match="outside"):
        skills.folder_of("a", Procedure(description="b", body="c", script=script))


TEXT = st.lists(st.sampled_from([*"a月 \n\t:#'\"\\\x85\u2028😀", "\n---\n", "x" * 600])).map(
    "".join
)
HELPERS = (File("report.py", b"import os"), File("lib/a.py", b"\xff", True))
SCRIPTS = st.builds(
    SavedScript,
    TEXT,
    st.sampled_from(["python", "bash"]),
    TEXT,
    st.sampled_from([(), HELPERS]),
    st.sampled_from([(), ("openpyxl>=3",)]),
    st.sampled_from([(), ("CRM_TOKEN",)]),
)


@given(
    st.sampled_from(["report", "123", "no", "月报", "a" * 62 + "-月"]),
    st.builds(Procedure, description=TEXT, body=TEXT, read_only=st.booleans()),
    st.none() | SCRIPTS,
    st.sampled_from([(), (File("scripts/report.py", b"other"),)]),
)
def test_any_sop_exports_as_a_valid_skill_and_returns_whole(name, procedure, script, files):
    exported(name, replace(procedure, script=script, files=files))


def test_angle_brackets_leave_an_exported_description_and_come_back(tmp_path):
    procedure = Procedure(description="Flag stock < 5 in <file>", body="Look.\n")
    files = skills.folder_of("low-stock", procedure)
    assert "description: Flag stock ＜ 5 in ＜file＞\n" in files[-1].data.decode()
    write(tmp_path, files)
    assert read(tmp_path) == ("low-stock", procedure)
