import json

import pytest

from bot.evaluation import locomo, plan
from tests.bot.evaluation.conftest import SAMPLE


@pytest.mark.parametrize(
    ("category", "gold", "given", "score"),
    [
        ("single-hop", "Adoption agencies", "**The adoption agency.**", 1),
        ("single-hop", "mental health", "health of the mind", 0.4),
        ("single-hop", "a red kayak", "", 0),
        pytest.param("single-hop", "kayak \ud83d", "kayak", 2 / 3, id="half an emoji"),
        ("temporal", "7 May 2023", "May 2023", 0.8),
        ("multi-hop", "pottery, camping, painting", "camped, pottery", 2 / 3),
        ("open-domain", "Likely no; she said so", "likely no", 1),
    ],
)
def test_an_answer_is_scored_by_its_stemmed_words(category, gold, given, score):
    assert locomo.Question("", gold, category, frozenset()).score(given) == pytest.approx(score)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_however_it_was_saved(tmp_path, encoding):
    (file := tmp_path / "locomo.json").write_text(json.dumps(SAMPLE), encoding)

    (conversation,) = locomo.read(file)

    assert conversation.turns[1].text == "Mine is slower. a photo of a green canoe"
    assert [(q.answer, q.category, q.evidence) for q in conversation.questions] == [
        ("a red kayak", "single-hop", {"D1:1"}),
        ("2023", "temporal", {"D1:1", "D1:2"}),
    ]


def test_a_null_reads_like_a_missing_field(tmp_path):
    text = json.dumps(SAMPLE).replace('"a photo of a green canoe"', "null")
    (file := tmp_path / "locomo.json").write_text(text.replace('["D1:1"]', "null"))

    (conversation,) = locomo.read(file)

    assert conversation.turns[1].text == "Mine is slower."
    assert not conversation.questions[0].evidence


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("question,answer", "not JSON"),
        ('{"conversation": 1}', "not a list of conversations"),
        ("[]", "no turns"),
        ('[{"question": "Why?"}]', "no 'conversation'"),
        (json.dumps(SAMPLE).replace("1:56 pm", "noon"), "noon on 8 May"),
    ],
    ids=lambda text: text[:20],
)
def test_a_wrong_file_is_refused_with_its_cause_and_the_right_one(tmp_path, text, cause):
    (file := tmp_path / "other.json").write_text(text)

    with pytest.raises(locomo.LocomoError, match=f"{cause}.*locomo10.json"):
        locomo.read(file)


def test_a_larger_sample_starts_with_the_smaller_one(locomo_file):
    conversations = locomo.read(locomo_file) * 20

    def sample(seed, most):
        return [trial.id for trial in plan.recall(conversations, seed, most)]

    assert sample(1, 5) == sample(1, 0)[:5] != sample(2, 5)
    assert len(set(sample(1, 0))) == 40
