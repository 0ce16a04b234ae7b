"""What an error from the model's server means, and what to tell the user."""

import re
from dataclasses import dataclass
from typing import Literal

from core.model.names import Service, service_of, split_name
from memory.codec import storable
from memory.patterns import lazy_regex

Kind = Literal[
    "key",
    "workspace",
    "quota",
    "address",
    "model",
    "overflow",
    "thinking",
    "image",
    "unavailable",
    "rejected",
]
FOR_OWNERS: tuple[Kind, ...] = ("key", "workspace", "quota", "address", "model", "unavailable")
"""The failures that come from the settings or the server, so that every request would fail."""


@dataclass(frozen=True)
class Failure:
    """A call that brought no response. `message` gives the user the cause and the remedy."""

    kind: Kind
    message: str
    passing: bool = False
    """Whether waiting may fix it. An unreadable answer usually means a wrong address instead."""


@dataclass(frozen=True)
class AttemptError:
    """One try that failed. `status` is 0 without an answer, and 200 for an unreadable one."""

    status: int
    said: str = ""
    code: str = ""
    retry_after: float = 0


# An error inside a stream has a type, but no status of its own.
_STATUSES = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "overloaded_error": 529,
    "validationException": 400,
    "throttlingException": 429,
}
_QUOTA = lazy_regex(
    r"spend.limit|credit balance|billing|insufficient.(quota|credit|balance|funds)|usage limit"
    r"|budget.*exceeded|organization_on_hold"
)
_OVERFLOW = lazy_regex(
    r"(prompt|input|request) (is )?too (long|large)|exceed.{0,40}context|context.{0,40}exceed"
    r"|maximum (context|prompt|model) length|(longer|greater) than.{0,30}context"
    r"|input token count.*exceeds|too many (input )?tokens|request_body_too_large"
)
_NO_MODEL = lazy_regex(
    r"(invalid|unknown|no such) model|not a valid model|model identifier is invalid"
    r"|model.{0,80}(not.found|not exist|retired|end.of.life)"
    r"|on-demand throughput|not servable in region|not allowed to use publisher model"
)
_NO_ACCESS = lazy_regex(r"have access to (the )?model")
_ABOUT_A_MODEL = lazy_regex(r"model|deployment|no endpoints found")
_OTHER_PROTOCOL = lazy_regex(r"only supported in v1/|not a chat model|anthropic-version.*required")
_UNPARSED = lazy_regex(
    r"failed to parse input at|invalid diff|the model produced output that|error parsing tool call"
)
_REASONING = lazy_regex(
    r"thinking|bound to a different conversation|encrypted.content|thought.signature|'reasoning'"
)
_OUTPUT_LIMIT = lazy_regex(r"max(imum)?.(completion.|output.|new.)?tokens")
_LEAST_OUTPUT = 1_000

_MESSAGES: dict[Kind, str] = {
    "key": "The model's server did not accept the API key{said}. "
    "Check {key} and what it may use, then restart Worktop.",
    "workspace": "The key needs the id of a workspace that it may use{said}. Copy one from the "
    "Console's Settings, Workspaces into ANTHROPIC_WORKSPACE_ID, then restart Worktop.",
    "address": "The server does not speak this protocol at this address{said}. Check {url}. "
    "{protocols} `worktop doctor` finds out which it is.",
    "quota": "The account behind {key} is out of credit or at its spending "
    "limit{said}. Add credit or raise the limit with the provider, then try again.",
    "model": "The server does not offer the model {model}{said}. "
    "Check WORKTOP_MODEL, and {url} if you set it.",
    "overflow": "The conversation is too long for {model}{said}. "
    "Start afresh with /new, lower WORKTOP_CONTEXT_TOKENS, or give the model a larger window.",
    "thinking": "The server refused the model's earlier reasoning{said}. Start afresh with /new.",
    "image": "The server refused an image{said}. "
    "Send a smaller one, or set WORKTOP_MODEL to a model that reads images.",
    "unavailable": "The model's server {trouble}{said}. "
    "Try again in a few minutes; if it lasts, check the network and {url}.",
    "rejected": "The model's server refused the request{said}. "
    "Try again after /new; if it lasts, check WORKTOP_MODEL and {url}.",
}
_PROTOCOLS = {
    "": "For a server of OpenAI's API, set OPENAI_BASE_URL, and begin WORKTOP_MODEL with openai:.",
    "openai": "It usually ends in /v1, and some models need the prefix openai-responses:.",
    "openai-responses": "It usually ends in /v1, and many servers need the prefix openai:.",
}


