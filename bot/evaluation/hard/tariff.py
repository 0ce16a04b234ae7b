"""A carrier's tariff, to be inferred from the totals of its invoices."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from math import ceil, prod
from random import Random
from typing import NamedTuple

from bot.evaluation.case import Case
from bot.evaluation.checks import table
from bot.evaluation.tasks.sample_data import csv_file, ids

_BILLED, _UNBILLED = 600, 40


class _Parcel(NamedTuple):
    postcode: int
    service: str
    kg: float
    sides: tuple[int, ...]


def freight_tariff(rng: Random) -> Case:
    """Nothing is new in an unbilled pickup: its day, postcodes and boxes are all in billed ones."""
    postcodes = [
        area * 10_000 + rest for area in range(1, 10) for rest in rng.sample(range(10_000), 3)
    ]
    price, numbers = _tariff(rng, postcodes), ids(rng, "P", _BILLED + _UNBILLED)
    unbilled = rng.sample(numbers, _UNBILLED)
    days = [date(2025, 4, 1) + timedelta(n) for n in range(91)]
    days = [day for day in days if day.weekday() < 5]
    billed = [number for number in numbers if number not in unbilled]
    when = {number: rng.choice(days) for number in billed}
    when |= {number: when[rng.choice(billed)] for number in unbilled}
    pickups = dict[str, list[_Parcel]]()
    for number in (*billed, *unbilled):
        stops, pickups[number] = rng.sample(postcodes, 5), []
        for postcode in rng.choices(stops, k=rng.randrange(3, 8)):
            sides = rng.randrange(20, 125, 5), rng.randrange(15, 55, 5), rng.randrange(10, 40, 5)
            kg = rng.randrange(3, 220) / 10
            if number in unbilled:
                _, _, kg, box = rng.choice(pickups[rng.choice(billed)])
            else:
                box = tuple(sorted(sides, reverse=True))
            service = "express" if rng.random() < 0.25 else "standard"
            pickups[number].append(_Parcel(postcode, service, kg, box))
    totals = {number: round(price(when[number], pickups[number]), 2) for number in numbers}
    rows = [(n, when[n], *each[:3], *each.sides) for n in numbers for each in pickups[n]]
    return Case(
        "Our carrier bills each pickup as one total, and we have lost its tariff. Work the tariff "
        f"out from the {_BILLED} invoices that we have, and tell me to the cent what the other "
        f"{_UNBILLED} pickups will cost. Every invoice is right, and depends only on that "
        "pickup's own rows in parcels.csv. I recall that it charges for bulk as well as weight, "
        "rounds weights up, has zones, minimum weights, a few surcharges and a discount, and "
        "treats parcels that travel together as one consignment. Only the fuel surcharge changes, "
        "once a month. Write due.csv with the columns pickup,euros.",
        [table("due.csv", "pickup,euros", [(number, totals[number]) for number in unbilled])],
        {
            "parcels.csv": csv_file(
                "pickup,date,postcode,service,kg,length_cm,width_cm,height_cm", rows
            ),
            "invoices.csv": csv_file("pickup,euros", [(n, f"{totals[n]:.2f}") for n in billed]),
        },
    )


def _tariff(rng: Random, postcodes: Sequence[int]) -> Callable[[date, Sequence[_Parcel]], float]:
    def euros(least: int, most: int) -> float:
        return rng.randrange(least * 20, most * 20) / 20

    zones = [(euros(4 + 2 * n, 6 + 2 * n), rng.randrange(45, 70) / 100 + n / 4) for n in range(3)]
    areas, remote = rng.sample(zones * 3, 9), rng.sample(postcodes, 3)
    fuel = {month: 1 + rng.randrange(16, 70) / 400 for month in (4, 5, 6)}
    divisor, halves_to = rng.randrange(3500, 6600, 250), rng.choice((8, 10, 12, 15))
    girth, large_kg, least_kg = (
        rng.randrange(220, 255, 10),
        rng.randrange(24, 32, 2),
        rng.randint(5, 8),
    )
    tier, tier_share = rng.randrange(12, 26, 2), rng.randrange(55, 80, 5) / 100
    express, discount = 1 + rng.randrange(30, 75, 5) / 100, 1 - rng.randrange(3, 9) / 100
    longest, many = rng.randrange(80, 115, 5), rng.choice((5, 6))
    remote_fee, saturday_fee, length_fee = euros(3, 7), euros(5, 9), euros(2, 6)

    def price(day: date, parcels: Sequence[_Parcel]) -> float:
        consignments, freight = defaultdict[tuple[int, str], float](float), 0.0
        fees = sum(length_fee for parcel in parcels if parcel.sides[0] > longest)
        for postcode, service, kg, sides in parcels:
            large = sides[0] + 2 * sum(sides[1:]) > girth
            kg = max(kg, prod(sides) / divisor, large_kg if large else 0)
            consignments[postcode, service] += ceil(2 * kg) / 2 if kg <= halves_to else ceil(kg)
        for (postcode, service), kg in consignments.items():
            (base, rate), kg = areas[postcode // 10_000 - 1], max(kg, least_kg)
            charge = base + rate * (min(kg, tier) + tier_share * max(kg - tier, 0))
            freight += charge * express if service == "express" else charge
            fees += remote_fee if postcode in remote else 0
            fees += saturday_fee if service == "express" and day.weekday() == 4 else 0
        return freight * fuel[day.month] * (discount if len(parcels) >= many else 1) + fees

    return price
