"""The bot's own lines about a task: its question, how it ended, and what it taught."""

from collections.abc import Sequence

from bot import replay_output
from bot.layout import count, line
from bot.messages import Button
from core.context.clipping import one_line
from core.learning.saving.lesson import WITHHELD, Learned
from core.money import dollars
from core.prompts import note
from core.task import Task
from core.turns.moves import latest_reply
from core.turns.steps import steps
from memory.knowledge.sops.procedure import Listing
from memory.records.calls import Totals
from memory.records.events import Asked, Ended, Finished
from memory.records.questions import Question

_NOTHING_SAVED = (
    "I saved nothing from that. /memory add TEXT keeps a fact as you type it, "
    "though never a password or a key."
)
_LABEL = 30
_STATES = {"done": "Done", "parked": "Waiting for an answer", "stopped": "Stopped"}


def price(totals: Totals) -> str:
    tokens = f"{totals.unpriced:,} tokens"
    if totals.unpriced and totals.cost:
        return f"{dollars(totals.cost)} and {tokens}"
    return tokens if totals.unpriced else dollars(totals.cost)


def question(text: str, candidates: Sequence[str], number: int) -> tuple[str, list[Button]]:
    """Candidates too long for a button on a phone are also spelled out."""
    labels = list(candidates)
    if any(len(label) > _LABEL for label in labels):
        text += "\n\n" + "\n".join(f"{n}. {line(label)}" for n, label in enumerate(labels, 1))
        labels = [one_line(f"{n}. {label}", _LABEL) for n, label in enumerate(labels, 1)]
    return text, [Button(label, f"answer:{number}:{n}") for n, label in enumerate(labels)]


def late(request: str, seconds: float) -> str:
    hours = int(seconds // 3600)
    age = count(hours, "hour") if hours < 48 else count(hours // 24, "day")
    what = f"“{line(request, 120)}”" if request.strip() else "this"
    return f"You sent {what} {age} ago, and I only got to it now. Do you still want it done?"


def answered(asked: Question, answer: str) -> str:
    """A question's message once its buttons have gone."""
    return closed(asked, f"✓ {line(answer) if answer in asked.candidates else 'Answered'}")


def closed(asked: Question, how: str) -> str:
    return f"{asked.text if len(asked.text) < 3000 else line(asked.text, 3000)}\n\n{how}"


def last_line(task: Task) -> str:
    """What the progress message ends as."""
    row, done = task.store.tasks.get(task.id), steps(task.events)
    minutes, seconds = divmod(max(round(row.seconds), 1), 60)
    parts = [
        _STATES.get(row.status, "Failed"),
        count(len(done), "step"),
        f"{minutes} min {seconds} s" if minutes else f"{seconds} s",
        price(task.store.calls.of_task(task.id)),
    ]
    used = dict.fromkeys(step.result.sop for step in done if step.result and step.result.sop)
    return " · ".join([*parts, *(f"SOP {name}" for name in used)])


def outcome(task: Task) -> str:
    """Its answer or question as Markdown, which a script's output is not."""
    last, (reply, since) = task.events[-1], latest_reply(task.events)
    assert isinstance(last, Ended | Asked)
    queued = reply is not None and not reply.model
    if isinstance(last, Ended) and (last.verbatim or (queued and last.ending != "stopped")):
        results = [event for event in since if isinstance(event, Finished)]
        return replay_output.render(last, results, as_prose=not queued)
    return last.text


def stopped(task: Task) -> str:
    if not task.store.tasks.has_ended(task.id):
        return "That task had just finished, and its answer is on the way."
    if not (done := steps(task.events)):
        return "Stopped before anything was done."
    broken_off = (note("interrupted"), note("unanswered"))
    lines = (
        f"{step.number}. {step.summary} (not finished)" if step.output in broken_off else step.line
        for step in done[-5:]
    )
    heading = f"Stopped after {count(len(done), 'step')}"
    if len(done) > 5:
        heading += ". The last were"
    return f"{heading}:\n\n" + "  \n".join(map(line, lines))


def lesson(learned: Learned) -> list[tuple[str, list[Button]]]:
    """The one message about a lesson, or none if there is nothing to tell."""
    taught, sentences, buttons = learned.lesson, [], []
    items = [_sop(sop, learned) for sop in taught.sops]
    items += [f"the {'rule' if f.rule else 'fact'} “{line(f.text, 120)}”" for f in taught.facts]
    if items:
        more = f", and {len(items) - 4} more in /memory" if len(items) > 4 else ""
        sentences.append(f"Learned {', '.join(items[:4])}{more}.".replace(".”.", ".”"))
    if items or taught.proposals:
        buttons.append(Button("Undo", f"/memory undo {taught.id}"))
    on_trial = [sop.name for sop in taught.sops if sop.on_trial]
    if on_trial and learned.for_job:
        sentences.append("It serves only you until you confirm its job.")
    elif on_trial:
        file = ", such as someone else's file" if any(map(learned.kept.get, on_trial)) else ""
        sentences.append(
            f"It drew on outside material{file}, so it serves only you until you press Keep."
        )
        buttons.append(Button("Keep", f"/memory keep {taught.id}"))
    relearned = {sop.name for sop in taught.sops}
    if names := ", ".join(name for name in learned.withdrawn if name not in relearned):
        sentences.append(f"After your correction, I took back what I had learned for {names}.")
    for name in (proposal.name for proposal in taught.proposals):
        sentences.append(
            f"I proposed a change to {name} to its teacher. It waits for their Accept."
        )
    for refusal in learned.unsaved[:3]:
        what = "" if refusal.proposal == WITHHELD else f" “{line(refusal.proposal, 80)}”"
        sentences.append(f"I did not save{what or ' one thing'}. {line(refusal.reason, 200)}")
        sentences += [] if what else ["`/secrets set NAME` stores one."]
    if len(learned.unsaved) > 3:
        sentences.append(f"/memory lesson {taught.id} lists the rest.")
    if learned.nothing:
        sentences.append(_NOTHING_SAVED)
    drops = {rule.id: rule.text for _, full in learned.no_room for rule in full.rules}
    for rule, _ in learned.no_room:
        sentences.append(
            f"There is no room for the rule “{line(rule)}”. Drop one, then tell me it again."
        )
    buttons += [
        Button(one_line(f"Drop: {t}", 60), f"/memory forget #{n}") for n, t in drops.items()
    ]
    return [(" ".join(sentences), buttons)] if sentences else []


def _sop(sop: Listing, learned: Learned) -> str:
    kept = ", ".join(learned.kept.get(sop.name, ()))
    parts = [
        f"the SOP {sop.name}",
        f" (version {sop.version})" if sop.version > 1 else "",
        " anew after your correction" if sop.name in learned.withdrawn else "",
        "" if sop.usage is None else " with a script",
        f" (it keeps {line(kept, 300)})" if kept else "",
    ]
    return "".join(parts)