def read_error(body: object, status: int | None = None, retry_after: float = 0) -> AttemptError:
    """Read an error in Anthropic's shape or a gateway's. Without a status, its type gives one."""
    if isinstance(body, list) and body:  # As Google wraps the error of a stream.
        body = body[0]
    error = body.get("error") or body if isinstance(body, dict) else body
    if not isinstance(error, dict):
        is_page = str(error).lstrip().startswith("<")
        error = {"message": "" if is_page else error}
    kind, code = str(error.get("type")), error.get("code")
    implied = code if isinstance(code, int) and code >= 400 else _STATUSES.get(kind, 500)
    # AWS writes "Message" where it refuses credentials.
    said = str(error.get("message") or error.get("Message") or error.get("detail") or "")[:2_000]
    details = f"{kind} {code} {error.get('details')}"[:2_000]
    return AttemptError(status or implied, said, details, retry_after)


def classify(error: AttemptError) -> Kind:
    """Only `unavailable` is worth another try. Statuses vary, so the text counts too."""
    status, words = error.status, f"{error.code} {error.said}".lower()
    # A temporary rate limit may point to the billing page, or speak of too many tokens.
    if status == 429 and re.search(r"per.min|rate limit|please wait", error.said.lower()):
        return "quota" if "spend_limit" in error.code else "unavailable"
    if status == 402 or (400 <= status < 500 and _QUOTA.search(words)):
        return "quota"
    if status in (400, 403, 404) and re.search(r"workspace.id|workspace\b.{0,60}not found", words):
        return "workspace"
    if status == 403 and _NO_ACCESS.search(words):
        return "model"
    if status in (401, 403) or (
        status == 400 and re.search(r"api.key.{0,9}(valid|expired)", words)
    ):
        return "key"
    if status == 413 or (status > 200 and status != 429 and _OVERFLOW.search(words)):
        return "overflow"
    if status >= 500 and re.search(r"image.{0,20}not supported", words):
        return "image"
    if status >= 500 and re.search(r"jinja|chat template", words):
        return "rejected"
    if status in (0, 200, 408, 409, 424, 425, 429) or (status >= 500 and status != 501):
        return "unavailable"
    if 300 <= status < 400 or status in (405, 501) or _OTHER_PROTOCOL.search(words):
        return "address"
    if status == 404 and not _ABOUT_A_MODEL.search(words):
        return "address"
    if status in (404, 410) or _NO_MODEL.search(words):
        return "model"
    if _REASONING.search(words):
        return "thinking"
    return "image" if re.search(r"image|multimodal|\bvision", words) else "rejected"


def is_unparsed_call(error: AttemptError) -> bool:
    """Whether the server only failed to read its own model's tool call, which is no outage."""
    return bool(_UNPARSED.match(error.said.lower()))


def refuses_effort(error: AttemptError) -> bool:
    """Whether the model has no reasoning effort, or not at this level."""
    words = r"(\b|_)effort|output_config|does not support thinking|parameter: 'reasoning"
    return error.status in (400, 422) and bool(re.search(words, error.said.lower()))


def smaller_output(error: AttemptError, asked: int) -> int | None:
    """A lower `max_tokens` to try, if the one that we asked for may be what was refused."""
    kind, said = classify(error), error.said
    numbers = [int(number) for number in re.findall(r"\b\d{4,7}\b", said)]
    if kind == "rejected" and _OUTPUT_LIMIT.search(said.lower()):
        lower = max((number for number in numbers if number < asked), default=asked // 2)
    elif kind == "overflow" and asked in numbers and re.search("max_|completion|output", said):
        # Some servers count the room for the answer against the window.
        lower = asked // 2
    else:
        return None
    return lower if lower >= _LEAST_OUTPUT else None


def describe_outage(error: AttemptError) -> str:
    """Describes an outage, in words that follow "The model's server"."""
    return {
        0: "could not be reached, or broke off",
        200: "sent an answer that could not be read",
        408: "took too long to answer",
        429: "is limiting our rate",
        503: "is not ready",
        529: "is overloaded",
    }.get(error.status, "is having trouble")


def quotable(said: str, most: int = 500) -> str:
    """The start of a server's words, as one line of valid text."""
    return " ".join(storable(said).split())[:most]


def explain(
    error: AttemptError, model: str, api_key: str, service: Service | None = None
) -> Failure:
    # A dummy key such as "x" is no secret, and hiding it would garble the server's words.
    said = error.said.replace(api_key, "[key]") if len(api_key) >= 8 else error.said
    said = quotable(said, 300).rstrip(".")
    if not said and error.status not in (0, 200, 408):
        said = f"status {error.status}"
    kind, quoted = classify(error), f" ({said})" if said else ""
    service = service or service_of(model)
    message = _MESSAGES[kind].format(
        said=quoted,
        model=model,
        trouble=describe_outage(error),
        key=service.key_variable,
        url=service.url_variable,
        protocols=_PROTOCOLS.get(split_name(model)[0], "Check the model's prefix too."),
    )
    return Failure(kind, message, passing=kind == "unavailable" and error.status != 200)
