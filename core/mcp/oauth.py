"""The SDK's OAuth client, set up for one account. Importing this imports the SDK, which is slow."""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from urllib.parse import urlsplit

from mcp.client.oauth import (
    AuthorizationServerMetadata,
    Discovery,
    InMemoryOAuthStore,
    OAuthApp,
    OAuthError,
    OAuthSteps,
    OAuthStore,
    PendingAuthorization,
    PreRegistrationRequiredError,
    RegisteredClient,
    ServerSettings,
    StepContext,
    StoredTokens,
    StoreKey,
    UserAuth,
)

from core.mcp.accounts import Account, Link
from core.mcp.config import McpError, Server
from core.secrets.masking import Masker

_PENDING = "pending_authorization"
_SESSION = "chat"
"""The SDK ties a sign-in to a browser's session. Here the short code does that work."""

# The SDK logs whatever a server sent that it cannot parse, credentials and all.
for _name in ("mcp", "client"):
    logging.getLogger(_name).setLevel(logging.CRITICAL + 1)


class Store:
    """The SDK's `OAuthStore`, in an account's file."""

    def __init__(self, account: Account) -> None:
        self._records = account.records
        self.credentials: dict[str, str] = {}
        """The credentials that it read or wrote last, by name, to be masked."""

    async def get(self, key: StoreKey, /) -> str | None:
        value = (await asyncio.to_thread(self._records.read)).get(str(key))
        self._note(key, value)
        return value

    async def compare_and_set(
        self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        def change() -> bool:
            with self._records.editing(ttl) as values:
                if values.get(str(key)) != expected:
                    return False
                if key.kind == _PENDING:  # A new link replaces the old, or the file could grow.
                    for old in [name for name in values if name.startswith(_PENDING)]:
                        del values[old]
                values.pop(str(key), None)
                if value is not None:
                    values[str(key)] = value
                return True

        self._note(key, value)
        return await asyncio.to_thread(change)

    def _note(self, key: StoreKey, value: str | None) -> None:
        stored = StoredTokens.model_validate_json(value) if value and key.kind == "tokens" else None
        if not (tokens := stored and stored.tokens):
            return
        # A call that is under way may yet repeat the token that it was sent with.
        if (earlier := self.credentials.get("access_token")) not in (None, tokens.access_token):
            self.credentials["earlier_token"] = earlier or ""
        self.credentials |= {
            "access_token": tokens.access_token,
            "refresh_token": tokens.refresh_token or "",
            "client_secret": (tokens.client and tokens.client.client_secret) or "",
        }


class _Steps(OAuthSteps):
    """Puts our own `state` into a sign-in's address, in place of the SDK's random one."""

    def __init__(self, state: str) -> None:
        self._state = state

    async def start_authorization(
        self,
        ctx: StepContext,
        discovery: Discovery,
        client: RegisteredClient,
        scopes: Sequence[str],
        /,
        **params: str | None,
    ) -> PendingAuthorization:
        pending = await super().start_authorization(ctx, discovery, client, scopes, **params)
        url = pending.url.replace(pending.state, self._state)
        return pending.model_copy(update={"state": self._state, "url": url})


def auth(name: str, server: Server, issuer: str, store: OAuthStore, state: str = "") -> UserAuth:
    """`state` is that of a sign-in which is about to start."""
    given, client = server.oauth, None
    if given.client_id and issuer:
        endpoints = AuthorizationServerMetadata(
            issuer=issuer,
            authorization_endpoint=given.authorization_url,
            token_endpoint=given.token_url,
            code_challenge_methods_supported=("S256",),
        )
        client = RegisteredClient(
            issuer=issuer,
            client_id=given.client_id,
            client_secret=given.client_secret or None,
            metadata=endpoints if given.authorization_url and given.token_url else None,
        )
    # One address serves every server. They are an owner's choice, as the SDK requires for that.
    settings = ServerSettings(
        client=client,
        issuer=given.issuer or None,
        scopes=given.scopes,
        allow_fixed_redirect_uri=True,
    )
    app = OAuthApp(
        "Worktop", store=store, server_settings={server.url: settings}, steps=_Steps(state)
    )
    return app.auth(server.url, user_id="worktop", account=name)


async def issuer_of(name: str, server: Server) -> str:
    """The authorization server at which people sign in."""
    given = server.oauth
    if given.issuer or (given.client_id and given.token_url):
        return given.issuer or "{0.scheme}://{0.netloc}".format(urlsplit(given.token_url))
    with _explained(server, f"{name} offers no sign-in that I can use"):
        found = await auth(name, server, "", InMemoryOAuthStore()).discover()
    return found.authorization_server.issuer


async def start(account: Account, server: Server, issuer: str, state: str, callback: str) -> str:
    """The address at which a person signs in."""
    more = account.wanted_scopes() if server.oauth.scopes is None else []
    with _explained(server, f"The sign-in to {account.server} could not start"):
        user = auth(account.server, server, issuer, Store(account), state)
        request = await user.start_authorization(
            session_id=_SESSION, redirect_uri=callback, additional_scopes=more
        )
    return request.url


async def finish(account: Account, server: Server, link: Link, called: str) -> None:
    """`called` is the address to which the person's browser was sent back."""
    with _explained(server, f"The sign-in to {account.server} failed"):
        user = auth(account.server, server, link.issuer, Store(account))
        await user.finish_authorization(called, session_id=_SESSION)
    await asyncio.to_thread(account.keep, link)


async def revoke(account: Account, server: Server | None, link: Link) -> bool:
    """Delete the tokens, and tell whether their issuer has revoked them too."""
    same = server if server and server.url == link.url else Server(url=link.url)
    try:
        with _explained(same, f"{account.server} could not be told"):
            return await auth(account.server, same, link.issuer, Store(account)).delete_tokens()
    finally:
        await asyncio.to_thread(account.erase)


@contextmanager
def _explained(server: Server, what: str) -> Iterator[None]:
    try:
        yield
    except PreRegistrationRequiredError as error:
        raise McpError(
            f"{what}: it registers no new clients. An owner must register one there, with the "
            f"redirect URI {error.redirect_uri}, and put its `clientId` and `clientSecret` under "
            "`oauth` in mcp.json."
        ) from None
    except (OAuthError, ValueError) as error:
        why = Masker(dict(server.credentials()))(str(error))
        raise McpError(f"{what}: {why[:400].rstrip('.')}.") from None
