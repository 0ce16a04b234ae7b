import asyncio
import json

import pytest
from click.testing import CliRunner

from bot.cli import main
from tests.emulators.anthropic import say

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


@pytest.fixture
def world(at_terminal):
    model = at_terminal.model
    at_terminal.play = lambda body: say("Nothing to do.")
    # The check of the key is the only request without tools.
    model.script = lambda body: at_terminal.play(body) if body.get("tools") else say("OK")
    return at_terminal


@pytest.fixture
def evaluate(world, monkeypatch):
    """Runs the command in this process, which spares the imports."""

    async def run(*words):
        monkeypatch.chdir(world.folder)
        for name, value in world.environment().items():
            monkeypatch.setenv(name, value)
        # Only the main thread can take signals.
        monkeypatch.setattr(asyncio.SelectorEventLoop, "add_signal_handler", lambda *_: None)
        words = ["eval", *map(str, words)]
        done = await asyncio.to_thread(CliRunner().invoke, main, words, catch_exceptions=False)
        return done.exit_code, done.output

    return run


def saved(world):
    return json.loads((world.folder / "worktop-eval/results.json").read_text())


def by_id(world):
    return {result["id"]: result for result in saved(world)["results"]}


def worked(world):
    return [request for request in world.model.requests if request.get("tools")]
