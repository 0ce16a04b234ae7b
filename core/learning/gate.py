"""The gate: it admits a proposed fact, SOP or script only with evidence from the task. All pure.

The gate proves where something came from, not that it is true.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from core.learning.proposals import FactProposal, SopProposal, Verdict
from core.learning.quotes import has_quote, plain, sentence_around, unsupported
from core.secrets.credentials import looks_like_credential
from core.secrets.masking import has_mask
from core.turns.steps import Step
from memory.knowledge.facts import Claim
from memory.knowledge.sops.procedure import Evidence, slug
from memory.records.events import ACTING_TOOLS, Said

LONGEST_FACT = 600
LONGEST_BODY = 2500
_SESSION_FOLDER = re.compile(r"(?:/home/agent|~|\$\{?HOME\}?)/work/\d+(?![\w-])")


@dataclass(frozen=True)
class Trace:
    """All that counts as evidence in one task."""

    task: int
    requester: str
    steps: Sequence[Step]
    said: Sequence[Said]
    folder: str
    """The session's working folder, relative to the scope's home."""

    def step(self, number: int) -> Step | None:
        return next((step for step in self.steps if step.number == number), None)


@dataclass(frozen=True)
class Refused:
    reason: str


def judge_fact(fact: FactProposal, trace: Trace) -> Claim | Refused:
    quote = " ".join(fact.quote.split())
    if not fact.text or not re.search(r"\w", quote):
        return Refused("It needs both a text and a quote.")
    if max(len(fact.text), len(quote) // 2) > LONGEST_FACT:
        return Refused(f"A fact is one sentence, of at most {LONGEST_FACT} characters.")
    if _has_secret(f"{fact.topic}\n{fact.text}\n{fact.quote}"):
        return Refused("It holds a credential.")
    step = trace.step(fact.step) if fact.step else None
    if not fact.step or (step and step.call.tool == "ask_user"):
        return _from_a_person(fact, quote, trace)
    if fact.rule:
        return Refused("A standing rule must be the user's own sentence.")
    if step is None or not step.acted:
        return Refused(_why_not_evidence(fact.step, step))
    if not has_quote(quote, step.output):
        return Refused(f"The quote is not in the result of step {step.number}.")
    inputs = _texts([s.call.arguments for s in trace.steps if s.number <= step.number])
    sought = plain(quote).removesuffix(".").casefold()
    if any(sought in plain(text).casefold() for text in inputs):
        return Refused("The agent wrote the quote itself, in this step or an earlier one.")
    origin = "the web or an outside tool" if step.outside else step.call.tool
    return _claim(fact, quote, trace.requester, f"seen through {origin}", trace, step.number)


def judge_sop(sop: SopProposal, outcome: Verdict | None, trace: Trace) -> Evidence | Refused:
    if outcome != "done":
        return Refused("Only a task that was done teaches a procedure.")
    if refusal := judge_text(sop):
        return refusal
    cited = []
    for number in sorted(set(sop.steps or filter(None, [sop.script_step]))):
        step = trace.step(number)
        # An answer or a read of memory may be part of a procedure, but proves nothing by itself.
        if step is None or not step.ok or step.call.tool not in (*ACTING_TOOLS, "ask_user"):
            return Refused(_why_not_evidence(number, step))
        cited.append(step)
    if not any(step.observes for step in cited):
        return Refused("It cites no step that acted or observed.")
    return Evidence(trace.task, tuple((step.number, step.summary) for step in cited))


def judge_text(sop: SopProposal) -> Refused | None:
    if not (slug(sop.name) and sop.description and sop.body):
        return Refused("It needs a name, a description and a body.")
    if max(len(sop.body), len(sop.description) * 2, len(sop.usage) * 2) > LONGEST_BODY:
        return Refused(f"It is over {LONGEST_BODY:,} characters.")
    text = "\n".join([sop.name, sop.description, sop.usage, sop.body, sop.judge or ""])
    if _has_secret(text):
        return Refused("It holds a credential.")
    if _SESSION_FOLDER.search(text):
        return Refused("It holds a path into a session's folder, which is deleted in time.")
    return None


def judge_script(
    number: int, helpers: Mapping[str, str], trace: Trace, changed: Sequence[str] = ()
) -> Step | Refused:
    """The step whose script may be saved, with the helper files that it ran.

    `changed` are the helpers that the disk dates after the step. Its clock is coarse, so the steps
    of the file tools are looked at too.
    """
    step = trace.step(number)
    if step is None or not step.ok or not step.script:
        return Refused(f"Step {number} is not a script that ran with success.")
    text = "\n".join([step.script, *helpers.values()])
    if _has_secret(text):
        return Refused("The script holds a credential. It should take it through `secrets`.")
    if re.search(rf"(?<![\w-]){re.escape(trace.folder)}(?![\w-])", text):
        return Refused("The script holds a path into this session's folder.")
    if _SESSION_FOLDER.search(text):
        return Refused("The script holds a path into another session's folder.")
    names = {PurePosixPath(path).name for path in helpers}
    edits = (s for s in trace.steps if s.ok and s.call.tool in ("file_write", "file_patch"))
    edited = {PurePosixPath(str(s.inputs.get("path"))).name for s in edits if s.number > number}
    if stale := [*changed, *sorted(names & edited)]:
        return Refused(f"Its helper {stale[0]} was changed after the script ran.")
    return step


def _from_a_person(fact: FactProposal, quote: str, trace: Trace) -> Claim | Refused:
    for said in trace.said:
        if not fact.rule and has_quote(quote, said.typed):
            return _claim(fact, quote, said.person, "said by the user", trace, None)
        if fact.rule and (sentence := sentence_around(quote, said.typed)):
            # The whole sentence is kept, since a part of one can say the opposite.
            if len(sentence) > LONGEST_FACT:
                return Refused(f"The user's sentence is over {LONGEST_FACT} characters.")
            if _has_secret(sentence):
                return Refused("It holds a credential.")
            own = fact.model_copy(update={"text": sentence})
            return _claim(own, sentence, said.person, "said by the user", trace, None)
    return Refused("The quote is not in words that the user typed.")


def _claim(
    fact: FactProposal, quote: str, teacher: str, source: str, trace: Trace, step: int | None
) -> Claim | Refused:
    if missing := unsupported(fact.text, quote):
        return Refused(f"The quote does not hold {missing}.")
    return Claim(
        # L1 lists topics, so one must be too short to hold an instruction.
        topic=" ".join(re.findall(r"[\w'&+-]+(?:[./]\w+)?", fact.topic)[:3])[:40],
        text=fact.text,
        teacher=teacher,
        quote=quote,
        source=source,
        task=trace.task,
        step=step,
        rule=fact.rule,
    )


def _why_not_evidence(number: int, step: Step | None) -> str:
    if step is None:
        return f"This task has no step {number}."
    return f"Step {number} {'neither acted nor observed' if step.ok else 'did not succeed'}."


def _has_secret(text: str) -> bool:
    return has_mask(text) or looks_like_credential(text)


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    else:
        # Also as a program would print it.
        yield from (str(value), re.sub(r"\\[nrt]", " ", str(value)).replace("\\", ""))
