"""The ways in which a call to the Messages API goes wrong."""

import json
from dataclasses import dataclass, field


class Fault:
    pass


@dataclass(frozen=True)
class Reply(Fault):
    """These very bytes, in place of a message."""

    status: int
    body: bytes
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Broken(Fault):
    """A stream that starts well, and then ends in `how`."""

    how: str
    type: str = ""
    message: str = ""


@dataclass(frozen=True)
class Circling(Fault):
    phrase: str
    field: str


@dataclass(frozen=True)
class Delay(Fault):
    seconds: float


def raw(body, status=200, content_type="application/json", headers=None):
    """Whatever a sloppy server or a proxy might answer: text, bytes or a JSON value."""
    if not isinstance(body, str | bytes):
        body = json.dumps(body)
    data = body.encode() if isinstance(body, str) else body
    return Reply(status, data, {"content-type": content_type, **(headers or {})})


def error(status, type, message, *, code=None, headers=None):
    details = {"details": {"error_code": code}} if code else {}
    body = {"type": "error", "error": {"type": type, "message": message, **details}}
    return raw(body, status, headers=headers)


def bad_key():
    return error(401, "authentication_error", "invalid x-api-key")


def payment_required():
    return error(402, "billing_error", "There is a problem with your payment method.")


def low_credit():
    message = "Your credit balance is too low to access the Anthropic API."
    return error(400, "invalid_request_error", message)


def forbidden():
    return error(403, "permission_error", "This key may not use the specified resource.")


def no_model(name="claude-gone"):
    return error(404, "not_found_error", f"model: {name}")


def too_large():
    return error(413, "request_too_large", "Request exceeds the maximum allowed number of bytes.")


def overflow(tokens=200_001, window=200_000):
    message = f"prompt is too long: {tokens} tokens > {window} maximum"
    return error(400, "invalid_request_error", message)


def rate_limited(retry_after=0):
    message = "This request would exceed the rate limit for your organization."
    return error(429, "rate_limit_error", message, headers={"retry-after": str(retry_after)})


def spend_limit():
    message = "Your organization has reached its monthly cap."
    return error(429, "rate_limit_error", message, code="enforced_spend_limit_reached")


def server_error(status=500):
    return error(status, "api_error", "Internal server error")


def overloaded():
    return error(529, "overloaded_error", "Overloaded")


def stream_error(type="overloaded_error", message="Overloaded"):
    """Status 200, some text, and then an `error` event."""
    return Broken("error", type, message)


def cut():
    """The connection drops in mid-stream."""
    return Broken("cut")


def early_end():
    """The stream closes cleanly before it has given a stop reason."""
    return Broken("early_end")


def hang():
    """The stream goes silent until the client leaves."""
    return Broken("hang")


def circling(phrase="and so on ", field="text"):
    """One word at a time, for ever. The field may also be `thinking` or `partial_json`."""
    return Circling(phrase, field)


def _llama(status, type, message):
    """An error as llama-server gives it."""
    return raw({"error": {"code": status, "message": message, "type": type}}, status)


def loading():
    return _llama(503, "unavailable_error", "Loading model")


def small_window(tokens=3033, window=2048):
    message = f"request ({tokens} tokens) exceeds the available context size ({window} tokens)"
    return _llama(400, "exceed_context_size_error", message)


def no_vision():
    return _llama(500, "server_error", "image input is not supported")


def no_template():
    return _llama(500, "server_error", "tools param requires --jinja flag")


def unparsed_call(text='<tool_call>{"name": "code_run"'):
    """llama-server could not read what its model wrote, and quotes it."""
    return Broken("error", "server_error", f"Failed to parse input at pos 22: {text}")


def delay(seconds):
    """Wait, and then answer with the script's next turn."""
    return Delay(seconds)
