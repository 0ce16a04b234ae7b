"""What Bedrock and Vertex AI share: the Messages API, behind a cloud's address and credentials."""

import json
from collections.abc import Callable
from typing import ClassVar

import httpx2
from anthropic import DefaultAsyncHttpxClient
from anthropic._base_client import AsyncAPIClient

from core.model import messages
from core.model.failures import Failure
from core.model.provider import Endpoint
from core.model.providers import anthropic, connection
from memory.records.events import Block


class Provider(anthropic.Provider):
    version: ClassVar[str]
    """The one that the cloud's guide demands. The SDK would send the Messages API's."""

    async def post(self, body: Block) -> httpx2.Response:
        # The cloud's client moves the model's name from the body to the path, so it takes no bytes.
        valid = json.loads(messages.encode(body)) | {"anthropic_version": self.version}
        return await self.client.post(
            "/v1/messages", cast_to=httpx2.Response, body=valid, stream=True
        )


def client(
    sdk_client: Callable[..., AsyncAPIClient], endpoint: Endpoint, silence: float, **options: object
) -> AsyncAPIClient:
    shared = connection.options(DefaultAsyncHttpxClient, endpoint, silence)
    made = sdk_client(base_url=endpoint.base_url, open_telemetry=False, **shared, **options)
    # The SDK adds ANTHROPIC_CUSTOM_HEADERS, which may hold the key of another server.
    made._custom_headers = endpoint.headers
    return made


def not_installed(extra: str) -> Failure:
    return Failure(
        "rejected",
        f"Models named {extra}:… need the {extra} extra. In Worktop's checkout, run "
        f"`scripts/prepare {extra}` or `pipx install --force '.[{extra}]'`, then restart.",
    )
