"""The texts that the model wrote out itself.

A file's date or place cannot tell: a script may have unpacked, fetched or copied what it made.
"""

from collections.abc import Iterable
from pathlib import PurePosixPath

from core.task import Task
from memory.records.events import Event, Started


def authored(task: Task) -> list[str]:
    """From the conversation that the model still sees, and from all of this task."""
    return [*_texts(task.view), *_texts(task.events)]


def _texts(events: Iterable[Event]) -> list[str]:
    """Its scripts, and each file as its writes and patches alone would have left it."""
    scripts: list[str] = []
    files: dict[str, str] = {}
    for call in (event.call for event in events if isinstance(event, Started)):
        given = {key: value for key, value in call.arguments.items() if isinstance(value, str)}
        name = PurePosixPath(given.get("path", "")).name
        if call.tool == "code_run":
            scripts.append(given.get("script", ""))
        elif call.tool == "file_write":
            old, new = files.get(name, ""), given.get("content", "")
            match given.get("mode"):
                case "append":
                    files[name] = old + new
                case "prepend":
                    files[name] = new + old
                case _:
                    files[name] = new
        elif call.tool == "file_patch" and (old := given.get("old_content", "")):
            known = (files.get(name, ""), *reversed(scripts))
            if text := next((text for text in known if old in text), ""):
                files[name] = text.replace(old, given.get("new_content", ""), 1)
    return [*scripts, *files.values()]
