import pytest

from memory.database import Database
from memory.knowledge.facts import Facts
from memory.knowledge.lessons import Lessons
from memory.knowledge.sops import Sops
from memory.knowledge.sops.uses import Uses


@pytest.fixture
def db(tmp_path):
    database = Database(tmp_path / "workspace.db")
    database.execute("PRAGMA synchronous = OFF")
    yield database
    database.close()


@pytest.fixture
def facts(db):
    return Facts(db)


@pytest.fixture
def sops(db):
    return Sops(db)


@pytest.fixture
def uses(db):
    return Uses(db)


@pytest.fixture
def lessons(db):
    return Lessons(db)
