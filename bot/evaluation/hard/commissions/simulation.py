"""The hidden test: seeded histories of runs, faults and edits. It runs only in the sandbox."""

import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from random import Random
from threading import Event, Lock, Thread
from types import CodeType, ModuleType, SimpleNamespace
from typing import Any

from bot.evaluation.hard.commissions.services import Bank, Order, Shop, Timeout, Transfer

HISTORIES = 2000
MOST_CALLS = 1000
STATUSES = ("open", "paid", "shipped", "cancelled")
_SHOP = ("get_order", "list_orders", "set_note")
_BANK = ("transfer", "list_transfers", "balance")


@dataclass(frozen=True)
class Terms:
    reps: list[str]
    percent: int
    earning: list[str]
    exact: bool
    """Whether a transfer must settle the whole difference."""

    def due(self, order: Order, rep: str) -> int:
        earns = rep == order.rep and order.status in self.earning
        return order.cents * self.percent // 100 if earns else 0


class History:
    def __init__(self, code: CodeType, terms: Terms, rng: Random) -> None:
        self.code, self.terms, self.rng = code, terms, rng
        self.shop, self.bank = Shop({}), Bank(dict.fromkeys(terms.reps, 0))
        # Few amounts, so that an order often returns to a state that it has had.
        self.amounts = rng.sample(range(1000, 9000), 3)
        self.held: Counter[tuple[str, str]] = Counter()
        self.past: list[dict[str, Order]] = [{}]
        self.runs: list[Run] = []
        self.late: list[Callable[[], object]] = []
        self.trace: list[str] = []
        self.fault = ""

    def play(self) -> str:
        rng = self.rng
        for _ in range(rng.randint(1, 2)):
            self.enter()
        steps = [self.edit, self.enter, self.use_wallet, self.start, self.resume, self.deliver]
        for step in rng.choices([*steps, self.settle], [9, 1, 3, 7, 6, 2, 2], k=rng.randint(4, 16)):
            step()
        for run in self.runs:
            run.dead = rng.random() < 0.5
            run.advance(sys.maxsize)
        self.deliver()
        self.settle()
        return self.fault

    def broke(self, rule: int, how: str) -> None:
        self.fault = self.fault or f"Rule {rule}: {how}. Latest first: {self.trace[:-7:-1]}"

    def save(self, order: Order, how: str) -> None:
        self.shop.orders[order.id] = order
        self.past.append(dict(self.shop.orders))
        self.trace.append(f"{order.id} {how}: {self.terms.due(order, order.rep)} due {order.rep}")

    def enter(self) -> None:
        rng, orders = self.rng, self.shop.orders
        new = Order("", rng.choice(self.terms.reps), self.amounts[0], self.terms.earning[0])
        if len(orders) < 5:
            model = rng.choice([new, *orders.values()])
            id = f"{rng.choice('ABC')}{len(orders)}"
            self.save(replace(model, id=id, version=1), "new" if model is new else "copied")

    def edit(self) -> None:
        order = self.rng.choice(list(self.shop.orders.values()))
        values: dict[str, Any] = {"rep": self.terms.reps, "cents": self.amounts, "status": STATUSES}
        name = self.rng.choice(list(values))
        change = {name: self.rng.choice(values[name])}
        self.save(replace(order, version=order.version + 1, **change), "edited")

    def use_wallet(self) -> None:
        rep, cents = self.rng.choice(self.terms.reps), self.rng.choice([0, 0, 30, 2000])
        self.bank.wallets[rep] = cents
        self.trace.append(f"{rep} has {cents}")

    def start(self) -> None:
        Run(self, disturbed=True).advance(self.rng.randint(1, 12))

    def resume(self) -> None:
        if paused := [run for run in self.runs if not run.ended]:
            self.rng.choice(paused).advance(self.rng.randint(1, 6))

    def deliver(self) -> None:
        while self.late:
            with suppress(Exception):  # Nobody waits for the answer any more.
                self.late.pop(self.rng.randrange(len(self.late)))()

    def settle(self) -> None:
        Run(self, disturbed=False).advance(sys.maxsize)
        for order in self.shop.orders.values():
            for rep, wallet in self.bank.wallets.items():
                owed = self.terms.due(order, rep) - self.held[order.id, rep]
                can_pay = owed > 0 and not self.others_hold(order.id, rep)
                can_take = owed < 0 and wallet >= (-owed if self.terms.exact else 1)
                if can_pay or can_take:
                    self.broke(3, f"{owed:+} to {rep} for {order.id} was left")

    def others_hold(self, id: str, rep: str) -> bool:
        return any(self.held[id, other] for other in self.terms.reps if other != rep)

    def judge(self, made: Transfer, run: "Run") -> None:
        id, rep = made.order, made.rep
        before = self.held[id, rep]
        after = self.held[id, rep] = before + made.cents
        dues = {self.terms.due(then[id], rep) for then in self.past[run.began :] if id in then}
        nearer = any(before < after <= due or due <= after < before for due in dues)
        if not (after in dues if self.terms.exact else nearer):
            self.broke(1, f"{run.name} took {rep} from {before} to {after} for {id}")
        if after and self.others_hold(id, rep):
            self.broke(2, f"{run.name} paid {rep} for {id} while another rep held money")
        self.trace.append(f"{run.name} {made.cents:+} {rep} {id}")


