"""The files that go out with an answer: those that it links to in the scope's own folder."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from urllib.parse import unquote

from bot.messages import File
from bot.outbound.notices import plain
from core.files.images import is_picture
from core.masking import Masker
from core.sandbox import reach
from core.sandbox.place import Place

LARGEST_FILE = 50_000_000
MOST_FILES = 20
LONGEST_ANSWER = 16_000
"""A longer one arrives as a file, with its opening."""
_OPENING = 1500
_PICTURES = (".png", ".jpg", ".jpeg", ".webp")


def enclose(place: Place, answer: str, mask: Masker) -> tuple[str, list[File]]:
    """The text to post, and its files. It reads from disk, so call it off the event loop."""
    files: dict[PurePosixPath, File] = {}
    problems = []
    for link in dict.fromkeys(_local_links(answer)):
        try:
            path = reach.resolve(place, link)
            if not path.is_relative_to(place.home):
                raise OSError(0, "it is outside the working folders")
            if path not in files:
                files[path] = _read(place, path, len(files), mask)
        except OSError as error:
            # A link without a file's ending is more likely a part of some site or repository.
            if PurePosixPath(link).suffix or not isinstance(error, FileNotFoundError):
                problems.append(f"Not sent: {plain(link)} ({(error.strerror or '').lower()}).")
    enclosed = list(files.values())
    if len(answer) > LONGEST_ANSWER:
        enclosed.insert(0, File("answer.md", mask(answer).encode()))
        answer = f"{_opening(answer)}\n\n… The whole answer is in the attached answer.md."
    return "\n\n".join([answer, *problems[:5]]), enclosed


def _local_links(answer: str) -> Iterator[str]:
    if "](" not in answer and "]:" not in answer:
        return
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": False})
    parser.validateLink = lambda url: True  # type: ignore[method-assign]  # It refuses file: links.
    for token in (child for block in parser.parse(answer) for child in block.children or ()):
        target = str(token.attrs.get("href") or token.attrs.get("src") or "")
        path = unquote(target.removeprefix("sandbox:").removeprefix("file://"))
        if path and ":" not in path.split("/")[0] and not path.startswith(("#", "//", "www.")):
            yield path


def _read(place: Place, path: PurePosixPath, so_far: int, mask: Masker) -> File:
    if so_far >= MOST_FILES:
        raise OSError(0, f"an answer takes {MOST_FILES} files; ask for a zip")
    with reach.open_file(place, str(path)) as file:
        data = file.read(LARGEST_FILE + 1)
    if not 0 < len(data) <= LARGEST_FILE:
        raise OSError(0, f"it is over {LARGEST_FILE // 10**6} megabytes" if data else "it is empty")
    if mask(text := data.decode(errors="replace")) != text:
        raise OSError(0, "it holds a secret")
    return File(path.name, data, path.suffix.lower() in _PICTURES and is_picture(data))


def _opening(answer: str) -> str:
    start = answer[:_OPENING]
    opening = start[: start.rfind("\n")] if start.rfind("\n") > _OPENING // 3 else start
    return opening + "\n```" * (opening.count("```") % 2)
