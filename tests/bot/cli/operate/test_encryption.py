"""Secrets at rest, as an owner meets them at the command line."""

import gzip
from contextlib import closing

import pytest
from dotenv import dotenv_values

from bot.config import settings_from
from bot.features.secrets.waiting import Waiting
from bot.operation.encryption import drop_unreadable, encrypt_stored, stored_values
from core.mcp.accounts import Account
from core.secrets.vault import Secret, Vault
from core.workspace import Workspace
from memory.cipher import Cipher
from memory.installation import open_installation
from memory.installation.teams import Install

KEY, OTHER = "a long key, with spaces and é", "another-long-random-key"
VALUES = (b"crm-value-4711", b"xoxb-team-value")


def in_the_clear(home):
    stored = b"".join(file.read_bytes() for file in home.rglob("*") if file.is_file())
    return [value for value in VALUES if value in stored]


def readable(home, key):
    vault = Vault(home / "workspaces/terminal/secrets.json", {}, Cipher(key))
    with closing(open_installation(home, Cipher(key))) as installation:
        tokens = [install.token for install in installation.teams().installs()]
    return tuple(each.encode() for each in [*(secret.value for secret in vault.all()), *tokens])


@pytest.fixture
async def world(at_terminal, worktop):
    """A home whose secret and team token were stored with no key."""
    at_terminal.settings["anthropic_api_key"] = at_terminal.settings["anthropic_base_url"] = ""
    await worktop(at_terminal, "secrets", "set", "CRM", VALUES[0].decode())
    with closing(open_installation(at_terminal.home)) as installation:
        installation.teams().install(Install("T1", "", VALUES[1].decode(), "U0"), "slack:U1")
    assert in_the_clear(at_terminal.home) == list(VALUES)
    return at_terminal


async def test_setup_makes_a_key_and_a_backup_leaves_it_out(world, worktop):
    _, said = await worktop(world, "setup", stdin="\n" * 9)
    key = dotenv_values(world.home / ".env")["WORKTOP_SECRET_KEY"]
    assert "Keep a copy" in said and key not in said
    assert not in_the_clear(world.home) and readable(world.home, key) == VALUES

    (world.home / ".env~").write_text(f"A=b\r\n# WORKTOP_SECRET_KEY = {key}", "utf-16")
    _, said = await worktop(world, "backup", str(archive := world.folder / "all.tar.gz"))
    assert "leaves out WORKTOP_SECRET_KEY" in said
    packed = gzip.decompress(archive.read_bytes()).replace(b"\0", b"")
    assert b"A=b" in packed and not [each for each in (key.encode(), *VALUES) if each in packed]

    world.settings["home"] = elsewhere = world.folder / "elsewhere"
    _, said = await worktop(world, "restore", str(archive))
    assert "First set WORKTOP_SECRET_KEY" in said
    _, said = await worktop(world, "setup", stdin="\n" * 9)
    assert "WORKTOP_SECRET_KEY is not set" in said and "Nothing was changed." in said
    assert readable(elsewhere, key) == VALUES


async def test_a_wrong_or_missing_key_is_named_and_destroys_nothing(world, worktop):
    world.settings |= {"secret_key": KEY, "anthropic_base_url": world.model.url}
    encrypt_stored(settings_from(world.environment()))
    assert not in_the_clear(world.home)

    for key, cause in (("", "is not set"), (OTHER, "is not the key")):
        world.settings["secret_key"] = key
        for command in ("run", "secrets set NEW new-value", "secrets delete CRM"):
            code, said = await worktop(world, *command.split())
            assert code == 2 and f"WORKTOP_SECRET_KEY {cause}" in said
    assert readable(world.home, KEY) == VALUES

    world.settings["previous_secret_key"] = KEY
    encrypt_stored(settings_from(world.environment()))
    assert readable(world.home, OTHER) == VALUES

    world.settings |= {"secret_key": KEY, "previous_secret_key": ""}
    assert "Deleted 2 of 2" in (await worktop(world, "secrets", "drop-unreadable", "--yes"))[1]
    assert (await worktop(world, "secrets", "set", "NEW", "new-value"))[0] == 0
    assert readable(world.home, KEY) == (b"new-value",)


async def test_every_file_of_credentials_is_carried_over_or_dropped_past_a_damaged_one(world):
    folder, damaged = world.home / "workspaces/terminal", world.home / "workspaces/a/secrets.json"
    with Account(folder, Cipher(), "tracker", "ann").records.editing() as values:
        values["tokens"] = VALUES[0].decode()
    Waiting(Workspace(folder, {})).hold("a message", VALUES[0].decode())
    damaged.parent.mkdir()
    damaged.write_text('[{"scope": ')

    world.settings["secret_key"] = KEY
    encrypt_stored(settings := settings_from(world.environment()))
    assert not in_the_clear(world.home) and len(stored_values(settings)) == 4

    world.settings["secret_key"] = OTHER
    drop_unreadable(settings := settings_from(world.environment()))
    assert not stored_values(settings) and damaged.read_text() == '[{"scope": '


def test_a_value_that_looks_encrypted_cannot_stop_a_bot_that_has_no_key(tmp_path):
    vault = Vault(tmp_path / "secrets.json", {})
    with pytest.raises(ValueError, match="Give the secret itself"):
        vault.put(Secret("shared", "A", Cipher(KEY).encrypt("anything")))
    assert vault.all() == []
