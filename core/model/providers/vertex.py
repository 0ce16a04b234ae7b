"""`vertex:`: Claude on Google's Vertex AI, through the `anthropic` SDK's own client."""

import os

from anthropic import AsyncAnthropicVertex

from core.model.failures import AttemptError, Failure
from core.model.messages import Response
from core.model.provider import Call, Endpoint
from core.model.providers import cloud

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
_NO_CREDENTIALS = (
    "Google's credentials could not be read. Set GOOGLE_APPLICATION_CREDENTIALS to a service "
    "account's key file, or run `gcloud auth application-default login`, then restart."
)
_NO_PROJECT = "Vertex AI needs a project. Set ANTHROPIC_VERTEX_PROJECT_ID, then restart."


class Provider(cloud.Provider):
    version = "vertex-2023-10-16"

    async def send(self, call: Call) -> Response | AttemptError:
        from google.auth.exceptions import GoogleAuthError, TransportError

        try:
            return await super().send(call)
        except GoogleAuthError as error:
            passing = isinstance(error, TransportError) or error.retryable
            return AttemptError(0 if passing else 401, str(error.args[0]))


def connect(endpoint: Endpoint, silence: float) -> cloud.Provider | Failure:
    try:
        import google.auth
        from google.auth.exceptions import GoogleAuthError
    except ImportError:
        return cloud.not_installed("vertex")
    try:
        if file := endpoint.options.get("credentials_file"):
            credentials, project = google.auth.load_credentials_from_file(
                os.path.expanduser(file), _SCOPES
            )
        else:
            credentials, project = google.auth.default(_SCOPES)
    except (AttributeError, GoogleAuthError, OSError, ValueError):
        return Failure("key", _NO_CREDENTIALS)
    if not (project := endpoint.options.get("project_id") or project):
        return Failure("rejected", _NO_PROJECT)
    region = endpoint.options.get("region", "global")
    options = {"credentials": credentials, "project_id": project, "region": region}
    return Provider(cloud.client(AsyncAnthropicVertex, endpoint, silence, **options))
