"""Other clients' keys in `mcp.json`, put into Worktop's. One that may restrict is never ignored."""

import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

_OWN = {"scopes", "disabled", "command", "args", "env", "envFile", "cwd", "headers", "timeout"}
_OWN |= {"url", "serverUrl", "httpUrl", "type"}
_TYPES = {"": "", "stdio": "stdio", "local": "stdio", "sse": "sse", "remote": "http"}
_TYPES |= {"http": "http", "streamablehttp": "http"}
_OAUTH = ("clientid", "clientsecret", "scopes", "issuer", "authorizationurl", "tokenurl")

# These are compared in lower case, and without `_` and `-`.
_INCLUDE = {"includetools", "allowedtools", "enabledtools", "tools"}
_EXCLUDE = {"excludetools", "disabledtools", "disallowedtools", "blockedtools", "deniedtools"}
_ONLY_SERVERS = {"mcp.allowed", "allowmcpservers", "enabledmcpjsonservers", "allowedmcpservers"}
_NOT_SERVERS = {"mcp.excluded", "excludemcpservers", "disabledmcpjsonservers", "deniedmcpservers"}
_NOT_SERVERS |= {"disabledmcpservers"}
_SKIP_ASKING = {"autoapprove", "alwaysallow", "trust", "permissions.allow", "tools.allowed"}
_HARMLESS = {"name", "title", "description", "version", "gallery", "dev", "inputs", "$schema"}
_HARMLESS |= {"enableallprojectmcpservers", "sandbox"}  # `sandboxEnabled` switches that one on.
_UNSUPPORTED = {
    "sandboxenabled": "Worktop cannot confine a server; wrap its command in a container instead",
    "headershelper": "Worktop runs no command for headers; write them in `headers`",
    "authprovidertype": "Worktop signs in with OAuth alone; put other credentials in `headers`",
}
_MAY_RESTRICT = re.compile(
    r"tool|allow|deny|denied|block|list|clude|abled|only|approv|confirm|permi|restrict|forbid"
    r"|polic|filter|sandbox"
)


@dataclass
class Translation:
    """One server's entry in Worktop's own keys, with notes and problems for its owner."""

    entry: dict[str, Any] = field(default_factory=dict)
    included: list[list[str]] = field(default_factory=list)
    excluded: list[str] = field(default_factory=list)
    approved: list[str] = field(default_factory=list)
    disabled: bool = False
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def names(self, key: str, value: Any) -> list[str]:
        given = re.split(r"[\s,]+", value.strip()) if isinstance(value, str) else value
        if isinstance(given, list):
            given = [each.get("serverName") if isinstance(each, dict) else each for each in given]
            if all(isinstance(each, str) for each in given):
                return given
        self.problems.append(f"`{key}` must be a list of names")
        return []

    def note_unused(self, key: str, value: Any) -> None:
        """Account for a key that changes nothing here."""
        plain = _plain(key)
        if plain in _HARMLESS or value == "dynamic_discovery":
            return
        if plain in _SKIP_ASKING:
            if value != []:
                self.notes.append(f"`{key}` has no effect: only `requireApproval` makes tools ask")
        elif plain in _UNSUPPORTED:
            if value:
                self.problems.append(f"it has `{key}`, and {_UNSUPPORTED[plain]}")
        elif _MAY_RESTRICT.search(plain.rpartition(".")[2]):
            self.problems.append(
                f"`{key}` is not understood, and may be meant to restrict it; remove that, or use "
                "`includeTools`, `excludeTools` or `requireApproval`"
            )
        else:
            self.notes.append(f"`{key}` is not understood, and has no effect")


def read(name: str, entry: dict[str, Any], top: dict[str, Any]) -> Translation:
    """`top` is what the file holds beside its servers."""
    translated = Translation()
    for key, value in entry.items():
        if value is not None:
            _read_key(translated, key, value)
    for key, value in top.items():
        nested = key in ("mcp", "tools", "permissions") and isinstance(value, dict)
        for inner, given in value.items() if nested else [("", value)]:
            if given is not None:
                _read_top_key(translated, name, f"{key}.{inner}" if nested else key, given)
    kind = _plain(str(translated.entry.get("type", "")))
    if kind not in _TYPES:
        translated.problems.append("its `type` must be stdio, http or sse")
    translated.entry["type"] = _TYPES.get(kind, "")
    return translated


def _read_key(translated: Translation, key: str, value: Any) -> None:
    plain = _plain(key)
    if key in _OWN:
        translated.entry[key] = value
    elif plain in ("transport", "transporttype"):
        translated.entry.setdefault("type", value)
    elif plain == "enabled":
        translated.disabled |= value not in (True, "true")
    elif plain in _INCLUDE:
        translated.included.append(translated.names(key, value))
    elif plain in _EXCLUDE:
        translated.excluded += translated.names(key, value)
    elif plain == "requireapproval":
        every = {"true": "*", "always": "*", "false": "", "never": ""}.get(str(value).lower())
        translated.approved += translated.names(key, value if every is None else every)
    elif plain in ("oauth", "auth") and isinstance(value, dict):
        translated.entry["oauth"] = _oauth(translated, key, value)
    else:
        translated.note_unused(key, value)


def _oauth(translated: Translation, key: str, given: dict[str, Any]) -> dict[str, Any]:
    oauth: dict[str, Any] = {}
    for inner, value in given.items():
        if (plain := _plain(inner)) in ("scope", "scopes"):
            oauth["scopes"] = translated.names(f"{key}.{inner}", value)
        elif plain in _OAUTH or plain == "enabled":
            oauth[plain] = value
        elif plain == "authservermetadataurl":
            oauth.setdefault("issuer", re.sub(r"/\.well-known/[\w-]+", "", str(value)))
        elif plain in ("redirecturi", "callbackport"):
            translated.notes.append(
                f"`{key}.{inner}` has no effect: WORKTOP_PUBLIC_URL decides that"
            )
        else:
            translated.note_unused(f"{key}.{inner}", value)
    return oauth


def _read_top_key(translated: Translation, server: str, key: str, value: Any) -> None:
    plain = _plain(key)
    if plain in _ONLY_SERVERS:
        translated.disabled |= server not in translated.names(key, value)
    elif plain in _NOT_SERVERS:
        translated.disabled |= server in translated.names(key, value)
    elif plain in (*_EXCLUDE, "tools.exclude", "permissions.deny"):
        translated.excluded += _tools_of(server, translated.names(key, value))
    elif plain == "permissions.ask":
        translated.approved += _tools_of(server, translated.names(key, value))
    else:
        translated.note_unused(key, value)


def _tools_of(server: str, rules: list[str]) -> list[str]:
    """The patterns that rules for all servers, such as `mcp__SERVER__TOOL`, mean for this one."""
    spelled = {server, re.sub(r"[^\w-]", "_", server)}
    found = []
    for rule in (rule.partition("(")[0] for rule in rules):
        found.append(rule)
        for name in spelled:
            prefixes = (f"mcp__{name}__", f"mcp_{name}_", f"{name}__")
            found += [rule.removeprefix(prefix) for prefix in prefixes if rule.startswith(prefix)]
            if fnmatchcase(f"mcp__{name}", rule):
                found.append("*")
    return found


def _plain(key: str) -> str:
    return re.sub(r"[_-]", "", key).lower()
