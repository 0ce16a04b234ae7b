"""The files that go out with an answer: those that it links to in the scope's own folder."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import PurePosixPath
from typing import BinaryIO
from urllib.parse import unquote

from bot.layout import line
from bot.markdown import TangledError, new_parser, parse
from bot.messages import File
from bot.runtime.queues.copies import Copy, checked_copy
from bot.shortening import opening, without_long_tables
from core.files import names
from core.sandbox.place import Place
from core.secrets.masking import Masker

LONGEST_ANSWER = 16_000
"""A longer one arrives as a file, with its opening."""
_LONGEST_TARGET = 1000
# The parser does not tell where a link stands, and takes none whose file name holds a space.
_LINK = re.compile(
    r"(?<!`)(?P<ticks>`+)(?!`).{1,1000}?(?<!`)(?P=ticks)(?!`)|\\."
    r"|!?\[(?P<label>(?:\\.|[^\[\]\\]|\[[^\[\]]{0,300}\]){0,300})\]"
    r"(?:\((?P<target>(?:<[^<>\n]*>|\\.|[^()<\\\n]|\([^()\n]*\)){1,1000})\)|\[(?P<name>[^\[\]]*)\])?",
    re.DOTALL,
)


def _in_memory(name: str, source: BinaryIO, size: int) -> File:
    return File(name, source.read(size))


def enclose(
    place: Place, answer: str, mask: Masker, copy: Copy = _in_memory
) -> tuple[str, list[File]]:
    """The text to post, and its files. It reads from disk, so call it off the event loop."""
    files: dict[PurePosixPath, File] = {}
    problems: dict[str, str] = {}

    @cache
    def take(link: str) -> str | None:
        try:
            path = names.find(place, link)
            if path not in files:
                files[path] = checked_copy(place, path, len(files), mask, copy)
            return files[path].name
        except OSError as error:
            # A link without a file's ending is more likely a part of some site or repository.
            elsewhere = isinstance(error, FileNotFoundError) or link.startswith("/")
            if elsewhere and not re.search(r"\.\w{1,8}$", link):
                return None
            shown = names.readable(link.removeprefix("./"))
            problems[link] = f"Not sent: {line(shown)} ({(error.strerror or '').lower()})."
            return shown

    text = _unlinked(answer, take) if "](" in answer or "]:" in answer else answer
    enclosed = list(files.values())
    if len(text) > LONGEST_ANSWER:
        text, rest = without_long_tables(mask(text))
        if len(text) > LONGEST_ANSWER:
            text, rest = opening(text), [File("answer.md", mask(answer).encode(errors="replace"))]
        enclosed = rest + enclosed
    more = [f"Nor were {len(problems) - 5} more."] if len(problems) > 5 else []
    return "\n\n".join([text, *list(problems.values())[:5], *more]), enclosed


def _unlinked(answer: str, take: Callable[[str], str | None]) -> str:
    """A link to a file leads nowhere in a chat, so it becomes the name that `take` gives it."""
    from markdown_it.common.utils import normalizeReference, unescapeAll

    parser = new_parser(html=False).disable("inline")
    parser.validateLink = lambda url: True  # type: ignore[method-assign]  # It refuses file: links.
    lines = re.sub(r"\r\n?", "\n", answer).split("\n")
    try:
        tokens = parse(parser, answer)
    except TangledError:
        return answer
    definitions = (token.meta for token in tokens if token.meta)
    defined = {
        each["id"]: each["url"] for each in definitions if len(each["url"]) <= _LONGEST_TARGET
    }
    taken = set()

    def unlink(link: re.Match[str]) -> str:
        if link["label"] is None:
            return link[0]
        written = (link["target"] or "").strip()
        if written.endswith(('"', "'")):  # A title follows the path.
            written = re.sub(r"""\s["'].+""", "", written)
        written = written.strip("<> ")
        reference = normalizeReference(link["name"] or link["label"])
        target = unescapeAll(written) or defined.get(reference, "")
        # A name may hold # or ?, but after a file's ending they start a fragment or a query.
        bare = re.sub(r"(?<=\w)(\.\w{1,5})[#?][^/.]*$", r"\1", target)
        address = bare.removeprefix("sandbox:").removeprefix("file://")
        path = unquote(address, errors="surrogateescape")
        remote = re.match(r"[A-Za-z][\w+.-]*:", address) or address.startswith(("#", "//", "www."))
        label = _LINK.sub(unlink, link["label"])
        if not path or remote or not (name := take(path)):
            return link[0].replace(link["label"], label, 1)
        taken.add(target)
        # As code, since a chat would make a web link of a name such as report.md.
        shown = line(name) if "`" in name else f"`{name}`"
        return shown if unescapeAll(label).strip("`") in ("", name, path) else f"{label} ({shown})"

    edits = {}
    for token in sorted(tokens, key=lambda token: token.type == "definition"):
        start, end = token.map or (0, 0)
        if token.type == "inline":
            edits[start, end] = _LINK.sub(unlink, "\n".join(lines[start:end]))
        elif token.meta.get("url") in taken:
            edits[start, end] = ""
    for (start, end), text in sorted(edits.items(), reverse=True):
        lines[start:end] = [text]
    return "\n".join(lines).rstrip()
