"""/explore."""

from collections.abc import Sequence

from bot.adapters.registry import PLATFORMS
from bot.commands.command import Caller, ChatCaller, CommandError, Reply
from bot.commands.paging import number
from bot.features.exploration.digest import lesson_of, taught
from bot.features.exploration.explorer import Explorer
from bot.features.exploration.policy import spender
from bot.features.exploration.scoring import DIMENSIONS, current_weights, skill_tree
from bot.features.exploration.settings import day_cap
from bot.layout import count, line, paragraphs
from bot.messages import Button
from bot.runtime.workspaces import TERMINAL
from core.context.clipping import fenced
from core.money import dollars
from memory.codec import encode
from memory.records.exploration import Switch

_SHOWN = 12


def explore(caller: ChatCaller, words: str) -> Reply:
    explorations, word = caller.workspace.store.explorations, words.lower()
    address = caller.incoming.address
    if word in ("", "status"):
        return _status(caller)
    if word.startswith("show "):
        return _show(caller, number(word.removeprefix("show ")))
    if word not in ("on", "off"):
        raise CommandError(f"Write `{caller.prefix}explore`, alone or with on, off or show LESSON.")
    if not caller.owner:
        raise CommandError("Only an owner can switch exploration on or off.")
    if word == "on" and caller.runtime.agent.sandbox_mode != "bwrap":
        raise CommandError("Exploration needs the sandbox. Set WORKTOP_SANDBOX=bwrap, and restart.")
    if word == "on" and address.platform == TERMINAL:
        chats = " or ".join(sorted(platform.title for platform in PLATFORMS))
        raise CommandError(f"Exploration needs `worktop run`. Switch it on in {chats}.")
    caller.audit(f"explore {word}")
    if word == "off":
        explorations.turn(None)
        return Reply("Exploration is off. A task under way stops before its next turn.")
    explorations.turn(Switch(caller.person.id, encode(address.lasting), caller.scope))
    caller.runtime.hooks_of(Explorer).on_start(caller.workspace)
    cap = dollars(day_cap(caller.runtime.settings))
    return Reply(
        f"Exploration is on, for up to {cap} a day while nobody needs me. I post a digest here "
        "after each plan, and use nothing from it until an owner presses Keep."
    )


def _show(caller: Caller, wanted: int | None) -> Reply:
    store, scope = caller.workspace.store, caller.scope
    for each in store.explorations.of(scope):
        if each.lesson == wanted and (lesson := lesson_of(store, scope, each)):
            parts = [fenced(each.report), taught(lesson)]
            for procedure in (store.sops.load(sop).procedure for sop in lesson.sops):
                parts.append(fenced(f"{procedure.description}\n\n{procedure.body}"))
                if script := procedure.script:
                    parts.append(fenced(script.text, script.type))
                    parts += [fenced(file.data.decode()) for file in script.helpers]
            return Reply(paragraphs(*parts), (Button("Keep", f"/memory keep {lesson.id}"),))
    raise CommandError("Exploration has no such lesson here. Take its number from a digest.")


def _status(caller: ChatCaller) -> Reply:
    store, scope, who = caller.workspace.store, caller.scope, spender(caller.workspace)
    switch, past = store.explorations.switch(), store.explorations.of(scope)
    state = f"off. An owner starts it with `{caller.prefix}explore on`"
    if switch:
        state = "on" if switch.scope.name == scope.name else "on, for another chat"
    spent = dollars(caller.runtime.installation.spent(who, since_lift=False))
    shown = list(skill_tree(store.sops.skills(scope, "")).items())[:_SHOWN]
    names = [name for _, skills in shown for name in list(skills)[:5]]
    scripted = {sop.name for sop in store.sops.named(scope, "", names) if sop.replayable}
    tree = [
        f"- {line(category)} ({len(skills)}): "
        + ", ".join(
            f"`{name}` ({'script, ' if name in scripted else ''}{count(skills[name], 'use')})"
            for name in list(skills)[:5]
        )
        for category, skills in shown
    ]
    plan = [
        f"- {line(e.idea.title)} ({line(e.idea.category)}; {e.state}): {e.idea.score:.1f}, from "
        + _named(e.idea.parts, ".1f")
        for e in past
        if e.plan == past[-1].plan
    ]
    results: list[str] = []
    for each in past[::-1]:
        if len(results) < _SHOWN and (lesson := lesson_of(store, scope, each)):
            use = count(each.uses, "use") if lesson.sops else "kept"
            if lesson.on_trial:
                use = f"waits for `{caller.prefix}memory keep {lesson.id}`"
            results.append(f"- {line(each.idea.title)}: {use}")
    lists = {"Skill tree": tree, "Plan": plan, "Results": results}
    return Reply(
        paragraphs(
            f"Exploration is {state}. Today it spent {spent} of "
            f"{dollars(day_cap(caller.runtime.settings))}.",
            *("\n".join([f"**{title}**", *rows]) for title, rows in lists.items() if rows),
            f"Weights: {_named(current_weights(past), '.3f')}.",
        )
    )


def _named(values: Sequence[float], form: str) -> str:
    return ", ".join(f"{n} {value:{form}}" for n, value in zip(DIMENSIONS, values, strict=True))
