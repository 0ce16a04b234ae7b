"""`/sops export`. In chat it runs on the event loop, so it has limits."""

from collections.abc import Iterator, Sequence

from bot.commands.command import Caller, CommandError, Reply
from bot.commands.finding_sops import find, visible_names
from bot.layout import count, line
from bot.messages import File
from memory.knowledge.sops.procedure import Procedure, SavedScript, Sop

MOST_SOPS, MOST_FILES, MOST_MEGABYTES = 200, 2000, 10
MOST_YAML = 50_000
"""Characters of descriptions, usage lines and imported front matter. YAML is slow."""


def export(caller: Caller, names: str = "") -> Reply:
    from core.skills import SkillError, zipped

    procedures = _within_limits(chosen(caller, names.split()))
    try:
        data = zipped(procedures)
    except SkillError as error:
        raise CommandError(line(str(error))) from None
    file = File(f"{next(iter(procedures)) if len(procedures) == 1 else 'sops'}.zip", data)
    return Reply(f"Exported {count(len(procedures), 'SOP')} in the SKILL.md format.", files=(file,))


def chosen(caller: Caller, names: Sequence[str]) -> Iterator[Sop]:
    """The named SOPs, or with no name, all. Each is read only when it is wanted."""
    if not (names := names or visible_names(caller)):
        raise CommandError("There are no SOPs yet, so nothing was exported.")
    return (find(caller, name) for name in dict.fromkeys(names))


def _within_limits(sops: Iterator[Sop]) -> dict[str, Procedure]:
    procedures, files, size, yaml = {}, 0, 0, 0
    for number, sop in enumerate(sops, 1):
        procedures[sop.name] = each = sop.procedure
        script = each.script or SavedScript("")
        files += len(each.all_files)
        size += len(each.body) + len(script.text) + sum(len(f.data) for f in each.all_files)
        yaml += len(each.description) + len(each.front_matter) + len(script.usage)
        for used, most, what in (
            (number, MOST_SOPS, "SOPs"),
            (files, MOST_FILES, "files"),
            (size / 10**6, MOST_MEGABYTES, "MB"),
            (yaml, MOST_YAML, "characters of descriptions and front matter"),
        ):
            if used > most:
                raise CommandError(
                    f"That is over {most:,} {what}. Name fewer SOPs, or use `worktop sops export`."
                )
    return procedures
