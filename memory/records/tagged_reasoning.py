"""Reasoning that a model wrote into its text, between tags, because its server did not split it."""

import re

from memory.patterns import lazy_regex

_ANY_TAG = lazy_regex(r"</?(?:think|thought|reasoning)|\[THINK]", re.IGNORECASE)
_LEADING = lazy_regex(r"\s*(?:<(think|thinking|thought|reasoning)>|\[THINK])", re.IGNORECASE)
_LATER = lazy_regex(
    r"(?P<code>```.*?(?:```|\Z)|`[^`\n]*`)"
    r"|(?:^|(?<=[.!?。]) ?(?=<\w+>[^ ,.]))<(?P<opening>think|thinking)>"
    r"|(?P<closing>(?:(?<![ \"'(])|(?<=[.!?] ))</think>)",
    re.DOTALL | re.IGNORECASE | re.MULTILINE,
)


def without_reasoning(text: str) -> str:
    """A tag in code, or in the middle of a sentence, is being talked about, and stays."""
    if not _ANY_TAG.search(text):
        return text
    start = 0
    while opening := _LEADING.match(text, start):
        start = _end_of(opening[1], text, opening.end())
    kept: list[str] = []
    place, opened = start, bool(start)
    while found := _LATER.search(text, place):
        place = found.end()
        if found["opening"]:
            kept.append(text[start : found.start()])
            start = place = _end_of(found["opening"], text, place)
            opened = True
        elif found["closing"] and not opened:
            # Some chat templates write the opening tag themselves, as the end of the prompt.
            opened = "<think>" in text[: found.start()].lower()
            start, opened = start if opened else place, True
    return "".join([*kept, text[start:]]).lstrip() if start else text


def _end_of(tag: str | None, text: str, start: int) -> int:
    """Reasoning that was cut off runs to the end."""
    closing = re.compile(f"</{tag}>" if tag else r"\[/THINK]", re.IGNORECASE).search(text, start)
    return closing.end() if closing else len(text)
