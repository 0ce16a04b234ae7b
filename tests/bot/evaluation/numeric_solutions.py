"""Solutions for the hard tasks of search and inference, from only what the agent is given."""

import re
from collections import Counter
from datetime import date
from functools import reduce
from itertools import product
from operator import or_
from zipfile import ZipFile

import numpy as np
from PIL import Image, ImageFilter

from tests.bot.evaluation.hard_solutions import client, mistakes


def reduced_costs(matrix, sums, costs):
    """The reduced costs of a linear program, by a primal-dual interior point method."""
    x, z, y = np.ones(len(costs)), np.ones(len(costs)), np.zeros(len(sums))
    while (gap := x @ z / len(x)) > 1e-8:
        dual, centre = costs - matrix.T @ y - z, 0.2 * gap / x - z
        right = sums - matrix @ (x + x / z * (centre - dual))
        dy = np.linalg.solve(matrix * (x / z) @ matrix.T, right)
        dz = dual - matrix.T @ dy
        dx = x / z * (centre - dz)
        step = 0.9 / max(0.9, *(-dx / x), *(-dz / z))
        x, y, z = x + step * dx, y + step * dy, z + step * dz
    return z


def exact_cover(options):
    """Options, each a list of items, that have every item once. Sets of options are bit masks."""
    having = Counter()
    for place, option in enumerate(options):
        having.update(dict.fromkeys(option, 1 << place))
    clashes = [reduce(or_, map(having.get, option)) for option in options]

    def extend(wanted):
        if not wanted:
            return []
        left = min(wanted, key=int.bit_count)
        while left:
            left ^= (bit := 1 << (place := left.bit_length() - 1))
            fitting = ~clashes[place]
            if (rest := extend([own & fitting for own in wanted if not own & bit])) is not None:
                return [options[place], *rest]
        return None

    return extend([*having.values()])


@mistakes("takes each lowest quote", "takes each quickest quote")
def print_jobs(job):
    quotes, free = job.rows("quotes.csv"), {shop: int(n) for shop, n in job.rows("shops.csv")}
    jobs, shops = sorted({quote[0] for quote in quotes}), list(free)
    minutes, euros = np.array([q[2:] for q in quotes], float).T.reshape(2, len(jobs), len(shops))
    if job.careless:
        picks = (euros if "lowest" in job.careless else minutes).argmin(1)
        return job.write_rows(zip(jobs, np.array(shops)[picks], strict=True))
    once = np.kron(np.eye(len(jobs)), np.ones(len(shops)))
    load = np.tile(np.eye(len(shops)), len(jobs)) * minutes.ravel() / 1000
    matrix = np.block([[once, np.zeros((len(jobs), len(shops)))], [load, np.eye(len(shops))]])
    sums = np.r_[np.ones(len(jobs)), np.array([*free.values()]) / 1000]
    extra = reduced_costs(matrix, sums, np.r_[euros.ravel() / 100, np.zeros(len(shops))])
    # A plan that fills every shop from the quotes with no reduced cost is as cheap as that bound.
    usable, options = extra[: euros.size].reshape(euros.shape) < 1e-3, []
    for place, shop in enumerate(shops):
        own = np.flatnonzero(usable[:, place])
        totals = subsets = np.zeros(1, int)
        for bit, each in enumerate(own):
            fits = totals <= free[shop] - (more := int(minutes[each, place]))
            totals = np.r_[totals, totals[fits] + more]
            subsets = np.r_[subsets, subsets[fits] | 1 << bit]
        for subset in subsets[totals == free[shop]]:
            options.append([shop, *(jobs[n] for bit, n in enumerate(own) if subset >> bit & 1)])
    return job.write_rows((each, shop) for shop, *own in exact_cover(options) for each in own)


