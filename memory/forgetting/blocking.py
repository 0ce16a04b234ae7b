"""Each change together with its whole sweep. These block, so the bot does not use them."""

from memory.database import wiping
from memory.forgetting.erasing import begin_erase
from memory.forgetting.sweeping import finish
from memory.forgetting.withdrawing import begin_forget, begin_undo
from memory.knowledge.facts import Fact
from memory.knowledge.lessons import Lesson
from memory.scope import Scope
from memory.store import Store


def forget(store: Store, scope: Scope, fact_id: int) -> Fact:
    """Delete a fact, hide its sources, and take it out of live sessions and recall."""
    fact = begin_forget(store, scope, fact_id)
    finish(store)
    return fact


def undo(store: Store, scope: Scope, lesson_id: int) -> Lesson:
    """Drop what a lesson saved, from live sessions too."""
    lesson = begin_undo(store, scope, lesson_id)
    finish(store)
    return lesson


def erase(store: Store, person: str) -> int:
    """Delete a person's history and jobs in every scope, and return how many tasks they had.

    The facts and SOPs that they taught stay, without quotes and evidence.
    """
    tasks = begin_erase(store, person)
    finish(store)
    return tasks


def leave_no_trace(store: Store, *, rebuild: bool = False) -> None:
    """Drop deleted text from the log and the file's pages, and with `rebuild` from the indexes."""
    wiping.request(store.db, *(("turn_words", "fact_words", "sop_words") if rebuild else ()))
    finish(store)
