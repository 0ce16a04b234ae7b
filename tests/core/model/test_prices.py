import pytest

from core.model.prices import cost
from memory.records.events import Usage

MILLION_IN = Usage(input=1_000_000)


def test_each_kind_of_token_has_its_price():
    usage = Usage(input=1_000, output=2_000, cache_read=30_000, cache_write=4_000)
    assert cost("claude-sonnet-5-6", usage) == pytest.approx(0.002 + 0.02 + 0.003 + 0.01)


@pytest.mark.parametrize(
    ("model", "dollars"),
    [
        ("claude-haiku-4-5-20251001", 1),
        ("claude-opus-5-20260724", 5),
        ("claude-opus-5-5@20260901", 4),
        ("anthropic/claude-sonnet-4.6", 3),
        ("us.anthropic.claude-opus-4-5-20251101-v1:0", 5),
        ("claude-opus-5-9", None),
        ("qwen3:8b", None),
    ],
)
def test_a_model_is_known_by_its_family_and_version(model, dollars):
    assert cost(model, MILLION_IN) == dollars


def test_a_long_prompt_costs_five_times_as_much_on_haiku():
    assert cost("claude-haiku-5-5", Usage(input=100_000)) == pytest.approx(0.01)
    assert cost("claude-haiku-5-5", MILLION_IN) == pytest.approx(0.5)
