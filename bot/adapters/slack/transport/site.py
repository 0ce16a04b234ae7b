"""What Slack reaches over HTTP: signed events, and the pages of an install."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from functools import partial

from aiohttp import web
from slack_bolt import BoltResponse
from slack_bolt.adapter.aiohttp import to_aiohttp_response, to_bolt_request
from slack_bolt.request.async_request import AsyncBoltRequest
from slack_sdk.signature import SignatureVerifier

from bot.adapters import Intake, PlatformError, UnreachableError
from bot.adapters.slack.api import Api, attempt
from bot.adapters.slack.payloads import PLATFORM
from bot.adapters.slack.transport.oauth import OAuth
from bot.adapters.slack.transport.receiver import Receiver
from bot.runtime import listener
from bot.runtime.listener import Route

BADLY_SIGNED = (
    "A request to /slack/events had a wrong or stale signature. If Slack's messages go "
    "unanswered, check SLACK_SIGNING_SECRET and this machine's clock."
)
_Handler = Callable[[AsyncBoltRequest], Awaitable[BoltResponse]]


@dataclass(frozen=True)
class Site:
    address: tuple[str, int]
    signing_secret: str = field(default="", repr=False)
    """Without it, no events are taken here."""
    oauth: OAuth | None = None

    @asynccontextmanager
    async def serving(self, api: Api, receiver: Receiver, intake: Intake) -> AsyncIterator[None]:
        routes = []
        if self.signing_secret:
            routes.append(Route("POST", "/slack/events", partial(self._event, receiver, intake)))
        if self.oauth:
            flow = self.oauth.flow(api, intake)
            routes += [
                Route("GET", flow.install_path, partial(_page, flow.handle_installation)),
                Route("GET", flow.redirect_uri_path, partial(_page, flow.handle_callback)),
            ]
        async with AsyncExitStack() as stack:
            try:
                await stack.enter_async_context(listener.serving(self.address, routes))
            except OSError as error:
                raise UnreachableError(
                    f"Worktop cannot listen for Slack on port {self.address[1]}: "
                    f"{error.strerror}. Set SLACK_LISTEN to a free host:port."
                ) from None
            yield

    async def _event(
        self, receiver: Receiver, intake: Intake, request: web.Request
    ) -> web.Response:
        body = await request.read()
        # Slack's test of the certificate may be unsigned.
        if b"ssl_check=1" in body.split(b"&", 9):
            return web.Response()
        # Bolt would parse a stranger's body first, and check its signature second.
        if not SignatureVerifier(self.signing_secret).is_valid_request(body, request.headers):
            if "X-Slack-Signature" in request.headers:
                intake.trouble(PLATFORM, BADLY_SIGNED)
            raise web.HTTPUnauthorized(text="This request is not signed by Slack.")
        return await to_aiohttp_response(await receiver.app.async_dispatch(await _read(request)))


async def _page(handle: _Handler, request: web.Request) -> web.Response:
    try:
        return await to_aiohttp_response(await attempt(handle(await _read(request))))
    except PlatformError as error:
        raise web.HTTPBadGateway(text=f"{error} Start the install again.") from None


async def _read(request: web.Request) -> AsyncBoltRequest:
    try:
        return await to_bolt_request(request)
    except (ValueError, AttributeError, LookupError, TypeError, RecursionError):
        raise web.HTTPBadRequest(text="This body is nothing that Slack sends.") from None
