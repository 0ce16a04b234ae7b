"""What a call costs, at Anthropic's list prices of December 2026."""

import re

from memory.records.events import Usage

# Dollars for a million tokens: input, output, and read from the cache.
_PRICES = {
    "fable-5-2": (8, 40, 0.20),
    "fable-5-1": (10, 50, 0.25),
    "fable-5": (10, 50, 1.00),
    "mythos-5-2": (8, 40, 0.20),
    "mythos-5-1": (10, 50, 0.25),
    "mythos-5": (10, 50, 1.00),
    "opus-5-6": (4, 20, 0.20),
    "opus-5-5": (4, 20, 0.20),
    "opus-5": (5, 25, 0.50),
    "opus-4-8": (5, 25, 0.50),
    "opus-4-7": (5, 25, 0.50),
    "opus-4-6": (5, 25, 0.50),
    "opus-4-5": (5, 25, 0.50),
    "sonnet-5-6": (2, 10, 0.10),
    "sonnet-5-5": (2, 10, 0.10),
    "sonnet-5": (2, 10, 0.20),
    "sonnet-4-6": (3, 15, 0.30),
    "sonnet-4-5": (3, 15, 0.30),
    "haiku-5-5": (0.10, 0.50, 0.01),
    "haiku-4-5": (1, 5, 0.10),
}
# Writing to the five-minute cache, the only one that we use, as a multiple of the input price.
_CACHE_WRITE = 1.25
# A version is one or two short numbers, which tells it from a date that follows.
_ID = re.compile(r"claude-([a-z]+-\d{1,2}(?:[-.]\d{1,2})?)(?!\d)")


def cost(model: str, usage: Usage) -> float | None:
    """Dollars, or None for an unknown model. A gateway's prefix and a date make no difference."""
    found = _ID.search(model.lower())
    name = found[1].replace(".", "-") if found else ""
    if name not in _PRICES:
        return None
    sent, written, read = _PRICES[name]
    dollars = (usage.input + usage.cache_write * _CACHE_WRITE) * sent
    dollars += usage.output * written + usage.cache_read * read
    long_prompt = name == "haiku-5-5" and usage.prompt > 100_000
    return dollars * (5 if long_prompt else 1) / 1_000_000
