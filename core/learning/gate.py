"""No execution, no memory. Pure functions that admit a proposal or say why not.

The gate proves where something came from, not that it is true.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from core.learning.proposals import FactProposal, SopProposal, Verdict
from core.masking import has_mask, looks_like_credential
from core.steps import Step
from memory.events import Said
from memory.knowledge.facts import Claim
from memory.knowledge.procedure import Evidence, slug

LONGEST_FACT = 600
LONGEST_BODY = 2500

# Addresses, paths, file and host names, and whatever holds a digit.
_PARTICULAR = re.compile(
    r"""[^\s"'`<>()\[\]{},;]*(?:[/\\@]|[A-Za-z]\.[A-Za-z]{2})[^\s"'`<>()\[\]{},;]*""", re.ASCII
)
_NUMBER = re.compile(r"\d+(?:\.\d+)*")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
_PASTED = re.compile(r"```.*?(?:```|\Z)|^\s*>.*?$", re.DOTALL | re.MULTILINE)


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
    quote = _flat(fact.quote)
    if not fact.text or not re.search(r"\w", quote):
        return Refused("It needs both a text and a quote.")
    if max(len(fact.text), len(quote) // 2, len(fact.topic) * 10) > LONGEST_FACT:
        return Refused(f"A fact is one sentence, of at most {LONGEST_FACT} characters.")
    if _secret(f"{fact.topic}\n{fact.text}\n{fact.quote}"):
        return Refused("It holds a credential.")
    step = trace.step(fact.step) if fact.step else None
    if not fact.step or (step and step.call.tool == "ask_user"):
        return _from_a_person(fact, quote, trace)
    if fact.rule:
        return Refused("A standing rule must be the user's own sentence.")
    if step is None or not step.ok or not step.observes:
        return Refused(_why_not_evidence(fact.step, step))
    if not _stands_in(quote, step.output):
        return Refused(f"The quote is not in the result of step {step.number}.")
    inputs = (s for s in trace.steps if s.number <= step.number)
    if any(
        quote.casefold() in _flat(t).casefold() for s in inputs for t in _texts(s.call.arguments)
    ):
        return Refused("The agent wrote the quote itself, in this step or an earlier one.")
    origin = "the web or an outside tool" if step.result and step.result.outside else step.call.tool
    return _claim(fact, quote, trace.requester, f"seen through {origin}", trace, step.number)


def judge_sop(sop: SopProposal, outcome: Verdict | None, trace: Trace) -> Evidence | Refused:
    if outcome != "done":
        return Refused("Only a task that was done teaches a procedure.")
    if not (slug(sop.name) and sop.description and sop.body):
        return Refused("It needs a name, a description and a body.")
    if max(len(sop.body), len(sop.description) * 2, len(sop.usage) * 2) > LONGEST_BODY:
        return Refused(f"It is over {LONGEST_BODY:,} characters.")
    if _secret(f"{sop.name}\n{sop.description}\n{sop.usage}\n{sop.body}"):
        return Refused("It holds a credential.")
    cited = []
    for number in sorted(set(sop.steps)):
        step = trace.step(number)
        # The user's answer may be part of a procedure, though it proves nothing by itself.
        if step is None or not step.ok or not (step.observes or step.call.tool == "ask_user"):
            return Refused(_why_not_evidence(number, step))
        cited.append(step)
    if not any(step.observes for step in cited):
        return Refused("It cites no step that acted or observed.")
    return Evidence(trace.task, tuple((step.number, step.summary) for step in cited))


def judge_script(number: int, helpers: Mapping[str, str], trace: Trace) -> Step | Refused:
    """The step whose script may be saved, with the helper files that it ran."""
    step = trace.step(number)
    if step is None or not step.ok or not step.script:
        return Refused(f"Step {number} is not a script that ran with success.")
    text = "\n".join([step.script, *helpers.values()])
    if _secret(text):
        return Refused("The script holds a credential. It should take it through `secrets`.")
    if re.search(rf"(?<![\w-]){re.escape(trace.folder)}(?![\w-])", text):
        return Refused("The script holds a path into this session's folder.")
    return step


def _from_a_person(fact: FactProposal, quote: str, trace: Trace) -> Claim | Refused:
    for said in trace.said:
        if not fact.rule and _stands_in(quote, said.typed):
            return _claim(fact, quote, said.person, "said by the user", trace, None)
        if fact.rule and (sentence := _sentence_around(quote, _PASTED.sub("\n", said.typed))):
            # The whole sentence is kept, since a part of one can say the opposite.
            if _secret(sentence):
                return Refused("It holds a credential.")
            own = fact.model_copy(update={"text": sentence})
            return _claim(own, sentence, said.person, "said by the user", trace, None)
    return Refused("The quote is not in words that the user typed.")


def _claim(
    fact: FactProposal, quote: str, teacher: str, source: str, trace: Trace, step: int | None
) -> Claim | Refused:
    if missing := _unsupported(fact.text, quote):
        return Refused(f"The quote does not hold {missing}.")
    return Claim(
        topic=fact.topic,
        text=fact.text,
        teacher=teacher,
        quote=quote,
        source=source,
        task=trace.task,
        step=step,
        rule=fact.rule,
    )


def _unsupported(text: str, quote: str) -> str | None:
    """A number, path or address of the text that the quote lacks."""

    def numbers(words: str) -> list[str]:
        return _NUMBER.findall(re.sub(r"(?<=\d),(?=\d{3}\b)", "", words))

    for particular in _PARTICULAR.findall(re.sub(r"[^\x00-\u2dff]", " ", text)):
        bare = particular.rstrip(".:!?/")
        whole = rf"(?<![\w.@-]){re.escape(bare)}(?![\w@-]|\.\w)"
        if bare not in ("", "and/or") and not re.search(whole, quote, re.ASCII):
            return str(bare)
    return next((number for number in numbers(text) if number not in numbers(quote)), None)


def _stands_in(quote: str, text: str) -> bool:
    """Whether the text holds the quote, and not merely a longer number or word around it."""
    before = r"(?<![A-Za-z0-9])(?<!\d[.,])" if re.match(r"[A-Za-z0-9]", quote) else ""
    after = r"(?![A-Za-z0-9]|[.,]\d)" if re.match(r"[A-Za-z0-9]", quote[-1]) else ""
    return bool(re.search(before + re.escape(quote) + after, _flat(text)))


def _sentence_around(quote: str, typed: str) -> str:
    sentences = [_flat(sentence) for sentence in _SENTENCE_END.split(typed) if sentence.strip()]
    for length in range(1, 5):
        for start in range(len(sentences)):
            if _stands_in(quote, passage := " ".join(sentences[start : start + length])):
                return passage
    return ""


def _why_not_evidence(number: int, step: Step | None) -> str:
    if step is None:
        return f"This task has no step {number}."
    return f"Step {number} {'neither acted nor observed' if step.ok else 'did not succeed'}."


def _secret(text: str) -> bool:
    return has_mask(text) or looks_like_credential(text)


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    else:
        yield str(value)


def _flat(text: str) -> str:
    return " ".join(text.split())
