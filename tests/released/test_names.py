"""Each public name of a release is still where it was, unless `gone.txt` says why not."""

import ast
import importlib
import inspect
from pathlib import Path
from pkgutil import resolve_name

import pytest

from bot.messages import Address
from core.context.clipping import fits
from memory.moved import MOVED

PROJECT, RELEASE = Path(__file__).parents[2], Path(__file__).with_name("a45eb1e")
NAMES = {
    module: names
    for module, *names in map(str.split, (RELEASE / "names.txt").read_text().splitlines())
    if module != "core.files.parsers.speech"  # It needs the voice extra.
}
GONE = {line.split()[0] for line in (RELEASE / "gone.txt").read_text().splitlines()}


def is_there(module, name=None):
    try:
        found = importlib.import_module(module)
    except ModuleNotFoundError:
        return False
    return name is None or hasattr(found, name)


def test_only_what_is_listed_has_gone():
    missing = {module for module in NAMES if not is_there(module)}
    missing |= {
        f"{module}:{name}"
        for module in NAMES.keys() - missing
        for name in NAMES[module]
        if not is_there(module, name)
    }
    assert missing == GONE


def test_an_old_path_gives_the_very_same_module():
    for old, new in MOVED.items():
        if new and ":" not in old:
            assert importlib.import_module(old) is importlib.import_module(new)


def test_a_renamed_keyword_leads_to_one_that_exists():
    for old, new in MOVED.items():
        if old.endswith(")"):
            assert new in inspect.signature(resolve_name(old.partition("(")[0])).parameters
    assert fits("word " * 50, weight=500) and not fits("word " * 50, weight=5)


async def test_the_parts_of_a_service_have_their_old_attributes(on_telegram):
    service = (await on_telegram.start()).service
    for old in MOVED:
        owner, _, attribute = old.partition(":")[2].partition(".")
        if old.startswith("bot.") and attribute.isidentifier():
            assert hasattr(
                service if owner == "Service" else getattr(service, owner.lower()), attribute
            )


async def test_a_service_has_its_old_methods(on_telegram, caplog):
    service = (await on_telegram.start()).service
    address = Address("telegram", "1001", "1001", "")
    assert service.adapter(address).platform == "telegram"
    assert service.latest(address) == address

    service.audit(service.workspaces.named("telegram-1001"), "telegram:1001", "looked")
    [entry] = service.installation.audit_entries(1)
    assert (entry.workspace, entry.action) == ("telegram-1001", "looked")

    service.trouble("telegram", "The token was refused.", but=address)
    service.lane_failed(("telegram-1001", 7), OSError("full"))
    assert "The token was refused." in caplog.text
    assert "The database of telegram-1001 cannot be used" in caplog.text


def test_a_name_that_never_was_is_still_an_error():
    with pytest.raises(ImportError):
        from bot.runtime.keyed_workers import Nothing  # noqa: F401


def test_our_own_code_uses_no_old_name():
    old = {(MOVED.get(m) or m, n) for m, _, n in (name.partition(":") for name in MOVED) if n}
    used = []
    peers = set((PROJECT / "bench/.cache").rglob("*.py"))
    for folder in ("bot", "core", "memory", "bench", "scripts", "tests"):
        for file in set((PROJECT / folder).rglob("*.py")) - {Path(__file__), *peers}:
            for node in ast.walk(ast.parse(file.read_text())):
                if isinstance(node, ast.ImportFrom):
                    used += [
                        (file.name, node.module, alias.name)
                        for alias in node.names
                        if {node.module, f"{node.module}.{alias.name}"} & MOVED.keys()
                        or (node.module, alias.name) in old
                    ]
    assert used == []
