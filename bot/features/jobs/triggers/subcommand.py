"""`agent on`: a script makes a job that an event starts, and its requester confirms it."""

import argparse
from collections.abc import Sequence
from dataclasses import replace

from bot.features.jobs import destinations, reports
from bot.features.jobs.making import creating, options, subcommands
from bot.features.jobs.triggers import addresses
from bot.runtime import Runtime
from bot.runtime.audience import HERE, Audience, answered, reads_only_itself
from core.capabilities.run import Parser, ScriptRun, Stdin, SubcommandError
from core.task import Task
from memory.records.jobs import NEVER, Destination, Timing, Trigger, Work

LONGEST_FILTER = 200
_SOME_THREAD = "0"
"""A channel may let people answer in its threads, and yet not post at its top."""


async def on(runtime: Runtime, run: ScriptRun, argv: Sequence[str], stdin: Stdin) -> str:
    kind = argv[0] if argv else ""
    if kind.lstrip("-") in options.VERBS:
        return await subcommands.schedule(runtime, run, argv, stdin)
    if kind not in ("message", "reaction", "webhook"):
        raise SubcommandError("usage: agent on message|reaction|webhook … See memory/guide/on.")
    given, task = options.parse(_parser(kind), argv[1:]), run.task
    creating.check_may_change_jobs(run)
    work = creating.work_of(task, given)
    _check_needs_no_approval(task, work)
    if kind == "webhook":
        if problem := addresses.why_unavailable(runtime, reports.home_of(task.row)):
            raise SubcommandError(problem)
        trigger = Trigger("webhook", signed=given.signed)
        destination = await destinations.for_new_job(runtime, task, work, given.to)
    else:
        trigger, destination = await _in_chat(runtime, task, given, work)
    timing = Timing(NEVER, zone=creating.zone_for(runtime, task, given, work), on=trigger)
    made = await creating.create(runtime, task, given, work, timing, destination)
    if kind == "webhook":
        made += " Then they alone are sent its address. You never see it."
    return made


def _parser(kind: str) -> Parser:
    parser = Parser(prog=f"agent on {kind}")
    parser.set_defaults(emoji="", match="")
    if kind == "message":
        parser.add_argument("target", metavar="TARGET")
        parser.add_argument("--match", default="", metavar="TEXT")
    if kind == "reaction":
        parser.add_argument("emoji", metavar="EMOJI")
        parser.add_argument("--in", dest="target", default=HERE, metavar="TARGET")
    if kind == "webhook":
        parser.add_argument("--signed", action="store_true")
    else:
        parser.add_argument("--from", dest="sender", default="", metavar="WHO")
    options.add_work_options(parser)
    options.add_common_options(parser, "ARG")
    return parser


def _check_needs_no_approval(task: Task, work: Work) -> None:
    """Its runs cannot wait for one, or a stranger could hold up all events behind theirs."""
    if work.kind != "say" and task.agent.sandbox_mode == "ask":
        raise SubcommandError("Without the sandbox every run needs approval, so only --say works.")
    sops, person = task.store.sops, task.row.requester
    sop = sops.get(task.scope, person, work.text) if work.revision else None
    if sop and sops.needs_approval(task.scope, person, sop):
        raise SubcommandError(
            f"The user must first approve {sop.name} for this chat. Replay it once here, on a "
            "sample event.json."
        )


async def _in_chat(
    runtime: Runtime, task: Task, given: argparse.Namespace, work: Work
) -> tuple[Trigger, Destination | None]:
    home, person = reports.home_of(task.row), task.row.requester
    filters = given.sender + given.match + given.emoji
    if len(filters) > LONGEST_FILTER or task.mask(filters) != filters:
        raise SubcommandError(f"Filters hold at most {LONGEST_FILTER} characters, and no secret.")
    if (watching := runtime.adapters.watching(home)) is None:
        raise SubcommandError("No messages or reactions can be watched here.")
    audience = await Audience.of(runtime.adapters, home, person)
    there = await audience.readable(given.target)
    if there.kind == "direct" and not given.emoji:
        raise SubcommandError("Every message in a direct chat is a request. Name a channel.")
    with answered():
        emoji = await watching.prepare(there.address, given.emoji)
        sender, sender_name = await _sender(audience, given.sender.removeprefix("@"))
    trigger = Trigger(
        "reaction" if emoji else "message",
        chat=runtime.adapters.first(there.address).chat,
        chat_name=there.name,
        sender=sender,
        sender_name=sender_name,
        match=given.match,
        emoji=emoji,
        in_thread=not given.to,
    )
    target = given.to or replace(there.address, thread=_SOME_THREAD)
    destination = await destinations.choose(runtime, task.store, task.row, work, target)
    if destination:
        answers = replace(home, chat=destination.chat)
        await destinations.check_reading(runtime, trigger, answers, person)
    if destination and trigger.in_thread:
        destination = replace(destination, thread="", label=f"its thread in {there.name}")
    return trigger, destination


async def _sender(audience: Audience, who: str) -> tuple[str, str]:
    """A person is known by their id from then on. Any other name is taken for a bot's."""
    if not who:
        return "", ""
    inside = reads_only_itself(audience.person, audience.here)
    people = [
        each
        for each in await audience.chats.people(audience.here.address, who, inside=inside)
        if not each.bot
        and who.casefold()
        in map(str.casefold, (each.name, each.full_name, each.id, each.id.partition(":")[2]))
    ]
    if people[1:]:
        raise SubcommandError("Several people have that name. `agent chat who` gives their ids.")
    return (people[0].id, people[0].name) if people else (who, f"whoever is named {who}")
