"""`mcp.json`: which servers there are, whom each one serves, and which of its tools."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError

from core.files.text.decoding import text_of
from core.mcp import credentials, dialects
from core.mcp.variables import Expansion
from memory.scope import SHARED

# A string or a comment that never closes matches too, or the search would take quadratic time.
_STRING = r'("(?:[^"\\\n]|\\.)*+"?)'
_HOUR = 3600


class McpError(Exception):
    """Says what went wrong and what to do, and holds no credential."""


class OAuth(BaseModel):
    """What discovery and registration would find, where an owner gives it instead."""

    model_config = ConfigDict(frozen=True, alias_generator=lambda name: name.replace("_", ""))

    enabled: bool = True
    client_id: str = ""
    client_secret: str = Field(default="", repr=False)
    scopes: list[str] | None = None
    issuer: str = ""
    authorization_url: str = ""
    token_url: str = ""


class Server(BaseModel):
    model_config = ConfigDict(frozen=True)

    scopes: list[str] | str = []
    disabled: bool = False
    type: str = ""
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str = ""
    url: str = Field(default="", validation_alias=AliasChoices("url", "serverUrl", "httpUrl"))
    headers: dict[str, str] = {}
    timeout: float = Field(default=300, gt=0)
    oauth: OAuth = OAuth()
    included: list[list[str]] = []
    """Lists of patterns. A tool is offered only if each list has one for it."""
    excluded: list[str] = []
    approved: list[str] = []
    """The patterns of the tools that need a person's approval at each call."""
    variables: dict[str, str] = Field(default={}, repr=False)
    """The variables that were expanded in its entry."""
    notes: list[str] = []
    """What its owner should know about how its entry was read."""
    problem: str = ""
    """What is wrong with its entry. The other servers still work."""

    @property
    def grants(self) -> list[str]:
        return [self.scopes] if isinstance(self.scopes, str) else self.scopes

    def serves(self, workspace: str, scope: str) -> bool:
        grants = (("*/*" if grant == "*" else grant).partition("/") for grant in self.grants)
        return not self.disabled and any(
            fnmatchcase(workspace, where.replace(":", "-")) and fnmatchcase(scope, within or SHARED)
            for where, _, within in grants
        )

    @property
    def may_sign_in(self) -> bool:
        """Whether people may connect their accounts to it, if it asks for that."""
        own = "authorization" in map(str.lower, self.headers) or re.search(r"://[^/]*@", self.url)
        return self.oauth.enabled and not (self.command or own)

    def offers(self, tool: str) -> bool:
        wanted = all(_matches(tool, patterns) for patterns in self.included)
        return wanted and not _matches(tool, self.excluded)

    def needs_approval(self, tool: str) -> bool:
        return _matches(tool, self.approved)

    def credentials(self) -> Iterator[tuple[str, str]]:
        given = [*self.variables.items(), *self.env.items(), *self.headers.items()]
        yield from (pair for pair in given if credentials.is_credential(*pair))
        if self.oauth.client_secret:
            yield "client_secret", self.oauth.client_secret
        others = ["\n".join(self.args), *(value for _, value in given)]
        for number, value in enumerate(credentials.embedded(self.url, others), 1):
            yield f"credential_{number}", value


def _matches(tool: str, patterns: Iterable[str]) -> bool:
    return any(tool == pattern or fnmatchcase(tool, pattern) for pattern in patterns)


def parse(
    data: bytes, variables: Mapping[str, str] | None = None, home: Path = Path()
) -> dict[str, Server]:
    """`home` is where a relative `envFile` lies."""
    text = text_of(data)
    if text is None:
        raise McpError("mcp.json is not text. An owner must save it as UTF-8.")
    # Remove comments, then trailing commas. Line breaks stay, so that an error names its line.
    for extra in (r"//[^\n]*|/\*(?s:.*?)\*/|(/\*(?s:.*))", r",(?=\s*[]}])"):
        text = re.sub(f"{_STRING}|{extra}", _strip_unless_string, text)
    try:
        # Numbers stay as they were typed, since most become arguments or variables.
        top = json.loads(text.rstrip() or '{"mcpServers": {}}', parse_int=str, parse_float=str)
    except json.JSONDecodeError as error:
        raise McpError(
            f"mcp.json is not valid JSON at line {error.lineno} ({error.msg}). "
            "An owner must correct it."
        ) from None
    top = top if isinstance(top, dict) else {}
    entries = top.pop("mcpServers" if "mcpServers" in top else "servers", None)
    if not isinstance(entries, dict) or not all(isinstance(e, dict) for e in entries.values()):
        raise McpError('An owner must give mcp.json the form {"mcpServers": {"NAME": {…}}}.')
    return {
        name: _server(dialects.read(name, entry, top), Expansion(variables or {}, home))
        for name, entry in entries.items()
    }


def _strip_unless_string(hit: re.Match[str]) -> str:
    return hit[0] if hit.lastindex else "\n" * hit[0].count("\n")


def _server(translated: dialects.Translation, expansion: Expansion) -> Server:
    entry, problems = translated.entry | ({"disabled": True} if translated.disabled else {}), []
    if isinstance(env := entry.get("env"), dict):
        given = ((key, value) for key, value in env.items() if value is not None)
        entry["env"] = {k: json.dumps(v) if isinstance(v, bool) else v for k, v in given}
    try:
        server = Server.model_validate(expansion.of_entry(entry))
    except ValidationError as error:
        wrong = {str(fault["loc"][0]): fault["msg"] for fault in error.errors()}
        problems = [f"`{key}` is wrong ({why})" for key, why in wrong.items()]
        server = _grants_alone(entry)
    except ValueError as error:
        server, problems = _grants_alone(entry), [str(error)]
    if not (problems or server.command or server.url.startswith(("http://", "https://"))):
        problems = ["it needs a `command`, or a `url` that starts with http:// or https://"]
    timeout, notes = server.timeout, translated.notes
    # No run lasts longer than an hour. Still, 7200 is surely meant as two.
    if timeout > _HOUR and (timeout % _HOUR or not timeout % 1000):
        timeout /= 1000
        notes = [*notes, f"`timeout` is read as milliseconds: {timeout:g} s"]
    found = {key: getattr(translated, key) for key in ("included", "excluded", "approved")}
    found |= {"timeout": timeout, "variables": expansion.used, "notes": notes}
    return server.model_copy(update=found | {"problem": "; ".join(translated.problems + problems)})


def _grants_alone(entry: dict[str, Any]) -> Server:
    """Only a broken entry's scopes, so that the people in them are told what is wrong with it."""
    try:
        return Server.model_validate({k: entry[k] for k in entry.keys() & {"scopes", "disabled"}})
    except ValidationError:
        return Server()
