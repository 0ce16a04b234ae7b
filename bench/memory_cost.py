"""What memory costs and saves in requests: python -m bench.memory_cost [SKILLS_FOLDER]

The real service runs against the emulators. The model is scripted, so these are the sizes of the
machinery, and say nothing of whether a real model would succeed or take these steps.
"""

import asyncio
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from memory.knowledge.sops.procedure import Author, Procedure
from memory.scope import Scope
from tests.core.learning.teaching import do, lesson, read, replay, run, sop
from tests.rig.world import World, size_of

LEDGER = "month,amount\n" + "".join(f"{m},{n}\n" for n in range(100) for m in ("may", "june"))
SCRIPT = """import csv, sys
rows = csv.DictReader(open(sys.argv[1]))
print("Total:", sum(int(row["amount"]) for row in rows if row["month"] == sys.argv[2]))
"""


def show(label: str, requests: list[dict], baseline: int = 0) -> int:
    size = sum(map(size_of, requests))
    ratio = f"{size / baseline:6.2f}" if baseline else ""
    print(f"{label:32} {len(requests):2} calls {size:7,} characters {ratio}")
    return size


async def repeat(world: World) -> None:
    async def total(text: str, *calls: dict, learns: dict | None = None) -> list[dict]:
        chat, files = world.chat(), {"ledger.csv": LEDGER.encode()}
        done = await do(world, chat, text, *calls, learns=learns, files=files)
        if not learns and "Total: 4950" not in " ".join(chat.texts()):
            sys.exit(f"The replay went wrong: {chat.texts()}")
        return done.requests + done.lessons

    request, script = "Total the invoices for may", run(SCRIPT, "ledger.csv", "may")
    explore = read("memory/sops"), read("ledger.csv"), run("import csv"), script
    first = show("Explored", await total(request, *explore, learns=lesson(sop(steps=[2, 4]))))
    scripted = lesson(sop(steps=[2], script_step=2, usage="CSV MONTH", read_only=True))
    follow = read("memory/sops/invoice-total"), script
    show("Scripted", await total(request, *follow, learns=scripted), first)
    show("Replayed", await total(request, replay("ledger.csv", "june", answer=True)), first)
    show("/sops run", await total("/sops run invoice-total ledger.csv june"), first)


async def hello(world: World, label: str, baseline: int = 0) -> int:
    return show(label, (await do(world, world.chat(), "Hello")).requests, baseline)


async def main(skills: str | None) -> None:
    for measure in ["repeat", "many", *["skills"] * bool(skills)]:
        with TemporaryDirectory() as folder:
            async with World(Path(folder), "slack") as world:
                await world.start()
                if measure == "repeat":
                    await repeat(world)
                    continue
                empty, sops = await hello(world, "Hello, empty memory"), world.store().sops
                if measure == "skills":
                    where = Path(skills).absolute()
                    await world.cli("sops", "import", where, "--workspace", "slack-T0HOME")
                for n in range(1000 * (measure == "many")):
                    texts = {"description": f"Reconcile account {n}", "body": "Match each row."}
                    procedure = Procedure(**texts, category=f"department-{n % 200}")
                    sops.save(Scope(), Author("bench"), f"reconcile-account-{n}", procedure)
                await hello(world, f"Hello, {len(sops.names(Scope(), '')):,} SOPs", empty)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1] if sys.argv[1:] else None))