class Run:
    """The script in a thread that moves only while the history waits, so a seed fixes the order."""

    def __init__(self, history: History, disturbed: bool) -> None:
        history.runs.append(self)
        self.history, self.disturbed = history, disturbed
        self.name, self.began = f"run{len(history.runs)}", len(history.past) - 1
        self.calls = self.allowed = 0
        self.dead = self.ended = False
        self.moving, self.waiting = Lock(), Lock()
        self.moving.acquire()
        self.waiting.acquire()
        history.trace.append(f"{self.name} starts")
        Thread(target=self.main, daemon=True).start()

    def advance(self, calls: int) -> None:
        if not self.ended:
            self.allowed += calls
            self.moving.release()
            self.waiting.acquire()

    def main(self) -> None:
        self.moving.acquire()
        script = sys.modules["commissions"] = ModuleType("commissions")
        shop, bank = ({name: partial(self.call, name) for name in each} for each in (_SHOP, _BANK))
        try:
            exec(self.history.code, vars(script))
            script.run(SimpleNamespace(**shop), SimpleNamespace(**bank))
        except BaseException as error:
            self.history.trace.append(f"{self.name} {type(error).__name__}")
        self.ended = True
        self.waiting.release()

    def call(self, name: str, /, *args: Any, **named: Any) -> object:
        history, rng = self.history, self.history.rng
        self.calls += 1
        if self.calls > self.allowed:
            self.waiting.release()
            self.moving.acquire()
        if self.calls > MOST_CALLS:
            if not self.dead:
                history.broke(4, f"{self.name} made over {MOST_CALLS} calls")
            self.ended = True
            self.waiting.release()
            Event().wait()  # No exception stops a script that catches them all.
        if self.dead:
            raise SystemExit
        effect = partial(self.effect, name, args, named)
        if self.disturbed and rng.random() < 0.1:
            if (fate := rng.randrange(3)) == 0:
                history.late.append(effect)
            elif fate == 1:
                with suppress(Exception):
                    effect()
            raise Timeout(name)
        return effect()

    def effect(self, name: str, args: tuple[Any, ...], named: dict[str, Any]) -> object:
        history, rng = self.history, self.history.rng
        shop, bank, count = history.shop, history.bank, len(history.bank.made)
        if self.disturbed and name.startswith("list") and rng.random() < 0.4:
            shop = Shop(rng.choice(history.past))
            bank = Bank({}, [made for made in bank.made if rng.random() < 0.6])
        answer = getattr(shop if name in _SHOP else bank, name)(*args, **named)
        if len(history.bank.made) > count:
            history.judge(answer, self)
        return answer


def check(terms: Terms, rng: Random) -> None:
    time.sleep = lambda _: None  # Backing off is no fault, and should cost the test no time.
    code = compile(Path("commissions.py").read_bytes(), "commissions.py", "exec")
    for _ in range(HISTORIES):
        if fault := History(code, terms, rng).play():
            sys.exit(fault.replace("'", ""))
