"""Which values in a server's entry are credentials. Masking any other would spoil its results."""

import re
from base64 import b64decode
from collections.abc import Iterable, Iterator
from contextlib import suppress
from urllib.parse import unquote

from core.secrets.credentials import looks_like_credential
from memory.patterns import lazy_regex

_SETTING_NAME = lazy_regex(
    r"""(?ix) (?:^|[_-]) (?:
      (?:path|dir|directory|folder|file|home|root|port|level|env|lang|locale|tz|timezone|url|uri
        |endpoint|host|hostname|domain|subdomain|site|server|instance|name|user|username|email
        |project|repo|repository|org|organization|owner|team|workspace|space|account|tenant|channel
        |branch|bucket|database|db|schema|region|zone|profile|model|version|mode|type|method|scope
        |timeout|filter|accept|agent|proxy|(?<!session.)id)s?
      | (?:project|space|team|issue)[_-]?keys? ) $"""
)
_CREDENTIAL_NAME = lazy_regex(
    r"(?i)key|token|secret|pass|pwd|auth(?!or$)|credential|cookie|session|signature|bearer"
    r"|(?:^|[_-])(?:pat|pw|pin|jwt)$"
)
_PLAIN_VALUE = lazy_regex(r"(?i)true|false|null|none|[a-z][\w+]*://\S*")
_RANDOM_VALUE = lazy_regex(
    r"(?![/~.])(?=\S*?[A-Za-z])(?=\S*?\d)(?=\S*?[A-Za-z0-9]{8})\S+|[A-Za-z]{20,}"
)
_EMBEDDED = lazy_regex(
    r"""(?ix) ://[^\s/:@]*:([^\s/]+)@ | ://([^\s/:@]{16,})@ | \b(?:bearer|basic|token)\ ([^\s"']+)
    | (?:(?<!project.)(?<!space.)key|token|secret|password|pwd|auth|sig|session|sid)
      (?:"?[=:]\ ?"?|\n(?!-)) (?!bearer\ |basic\ ) ([^\s"'&;]+)"""
)


def is_credential(name: str, value: str) -> bool:
    """The name decides where it can. Of an address, only what `embedded` finds is one."""
    if _PLAIN_VALUE.fullmatch(value):
        return False
    if _SETTING_NAME.search(name):
        return "://" not in value and looks_like_credential(value)
    return bool(_CREDENTIAL_NAME.search(name) or _RANDOM_VALUE.fullmatch(value))


def embedded(url: str, others: Iterable[str]) -> Iterator[str]:
    """The passwords and keys inside a server's address, and inside its other values."""
    texts = [url, *others]
    found = ["".join(groups) for text in texts for groups in _EMBEDDED.findall(text)]
    found += re.findall(r"(?<=[^/][/=])[\w=-]{24,}", url)
    for address in re.findall(r"://\S+", " ".join(texts[1:])):  # Such as a webhook's.
        parts = re.split(r"[/=&?]", address)[3:]
        found += [part for part in parts if len(part) >= 24 and re.search(r"\d[A-Za-z]", part)]
    for basic in re.findall(r"(?i)\bbasic ([\w+/]+)", " ".join(texts)):
        with suppress(ValueError):
            found.append(b64decode(f"{basic}==").decode().partition(":")[2])
    yield from sorted({*found, *map(unquote, found)})
