import json

import pytest

SAMPLE = [
    {
        "conversation": {
            "speaker_a": "Ada",
            "speaker_b": "Ben",
            "session_1_date_time": "1:56 pm on 8 May, 2023",
            "session_1": [
                {"speaker": "Ada", "dia_id": "D1:1", "text": "I bought a red kayak yesterday."},
                {
                    "speaker": "Ben",
                    "dia_id": "D1:2",
                    "text": "Mine is slower.",
                    "blip_caption": "a photo of a green canoe",
                },
            ],
        },
        "qa": [
            {"question": "What did Ada buy?", "answer": "a red kayak", "evidence": ["D1:1"]}
            | {"category": 4},
            {"question": "In which year?", "answer": 2023, "evidence": ["D1:1; D1:2"]}
            | {"category": 2},
            {"question": "What did Ben buy?", "adversarial_answer": "a kayak", "category": 5},
        ],
    }
]


@pytest.fixture
def locomo_file(tmp_path):
    (file := tmp_path / "locomo.json").write_text(json.dumps(SAMPLE))
    return file