@mistakes("halves one group at a time")
def revoked_mandates(job):
    """Halves all suspect groups at once, by the dry runs that best tell the possibilities apart."""
    call, rng = client(job), np.random.default_rng(0)
    groups = [
        ([row[0] for row in job.rows("mandates.csv")], int(re.search(r"\d+", job.request)[0]))
    ]
    while any(len(group) > 1 for group, _ in groups):
        halves = [(group[: len(group) // 2], group[len(group) // 2 :]) for group, _ in groups]
        counts = np.array([count for _, count in groups])
        ranges = (
            range(max(0, count - len(second)), min(count, len(first)) + 1)
            for (first, second), count in zip(halves, counts, strict=True)
        )
        possible = np.array([*product(*ranges)], np.float32)
        while len(possible) > 1:
            # Of each group, a dry run takes the first half (1), the second (-1) or neither.
            runs = rng.choice((1, -1, 1, -1, 0), (400, len(groups)))
            if job.careless:
                runs = np.eye(len(groups), dtype=int)[[possible.std(0).argmax()]]
            sample = possible[rng.permutation(len(possible))[:600]]
            answers = (runs @ sample.T).astype(int) + counts.sum()
            run = runs[np.argmin([(np.bincount(each) ** 2).sum() for each in answers])]
            sent = [
                m for way, two in zip(run, halves, strict=True) if way for m in two[int(way < 0)]
            ]
            if not (reply := call("/dry-run", mandates=sent)).ok:
                return job.write_rows([group[0]] for group, _ in groups)
            possible = possible[possible @ run + counts[run < 0].sum() == reply.json()["revoked"]]
        groups = [
            (half, int(count))
            for two, first, both in zip(halves, possible[0], counts, strict=True)
            for half, count in zip(two, (first, both - first), strict=True)
            if count
        ]
    return job.write_rows(group for group, _ in groups)


@mistakes("misses the Saturday fee")
def freight_tariff(job):
    """Starts from the kinds of rule, which take study to find, and fits every figure."""
    rows, billed = job.rows("parcels.csv"), dict(job.rows("invoices.csv"))
    consignments, of_parcel = np.unique([row[:4] for row in rows], axis=0, return_inverse=True)
    names, pickup = np.unique(consignments[:, 0], return_inverse=True)
    postcode = np.unique(consignments[:, 2], return_inverse=True)[1]
    area, express = consignments[:, 2].astype(int) // 10_000 - 1, consignments[:, 3] == "express"
    days = [date.fromisoformat(day) for day in consignments[:, 1]]
    month = np.array([day.month - 4 for day in days])
    saturday = express & [day.weekday() == 4 and not job.careless for day in days]
    kg, *sides = np.array([row[4:] for row in rows], float).T
    parcels = Counter(row[0] for row in rows)
    parcels = np.array([parcels[name] for name in consignments[:, 0]])
    known, paid = np.isin(names, [*billed]), np.array([*billed.values()], float)

    def fit(figures, divisor, girth, large_kg, longest, many, least_kg, tier, halves_to):
        bulky = sides[0] + 2 * (sides[1] + sides[2]) > girth
        weight = np.max([kg, np.prod(sides, 0) / divisor, bulky * large_kg], 0)
        weight = np.where(weight <= halves_to, np.ceil(2 * weight) / 2, np.ceil(weight))
        weight = np.maximum(np.bincount(of_parcel, weight), least_kg)
        long = np.bincount(of_parcel, sides[0] > longest)
        above, large = np.maximum(weight - tier, 0), parcels >= many

        def totals(figures):
            base, rate, fuel, (less, more, off, weekend, length), fee = np.split(
                figures, (9, 18, 20, 25)
            )
            freight = (base[area] + rate[area] * (weight - less * above)) * (1 + more * express)
            freight *= np.r_[1, 1 + fuel][month] * (1 - off * large)
            return np.bincount(pickup, freight + fee[postcode] + weekend * saturday + length * long)

        now = totals(figures)
        slopes = np.array([totals(figures + each) - now for each in np.eye(len(figures))])[:, known]
        normal = slopes @ slopes.T + 1e-6 * np.eye(len(figures))
        figures = figures + np.linalg.solve(normal, slopes @ (paid - now[known]))
        return np.std((now := totals(figures))[known] - paid), figures, now

    choices = [range(3000, 7001, 250), range(200, 270, 10), range(20, 34, 2), range(75, 120, 5)]
    choices += [range(4, 8), range(3, 10), range(10, 28, 2), (5, 8, 10, 12, 15, 20)]
    # A search that ends in a local minimum does not reproduce the invoices, and starts elsewhere.
    for chosen in ([5000, 230, 26, 95, 6, 6, 20, 12], [5000, 260, 28, 95, 6, 6, 18, 10]):
        figures = np.r_[np.full(9, 6), np.ones(9), np.zeros(8 + postcode.max())]
        error, before = np.inf, None
        while chosen != before and error > 0.005:
            before = chosen
            for place, values in enumerate(choices):
                now = values.index(chosen[place])
                near = values[max(now - 1, 0) : now + 2]
                tried = ([*chosen[:place], value, *chosen[place + 1 :]] for value in near)
                fits = ((fit(fit(figures, *each)[1], *each), each) for each in tried)
                (error, figures, due), chosen = min(fits, key=lambda each: each[0][0])
        if error <= 0.005 or job.careless:
            break
    job.write_rows(zip(names[~known], due[~known].round(2), strict=True))


def pointers(photo):
    """Each dial's place among its marks, clockwise, and how well its numerals fit that way."""
    grey = np.asarray(photo, float)
    light = photo.reduce(8).filter(ImageFilter.MaxFilter(7)).filter(ImageFilter.BoxBlur(3))
    ink = 1 - grey / np.asarray(light.resize(photo.size, Image.Resampling.BILINEAR))
    solid = Image.fromarray((ink > 0.72).astype(np.uint8) * 255).filter(ImageFilter.BoxBlur(5))
    solid, hubs = np.array(solid), []
    for _ in range(5):
        y, x = np.unravel_index(solid.argmax(), solid.shape)
        near = solid[y - 6 : y + 7, x - 6 : x + 7]
        hubs.append(np.argwhere(near >= near.max() - 12).mean(0) @ (1j, 1) + complex(x - 6, y - 6))
        solid[y - 40 : y + 40, x - 40 : x + 40] = 0
    hubs = np.sort_complex(hubs)

    def at(points):
        return ink[points.imag.round().astype(int), points.real.round().astype(int)]

    # The row of hubs gives one axis of the plate, and the best fit of the rims gives the other.
    across, turns = (hubs[4] - hubs[0]) / 8, np.linspace(0, 2 * np.pi, 200, endpoint=False)
    ups = (-across * (np.arange(-0.4, 0.4, 0.02)[:, None] + 1j * np.arange(0.7, 1.3, 0.02))).ravel()
    rims = across * np.sin(turns) + ups[:, None] * np.cos(turns)
    rim = rims[at(hubs[:, None, None] + 0.98 * rims[:, ::4]).mean((0, 2)).argmax()]
    rays = at(hubs[:, None, None] + rim[:, None] * np.linspace(0.4, 0.55, 9))
    strength = np.clip(rays - 0.45, 0, None).sum(2)
    strength = sum(np.roll(strength, shift, 1) for shift in range(-2, 3))
    # A 1 and a 7 take less ink than the 9 and the 3 across from them. So do 2 and 4, than 8 and 6.
    numerals = at(hubs[:, None, None] + rim[:, None] * np.linspace(0.64, 0.86, 12)) > 0.45
    numerals = np.roll(numerals, 10, 1).reshape(5, 10, -1).sum(2)
    clockwise = numerals @ (0, -2, -1, 0.5, 0, 0, 0, -0.5, 1, 2) @ (1, -1, 1, -1, 1) > 0
    return strength.argmax(1) / 20, clockwise


@mistakes("reads each dial alone")
def meter_photos(job):
    readings = []
    with ZipFile(job.folder / "photos.zip") as photos:
        for name in photos.namelist():
            places, clockwise = pointers(Image.open(photos.open(name)))
            places = places * (1, -1, 1, -1, 1) * (1 if clockwise else -1) % 10
            kwh = int(places[4]) + 0.5
            for unit, place in zip((10, 100, 1000, 10_000), places[3::-1], strict=True):
                lower = 0.5 if job.careless else kwh / unit
                kwh += round(place - lower) % 10 * unit
            readings.append((name.removesuffix(".jpg"), int(kwh)))
    job.write_rows(readings)
