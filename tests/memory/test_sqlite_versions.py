import sqlite3
import struct
from contextlib import closing

import pytest
from click.testing import CliRunner

from bot.cli import main
from memory.database import Database, checkpoints, sqlite_version


@pytest.fixture
def version(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WORKTOP_HOME", str(tmp_path / "home"))

    def pretend(text):
        monkeypatch.setattr(sqlite3, "sqlite_version", text)
        monkeypatch.setattr(sqlite3, "sqlite_version_info", tuple(map(int, text.split("."))))

    return pretend


@pytest.mark.parametrize("words", ["", "run", "ask Hello", "setup", "sops list", "doctor"])
def test_rhel_9s_sqlite_is_refused_with_the_remedy_before_any_file_is_made(
    version, tmp_path, words
):
    version("3.34.1")
    result = CliRunner().invoke(main, words.split())
    assert result.exit_code == (1 if words == "doctor" else 2)
    assert "has 3.34.1" in result.output and "uv tool install --managed-python" in result.output
    assert not list(tmp_path.iterdir())


def test_which_versions_have_the_wal_reset_bug(version):
    for text in ("3.37.2", "3.44.5", "3.45.1", "3.50.6", "3.51.2"):
        version(text)
        assert sqlite_version.has_wal_reset_bug(), text
    for text in ("3.44.6", "3.50.7", "3.51.3", "3.53.0"):
        version(text)
        assert not sqlite_version.has_wal_reset_bug(), text


def uncopied_frames(db):
    """From the header of the log's index: the last frame, less those that a checkpoint copied."""
    with open(f"{db.path}-shm", "rb") as index:
        last, copied = struct.unpack("16xI76xI", index.read(100))
    return last - copied


def test_a_short_command_leaves_checkpoints_to_the_bot(version, tmp_path, monkeypatch):
    bot = Database(tmp_path / "worktop.db")
    bot.execute("CREATE TABLE filler (data)")

    def write_much(**_):
        with closing(Database(bot.path)) as beside:
            beside.execute("INSERT INTO filler VALUES (zeroblob(5000000))")

    monkeypatch.setattr("bot.cli.operate.audit.audit.callback", write_much)
    assert CliRunner().invoke(main, ["audit"]).exit_code == 0
    assert uncopied_frames(bot) > 1000
    bot.execute("INSERT INTO filler VALUES (1)")
    assert uncopied_frames(bot) == 0
    bot.close()


def test_the_log_is_never_emptied_from_the_state_in_which_a_writer_could_restart_it(tmp_path):
    db, seen = Database(tmp_path / "worktop.db"), []
    db.execute("CREATE TABLE filler (data)")
    with closing(sqlite3.connect(db.path, isolation_level=None)) as connection:
        connection.executescript("PRAGMA wal_autocheckpoint = 1; PRAGMA wal_checkpoint")
        assert uncopied_frames(db) == 0
        connection.set_trace_callback(
            lambda sql: seen.append(uncopied_frames(db)) if "TRUNCATE" in sql else None
        )
        assert checkpoints.empty_log(connection)
        assert connection.execute("PRAGMA wal_autocheckpoint").fetchone() == (1,)
    assert seen == [1] and (tmp_path / "worktop.db-wal").stat().st_size == 0
    db.close()
