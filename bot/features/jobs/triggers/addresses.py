"""A webhook's address. Its creator is shown it once, and only a digest of it is stored."""

import hashlib
import hmac
import secrets

from bot.adapters.registry import traits
from bot.layout import paragraphs
from bot.messages import Address
from bot.runtime import Runtime
from core.context.clipping import fenced
from core.secrets.masking import ISSUED_PREFIX
from core.workspace import Workspace
from memory.installation import Webhook
from memory.records.jobs import Job

PATH = "/hooks/{token}"
_DIGITS = 48


def why_unavailable(runtime: Runtime, chat: Address) -> str:
    settings = runtime.settings
    if traits(chat.platform).privately is None:
        return "Webhooks are not offered here. Ask in a chat that `worktop run` serves."
    if settings.listen and settings.public_url:
        return ""
    return (
        "Webhooks are off. An owner must set WORKTOP_LISTEN to the host:port to listen on, such as "
        "127.0.0.1:8080, and WORKTOP_PUBLIC_URL to the https address that leads there, and then "
        "restart Worktop."
    )


def issue(runtime: Runtime, workspace: Workspace, job: Job, chat: Address, person: str) -> None:
    """Give the job a new address in place of any old one, and show it to this person alone."""
    token, rules = ISSUED_PREFIX + secrets.token_hex(_DIGITS // 2), traits(chat.platform)
    assert rules.privately and runtime.settings.public_url and job.timing.on
    hook = Webhook(digest(token), workspace.name, job.id, secrets.token_hex())
    runtime.installation.set_webhook(hook)
    signing = f"Sign each body as GitHub does, with this secret:\n{fenced(_secret(hook, token))}"
    text = paragraphs(
        f"POST to this address to start job {job.id}. Keep it to yourself: I cannot show it again.",
        fenced(runtime.settings.public_url.rstrip("/") + PATH.format(token=token)),
        signing if job.timing.on.signed else "",
        f"`{rules.prefix}jobs address {job.id}`, where you made the job, replaces it.",
    )
    to = rules.privately(chat, person)
    runtime.outbox.post_anywhere(to, text, masked=False)


def digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def is_signed(hook: Webhook, token: str, body: bytes, signature: str) -> bool:
    expected = hmac.digest(_secret(hook, token).encode(), body, "sha256").hex()
    return hmac.compare_digest(f"sha256={expected}".encode(), signature.encode(errors="replace"))


def _secret(hook: Webhook, token: str) -> str:
    """It takes both the address and the database to work it out, so it need not be stored."""
    return ISSUED_PREFIX + hmac.digest(hook.salt.encode(), token.encode(), "sha256").hex()[:_DIGITS]
