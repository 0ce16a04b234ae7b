"""A file goes out under a readable name, whatever bytes its own has."""

import pytest

from bot.work.outgoing_files import enclose
from core.sandbox import filesystem
from core.sandbox.place import Place
from core.secrets.masking import Masker
from memory.knowledge.sops.procedure import Author, Procedure, SavedScript
from memory.scope import Scope

NAMES = {
    b"caf\xe9.txt": "café.txt",
    b"caf\xe8.txt": "cafè.txt",
    b"\xe9t\xe9/sum.txt": "sum.txt",
    b"at-12:30.txt": "at-12:30.txt",
    b"#1 (50%41).txt": "#1 (50%41).txt",
    b"two\nlines.txt": "two_lines.txt",
    "a\u202etxt.exe".encode(): "a_txt.exe",
    b"www.notes.txt": "www.notes.txt",
}


async def test_a_replay_sends_files_whatever_their_names(either):
    await either.start()
    chat = either.chat(shared=either.platform == "slack")
    await chat.asks("/help", "Send me a task")
    code = f"import os; os.mkdir(b'\\xe9t\\xe9')\nfor n in {list(NAMES)}: open(n, 'wb').write(n)"
    procedure = Procedure(
        description="Makes files", body="Run it.", script=SavedScript(code + "\nprint('Made')")
    )
    either.store().sops.save(Scope(), Author(chat.id_of("owner")), "make", procedure)

    await chat.asks("/sops run make", "Made")
    await either.settled()

    assert chat.files() == {shown: name for name, shown in NAMES.items()}
    stored = either.store().journal.of_task(1)[-1].files
    assert {"caf\\xe9.txt", "caf\\xe8.txt"} <= set(stored)


@pytest.mark.parametrize(
    "link", ["caf%E9.txt", "café.txt", "caf\ufffd.txt", "caf\\xe9.txt", "caf\\udce9.txt"]
)
def test_a_link_finds_a_latin_1_name_however_it_was_printed(tmp_path, link):
    place = Place(tmp_path, "1")
    filesystem.write_file(place, "caf\udce9.txt", b"menu")

    text, [file] = enclose(place, f"See [the menu]({link})", Masker({}))

    assert (text, file.name, file.data) == ("See the menu (`café.txt`)", "café.txt", b"menu")
