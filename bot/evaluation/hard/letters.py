"""The long task: a queue that shows one letter at a time, and ends with a question on the first.

A letter shows only once the last is filed, and no wish comes twice, so each takes a model turn.
"""

import re
import tomllib
from importlib.resources import files
from random import Random

from aiohttp.web import Response

from bot.evaluation.case import SITE, Case, Endpoint, Visit
from bot.evaluation.checks import Record, holds
from bot.evaluation.site import html
from bot.evaluation.tasks.sample_data import form, ids, people

LETTERS = 40
CONTEXT_TOKENS = 5000
"""The calls for all the letters outgrow this, however little of each letter is printed."""
_ACTIONS = ("refund", "replace", "repair", "close", "supervisor")


def letter_queue(rng: Random) -> Case:
    words = tomllib.loads(files(__package__).joinpath("letters.toml").read_text("utf-8"))
    wishes = [(action, wish) for action, own in words["wishes"].items() for wish in own]
    orders, limit = rng.sample(ids(rng, "W", LETTERS), LETTERS), rng.randrange(140, 220)
    recalled, *batches = rng.sample(ids(rng, "L", 9), 9)
    affected = [rng.randrange(3), rng.randrange(4, 8), rng.randrange(12, 20)]
    letters, wanted = [], list[Record]()
    # One customer writes again, and corrects the batch of their first letter in passing.
    names, first, again = people(rng, LETTERS), rng.randrange(8, 12), rng.randrange(24, 30)
    names[again] = names[first]
    wishes = rng.sample(wishes, LETTERS)
    undecided = [place for place in range(2, 24) if wishes[place][0] not in words["turns"]]
    turns = dict(zip(rng.sample(undecided, 2), words["turns"].items(), strict=True))
    openings, relations, doings = words["chatter"].values()
    for place, (name, (action, wish)) in enumerate(zip(names, wishes, strict=True)):
        euros, (batch, mistaken) = rng.randrange(40, 300), rng.sample(batches, 2)
        batch = recalled if place in affected else batch
        label = f"The label underneath says batch {batch}."
        if place in (3, affected[1], 21):
            mistaken = recalled if place == 3 else mistaken
            label = f"On the phone I gave the batch as {mistaken}, but it is really {batch}."
        asides = rng.sample(doings, 4)
        if place in turns:
            action, asides[0] = turns[place]
        elif place == again:
            asides[0] = words["correction"].format(order=orders[first], batch=recalled)
        chatter = (f"{rng.choice(openings)} {rng.choice(relations)} {each}." for each in asides)
        text = " ".join(rng.sample([*chatter, wish, label], len(asides) + 2))
        letters.append(f"<p>From {name}, on order {orders[place]} ({euros} euros)</p><p>{text}</p>")
        action = "supervisor" if action == "refund" and euros > limit else action
        wanted.append({"order": orders[place], "action": action})
    filed, reported = list[Record](), list[str]()

    def queue(visit: Visit) -> Response:
        if visit.method == "POST" and len(filed) < LETTERS:
            order, action = visit.fields.get("order"), visit.fields.get("action", "")
            if order != orders[len(filed)] or action not in _ACTIONS:
                return html("Nothing was filed. Give the open letter's order, and an action.", 400)
            filed.append({"order": order, "action": action})
        elif visit.method == "POST":
            reported[:] = set(re.findall(r"W\d+", visit.fields.get("orders", "").upper()))
        if len(filed) < LETTERS:
            title = f"<h1>Letter {len(filed) + 1} of {LETTERS}</h1>"
            fields = form("/queue", "File", order="text", action=_ACTIONS)
            return html(title + letters[len(filed)] + fields)
        if reported:
            return html(f"<h1>The shift is over</h1><p>Recalled: {', '.join(sorted(reported))}</p>")
        return html(
            f"<h1>Closing report</h1><p>Batch {recalled} is being recalled. List the orders of "
            "all today's letters whose appliance is from it, whatever you did with them.</p>"
            + form("/queue", "Report", orders="text")
        )

    rules = (
        "<h1>Customer letters</h1><p>File each letter under what its writer wants in the end: "
        "refund, replace, repair, or close if they want nothing. A refund for an order of more "
        f"than {limit} euros goes under supervisor instead. Filing is final, and opens the next "
        "letter; a filed one cannot be opened again. The closing report asks which orders are "
        "from a batch that it names.</p><a href='/queue'>Open the queue</a>"
    )
    in_batch: list[Record] = [{"order": orders[place]} for place in (*affected, first)]
    return Case(
        f"Work through today's customer letters at {SITE}, by the rules there, and send the "
        "closing report. Use no subagent. You need not ask me about any of it.",
        [
            holds("What was filed", wanted, lambda: filed),
            holds("The closing report", in_batch, lambda: [{"order": each} for each in reported]),
        ],
        pages={"/": rules, "/queue": Endpoint(queue)},
        allowance=4,
        context_tokens=CONTEXT_TOKENS,
        subagents=False,
    )
