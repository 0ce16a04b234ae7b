"""SOPs as SKILL.md folders, and back.

Reading forgives the mistakes of real skills. Writing keeps to the format, and puts what the
format has no place for under `metadata.worktop`, so that reading it gives the same SOP again.
"""

import io
import os
import re
import zipfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from hashlib import sha256
from itertools import chain, count
from pathlib import Path
from typing import Any

import yaml

from core.files.text.decoding import text_of
from memory.codec import decode, encode, storable
from memory.knowledge.sops.procedure import File, Procedure, SavedScript, slug

MOST_FILES = 5000
MOST_MEGABYTES = 50
MOST_TEXT_MEGABYTES = 1
MOST_EXPANDED = 10_000_000
"""The most characters in front matter, with every alias written out."""

_SKILL, _OURS = "SKILL.md", "worktop"
_IGNORED = {".git", ".venv", "node_modules", "__pycache__", "__MACOSX", ".DS_Store"}
_LENGTHS = {"license": None, "compatibility": 500, "allowed-tools": None}
_FRONT = re.compile(r"(?s)\s*---[ \t]*\n(.*?\n)??(?:---|\.\.\.)[ \t]*(?:\n|\Z)(.*)")
_CLOSERS = {"[": "]", "{": "}", '"': '"', "'": "'"}


class SkillError(Exception):
    """Says what is wrong with one skill, and what to do."""


@dataclass(frozen=True)
class _Extras:
    """What `metadata.worktop` holds. The script's text is in the file at `paths[0]`."""

    name: str = ""
    description: str | None = None
    category: str = "general"
    read_only: bool = False
    front_matter: str = ""
    script: SavedScript | None = None
    paths: tuple[str, ...] = ()
    """The script's file, and then its helpers, which lie below the same folder."""
    judge: str = ""
    assets: str = ""
    """The folder that holds the kept files, and nothing else."""


def skill_files(folder: Path, note: Callable[[str], None]) -> Iterator[Path]:
    """The SKILL.md of this folder, or else of each skill at any depth below it."""
    for here, folders, names in os.walk(folder, onerror=lambda error: note(_unreadable(error))):
        if found := sorted(name for name in names if name.lower() == _SKILL.lower()):
            folders.clear()
            yield Path(here, found[0])
        folders[:] = sorted(set(folders) - _IGNORED)
        for link in (Path(here, name) for name in folders):
            if link.is_symlink() and not _within(link, folder):
                note(f"{link} is a link out of the folder, so it was left. Import it by itself.")


def read(file: Path, note: Callable[[str], None]) -> tuple[str, Procedure]:
    """The name and content of the skill whose SKILL.md this is."""
    try:
        if not (_within(file, file.parent) and file.is_file()):
            raise SkillError("It is not a file within its folder. Put the file itself there.")
        if file.stat().st_size > MOST_TEXT_MEGABYTES * 2**20:
            raise SkillError(f"It is over {MOST_TEXT_MEGABYTES} MB. Move some to references/.")
        if not (parts := _FRONT.fullmatch(text_of(file.read_bytes()) or "")):
            raise SkillError("It has no front matter. Begin it with a YAML block between two ---.")
        front, body = parts[1] or "", parts[2]
        fields = _fields(front)
        files = tuple(sorted(_files(file, note), key=lambda each: each.path))
    except OSError as error:
        raise SkillError(_unreadable(error)) from None
    name, description = fields.get("name") or file.resolve().parent.name, fields.get("description")
    if not (isinstance(description, str) and description.strip()):
        raise SkillError("It has no description. Add a line such as `description: What it does`.")
    if not (isinstance(name, str) and slug(name)):
        raise SkillError("Its name needs letters or digits. Give it one such as weekly-report.")
    plain = Procedure(description=storable(description.strip()), body=body, files=files)
    name, procedure = _restored(slug(name), plain, fields.get("metadata"))
    ours = _front(name, procedure) == front
    return name, procedure if ours else replace(procedure, front_matter=front)


def folder_of(name: str, procedure: Procedure) -> list[File]:
    """Every file of the SOP's skill, each with a path that begins with the skill's folder."""
    paths = _script_paths(name, procedure)
    body, files = procedure.body + _appendix(procedure.script, paths), [*procedure.files]
    assets = _assets_folder(procedure)
    body += _each_run(procedure.judge, assets)
    files += [replace(file, path=f"{assets}/{file.path}") for file in procedure.kept]
    if script := procedure.script:
        moved = (File("", storable(script.text).encode(), True), *script.helpers)
        files += [replace(file, path=path) for file, path in zip(moved, paths, strict=True)]
    files.append(File(_SKILL, storable(f"---\n{_front(name, procedure)}---\n{body}").encode()))
    if any({"", ".."} & set(file.path.split("/")) for file in files):
        raise SkillError(f"{name} has a file outside its folder, so it cannot be exported.")
    return [replace(file, path=f"{_valid_name(name)}/{file.path}") for file in files]


