"""Nodes of two versions, and messages that no node can take. The model is scripted."""

import asyncio
import re
import signal

from bot.cluster.marker import marker_of
from memory.cipher import Cipher
from memory.cluster.store import ClusterStore
from tests.cluster.test_failover import OWN_CHAT
from tests.emulators.anthropic import say
from tests.rig.chats import USER
from tests.rig.world import text_of
from tests.waiting import until

NEWER = (
    "from memory.database.schema import scripts",
    "scripts('workspace')['999_later'] = 'CREATE TABLE later (id INTEGER)'",
)
DEADLY = (
    "from tests.rig.mortal import _make_deadly",
    "_make_deadly('bot.inbound.dispatch', 'route')",
)


async def test_restarting_in_turn_loses_nothing_and_an_older_node_keeps_away(telegram_cluster):
    cluster, world = telegram_cluster, telegram_cluster.world
    await cluster.init()
    # So slow a heartbeat leaves only a handover to move a workspace within the test's patience.
    older = [await cluster.add_node(heartbeat_seconds=300) for _ in range(2)]
    user, said = world.chat(USER), []
    world.model.script = lambda request: say("Heard.")

    async def talk():
        for _ in range(3):
            said.append(f"<word {len(said)}>")
            await user.say(said[-1])
            await asyncio.sleep(0.1)

    newer = []
    for node in older:
        await talk()
        await user.sees("Heard.")
        assert (await asyncio.gather(node.end(signal.SIGTERM), talk()))[0] == 0
        newer.append(await cluster.add_node(cluster.altered(*NEWER)))
    await talk()
    await until(lambda: said[-1] in text_of(world.model.requests[-1]), "the last to be read")
    assert re.findall(r"<word \d+>", text_of(world.model.requests[-1])) == said

    owner = world.chat()
    await owner.asks("/memory add The boiler is in the cellar", "boiler")
    await cluster.add_node()
    for node in newer:
        assert await node.end(signal.SIGTERM) == 0
    mine = "SELECT epoch, replica, position, node FROM placements WHERE name = %s"
    before = cluster.rows(mine, OWN_CHAT)
    await owner.say("/memory")
    await owner.sees("last run by a newer Worktop")
    assert cluster.rows(mine, OWN_CHAT) == before
    latest = await cluster.add_node(cluster.altered(*NEWER))
    await owner.sees("cellar")
    assert cluster.owner(OWN_CHAT) is latest


async def test_a_message_that_kills_its_node_or_cannot_be_read_holds_up_no_other(telegram_cluster):
    cluster, world = telegram_cluster, telegram_cluster.world
    await cluster.init()
    program, chat = cluster.altered(*DEADLY), world.chat()
    node = await cluster.add_node(program)
    await chat.asks("/help", "/jobs")

    store = ClusterStore(world.settings["cluster"], Cipher(marker_of(world.home).key))
    store.mail.add(OWN_CHAT, "damaged", "message", "{not a message")
    store.db.close()
    await chat.sees("could not be stored")
    await chat.asks("/help", "/jobs")

    await chat.say("/memory add poison")
    # Only after a first crash is the mark of a message replicated before it is read.
    for _ in range(3):
        await until(lambda node=node: node.process.returncode or "aside" in str(chat.texts()))
        if node.process.returncode:
            node = await cluster.add_node(program)
    await chat.sees("so I set it aside and told")
    await chat.asks("/help", "/jobs")
    await until(lambda: [row.key for row in cluster.rows("SELECT key FROM mailbox")] == ["damaged"])
