"""Import and export SOPs as SKILL.md folders on this machine. One that fails stops no other."""

import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from bot.commands.command import Caller, CommandError
from bot.commands.sweeps import start_sweeps
from bot.features.sops.auditing import audit
from bot.features.sops.changing import author
from core import skills
from memory.knowledge.sops.procedure import Sop
from memory.records.sweeps import Withdrawal

Tell = Callable[[str], None]


def import_skills(caller: Caller, path: Path, tell: Tell, warn: Tell) -> bool:
    """Whether every skill came in. Each is unverified until it is used with success."""
    store, seen, all_ok = caller.workspace.store, dict[str, Path](), True
    alone = path.is_file() and path.suffix.lower() == ".md"
    if not (files := [path] if alone else list(skills.skill_files(path, warn))):
        raise CommandError(f"{path} holds no SKILL.md. Give a skill's folder, unzipped, or many.")
    for file in files:
        try:
            name, procedure = skills.read(file, warn)
            if seen.setdefault(name, file) != file:
                raise skills.SkillError(f"{seen[name]} is named {name} too. Rename one of them.")
        except skills.SkillError as error:
            warn(f"{file} was not imported. {error}")
            all_ok = False
            continue
        with store.db.transaction():
            saved = store.sops.save(caller.scope, author(caller), name, procedure)
            name = saved.entry.name
            if saved.change == "replaced":
                store.sweeps.add(Withdrawal(caller.scope.name, (name,)))
        start_sweeps(caller)
        if saved.change != "unchanged":
            audit(caller, "import", saved.entry)
        said = {
            "added": f"Imported {name}.",
            "replaced": f"Updated {name}; `worktop sops undo {name}` takes that back.",
            "unchanged": f"{name} is here already, unchanged.",
        }
        tell(said[saved.change])
    return all_ok


def export_skills(sops: Iterable[Sop], to: Path, tell: Tell, warn: Tell, *, force: bool) -> bool:
    """Whether every SOP went out."""
    all_ok = True
    for sop in sops:
        try:
            tell(f"Exported {sop.name} to {_write(sop, to, force)}")
        except (skills.SkillError, OSError) as error:
            warn(f"{sop.name} was not exported. {error}")
            all_ok = False
    return all_ok


def _write(sop: Sop, to: Path, force: bool) -> Path:
    files = {to / file.path: file for file in skills.folder_of(sop.name, sop.procedure)}
    folder = [*files][-1].parent
    if folder.is_dir() and any(folder.iterdir()):
        if all(path.is_file() and path.read_bytes() == file.data for path, file in files.items()):
            return folder
        if not (folder / "SKILL.md").exists():
            raise skills.SkillError(f"{folder} holds something else. Export to another folder.")
        if not force:
            raise skills.SkillError(f"{folder} exists and differs. --force replaces it.")
        shutil.rmtree(folder)
    for path, file in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o777 if file.executable else 0o666, exist_ok=False)
        path.write_bytes(file.data)
    return folder
