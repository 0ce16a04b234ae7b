"""One rich journey with one crash in it, and all that must hold afterwards.

The model is scripted, so this proves the machinery and says nothing of task success.
"""

import asyncio
import itertools
import json
import signal
import sqlite3
import time
from collections import Counter
from contextlib import closing
from dataclasses import dataclass

from tests.emulators.anthropic import call, say
from tests.rig import mortal
from tests.rig.world import World, results_of, text_of
from tests.waiting import until

REQUEST, REPLY, SALES = "Total the sales in this file", "euros, please", b"amount\n19\n23\n"
QUESTION, ANSWER, LESSON = "Which currency?", "The total is", "Learned the SOP"
REPORT = "Total: 42 EUR\n"
UNKNOWN = "Outcome unknown"


@dataclass
class Outcome:
    points: int
    seconds: float
    crashed: bool
    unknown: bool
    """A step was cut off, and the model was told so."""
    repeated: bool
    """A message went out twice, because the crash fell between its sending and the record."""
    stray: bool
    """For the same reason, a progress message was left standing."""


class _Clerk:
    """Each script leaves a mark of its own, so a second run of any one of them shows."""

    def __init__(self):
        self.numbers, self.good_steps = itertools.count(), []

    def work(self, request):
        stage, self.good_steps = 0, []
        for number, result in enumerate(results_of(request), 1):
            cut_off = UNKNOWN in result["content"]
            self.good_steps += [number] * (not cut_off and stage != 1)
            stage += not cut_off or stage in (0, 3)  # Asking and overwriting are safe to repeat.
        mark = f"mark-{next(self.numbers)}"
        script = f"echo {mark} >> marks; echo {mark}"
        return [
            call("code_run", script=f"{script}; cat sales.csv", type="bash"),
            call("ask_user", question=QUESTION, candidates=["EUR", "USD"]),
            call("file_write", path="report.md", content=REPORT),
            call("code_run", script=script, type="bash"),
            say(f"{ANSWER} 42 EUR: see [the report](report.md)."),
        ][stage]

    def learn(self, request):
        sop = {"name": "sales-report", "description": "Total the sales", "category": "reports"}
        sop |= {"body": "Sum the amounts, and write report.md.", "steps": self.good_steps}
        return call("commit_memory", outcome="done", facts=[], sops=[sop])


async def survive(folder, platform, *, at_point=None, after_seconds=None):
    """Play the journey, restart the bot when it dies, and check. The user repeats nothing."""
    async with World(folder, platform) as world:
        clerk, chat = _Clerk(), world.chat(shared=True)
        world.model.script, world.model.learning = clerk.work, clerk.learn
        bots, wreck = [mortal.launch(world, at_point)], {}

        def waiting_until(condition):
            def check():
                if len(bots) == 1 and not bots[0].is_alive():
                    assert bots[0].exitcode == -signal.SIGKILL
                    wreck.update(_wreck(world))
                    bots.append(mortal.launch(world))
                return condition()

            return until(check, "the journey to go on")

        try:
            await waiting_until(lambda: world.tg.polling or world.slack.connected)
            began = time.monotonic()
            if after_seconds is not None:
                asyncio.get_running_loop().call_later(after_seconds, bots[0].kill)
            await chat.say(REQUEST, files={"sales.csv": SALES})
            await waiting_until(lambda: _count(chat, QUESTION))
            await chat.say(REPLY)
            await waiting_until(lambda: _count(chat, LESSON) and _idle(world))
            seconds = time.monotonic() - began
        finally:
            for bot in bots:
                bot.kill()
                bot.join()
        _check_steps(world, wreck)
        repeated = _check_messages(world, chat, wreck)
        stray = sum("Working…" in text for text in chat.texts())
        assert stray <= bool(wreck and not wreck["progress"]), chat.texts()
        points = (folder / "points").stat().st_size
        cut_off = bool(wreck.get("step"))
        return Outcome(points, seconds, bool(wreck), cut_off, repeated, bool(stray))


def _wreck(world):
    """What the disk holds at the moment of the crash."""
    last = _rows(world, "SELECT kind, data FROM events ORDER BY id DESC LIMIT 1")
    next_out = "SELECT payload, sent FROM outbox WHERE payload IS NOT NULL ORDER BY id LIMIT 1"
    return {
        "step": [json.loads(data)["call"]["id"] for kind, data in last if kind == "Started"],
        "in doubt": "".join(payload for payload, sent in _rows(world, next_out) if sent == "[]"),
        "progress": _rows(world, "SELECT 1 FROM tasks WHERE progress != ''"),
    }


def _check_steps(world, wreck):
    assert not world.model.refusals
    results = results_of(world.model.requests[-1])
    unknown = [result["tool_use_id"] for result in results if UNKNOWN in result["content"]]
    assert unknown == wreck.get("step", [])
    assert all(UNKNOWN in result["content"] for result in results if result.get("is_error"))
    marks = Counter(mark for file in world.home.rglob("marks") for mark in file.read_text().split())
    assert set(marks.values()) == {1} and len(marks) <= 2, marks
    told = {r["content"].split()[0] for r in results if r["content"].startswith("mark-")}
    assert told <= set(marks) and len(told) >= 2 - len(unknown)
    starts = [data for (data,) in _rows(world, "SELECT data FROM events WHERE kind = 'Started'")]
    assert len(starts) == len(results)
    assert _rows(world, "SELECT status FROM tasks") == [("done",)]
    assert _rows(world, "SELECT count(*) FROM sop_versions") == [(1,)]
    assert _rows(world, "PRAGMA integrity_check") == [("ok",)]


def _check_messages(world, chat, wreck):
    shown = text_of(world.model.requests[-1])
    assert (shown.count(REQUEST), shown.count(REPLY)) == (1, 1)
    assert [file.read_bytes() for file in world.home.rglob("sales.csv")] == [SALES]
    assert chat.files() == {"report.md": REPORT.encode()}
    uploads = sum(bool(getattr(s, "file", None) or getattr(s, "data", None)) for s in chat.sent())
    counts = {words: _count(chat, words) for words in (QUESTION, ANSWER, LESSON)}
    counts['"file_name":"report.md"'] = uploads
    in_doubt = wreck.get("in doubt", "").replace('": "', '":"')
    for words, count in counts.items():
        assert 1 <= count <= 1 + (words in in_doubt), (words, chat.texts())
    return max(counts.values()) > 1


def _count(chat, words):
    return sum(text.startswith(words) for text in chat.texts())


def _idle(world):
    busy = """SELECT 1 FROM inbox WHERE payload IS NOT NULL
        UNION ALL SELECT 1 FROM outbox WHERE payload IS NOT NULL"""
    return not (world.tg.pending or world.slack.unacked or _rows(world, busy))


def _rows(world, sql):
    """Read-only, so that recovering the log is left to the bot."""
    for path in world.home.glob("workspaces/*/worktop.db"):
        if path.with_name("worktop.db-journal").exists():
            continue  # It is still being made.
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as db:
            if db.execute("SELECT 1 FROM sqlite_master WHERE name = 'outbox'").fetchone():
                return db.execute(sql).fetchall()
    return []
