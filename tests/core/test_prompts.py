import pytest

from core.prompts import all_notes


def test_no_two_of_the_shipped_notes_share_a_name():
    assert {"new task", "replay"} <= all_notes().keys()


def test_a_file_s_title_is_no_part_of_any_note(tmp_path):
    (tmp_path / "a.md").write_text("# First\n\n## one\nOver\ntwo lines.\n")
    (tmp_path / "b.md").write_text("# Second\n\n## two\nShort.\n")
    assert all_notes(tmp_path) == {"one": "Over two lines.", "two": "Short."}


@pytest.mark.parametrize("second", ["a.md", "b.md"])
def test_a_name_defined_twice_is_an_error(tmp_path, second):
    for name in ("a.md", second):
        with (tmp_path / name).open("a") as file:
            file.write("## stopped\nSome words.\n")
    with pytest.raises(ValueError, match='"## stopped"'):
        all_notes(tmp_path)
