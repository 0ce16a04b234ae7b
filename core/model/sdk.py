"""The `anthropic` SDK's client. Its import takes seconds, so nothing loads it before `connect`."""

import re
from typing import TYPE_CHECKING, Any

from core.model.failures import Failure

if TYPE_CHECKING:
    from anthropic import AsyncAnthropic

_BAD_KEY = "ANTHROPIC_API_KEY holds a character that no key has. Paste it again, then restart."
_BAD_URL = "ANTHROPIC_BASE_URL is not an http:// or https:// address. Correct it, then restart."
_BAD_NETWORK = (
    "The connection to the model could not be set up ({}). Check SSL_CERT_FILE, and that "
    "HTTPS_PROXY and ALL_PROXY are unset or http:// addresses, then restart."
)


def connect(api_key: str, base_url: str | None, silence: float) -> "AsyncAnthropic | Failure":
    """A client that takes neither key nor address from the environment. Slow: use a thread."""
    import httpx2
    from anthropic import AsyncAnthropic, DefaultAsyncHttpxClient, Omit

    if not (api_key.isascii() and api_key.isprintable()):
        return Failure("key", _BAD_KEY)
    # People often paste the address with the part that the SDK adds.
    root = re.sub(r"(/v1(/messages)?)?/*$", "", (base_url or "https://api.anthropic.com").strip())
    # A server on the local network may want no key, but the SDK insists on one.
    key = api_key or "none"
    headers: dict[str, Any] = {"Authorization": f"Bearer {key}", "X-Api-Key": Omit()}
    try:
        url = httpx2.URL(root)
        if url.scheme not in ("http", "https") or not url.host or (url.port or 0) >= 2**16:
            return Failure("rejected", _BAD_URL)
        return AsyncAnthropic(
            api_key=key,
            base_url=url,
            default_headers=headers,
            http_client=DefaultAsyncHttpxClient(),
            max_retries=0,
            timeout=httpx2.Timeout(silence, connect=10),
            open_telemetry=False,
        )
    except httpx2.InvalidURL:
        return Failure("rejected", _BAD_URL)
    except (ImportError, OSError, ValueError) as error:
        # The error's own text could show a proxy's password.
        return Failure("rejected", _BAD_NETWORK.format(type(error).__name__))
