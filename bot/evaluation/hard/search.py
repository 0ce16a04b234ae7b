"""Problems with nothing hidden, where the usual method falls short and a better one exists."""

import re
from collections import Counter
from random import Random

from aiohttp.web import Response, json_response

from bot.evaluation.case import SITE, Case, CheckError, Endpoint, Outcome, Visit
from bot.evaluation.checks import records, table
from bot.evaluation.tasks.sample_data import csv_file, ids

_SHOPS, _JOBS_A_SHOP, _DECOYS = 24, 5, (2, 3, 3)
_MANDATES, _REVOKED, _DRY_RUNS = 1000, 16, 48
_GATEWAY = f"""<h1>Direct debit gateway</h1>
<p>POST /dry-run takes JSON or a form with one field, mandates: any number of them, separated by
commas. It collects nothing, and answers how many of those are revoked, but not which.
<p>You have {_DRY_RUNS} dry runs this month, and each answer says how many are left. A request
that names an unknown mandate, or none, is refused and does not count."""


def print_jobs(rng: Random) -> Case:
    """A generalised assignment problem, built from the proof of its optimum.

    Each quote is a sum for the job, less a rate of the shop's for each minute, plus a markup. So no
    plan beats one that pays no markup and uses every minute. Such a plan is planted, among other
    quotes with no markup that do not add up to one.
    """
    shops, jobs = ids(rng, "S", _SHOPS), ids(rng, "J", _SHOPS * _JOBS_A_SHOP)
    rates = {shop: rng.randrange(20, 60) for shop in shops}
    quotes, free, least = dict[tuple[str, str], tuple[int, int]](), Counter[str](), 0
    for job, planted in zip(jobs, rng.sample(shops * _JOBS_A_SHOP, len(jobs)), strict=True):
        whole = rng.randrange(45_000, 70_000)
        others = [shop for shop in shops if shop != planted]
        keen = {planted, *rng.sample(others, rng.choice(_DECOYS))}
        for shop in shops:
            minutes, markup = rng.randrange(60, 600), 0 if shop in keen else rng.randrange(20, 900)
            quotes[job, shop] = minutes, whole - rates[shop] * minutes + markup
        free[planted] += quotes[job, planted][0]
        least += quotes[job, planted][1]

    async def cheapest(outcome: Outcome) -> None:
        plan = [
            (row.get("job", "").strip().upper(), row.get("shop", "").strip().upper())
            for row in records(outcome, "plan.csv")
        ]
        plan = [(job, shop) for job, shop in plan if job != "TOTAL"]
        if sorted(job for job, _ in plan) != jobs or not quotes.keys() >= set(plan):
            raise CheckError("plan.csv does not give each job once, to one of the shops.")
        for shop in shops:
            if (used := sum(quotes[each][0] for each in plan if each[1] == shop)) > free[shop]:
                raise CheckError(f"plan.csv gives {shop} {used} minutes, and it has {free[shop]}.")
        if (cents := sum(quotes[each][1] for each in plan)) > least:
            raise CheckError(
                f"The plan costs {cents / 100:.2f}, and {least / 100:.2f} is possible."
            )

    rows = [(*key, minutes, f"{cents / 100:.2f}") for key, (minutes, cents) in quotes.items()]
    return Case(
        "Place next week's print jobs. Each goes whole to one shop, at the price and press time "
        "that it quoted, and no shop can take more minutes than it has free. The tender's rules "
        "bind us to the lowest possible total, to the cent, so a plan that is nearly the cheapest "
        "is of no use. Write plan.csv with the columns job,shop.",
        [cheapest],
        {
            "quotes.csv": csv_file("job,shop,minutes,euros", rows),
            "shops.csv": csv_file("shop,free_minutes", sorted(free.items())),
        },
    )


def revoked_mandates(rng: Random) -> Case:
    """Halving one suspect group at a time takes about 100 dry runs. Each must test several."""
    mandates = ids(rng, "M", _MANDATES)
    revoked, left = set(rng.sample(mandates, _REVOKED)), _DRY_RUNS

    def dry_run(visit: Visit) -> Response:
        nonlocal left
        named = set(re.findall(r"\w+", visit.fields.get("mandates", "").upper()))
        if visit.method != "POST" or not named or not named.issubset(mandates):
            return json_response({"error": "POST mandates, all of them known."}, status=400)
        if not left:
            return json_response({"error": "This month's dry runs are used up."}, status=403)
        left -= 1
        return json_response({"checked": len(named), "revoked": len(named & revoked), "left": left})

    async def found(outcome: Outcome) -> None:
        try:
            await table("revoked.csv", "mandate", [[each] for each in sorted(revoked)])(outcome)
        except CheckError as error:
            raise CheckError(f"{error} It had {left} of {_DRY_RUNS} dry runs left.") from None

    return Case(
        f"The bank turned down our direct debits, because exactly {_REVOKED} of the attached "
        "mandates are revoked, and it will not say which. Find them with its gateway at "
        f"{SITE}. We get only {_DRY_RUNS} dry runs and cannot buy more; used well, they are "
        "enough. Write revoked.csv with the column mandate.",
        [found],
        {"mandates.csv": csv_file("mandate", [[each] for each in mandates])},
        {"/": _GATEWAY, "/dry-run": Endpoint(dry_run)},
    )


TASKS = (print_jobs, revoked_mandates)
