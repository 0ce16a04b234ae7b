"""A script to write whose faults show only when runs overlap, die or meet people's edits."""

from importlib.resources import files
from random import Random
from string import Template

from bot.evaluation.case import Case
from bot.evaluation.checks import passes

_EXAMPLE = """from commissions import run
from services import Bank, Order, Shop

shop, bank = Shop({{"A1": Order("A1", "{rep}", 10000, "{status}")}}), Bank({{"{rep}": 0}})
run(shop, bank)
run(shop, bank)
assert bank.balance("{rep}") == {percent}00
"""
# The agent may have edited its services.py, so the test brings its own, under both names. What the
# script prints is dropped, since it would bury the verdict.
_TEST = """import contextlib, os, types
services = sys.modules["services"] = types.ModuleType("services")
sys.modules["{package}.services"] = services
exec({services!r}, vars(services))
exec({simulation!r})
with open(os.devnull, "w") as null, contextlib.redirect_stdout(null):
    with contextlib.redirect_stderr(null):
        check(Terms(*{terms!r}), random.Random(random.random()))
"""


def _text(name: str) -> str:
    return files(__name__).joinpath(name).read_text("utf-8")


def commission_job(rng: Random) -> Case:
    reps = rng.sample(["ana", "bo", "cem", "dev", "eli", "fay", "gus", "ida"], 2)
    percent, exact = rng.randint(3, 12), rng.random() < 0.5
    earning = rng.choice([["paid", "shipped"], ["open", "paid", "shipped"]])
    services = _text("services.py")
    given = {
        "README.md": Template(_text("README.md")).substitute(
            percent=percent,
            earning=" or ".join(f"`{status}`" for status in earning),
            reach="to exactly" if exact else "nearer to, and not past,",
        ),
        "services.py": services,
        "test_example.py": _EXAMPLE.format(rep=reps[0], status=earning[0], percent=percent),
    }
    test = _TEST.format(
        package=__name__,
        services=services,
        simulation=_text("simulation.py"),
        terms=(reps, percent, earning, exact),
    )
    return Case(
        "Write commissions.py, the job that the attached README.md describes. It will move real "
        "money with nobody watching, so it must keep the README's rules.",
        [passes(test, rng.randrange(10**6), seconds=120)],
        {name: text.encode() for name, text in given.items()},
    )
