"""POST /hooks/TOKEN. A delivery is on the disk before it is acknowledged."""

import asyncio
import json
import time
import uuid
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from bot.features.jobs.triggers import addresses, payloads
from bot.features.jobs.triggers.queue import MOST_A_MINUTE, Triggers
from bot.runtime import Runtime
from bot.runtime.hooks import Hooks
from core import threads
from core.workspace import Workspace
from memory.codec import decode, encode
from memory.database import STORAGE_ERRORS
from memory.installation import Webhook

if TYPE_CHECKING:
    from aiohttp import web

MOST_BYTES = 1 << 20
READ_SECONDS = 30
DELIVERY_IDS = (
    "Idempotency-Key",
    "X-Idempotency-Key",
    "Webhook-Id",
    "Svix-Id",
    "X-GitHub-Delivery",
    "X-Gitlab-Event-UUID",
    "X-Request-UUID",
    "X-Atlassian-Webhook-Identifier",
    "Linear-Delivery",
    "X-Shopify-Webhook-Id",
    "I-Twilio-Idempotency-Token",
)
"""The headers that stay the same when a sender tries again. A proxy's X-Request-Id does not."""
_UNKNOWN = 404, "There is no such webhook. It may have been replaced or deleted."
_ARRIVALS = {
    "stored": (202, "Stored."),
    "duplicate": (200, "This delivery was stored before."),
    "full": (429, "Too many events wait for this job. Send it again later."),
}

KIND = "webhook"

Answer = tuple[int, str]


@dataclass(frozen=True)
class Delivery:
    """It is stored by field name: add fields with defaults, and rename none."""

    job: int
    signed: bool
    """Whether it has a valid signature."""
    key: str
    event: str = ""
    answer: Answer | None = None
    """In place of an event, where it starts nothing."""


async def receive(runtime: Runtime, request: "web.Request", token: str) -> "web.Response":
    from aiohttp import web

    try:
        status, text = await _answer(runtime, request.clone(client_max_size=MOST_BYTES), token)
    except web.HTTPRequestEntityTooLarge:
        status, text = 413, f"A body has at most {MOST_BYTES:,} bytes. Send a link to the data."
    except (TimeoutError, ConnectionError, web.RequestPayloadError):
        status, text = 400, f"The body did not arrive whole in {READ_SECONDS} seconds."
    except STORAGE_ERRORS:
        status, text = 503, "It could not be stored. Send it again later."
    headers = {"Retry-After": "60"} if status in (429, 503) else {}
    return web.Response(status=status, text=f"{text}\n", headers=headers)


async def _answer(runtime: Runtime, request: "web.Request", token: str) -> Answer:
    hook = runtime.installation.webhook(addresses.digest(token))
    if hook is None or not runtime.workspaces.exists(hook.workspace):
        return _UNKNOWN
    if not runtime.hooks_of(Triggers).within_rate(hook.workspace, hook.job):
        return 429, f"A webhook takes {MOST_A_MINUTE:,} deliveries a minute. Send it again later."
    delivery = await _read(runtime.workspaces.named(hook.workspace), request, token, hook)
    try:
        reply = await runtime.mailbox.ask(hook.workspace, KIND, encode(delivery))
    except STORAGE_ERRORS as error:
        runtime.alerts.work_failed(hook.workspace, error)
        raise
    if reply:
        status, text = json.loads(reply)
        return status, text
    # Its workspace is between two nodes, and finds the delivery in the mailbox.
    return delivery.answer or _ARRIVALS["stored"]


async def _read(
    workspace: Workspace, request: "web.Request", token: str, hook: Webhook
) -> Delivery:
    async with asyncio.timeout(READ_SECONDS):
        body = await request.read()
    headers, mask = request.headers, workspace.vault.mask
    signed = addresses.is_signed(hook, token, body, headers.get("X-Hub-Signature-256", ""))
    given = next(filter(None, map(headers.get, DELIVERY_IDS)), None)
    delivery = Delivery(hook.job, signed, addresses.digest(given or uuid.uuid4().hex))
    if headers.get("X-GitHub-Event") == "ping":
        return replace(delivery, answer=(200, "The address works. A ping starts nothing."))
    if request.content_type.startswith("multipart/"):
        return replace(delivery, answer=(415, "Send JSON, a URL-encoded form or text."))

    def payload() -> str:
        text = body.decode(request.charset or "utf-8", "replace").removeprefix("\ufeff")
        query = request.rel_url.raw_query_string
        event = payloads.of_webhook(headers, query, request.content_type, text, time.time())
        return encode(mask.deep(event))

    try:
        event = await threads.run_for((workspace.name, f"webhook {hook.job}"), payload)
    except (ValueError, LookupError) as error:
        return replace(delivery, answer=(400, str(error)))
    return replace(delivery, event=event)


class Deliveries(Hooks):
    """Judges and stores each delivery, where its workspace runs."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        runtime.mailbox.handlers[KIND] = lambda workspace, payload: encode(
            self._take(workspace, decode(Delivery, payload))
        )

    def _take(self, workspace: Workspace, delivery: Delivery) -> Answer:
        job = workspace.store.jobs.get(delivery.job)
        if job is None or (trigger := job.timing.on) is None or trigger.kind != "webhook":
            return _UNKNOWN
        if trigger.signed and not delivery.signed:
            return 401, "X-Hub-Signature-256 must be sha256= and the body's HMAC with the secret."
        if job.state != "active":
            return 409, "This webhook's job is paused. Its creator can resume it."
        queue = self._runtime.hooks_of(Triggers)
        return delivery.answer or _ARRIVALS[queue.add(workspace, job, delivery.key, delivery.event)]
