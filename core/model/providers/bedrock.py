"""`bedrock:`: Claude on Amazon Bedrock, through the `anthropic` SDK's own client."""

from importlib.util import find_spec
from typing import Any

from anthropic import APIRequest, AsyncAnthropicBedrock, AsyncCallNext

from core.model.failures import AttemptError, Failure
from core.model.messages import Response
from core.model.provider import Call, Endpoint
from core.model.providers import cloud, connection

_NO_REGION = "Bedrock needs a region. Set AWS_REGION, such as us-east-1, then restart."
_NO_PROFILE = "Bedrock could not be set up ({}). Check AWS_PROFILE and ~/.aws, then restart."


class Provider(cloud.Provider):
    version = "bedrock-2023-05-31"

    async def send(self, call: Call) -> Response | AttemptError:
        from botocore.eventstream import ParserError
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            return await super().send(call)
        except ParserError:
            return connection.GARBLED
        except (BotoCoreError, ClientError, RuntimeError) as error:
            return AttemptError(401, str(error))  # No credentials were found to sign with.


def connect(endpoint: Endpoint, silence: float) -> cloud.Provider | Failure:
    """An API key goes first; then access keys; then whatever the AWS SDK finds, such as a role."""
    if not find_spec("boto3"):
        return cloud.not_installed("bedrock")
    import boto3
    from botocore.exceptions import BotoCoreError

    options: dict[str, Any] = dict(endpoint.options)
    try:
        profile = options.get("aws_profile")
        region = options.get("aws_region") or boto3.Session(profile_name=profile).region_name
    except BotoCoreError as error:
        return Failure("key", _NO_PROFILE.format(error))
    if not region:
        return Failure("rejected", _NO_REGION)
    credentials = {"api_key": endpoint.api_key} if endpoint.api_key else options
    options = credentials | {"aws_region": region, "middleware": [_as_events]}
    return Provider(cloud.client(AsyncAnthropicBedrock, endpoint, silence, **options))


async def _as_events(request: APIRequest, call_next: AsyncCallNext) -> Any:
    """With any middleware, the SDK turns AWS's binary stream into the Messages API's events."""
    return await call_next(request)