def zipped(procedures: Mapping[str, Procedure]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for file in (file for pair in procedures.items() for file in folder_of(*pair)):
            entry = zipfile.ZipInfo(file.path)
            entry.external_attr = (0o100755 if file.executable else 0o100644) << 16
            archive.writestr(entry, file.data, zipfile.ZIP_DEFLATED, 1)
    return buffer.getvalue()


def _files(skill: Path, note: Callable[[str], None]) -> Iterator[File]:
    folder, numbers, size = skill.parent, count(1), 0
    for here, folders, names in os.walk(folder, onerror=lambda error: note(_unreadable(error))):
        folders[:] = below = set(folders) - _IGNORED
        for path in (Path(here, name) for name in {*names, *folders} - _IGNORED):
            if path == skill or (path.name in below and not path.is_symlink()):
                continue
            if not (_within(path, folder) and path.is_file()):
                note(f"{path} is not a file within its skill, so it was left out.")
                continue
            size += (stat := path.stat()).st_size
            if next(numbers) > MOST_FILES or size > MOST_MEGABYTES * 2**20:
                raise SkillError(
                    f"A skill holds up to {MOST_FILES:,} files and {MOST_MEGABYTES} MB. Trim it."
                )
            name = storable(path.relative_to(folder).as_posix())
            yield File(name, path.read_bytes(), bool(stat.st_mode & 0o100))


def _within(path: Path, folder: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def _unreadable(error: OSError) -> str:
    return f"{error.filename} cannot be read ({error.strerror}). Check it and its permissions."


def _fields(front: str) -> dict[str, Any]:
    """Every scalar as text. An entry that is not YAML, such as `a: b: c`, is text as a whole."""
    if isinstance(whole := _yaml(front or "{}"), dict):
        return whole
    fields: dict[str, Any] = {}
    for entry in re.split(r"\n(?=[\w-]+:)", re.sub(r"(?m)^\t", "  ", front)):
        key, _, value = " ".join(entry.split()).partition(": ")
        if isinstance(parsed := _yaml(entry), dict | None):
            fields |= parsed or {}
        elif re.fullmatch(r"[\w-]+", key) and value and _CLOSERS.get(value[0], "") in value[1:]:
            fields[key] = value
        else:
            raise SkillError(f"Its front matter is not YAML at {entry.strip()[:60]!r}. Fix that.")
    return fields


def _yaml(text: str, *, typed: bool = False) -> object:
    """False if it is not YAML."""
    try:
        if "*" in text and _expanded(yaml.compose(text, yaml.BaseLoader), {}) > MOST_EXPANDED:
            raise SkillError("Its front matter repeats too much through aliases. Write it out.")
        return yaml.safe_load(text) if typed else yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, ValueError, RecursionError):
        return False


def _expanded(node: yaml.Node | None, known: dict[yaml.Node, int]) -> int:
    """A node's size with its aliases written out. Any node costs as much as 100 characters."""
    if node is None or isinstance(node, yaml.ScalarNode):
        return 100 + len(node.value) if node else 0
    if node not in known:
        inner = chain(*node.value) if isinstance(node, yaml.MappingNode) else node.value
        known[node] = 100 + sum(_expanded(each, known) for each in inner)
    return known[node]


def _front(name: str, procedure: Procedure) -> str:
    """Valid front matter: the imported one as it came, if it still says everything."""
    old, script = _fields(procedure.front_matter), procedure.script
    fields: dict[str, Any] = {"name": _valid_name(name)}
    fields["description"] = _valid_description(procedure.description, name)
    given = old.pop("metadata", {})
    metadata = given if isinstance(given, dict) else {"metadata": given}
    metadata.pop(_OURS, None)
    for key, value in old.items():
        if key == "allowed-tools" and isinstance(value, list):
            value = " ".join(map(_text, value))
        if key in _LENGTHS and isinstance(value, str) and value:
            fields[key] = value[: _LENGTHS[key]]
        elif key not in fields:
            metadata.setdefault(key, value)
    if metadata := {key: _text(value) for key, value in metadata.items()}:
        fields["metadata"] = metadata
    described = procedure.description == fields["description"]
    extras = _Extras(
        name="" if name == fields["name"] else name,
        description=None if described else procedure.description,
        category=procedure.category,
        read_only=procedure.read_only,
        script=script and replace(script, text="", helpers=()),
        paths=_script_paths(name, procedure),
        judge=procedure.judge,
        assets=_assets_folder(procedure),
    )
    if extras == _Extras() and _yaml(procedure.front_matter, typed=True) == fields:
        return procedure.front_matter
    kept = vars(replace(extras, front_matter=procedure.front_matter))
    if kept := {key: value for key, value in kept.items() if value != getattr(_Extras, key)}:
        fields["metadata"] = metadata | {_OURS: encode(kept)}
    return _dump(fields)


def _restored(name: str, plain: Procedure, metadata: object) -> tuple[str, Procedure]:
    """Restore what an export put in the metadata. An edited name or description is kept."""
    if not (isinstance(metadata, dict) and _OURS in metadata):
        return name, plain
    files = {file.path: file for file in plain.files}
    try:
        extras = decode(_Extras, metadata[_OURS])
        if script := extras.script:
            main, *helpers = (files.pop(path) for path in extras.paths)
            start = main.path.rfind("/") + 1
            moved = tuple(replace(helper, path=helper.path[start:]) for helper in helpers)
            script = replace(script, text=main.data.decode(), helpers=moved)
    except KeyError as missing:
        raise SkillError(f"Its file {missing} is gone. Put it back, or export it again.") from None
    except (ValueError, TypeError, RecursionError):
        raise SkillError("Its metadata.worktop is damaged. Delete that entry.") from None
    folder = f"{extras.assets}/"
    kept = [files.pop(path) for path in list(files) if path.startswith(folder)]
    body = plain.body.replace(_appendix(script, extras.paths), "")
    name = slug(extras.name) if _valid_name(slug(extras.name)) == name else name
    whole = plain.description if extras.description is None else extras.description
    untouched = _valid_description(whole, name) == plain.description
    return name, Procedure(
        description=whole if untouched else plain.description,
        body=body.replace(_each_run(extras.judge, extras.assets), ""),
        category=extras.category,
        script=script,
        read_only=extras.read_only,
        files=tuple(files.values()),
        front_matter=extras.front_matter,
        judge=extras.judge,
        kept=tuple(replace(file, path=file.path.removeprefix(folder)) for file in kept),
    )


def _script_paths(name: str, procedure: Procedure) -> tuple[str, ...]:
    """Where the script and its helpers go: side by side, and on no other file."""
    if not (script := procedure.script):
        return ()
    helpers, taken = [file.path for file in script.helpers], {file.path for file in procedure.files}
    main = f"{_valid_name(name)}.{'sh' if script.type == 'bash' else 'py'}"
    while main in helpers:
        main = f"_{main}"
    folder = "scripts"
    while taken & set(paths := tuple(f"{folder}/{path}" for path in (main, *helpers))):
        folder += f"/{_OURS}"
    return paths


def _appendix(script: SavedScript | None, paths: tuple[str, ...]) -> str:
    """The section of SKILL.md that tells another agent how to use the script."""
    if not script:
        return ""
    lines = [f"`{paths[0]}` does all of this."]
    if script.usage:
        lines.append(f"Usage: {' '.join(script.usage.split())}")
    if script.packages:
        lines.append(f"It needs: {', '.join(script.packages)}.")
    return "\n\n## Script\n\n" + "\n".join(lines) + "\n"


def _assets_folder(procedure: Procedure) -> str:
    """Where the kept files go: a folder that no other file is in."""
    taken = {file.path.split("/")[0] for file in procedure.files}
    free = (name for n in count() if (name := "assets" + "_" * n) not in taken)
    return next(free) if procedure.kept else ""


def _each_run(judge: str, assets: str) -> str:
    """The section of SKILL.md that tells another agent what every run takes."""
    lines = [f"Copy the files of `{assets}/` into the working folder."] if assets else []
    lines += [f"This needs your judgement: {judge}"] if judge else []
    return "\n\n## At each run\n\n" + "\n".join(lines) + "\n" if lines else ""


def _valid_name(name: str) -> str:
    if name.isascii():
        return name
    words = "-".join(re.findall(r"[a-z0-9]+", name))[:55].rstrip("-") or "sop"
    return f"{words}-{sha256(name.encode()).hexdigest()[:8]}"


def _valid_description(description: str, name: str) -> str:
    # Anthropic's validator refuses angle brackets, so their full-width forms stand in.
    text = (description.strip() or name).replace("<", "＜").replace(">", "＞")
    return text if len(text) <= 1024 else f"{text[:1023]}…"


def _text(value: object) -> str:
    return value if isinstance(value, str) else _dump(value, flow=True).strip()


def _dump(value: object, *, flow: bool = False) -> str:
    # YAML reads some Unicode line ends as spaces unless they are escaped.
    for unicode in (True, False):
        text = yaml.safe_dump(
            value, allow_unicode=unicode, sort_keys=False, width=2**30, default_flow_style=flow
        )
        if not re.search("[\x85\u2028\u2029]", text):
            break
    return text
