"""A chat in which a team trades desks. People are named by where they sit or sat, so one misread
message changes what later ones mean, and nothing in the chat shows that it has."""

import tomllib
from dataclasses import dataclass, field
from datetime import date, timedelta
from importlib.resources import files
from random import Random

from bot.evaluation.case import Case
from bot.evaluation.checks import table

DAYS, MESSAGES_A_DAY = 20, 30
_OFFERS = {"would": 4, "mind": 4, "swap_first": 2, "stay_first": 2, "three": 3, "none": 2}


@dataclass
class Offer:
    number: int
    day: int
    kind: str
    people: list[str]
    """The proposer first. Each would take the desk of the next."""
    open: bool
    agreed: dict[str, bool] = field(default_factory=dict)
    outright: dict[str, int] = field(default_factory=dict)
    """The number of each person's latest answer, if it had no condition."""


class Chat:
    def __init__(self, rng: Random) -> None:
        self.rng = rng
        self.words = tomllib.loads(files(__package__).joinpath("threads.toml").read_text("utf-8"))
        self.people: list[str] = self.words["people"]
        desks = rng.sample(self.words["desks"], len(self.people))
        self.held = {name: [desk] for name, desk in zip(self.people, desks, strict=True)}
        self.sitters = {held[0]: [name] for name, held in self.held.items()}
        self.evenings: list[tuple[str, dict[str, str]]] = []
        self.lines: list[str] = []
        self.count = 0
        self.due: list[tuple[int, Offer, str]] = []
        self.last_answer: dict[str, bool] = {}
        self.remark: tuple[int, str] | None = None

    def seating(self) -> dict[str, str]:
        return {name: held[-1] for name, held in self.held.items()}

    def play_day(self, day: date) -> None:
        self.lines.append(f"\n{day:%A} {day.day} {day:%B}")
        for _ in range(MESSAGES_A_DAY):
            self.due.sort(key=lambda reply: reply[0])
            if self.due and self.due[0][0] <= self.count:
                self._reply(*self.due.pop(0)[1:])
            elif self.rng.random() < 0.2:
                desk = self.rng.choice(self.words["desks"])
                text = self.rng.choice(self.words["chatter"]).format(desk=desk)
                self.remark = self._post(self.rng.choice(self.people), text), desk
            else:
                self._offer(self.rng.choice(self.people))
        self.evenings.append((f"{day:%A}", self.seating()))
        self.remark = None

    def _post(self, author: str, text: str, parent: int = 0) -> int:
        self.count += 1
        if self.rng.random() < 0.12:
            text += " " + self.rng.choice(self.words["closers"])
        self.lines.append(f"{self.count} {author}{f' >{parent}' if parent else ''}: {text}")
        return self.count

    def _describe(self, me: str, taken: list[str]) -> tuple[str, str, int]:
        """Someone who is not yet taken, words for them, and the message that the words lean on."""
        while True:
            name = self.rng.choice([each for each in self.people if each != me])
            desk, (day, then) = self.rng.choice(self.words["desks"]), ("", self.seating())
            at = {desk: sitters[-1] for desk, sitters in self.sitters.items()}
            meant = {
                "name": [name],
                "holder": [at[desk]],
                "my_last": [at[each] for each in self.held[me][-2:-1]],
                "my_earlier": [at[each] for each in self.held[me][-3:-2]],
                "their_last": [at[each] for each in self.held[name][-2:-1]],
                "before": self.sitters[desk][-2:-1],
                "before_me": self.sitters[self.held[me][-1]][-2:-1],
            }
            if self.evenings:
                day, then = self.rng.choice(self.evenings[-4:])
                meant["then"] = [each for each in then if then[each] == desk]
                meant |= {"mine_then": [at[then[me]]], "theirs_then": [at[then[name]]]}
            parent, that = self.remark or (0, "")
            meant["that"] = [at[that]] if that and taken == [me] else []
            kind = self.rng.choice(list(meant))
            if meant[kind] and meant[kind][0] not in taken:
                text = self.rng.choice(self.words["who"][kind])
                text = text.format(name=name, desk=desk, day=day)
                return meant[kind][0], text, parent if kind == "that" else 0

    def _offer(self, me: str) -> None:
        rng = self.rng
        [kind] = rng.choices(list(_OFFERS), list(_OFFERS.values()))
        first, who, parent = self._describe(me, [me])
        second, other, _ = self._describe(me, [me, first])
        if kind == "three" and parent:  # Beside a second desk, "that desk" could be either.
            kind = "would"
        people = [me, first, second] if kind == "three" else [me, first]
        text = rng.choice(self.words["offers"][kind]).format(who=who, other=other)
        if rng.random() < 0.15:
            text = f"{rng.choice(self.words['openers'])} {text}"
        number = self._post(me, text, parent)
        offer = Offer(number, len(self.evenings), kind, people, open=kind != "none")
        # Others answer too, and some who were asked never do: a reply does not show who was meant.
        others = rng.sample([each for each in self.people if each not in people], 2)
        chances = [(each, chance) for each in people[1:] for chance in (0.85, 0.2)]
        chances += [(others[0], 0.7), (others[1], 0.2), (me, 0.2 * offer.open)]
        for name, chance in chances:
            if rng.random() < chance:
                delay = rng.randrange(25, 55) if rng.random() < 0.12 else rng.randrange(9)
                self.due.append((number + delay, offer, name))

    def _condition(self, me: str, proposer: str) -> tuple[str, bool]:
        name = self.rng.choice([each for each in self.people if each not in (me, proposer)])
        desks = {"mine": self.held[me], "yours": self.held[proposer], "theirs": self.held[name]}
        desks["was_mine"] = self.held[me][:-1]
        kind = self.rng.choice([kind for kind, held in desks.items() if held])
        desk = self.rng.choice(desks[kind][-2:])
        text = self.rng.choice(self.words["facts"][kind]).format(name=name, desk=desk)
        return text, desk == desks[kind][-1]

    def _reply(self, offer: Offer, me: str) -> None:
        rng, replies, parent = self.rng, self.words["replies"], offer.number
        if me == offer.people[0]:
            kind = rng.choice(["withdrawn", "withdrawn", "stands"])
            offer.open &= kind == "stands"
            self._post(me, rng.choice(replies[kind]), parent)
            return
        conditional = False
        if me in offer.outright:
            kind, parent = rng.choice(["changed", "changed", "unchanged"]), offer.outright[me]
            text, yes = rng.choice(replies[kind]), offer.agreed[me] == (kind == "unchanged")
        elif offer.outright and rng.random() < 0.35:
            name, parent = rng.choice(list(offer.outright.items()))
            kind = rng.choice(["same", "same", "opposite"])
            text, yes = rng.choice(replies[kind]), offer.agreed[name] == (kind == "same")
        elif me in self.last_answer and rng.random() < 0.12:
            kind = rng.choice(["again", "not_again"])
            text, yes = rng.choice(replies[kind]), self.last_answer[me] == (kind == "again")
        elif conditional := len(offer.people) == 2 and rng.random() < 0.2:
            kind = rng.choice(["when", "unless"])
            fact, true = self._condition(me, offer.people[0])
            text, yes = rng.choice(replies[kind]).format(fact=fact), true == (kind == "when")
        else:
            yes, answers = rng.random() < 0.7, self.words["answers"]
            phrases = answers.get(rng.choice([offer.kind, "any"]), answers["any"])
            text = rng.choice(phrases["yes" if yes else "no"])
        number = self._post(me, text, parent)
        offer.agreed[me] = self.last_answer[me] = yes
        if not conditional:
            offer.outright[me] = number
        in_time = len(self.evenings) <= offer.day + 1
        if offer.open and in_time and all(map(offer.agreed.get, offer.people[1:])):
            offer.open, desks = False, [self.held[name][-1] for name in offer.people]
            for name, desk in zip(offer.people, [*desks[1:], desks[0]], strict=True):
                self.held[name].append(desk)
                self.sitters[desk].append(name)


def desk_swaps(rng: Random) -> Case:
    chat, monday = Chat(rng), date(2026, 1, 5) + timedelta(weeks=rng.randrange(40))
    start = ", ".join(f"{name} at {desk}" for name, desk in chat.seating().items())
    for day in range(DAYS):
        chat.play_day(monday + timedelta(weeks=day // 5, days=day % 5))
    export = "\n".join([chat.words["rules"], f"At the start: {start}.", *chat.lines, ""])
    return Case(
        "desks.txt is the export of the channel in which we trade desks, with our rules pinned at "
        "the top. Who sits where after the last message? Write seating.csv, with the columns "
        "person,desk and a row for each of us.",
        [table("seating.csv", "person,desk", list(chat.seating().items()))],
        files={"desks.txt": export.encode()},
        allowance=4,
    )
