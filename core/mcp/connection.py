"""One scope's connection to one server. Importing this imports the SDK, which is slow."""

import asyncio
import os
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import anyio
import httpx2
from mcp import Client, MCPError, StdioServerParameters, stdio_client
from mcp.client.oauth import AuthorizationRequiredError
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError
from mcp.types import CallToolResult, Tool

from core.mcp import oauth
from core.mcp.accounts import Account, SignInNeededError
from core.mcp.config import McpError, Server
from core.secrets.masking import Masker

IDLE_SECONDS = 600
START_SECONDS = 120
CHECK_SECONDS = 10
_LARGEST_EVENT = 64 * 2**20
_NOT_STREAMABLE = ("HTTP 400", "HTTP 404", "HTTP 405")
"""How a server of the older SSE transport answers a POST to its address."""

_client = partial(Client, cache=None, validate_tool_results=False)


class Connection:
    """The SDK must be entered and left by one task, so a task of its own holds it open."""

    def __init__(
        self,
        name: str,
        server: Server,
        credentials: Mapping[str, str],
        home: Path,
        folder: Path,
        account: Account | None = None,
    ) -> None:
        self.name, self.server, self.closed = name, server, False
        self._credentials, self._mask = dict(credentials), Masker(credentials)
        self._account, self._store = account, account and oauth.Store(account)
        self.tools: dict[str, Tool] = {}
        self._users, self._error_output = 0, ""
        self._client: Client | Exception = ConnectionError("It was stopped while it started")
        self._started, self._scope = asyncio.Event(), anyio.CancelScope()
        self.task = asyncio.create_task(self._keep_open(home, folder))

    @property
    def tokens(self) -> dict[str, str]:
        """The OAuth tokens of its account, by name. They change at each refresh."""
        held = self._store.credentials.items() if self._store else ()
        return {f"{self.name}.{label}": token for label, token in held}

    @property
    def mask(self) -> Masker:
        if (wanted := self._credentials | self.tokens) != self._credentials:
            self._credentials, self._mask = wanted, Masker(wanted)
        return self._mask

    def close(self) -> None:
        self.closed = True
        self._scope.cancel()

    async def answers(self) -> bool:
        """A call is never sent twice, so a server that died or hung must be detected beforehand."""
        if not self.closed and self._started.is_set():
            with suppress(McpError):
                if not self._users:  # A busy server may be slow to answer, and still be healthy.
                    await self.list_tools(CHECK_SECONDS)
                return bool(self.tools)
        return False

    async def list_tools(self, seconds: float = START_SECONDS) -> None:
        async with self._using(min(seconds, self.server.timeout)) as client:
            pages = [await client.list_tools()]
            while cursor := pages[-1].next_cursor:
                pages.append(await client.list_tools(cursor=cursor))
            tools = (tool for page in pages for tool in page.tools)
            self.tools = {tool.name: tool for tool in tools if self.server.offers(tool.name)}

    async def call(self, tool: str, arguments: dict[str, Any]) -> CallToolResult:
        async with self._using(self.server.timeout) as client:
            try:
                return await client.call_tool(tool, arguments)
            except MCPError as error:
                if isinstance(error, ConnectionClosedError) or self._error_output:
                    raise
                refusal = self.mask(error.message)
        raise McpError(f"{self.name} refused the call: {refusal}")

    @asynccontextmanager
    async def _using(self, seconds: float) -> AsyncIterator[Client]:
        self._users, self._scope.deadline = self._users + 1, float("inf")
        try:
            async with asyncio.timeout(seconds):
                await self._started.wait()
                if isinstance(self._client, Exception):
                    raise self._client
                yield self._client
        except Exception as error:
            self.close()
            await asyncio.wait([self.task], timeout=0.5)  # It collects the server's stderr.
            cause: BaseException = error
            while isinstance(cause, BaseExceptionGroup):
                cause = cause.exceptions[0]
            if isinstance(cause, AuthorizationRequiredError):
                if self._account and cause.challenge and cause.challenge.insufficient_scope:
                    await asyncio.to_thread(self._account.want_scopes, cause.challenge.scopes)
                raise SignInNeededError(f"The connection to {self.name} has expired.") from None
            if self._error_output == "HTTP 401" and self.server.may_sign_in and not self._account:
                raise SignInNeededError(f"{self.name} asks for a sign-in (HTTP 401).") from None
            why = f"no answer in {seconds:g} s" if isinstance(cause, TimeoutError) else str(cause)
            words = self.mask(self._error_output).strip()[-600:]
            raise McpError(
                f"{self.name} failed: {self.mask(why)[:600] or type(cause).__name__}\n"
                + (f"{words}\n" if words else "")
                + "The next use starts it anew. If it fails again, an owner must check mcp.json."
            ) from None
        finally:
            self._users -= 1
            if not self._users:
                self._scope.deadline = anyio.current_time() + IDLE_SECONDS

    async def _keep_open(self, home: Path, folder: Path) -> None:
        with tempfile.TemporaryFile("a+") as errors:
            try:
                with self._scope:
                    async with AsyncExitStack() as stack:
                        self._client = await self._open(stack, home, folder, errors)
                        self._started.set()
                        await anyio.sleep_forever()
            except Exception as error:
                self._client = error
            finally:
                start = max(os.fstat(errors.fileno()).st_size - 2**16, 0)
                tail = os.pread(errors.fileno(), 2**16, start)
                self._error_output += tail.decode(errors="replace")
                self.closed = True
                self._started.set()

    async def _open(self, stack: AsyncExitStack, home: Path, folder: Path, log: TextIO) -> Client:
        server = self.server
        if command := os.path.expanduser(server.command):
            # Not the bot's own folder, where a server that reads `.env` would find its tokens.
            folder.mkdir(parents=True, exist_ok=True)
            cwd = home / os.path.expanduser(server.cwd) if server.cwd else folder
            how = StdioServerParameters(command=command, args=server.args, env=server.env, cwd=cwd)
            transport = partial(stdio_client, how, log)
        elif server.type == "sse":
            return await self._open_sse(stack)
        else:
            http = await stack.enter_async_context(await asyncio.to_thread(self._http_client))
            transport = partial(
                streamable_http_client,
                server.url,
                http_client=http,
                max_sse_event_size=_LARGEST_EVENT,
            )
        # The older handshake goes first, since the SDK's probe for the newer kills old servers.
        with suppress(Exception):
            return await stack.enter_async_context(_client(transport(), mode="legacy"))
        log.truncate(0)
        try:
            return await stack.enter_async_context(_client(transport(), mode="auto"))
        except Exception:
            if self._error_output not in _NOT_STREAMABLE:
                raise
        return await self._open_sse(stack)

    async def _open_sse(self, stack: AsyncExitStack) -> Client:
        http = await asyncio.to_thread(self._http_client)
        transport = sse_client(
            self.server.url,
            httpx_client_factory=lambda headers=None, timeout=None, auth=None: http,
            max_sse_event_size=_LARGEST_EVENT,
        )
        return await stack.enter_async_context(_client(transport, mode="legacy"))

    def _http_client(self) -> httpx2.AsyncClient:
        http = httpx2.AsyncClient(headers=self.server.headers, timeout=None)
        http.event_hooks["response"].append(self._note_status)
        if self._account and self._store and (link := self._account.link()):
            http.auth = oauth.auth(self.name, self.server, link.issuer, self._store)
        return http

    async def _note_status(self, response: httpx2.Response) -> None:
        # Once it has started, a refused GET only means that the server sends no notifications.
        refused_at_start = response.status_code == 401 and not self._started.is_set()
        if response.request.method == "POST" or refused_at_start:
            self._error_output = f"HTTP {response.status_code}" if response.is_error else ""
