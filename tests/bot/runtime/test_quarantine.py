import asyncio

from bot.runtime.queues.quarantine import Quarantine
from memory.store import Store


async def test_a_message_that_was_only_being_read_beside_the_culprit_is_not_set_aside(tmp_path):
    inbox = Store(tmp_path / "worktop.db").inbox
    for key in ("culprit", "bystander"):
        inbox.add(key, "c", key, sender=key, message=key, sent=0)

    async def read(quarantine, row):
        async with quarantine.watch(inbox, row):
            await asyncio.Future()

    never_ended = []
    for _ in range(2):
        process = Quarantine()
        never_ended += [asyncio.create_task(read(process, row)) for row in inbox.new("c")]
        await asyncio.sleep(0)

    assert [Quarantine().holds(row) for row in inbox.new("c")] == [True, False]
    for task in never_ended:
        task.cancel()
