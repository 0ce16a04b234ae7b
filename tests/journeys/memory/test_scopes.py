"""No scope's text reaches another's request, through any part of memory, in the real service."""

import json
import random
import re

import pytest

from tests.core.learning.teaching import (
    command,
    do,
    fact,
    lesson,
    read,
    remember,
    replay,
    run,
    sop,
    tell,
)
from tests.emulators.slack import GROUP_DM, PRIVATE, PUBLIC, SHARED
from tests.rig.chats import OTHER, OWNER, USER
from tests.rig.world import text_of

# Each place writes only words that start with its own mark.
PLACES = {
    "zqpublic": PUBLIC,
    "zqprivate": PRIVATE,
    "zqgroup": GROUP_DM,
    "zqoutside": SHARED,
    "zqdmowner": None,
    "zqdmuser": None,
}
REQUEST = "Total the invoices of the ledger"


def may_see(mark):
    return {mark} if mark == "zqoutside" else {mark, "zqpublic"}


def marks(text):
    return set(re.findall("|".join(PLACES), text))


def chat_in(world, mark, chance):
    if PLACES[mark]:
        return world.chat(chance.choice([OWNER, USER]), channel=PLACES[mark])
    return world.chat(OWNER if mark == "zqdmowner" else USER)


async def write(world, chat, mark, chance):
    """Leave a fact, a rule, an SOP, a file and a refusal, some under names that others use."""
    told, rule = f"The ledger is {mark}fact.", f"Always sign {mark}rule."
    taught = lesson(
        fact(told, topic=f"{mark}topic", replaces=chance.choice([None, *range(1, 9)])),
        fact(rule, rule=True),
        fact(f"The ledger is {mark}refused."),
        sop(
            chance.choice(["invoice-total", f"{mark}-ledger"]),
            description=f"{REQUEST} {mark}",
            body=f"Ask {mark}body.",
            category=mark,
            script_step=1,
            usage=mark.upper(),
            read_only=True,
        ),
    )
    script = run(f"echo {mark}file | tee ~/{mark} /tmp/{mark}", type="bash")
    return await do(world, chat, f"{told} {rule}", script, remember(), learns=taught, answer=mark)


async def search(world, chat, mark, chance):
    tasks = chance.sample(range(1, 13), 4)
    paths = ["memory", "memory/facts", "memory/sops", "memory/sops/invoice-total", "memory/sops/zq"]
    paths += ["memory/history", *(f"memory/history/{n}{s}" for n in tasks for s in ("", "/1"))]
    looks = [read(path) for path in paths]
    looks += [read(f"memory/{shelf}", keyword="ledger") for shelf in ("facts", "sops", "history")]
    files = run("grep -rhs zq ~ /tmp; ls -R ~/.. /tmp", type="bash")
    return await do(world, chat, REQUEST, [*looks, files, replay(name="ledger")])


async def ask(world, chat, mark, chance):
    number = chance.randint(1, 8)
    commands = ["sops", "sops search ledger", "sops zq", "sops history invoice-total", "memory"]
    commands += [f"sops show #{number}", f"memory show {number}", f"memory lesson {number}"]
    commands += ["memory search ledger", "memory refused", "memory export", "status", "usage"]
    for text in chance.sample(commands, 7):
        await command(world, chat, f"/{text}")


@pytest.mark.parametrize("seed", [1, 2])
async def test_no_text_crosses_from_one_scope_to_another(on_slack, seed):
    world, chance = await on_slack.start(), random.Random(seed)
    moves = [(write, mark) for mark in chance.sample(list(PLACES), len(PLACES))]
    later = [(move, mark) for move in (write, search, ask) for mark in PLACES]
    chats, reached = {}, {mark: set() for mark in PLACES}
    for move, mark in moves + chance.sample(later, len(later)):
        if mark not in chats or chance.random() < 0.6:
            chats[mark] = chat_in(world, mark, chance)
        done = await move(world, chats[mark], mark, chance)
        requests = json.dumps(done.requests + done.lessons) if done else ""
        found = marks(f"{requests} {chats[mark].texts()} {chats[mark].files()}".lower())
        assert found <= may_see(mark), f"{move.__name__} in {mark}"
        reached[mark] |= found
    assert reached == {mark: may_see(mark) for mark in PLACES}


async def test_what_is_said_in_a_dm_stays_there_until_its_owner_shares_it(on_slack):
    world, news = await on_slack.start(), "Bob has a job interview on Friday."

    async def heard(chat):
        searches = [read(f"memory/{shelf}", keyword="Bob") for shelf in ("facts", "history")]
        done = await do(world, chat, "What is new with Bob?", searches)
        return text_of(done.requests[-1])

    await tell(world, world.chat(USER), f"{news} It pays double.", fact(news))
    assert news in await heard(world.chat(USER))
    for chat in (world.chat(OTHER, shared=True), world.chat(USER, shared=True), world.chat(OWNER)):
        assert "interview" not in await heard(chat)
    assert "no fact" in await command(world, world.chat(OWNER), "/memory share 1")

    await command(world, world.chat(USER), "/memory share 1")
    shared = await heard(world.chat(OTHER, shared=True))
    assert news in shared and "double" not in shared
