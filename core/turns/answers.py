"""Answers that are not the model's last words: a replay's output, or text beside a note. Pure."""

import re
from collections.abc import Sequence

from core.prompts import note
from memory.records.events import Call, Ended, Ending, Event, Finished, Noted, Replied, Said

_REMEMBER = "start_long_term_update"
_KEEP_NOTES = (_REMEMBER, "update_working_checkpoint")
_NOTHING_TO_READ = (*_KEEP_NOTES, "file_write", "file_patch")
_OPENING = 1500
_FULL_ANSWER = 200
"""A text of so many characters is more than a closing line or an aside."""
_ANNOUNCEMENT = re.compile(
    r"(\w+[,.!]? ){0,2}(let me|let.s|i.ll|i will|i.m going to|i.m|i need to)? ?(\w+ ){0,2}"
    r"(sav(e|ing)|not(e|ing)|record(ing)?|remember|stor(e|ing)|updat(e|ing)) "
    r"[^\d.!:\n]{0,70}[.!:…]*",
    re.IGNORECASE,
)
_UNFINISHED = re.compile(
    r"\b(let me|let.s|(i|we).(ll|m|d)|(i|we) (will|am|shall|should|must|need|can)|going to|now"
    r"|next|first|then|before|after|so far|still|yet|left|remain\w*|to do|worth|sav(e|ing)"
    r"|not(e|ing)|remember\w*)\b|[:…]$|\.\.\.$",
    re.IGNORECASE,
)


def without_another_call(
    reply: Replied, since: Sequence[Event], events: Sequence[Event]
) -> Ended | None:
    """The task's end, if the results of this reply's calls leave the model nothing to add."""
    results = {event.call_id: event for event in since if isinstance(event, Finished) and event.ok}
    if not (reply.usable and reply.calls) or any(call.id not in results for call in reply.calls):
        return None
    if all(call.tool == _REMEMBER for call in reply.calls):
        return Ended("done", reply.text.strip()) if _is_final(reply.text.strip()) else None
    told = [call for call in reply.calls if call.tool not in _NOTHING_TO_READ]
    if not (told and all(map(wants_answer, told))):
        return None
    replays = [results[call.id] for call in told]
    return None if _objection(told, replays, events) else of_replays(replays)


def why_not_sent(reply: Replied, since: Sequence[Event], events: Sequence[Event]) -> Noted | None:
    """For a reply that did not end the task: why not, if a call with `answer` succeeded."""
    if not (asking := [call for call in reply.calls if wants_answer(call)]):
        return None
    results = {event.call_id: event for event in since if isinstance(event, Finished) and event.ok}
    if not (worked := [call for call in asking if call.id in results]):
        return None
    why = _objection(worked, [results[call.id] for call in worked], events) or "more to read"
    return Noted(note("answer not sent", why=note(f"not sent: {why}")))


def _objection(calls: Sequence[Call], results: Sequence[Finished], events: Sequence[Event]) -> str:
    """What keeps these results from being the answer, as the name of its note. Empty if nothing.

    Only a repeated job may end on the output of a new script, since its method is known.
    """
    for result in results:
        if result.changed or result.judge:
            return "changed input" if result.changed else "judgement"
        silent = result.text.endswith(note("no output")) and not result.files
        if silent or (result.cut and not result.saved):
            return "no whole output"
    notes = [event for event in events if isinstance(event, Noted)]
    repeated = any(e.precedent or (e.sop and not (e.judge or e.changed)) for e in notes)
    if repeated or all(call.arguments.get("sop") for call in calls):
        return ""
    earlier = [event for event in events if isinstance(event, Noted | Finished)]
    if any(event.changed for event in earlier):
        return "changed input"
    return "judgement" if any(event.judge for event in earlier) else "new script"


def of_replays(results: Sequence[Finished]) -> Ended:
    """Their output and files. An output that was cut is its opening, and goes whole as a file."""
    texts, files = [], list[str]()
    for result in results:
        text = result.text
        if result.ok and result.cut and result.saved:
            opening = text.partition("\n[… ")[0][:_OPENING]
            opening = opening.rpartition("\n")[0] or opening
            text = f"{opening}\n… The whole output is in {result.saved}."
            files.append(result.saved)
        if result.changed:  # Its first paragraph is a warning, which stays first.
            texts.append(result.text.partition("\n\n")[0])
            text = text.partition("\n\n")[2]
        texts += [judgement_needed(result), text] if result.judge else [text]
    files += (name for result in results for name in result.files)
    ending: Ending = "done" if all(result.ok for result in results) else "failed"
    return Ended(ending, "\n\n".join(texts), tuple(dict.fromkeys(files)), verbatim=True)


def judgement_needed(result: Finished) -> str:
    return f"This output still needs judgement: {result.judge}"


def with_text_beside_notes(events: Sequence[Event], closing: str) -> str:
    """The last reply's text, after an answer that stood beside calls which only keep notes."""
    texts = [closing]
    for event in reversed(events[:-1]):
        if isinstance(event, Said):
            break
        if not isinstance(event, Replied) or not event.usable:
            continue
        if not event.calls or any(call.tool not in _KEEP_NOTES for call in event.calls):
            break
        if _adds_to(text := event.text.strip(), "\n".join(texts)):
            texts.insert(0, text)
    return "\n\n".join(texts)


def _adds_to(text: str, later: str) -> bool:
    if len(text) < _FULL_ANSWER and _ANNOUNCEMENT.fullmatch(text):
        return False
    words, kept = (set(re.findall(r"\w+", each.casefold())) for each in (text, later))
    return not words <= kept and len(later) < max(len(text), _FULL_ANSWER)


def _is_final(text: str) -> bool:
    """Only of English can we tell that it announces no more work. In doubt, the model is asked."""
    return len(text) >= _FULL_ANSWER and " the " in text and not _UNFINISHED.search(text)


def wants_answer(call: Call) -> bool:
    return call.tool == "code_run" and str(call.arguments.get("answer")).lower() == "true"
