"""A job's name, which stands for its number in every command. Pure."""

import re
from collections.abc import Collection
from itertools import count

from memory.records.jobs import Work

LONGEST = 40
_WORDS_OF_A_DEFAULT = 4


def normal(text: str) -> str:
    """One word that no command could take for a number. Empty if the text has no letters."""
    name = "-".join(re.findall(r"[^\s!-/:-@\[-`{-~]+", text[: 8 * LONGEST].casefold()))
    name = "".join(filter(str.isprintable, name))[:LONGEST].strip("-")
    return f"job-{name}"[:LONGEST] if re.fullmatch(r"v?\d+", name) else name


def default(work: Work, taken: Collection[str]) -> str:
    """The SOP's name or the text's first words, with a number if that is taken."""
    words = work.text.split(maxsplit=_WORDS_OF_A_DEFAULT)[:_WORDS_OF_A_DEFAULT]
    name = normal(" ".join(words)) or ("watchdog" if work.kind == "watch" else "job")
    numbered = (f"{name[: LONGEST - 4]}-{number}" for number in count(2))
    return next(each for each in numbered if each not in taken) if name in taken else name
