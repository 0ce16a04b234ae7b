"""The skill tree, the four-part score, and the adjustment of its weights. All pure."""

from collections.abc import Iterable, Mapping, Sequence

from memory.knowledge.sops.cache import Skill
from memory.knowledge.sops.procedure import Listing
from memory.records.exploration import Exploration, Idea

Tree = Mapping[str, Mapping[str, int]]
"""Category → skill → use count."""

DIMENSIONS = ("breadth", "depth", "utility", "innovation")
FIRST_WEIGHTS = (0.3, 0.2, 0.3, 0.2)
LEAST_CATEGORIES = 4
MOST_TASKS = 6


def skill_tree(sops: Iterable[Listing | Skill]) -> Tree:
    tree: dict[str, dict[str, int]] = {}
    for sop in sorted(sops, key=lambda sop: -sop.uses):
        if sop.active:
            tree.setdefault(sop.category, {})[sop.name] = sop.uses
    return tree


def breadth(tree: Tree, category: str) -> float:
    mean = sum(map(len, tree.values())) / max(len(tree), 1)
    return 10 * max(0, 1 - len(tree.get(category, ())) / (mean + 1))


def depth(tree: Tree, skill: str) -> float:
    uses = {name: count for skills in tree.values() for name, count in skills.items()}
    return 10 * uses.get(skill, 0) / (max(uses.values(), default=0) + 1)


def score(parts: Sequence[float], weights: Sequence[float]) -> tuple[float, int]:
    """The score, and the place of its dominant dimension: the one that adds most to it."""
    shares = [part * weight for part, weight in zip(parts, weights, strict=True)]
    # Rounded, so that a score of exactly 8 is not above 8 by an error of floating point.
    return round(sum(shares), 9), shares.index(max(shares))


def adjusted(weights: Sequence[float], idea: Idea, uses: int) -> tuple[float, ...]:
    """The weights once a result has been used so many times in 30 days."""
    factor = 0.9 if idea.score > 8 and uses < 3 else 1.1 if idea.score < 5 and uses > 5 else 1
    moved = [each * (factor if n == idea.dominant else 1) for n, each in enumerate(weights)]
    return tuple(each / sum(moved) for each in moved)


def current_weights(past: Iterable[Exploration]) -> tuple[float, ...]:
    weights: tuple[float, ...] = FIRST_WEIGHTS
    for each in past:
        weights = adjusted(weights, each.idea, each.uses) if each.reviewed else weights
    return weights


def choose(ideas: Iterable[Idea]) -> list[Idea]:
    """The best ideas that span enough categories, best first. If they cannot, there is no plan."""
    ranked = sorted(ideas, key=lambda idea: -idea.score)
    best_of = {idea.category: idea for idea in reversed(ranked)}
    spread = [idea for idea in ranked if idea in best_of.values()][:LEAST_CATEGORIES]
    chosen = list(dict.fromkeys([*spread, *ranked]))[:MOST_TASKS]
    return [idea for idea in ranked if idea in chosen] if len(spread) == LEAST_CATEGORIES else []
