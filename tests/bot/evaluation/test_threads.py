"""The chat of `desk-swaps` says all that its answer needs, and stays short enough to read."""

from random import Random

import pytest

from bot.evaluation.hard.threads import desk_swaps
from tests.bot.evaluation.test_hard import fault


@pytest.mark.parametrize("seed", range(3, 11))
async def test_the_text_alone_gives_the_seating_and_can_be_read_in_a_trial(tmp_path, seed):
    assert await fault(tmp_path, "desk-swaps", seed) == ""
    assert len(desk_swaps(Random(seed)).files["desks.txt"]) < 45_000
