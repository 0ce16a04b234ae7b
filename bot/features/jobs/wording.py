"""How a job is put to people and to the model."""

import shlex

from bot.features.jobs import dates
from bot.features.jobs.times import local, rhythm
from bot.layout import count, line, paragraphs
from bot.messages import Button
from core.context.clipping import clip, fenced, one_line
from core.learning.job_scripts import Draft
from core.money import dollars
from memory.records.jobs import Job, Trigger

_TRIAL_TOKENS = 200


def purpose(job: Job) -> str:
    work = job.work
    if work.kind == "sop":
        return one_line(f"run {shlex.join([work.text, *work.args])}", 200)
    if work.kind == "watch":
        return f"watch with “{one_line(work.script, 60)}”"
    return f"{'say' if work.kind == 'say' else 'do'} “{one_line(work.text, 200)}”"


def title(job: Job) -> str:
    return f"Job {job.id} · {job.name}" if job.name else f"Job {job.id}"


def describe(job: Job) -> str:
    state = {"active": "", "paused": " (paused)", "unconfirmed": " (not confirmed)"}[job.state]
    timed = job.state != "paused" and not job.timing.on
    upcoming = f" Next: {local(job.due, job.timing.zone)}." if timed else ""
    where = f" Reports to {job.destination.label}." if job.destination else ""
    when = _describe_trigger(job.timing.on) if job.timing.on else rhythm(job.timing)
    return f"{title(job)}{state}: {purpose(job)}. {when}.{upcoming}{where}"


def _describe_trigger(trigger: Trigger) -> str:
    if trigger.kind == "webhook":
        return f"On each {'signed ' if trigger.signed else ''}call of its webhook"
    what = f"{trigger.emoji} reaction" if trigger.emoji else "message"
    sender = f" from {trigger.sender_name}" if trigger.sender else ""
    words = f" that holds “{trigger.match}”" if trigger.match else ""
    return f"On each {what} in {trigger.chat_name}{sender}{words}"


def with_record(job: Job) -> str:
    """Its description, its last result, and what it has cost."""
    parts = [describe(job)]
    if job.last_result:
        parts.append(f"Last: {job.last_result}, {local(job.last_run, job.timing.zone)}.")
    if job.calls:
        price = dollars(job.cost) if job.cost else "unknown"
        parts.append(f"Cost so far: {price}, in {count(job.calls, 'model call')}.")
    elif job.last_result:
        parts.append("Cost so far: nothing.")
    return " ".join(parts)


def change_proposal(changed: Job, key: str) -> tuple[str, list[Button]]:
    buttons = [
        Button("Confirm", f"/jobs apply {changed.id} {key}"),
        Button("Cancel", f"/jobs discard {changed.id} {key}"),
    ]
    parts = [line(describe(changed)), *_about_destination(changed), "Shall I change it to that?"]
    return "\n\n".join(parts), buttons


def _about_destination(job: Job) -> list[str]:
    there, parts = job.destination, []
    if there and there.outsiders:
        parts.append(line(f"Guests or people from another organisation can read {there.label}."))
    if there and there.works_there:
        parts.append(
            "It works with that chat's memory and none of your secrets, and those who can see "
            "that memory can look up its runs. Questions and failures come to you."
        )
    return parts


def _about_new_script(name: str, new: Draft) -> list[str]:
    script, output = new.script, clip(new.step.output, _TRIAL_TOKENS, rest="")
    parts = [line(new.procedure.description, 300), fenced(script.text, script.type)]
    for helper in script.helpers:
        parts.append(f"It also runs {line(helper.path)}:\n{fenced(helper.data.decode())}")
    if packages := ", ".join(script.packages):
        parts.append(f"Where they are missing, it installs {line(packages, 1000)}.")
    parts.append(f"When I tried it, it printed:\n{fenced(output)}" if output else "")
    warning = "I wrote it after reading outside material, so check it. " if new.outside else ""
    parts.append(
        f"{warning}Confirming also counts as Keep for the SOP `{name}`: it then runs with nobody "
        "watching, and serves everyone who can see it."
    )
    return parts


def proposal(
    job: Job, *, judged: bool = False, new: Draft | None = None
) -> tuple[str, list[Button]]:
    """All that the job would do, in full, since that is what gets confirmed."""
    work, parts = job.work, [line(describe(job))]
    if work.script:
        parts.append(fenced(work.script, work.type))
    if new:
        parts += _about_new_script(work.text, new)
    if (work.args and work.kind == "watch") or len(shlex.join(work.args)) > 100:
        parts.append(f"Arguments:\n{fenced(shlex.join(work.args))}")
    if not job.timing.on and (first := dates.arguments(job, job.due)) != work.args:
        parts.append(f"The first run gets:\n{fenced(shlex.join(first))}")
    if work.text and (work.kind == "watch" or len(work.text) > 200):
        parts.append(
            f"{'New output starts this task' if work.script else 'In full'}:\n{fenced(work.text)}"
        )
    if secrets := new.script.secrets if new else work.secrets:
        parts.append(f"Each run gets these secrets: {line(', '.join(secrets))}.")
    if judged or work.kind == "task" or (work.script and work.text):
        parts.append("Each such run uses the model, and counts towards your caps.")
    if trigger := job.timing.on:
        who = "has its address" if trigger.kind == "webhook" else "is in that chat"
        parts += [] if trigger.sender else [f"Anyone who {who} can set it off."]
    parts += _about_destination(job)
    buttons = [
        Button("Confirm", f"/jobs confirm {job.id}"),
        Button("Cancel", f"/jobs delete {job.id}"),
    ]
    return paragraphs(*parts, "Shall I start it?"), buttons
