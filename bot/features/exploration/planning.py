"""The planning call. The model proposes and rates candidates, and code scores and chooses."""

import json
from collections.abc import Sequence
from contextlib import suppress

from pydantic import BaseModel, Field, ValidationError

from bot.features.exploration import scoring
from bot.features.exploration.errors import known_errors
from bot.features.exploration.policy import PROMPTS
from core.context.clipping import clip, one_line
from core.context.render import messages
from core.context.tokens import estimate_json
from core.model.client import ModelRequest
from core.model.failures import Failure
from core.money import bill
from core.prompts import prompt
from core.task import Task
from core.tools.tool import lean_schema
from memory.codec import encode
from memory.knowledge.sops.procedure import slug
from memory.records.events import Replied, Said
from memory.records.exploration import Exploration, Idea

_REPORTS = 24


class _Candidate(BaseModel, defer_build=True):
    title: str = Field(pattern=r"\w")
    task: str = Field(min_length=1, max_length=4000)
    category: str = Field(pattern=r"\w")
    skill: str | None = None
    utility: float = Field(ge=1, le=10)
    innovation: float = Field(ge=1, le=10)


class _Plan(BaseModel, defer_build=True):
    candidates: list[_Candidate]


async def plan(task: Task, past: Sequence[Exploration]) -> list[Idea] | Failure:
    tree = scoring.skill_tree(task.store.sops.skills(task.scope, ""))
    reports = (f"- {e.idea.title} ({e.state}): {one_line(e.report, 400)}" for e in past[-_REPORTS:])
    parts = {
        "Skill tree": clip(encode(tree), 2000, rest=""),
        "Reports": "\n".join(reports) or "None yet.",
        "Known errors": known_errors(past),
    }
    text = task.mask("\n\n".join(f"## {title}\n{part}" for title, part in parts.items()))
    tool = {"name": "propose", "description": "Propose tasks.", "input_schema": lean_schema(_Plan)}
    request = ModelRequest(
        prompt("explore_plan", PROMPTS), [tool], messages([Said("request", "", "", text)])
    )
    model = task.agent.model
    response = await model.respond(request, asker=task.asker, max_tokens=8000, cache=False)
    if isinstance(response, Failure):
        return response
    bill(task, "planning", response, weight=estimate_json(vars(request)))
    reply = Replied(response.blocks, response.stop_reason)
    given = reply.calls[0].arguments.get("candidates") if reply.usable and reply.calls else None
    with suppress(TypeError, ValueError, RecursionError):
        given = json.loads(given or "")  # Models now and then send a list as its JSON text.
    weights, ideas = scoring.current_weights(past), {}
    for item in task.mask.deep(given) if isinstance(given, list) else ():
        with suppress(ValidationError):  # A malformed candidate costs no other.
            idea = _rated(_Candidate.model_validate(item), tree, weights)
            ideas[slug(idea.title)] = idea
    tried = {slug(each.idea.title) for each in past if each.state != "stopped"}
    return scoring.choose(idea for title, idea in ideas.items() if title not in tried)


def _rated(given: _Candidate, tree: scoring.Tree, weights: Sequence[float]) -> Idea:
    skill = slug(given.skill or "")
    category = next((name for name in tree if skill in tree[name]), slug(given.category))
    measured = scoring.breadth(tree, category), scoring.depth(tree, skill)
    parts = (*measured, given.utility, given.innovation)
    title = one_line(given.title, 80)
    return Idea(title, given.task, category, parts, *scoring.score(parts, weights))
