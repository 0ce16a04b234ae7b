"""`letter-queue` crosses a compaction however it is played, and what left the view can be had."""

import json
import re
from unittest.mock import AsyncMock

from bot.evaluation.hard.letters import LETTERS
from core.browser.browser import Browser
from tests.bot.evaluation.conftest import by_id, saved, worked
from tests.bot.evaluation.hard_solutions import WORDS
from tests.bot.evaluation.test_team import bash
from tests.emulators.anthropic import call, say
from tests.rig.world import last_result, results_of, text_of

# It files a letter, keeps the next in a file, and prints that without its chatter.
FILER = r"""
order=$(tail -1 ~/seen | grep -o 'order W[0-9]*' | cut -c7-)
curl -s ${1:+-d order=$order -d action=$1} URLqueue >> ~/seen; echo >> ~/seen
tail -1 ~/seen |
  grep -oP '\d+ euros|urged me|offered to take|Batch \w+|(?<=<p>|\. )(?!OPENINGS)[^<]*?\.' |
  grep -vE 'label under|On the phone|From '
"""
REPORT = r"""
orders=$(grep -oP 'order \KW\d+(?=.*(says batch|really) BATCH)|order, \KW\d+(?=, as BATCH)' ~/seen)
curl -s --data-urlencode "orders=$orders" URLqueue | grep -o 'shift is over'
"""


def judged(text, limit):
    """The list of wishes stands in for a reader's judgement."""
    (action,) = (key for key, own in WORDS["wishes"].items() if any(wish in text for wish in own))
    action = "repair" if "urged me" in text else "close" if "offered to take" in text else action
    dear = int(re.search(r"(\d+) euros", text)[1]) > limit
    return "supervisor" if action == "refund" and dear else action


async def test_the_leanest_solution_takes_a_turn_a_letter_and_crosses_a_compaction(
    world, evaluate, monkeypatch
):
    """It writes no note and no checkpoint, and is shown little but each wish."""
    views = []

    def play(url):
        openings = "|".join(opening[:12] for opening in WORDS["chatter"]["openings"])
        filer = FILER.replace("URL", url).replace("OPENINGS", openings)
        start = f"agent spawn Help; curl -s {url}; touch ~/seen; sh f"
        text = yield bash(f"cat > f <<'END'{filer}END\n{start}")
        assert "usage: agent" in text
        limit = int(re.search(r"than (\d+) euros", text)[1])
        text = text.partition("</main>")[2]
        for _ in range(LETTERS):
            text = yield bash(f"sh f {judged(text, limit)}")
        batch, views[:] = re.search(r"Batch (\w+)", text)[1], [text_of(worked(world)[-1])]
        views.append((yield call("file_read", path="memory/history/1", keyword="more than")))
        yield bash(REPORT.replace("BATCH", batch).replace("URL", url))
        yield say("All filed.")

    def reply(body):
        if len(body["tools"]) == 1:
            return say("Nothing to learn.")
        if results_of(body):
            return world.turns.send(last_result(body))
        world.turns = play(re.search(r"letters at (\S+),", text_of(body))[1])
        return next(world.turns)

    world.play = reply
    # Fewer tokens than any real tokenizer finds in such text, so that the most fits.
    world.model.count = lambda text: len(text) / 4
    monkeypatch.setattr(Browser, "check", AsyncMock())

    output = (await evaluate("--only", "letter-queue"))[1]

    result = by_id(world)["letter-queue"]
    assert result["score"] == 1 and result["spend"]["calls"] > LETTERS
    assert result["compactions"] >= 1 and re.search(r"passed, .* \d compaction", output)
    assert " compaction" in (world.folder / "worktop-eval/report.html").read_text()
    assert "letter-queue had" in (await evaluate("--report", "worktop-eval"))[1]
    at_the_end, found = views
    assert "goes under supervisor" not in at_the_end and "goes under supervisor" in found

    older = saved(world)
    del older["results"][0]["compactions"]
    (world.folder / "older.json").write_text(json.dumps(older))
    code, output = await evaluate("--report", "older.json")
    assert code == 0 and "1 of 1 passed" in output and "compaction" not in output
