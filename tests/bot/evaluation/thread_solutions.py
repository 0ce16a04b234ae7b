"""Reads the chat of `desk-swaps` from its text. It knows the phrasings, and nothing of the seed."""

import re
import tomllib
from functools import cache
from importlib.resources import files

from tests.bot.evaluation.hard_solutions import mistakes

WORDS = tomllib.loads(files("bot.evaluation.hard").joinpath("threads.toml").read_text("utf-8"))


@cache
def pattern(phrase):
    phrase = re.sub(r"\\\{(name|desk|day)\\\}", r"(?P<\1>[A-Z][a-z]+)", re.escape(phrase))
    return re.compile(re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>.+)", phrase))


def reading(text, *tables):
    """The only kind of phrase that fits the text, and what fills its gaps."""
    [found] = [
        (kind, match.groupdict())
        for table in tables
        for kind, phrases in table.items()
        for phrase in phrases
        if (match := pattern(phrase).fullmatch(text))
    ]
    return found


def bare(text):
    for opener, closer in zip(WORDS["openers"], WORDS["closers"], strict=True):
        text = text.removeprefix(opener + " ").removesuffix(" " + closer)
    return text


class Office:
    def __init__(self, seating):
        self.plans, self.evenings = [seating], {}

    def desk(self, name, back=0):
        held = [plan[name] for plan in self.plans]
        return [desk for n, desk in enumerate(held) if not n or desk != held[n - 1]][-1 - back :][0]

    def at(self, desk, plan=None):
        return next(name for name, own in (plan or self.plans[-1]).items() if own == desk)

    def before(self, desk):
        sitters = (self.at(desk, plan) for plan in reversed(self.plans))
        return next((name for name in sitters if name != self.at(desk)), self.at(desk))

    def who(self, text, me, that):
        kind, gaps = reading(text, WORDS["who"])
        name, desk, then = (
            gaps.get("name", me),
            gaps.get("desk"),
            self.evenings.get(gaps.get("day")),
        )
        match kind:
            case "name":
                return name
            case "holder" | "that" | "then":
                return self.at(desk or that, then)
            case "my_last" | "their_last" | "my_earlier":
                return self.at(self.desk(name, 2 if kind == "my_earlier" else 1))
            case "mine_then" | "theirs_then":
                return self.at(then[name])
        return self.before(desk or self.desk(me))

    def true(self, text, me, proposer):
        kind, gaps = reading(text, WORDS["facts"])
        name = proposer if kind == "yours" else gaps.get("name", me)
        return self.desk(name, kind == "was_mine") == gaps["desk"]

    def trade(self, people):
        now = self.plans[-1]
        if len(set(people)) == len(people):  # After a slip, an offer may seem to be to its author.
            desks = [now[name] for name in people[1:] + people[:1]]
            self.plans.append(now | dict(zip(people, desks, strict=True)))


def final_seating(text, mistake=""):
    office = Office(dict(re.findall(r"(\w+) at (\w+)", re.search("At the start.*", text)[0])))
    offers, said, remarks, latest = {}, {}, {}, {}
    for today, page in enumerate(text.split("\n\n")[2:]):
        for number, me, parent, words in re.findall(r"(?m)^(\d+) (\w+)(?: >(\d+))?: (.*)", page):
            if not (offer := offers.get(parent)):
                kind, gaps = reading(bare(words), WORDS["offers"], {"remark": WORDS["chatter"]})
                if kind == "remark":
                    remarks[number] = gaps["desk"]
                    continue
                asked = [gaps[gap] for gap in ("who", "other") if gap in gaps]
                people = [me, *(office.who(each, me, remarks.get(parent)) for each in asked)]
                real = kind != "none" or mistake == "daydreams count"
                offers[number] = {
                    "kind": kind,
                    "people": people,
                    "day": today,
                    "open": real,
                    "yes": {},
                }
                continue
            own = WORDS["answers"].get(offer["kind"], {})
            kind, gaps = reading(bare(words), WORDS["replies"], WORDS["answers"]["any"], own)
            if kind in ("withdrawn", "stands"):
                offer["open"] &= kind == "stands" or mistake == "withdrawals missed"
                continue
            if kind in ("when", "unless"):
                yes = office.true(gaps["fact"], me, offer["people"][0]) == (kind == "when")
                yes |= mistake == "conditions ignored"
            elif kind in ("yes", "no"):
                yes = kind == "yes"
            elif kind in ("again", "not_again"):
                yes = latest[me] == (kind == "again")
            else:
                yes = said[parent] == (kind in ("same", "unchanged"))
            offers[number] = offer
            said[number] = latest[me] = offer["yes"][me] = yes
            in_time = today - offer["day"] < 2 or mistake == "late answers count"
            if offer["open"] and in_time and all(map(offer["yes"].get, offer["people"][1:])):
                offer["open"] = False
                office.trade(offer["people"])
        office.evenings[page.split()[0]] = office.plans[-1]
    return office.plans[-1]


@mistakes("daydreams count", "withdrawals missed", "conditions ignored", "late answers count")
def desk_swaps(job):
    job.write_rows(final_seating(job.text("desks.txt"), job.careless).items())
