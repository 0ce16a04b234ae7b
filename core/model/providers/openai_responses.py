"""`openai-responses:`: the Responses API, with nothing stored on the server."""

from dataclasses import dataclass

from core.model.failures import AttemptError
from core.model.messages import Response
from core.model.openai_formats import responses_request
from core.model.openai_formats.responses_reply import ResponsesReply
from core.model.provider import Call, Endpoint
from core.model.providers import openai_server

_PATH = "/responses"


@dataclass(frozen=True)
class Provider:
    server: openai_server.Server

    async def send(self, call: Call) -> Response | AttemptError:
        origin = self.server.origin(_PATH, call.model)
        body = responses_request.body(call, origin)
        return await self.server.post(_PATH, body, call, lambda: ResponsesReply(origin))

    async def close(self) -> None:
        await self.server.close()


def connect(endpoint: Endpoint, silence: float) -> Provider:
    return Provider(openai_server.connect(endpoint, silence))
