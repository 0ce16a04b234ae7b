import sqlite3
from contextlib import closing

import pytest

from memory.database import lock_wait
from memory.installation import open_installation
from memory.installation.teams import Install


@pytest.fixture
def installation(tmp_path):
    with closing(open_installation(tmp_path)) as opened:
        yield opened


def test_nothing_exists_until_it_is_used(installation, tmp_path):
    assert not installation.exists() and not list(tmp_path.iterdir())
    for action in "abc":
        installation.audit("terminal", "ann", action)
    assert installation.exists()
    assert [entry.action for entry in installation.audit_entries(2)] == ["b", "c"]
    assert installation.deeds(-1) == installation.audit_entries(3)


def test_a_team_is_served_only_while_the_settings_or_an_owner_allow_it(installation):
    install = Install("T1", "", "token", "U0")
    installation.teams().install(install, "slack:U1")
    assert installation.teams().serving("T1") is None
    assert installation.teams(["T1"]).serving("T1") == install
    installation.teams().allow("T1")
    assert installation.teams().serving("T1") == install


def test_a_locked_file_is_not_writable(installation, tmp_path):
    installation.check_writable()
    usual = lock_wait.set(0)
    with closing(sqlite3.connect(tmp_path / "installation.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(sqlite3.OperationalError, match="locked"):
            installation.check_writable()
    lock_wait.reset(usual)
