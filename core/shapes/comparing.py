"""Pairs a run's inputs with those on which its script was proven. Pure."""

from collections.abc import Sequence

from core.context.clipping import one_line
from core.files.outline import ERROR_REPLY
from core.shapes.differences import differences, without_values
from core.shapes.inputs import ARGUMENT, NO_FILES, PAGE, REPLY, Found
from core.threads import paced
from memory.records.shapes import UNEXAMINED, Input, Shape

MOST_NAMED = 10


def to_remember(found: Sequence[Found], script: str) -> tuple[Input, ...]:
    """The shapes that a successful run proves."""
    known = (each for each in found if each.shape.kind not in (UNEXAMINED, NO_FILES, ERROR_REPLY))
    return tuple(dict.fromkeys(Input(e.role, without_values(e.shape, script)) for e in known))


def changes(found: Sequence[Found], proven: Sequence[Input], usage: str) -> tuple[str, ...]:
    """A sentence for each way in which an input differs from the nearest shape proven for it."""
    sentences: list[str] = []
    for each in found:
        shapes = _proven_for(each, found, proven, variadic="..." in usage or "…" in usage)
        if shapes and not _is_stray(each, found, shapes):
            name = "The page" if each.role == PAGE else one_line(each.name, 80)
            alike = [shape for shape in shapes if shape.kind == each.shape.kind] or shapes
            compared = (differences(name, old, each.shape, each.next_page) for old in paced(alike))
            nearest = min(compared, key=len)
            sentences += nearest
    if len(sentences := list(dict.fromkeys(sentences))) > MOST_NAMED:
        sentences[MOST_NAMED - 1 :] = [f"There are {len(sentences) - MOST_NAMED + 1} more."]
    return tuple(sentences)


def is_empty(shape: Shape) -> bool:
    no_rows = bool(shape.tables) and all(table.empty for table in shape.tables)
    return no_rows or shape.kind == "an empty file"


def _proven_for(
    one: Found, found: Sequence[Found], proven: Sequence[Input], variadic: bool
) -> list[Shape]:
    same = [each.shape for each in proven if each.role == one.role]
    if one.role.startswith(REPLY) and not same:
        return _replies_that_moved(one, found, proven)
    if not one.role.startswith(ARGUMENT) or (same and not variadic):
        return same
    arguments = [each for each in proven if each.role.startswith(ARGUMENT)]
    if variadic:
        return [each.shape for each in arguments]
    # An option has shifted it to another place, or there are more files than there were.
    filled = {each.role for each in found}
    shifted = [each.shape for each in arguments if each.role not in filled]
    more = one.role.removeprefix(ARGUMENT).isdigit()
    return shifted or [e.shape for e in arguments if more and e.shape.kind == one.shape.kind]


def _replies_that_moved(one: Found, found: Sequence[Found], proven: Sequence[Input]) -> list[Shape]:
    """A new address may stand for one that was not fetched, as after a redirect."""
    filled = {each.role for each in found if each.role.startswith(REPLY)}
    replies = [each for each in proven if each.role.startswith(REPLY)]
    gone = [each.shape for each in replies if each.role not in filled]
    return gone if len(filled) == 1 else [s for s in gone if s.kind == one.shape.kind]


def _is_stray(one: Found, found: Sequence[Found], shapes: Sequence[Shape]) -> bool:
    """A note or a picture that lies beside files of the expected kind."""
    kinds = {shape.kind for shape in shapes}
    if not one.among_others or one.shape.kind in kinds:
        return False
    if one.shape.tables or one.shape.kind in ("an empty file", "a web page"):
        return False
    return any(each.role == one.role and each.shape.kind in kinds for each in found)
