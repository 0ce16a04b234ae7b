"""What every SDK's client is given, and what it means when a connection fails."""

from collections.abc import Callable
from typing import Any

import httpx2

from core.model.failures import AttemptError, Failure
from core.model.names import Service
from core.model.provider import Endpoint, Provider

GARBLED = AttemptError(0, "a part of the answer was garbled")


def options(http_client: type[httpx2.AsyncClient], endpoint: Endpoint, silence: float) -> Any:
    """The arguments that all the SDKs' clients share. `http_client` is that SDK's own class."""
    server = httpx2.URL((endpoint.base_url or "").strip()).netloc

    async def withhold_headers(request: httpx2.Request) -> None:
        # After a redirect to another server, the library itself drops only Authorization.
        if server and request.url.netloc != server:
            for name in endpoint.headers:
                request.headers.pop(name, None)

    return {
        "http_client": http_client(event_hooks={"request": [withhold_headers]}),
        "max_retries": 0,
        "timeout": httpx2.Timeout(silence, connect=10),
    }


def checked(url: httpx2.URL) -> httpx2.URL:
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) >= 2**16:
        raise httpx2.InvalidURL("It is no web address.")
    return url


def set_up(
    connect: Callable[[Endpoint, float], Provider | Failure],
    endpoint: Endpoint,
    silence: float,
    service: Service,
) -> Provider | Failure:
    """Call a provider's `connect`, and name the setting that is wrong if it cannot work."""
    if not (endpoint.api_key.isascii() and endpoint.api_key.isprintable()):
        cause = f"{service.key_variable} holds a character that no key has"
        return Failure("key", f"{cause}. Paste it again, then restart.")
    try:
        return connect(endpoint, silence)
    except httpx2.InvalidURL:
        cause = f"{service.url_variable} gives no http:// or https:// address"
        return Failure("rejected", f"{cause}. Correct it, then restart.")
    except (ImportError, OSError, ValueError) as error:
        # Only the error's type is named, since its text could show a proxy's password.
        return Failure(
            "rejected",
            f"The connection to the model could not be set up ({type(error).__name__}). Check "
            f"{service.url_variable}, SSL_CERT_FILE, and that HTTPS_PROXY and ALL_PROXY are unset, "
            "or http:// or socks5:// addresses, then restart.",
        )


def broken(error: Exception) -> AttemptError:
    slow = httpx2.ReadTimeout in (type(error), type(error.__cause__))
    return AttemptError(408 if slow else 0, str(error.__cause__ or error))
