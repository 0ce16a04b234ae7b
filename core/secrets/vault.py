"""A workspace's credentials. They have a file of their own, outside the database."""

import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from weakref import WeakValueDictionary

from cachetools import FIFOCache

from core.secrets.credentials import looks_like_credential
from core.secrets.files import SecretsFile
from core.secrets.masking import MIN_SECRET_LENGTH, Masker
from memory.cipher import NO_KEY, Cipher

_RESERVED = re.compile(r"PATH|HOME|LD_.*|PYTHON.*|.*_PROXY", re.IGNORECASE)
_HTTP_ITSELF = re.compile(
    r"host|(x-)?forwarded.*|connection|keep-alive|upgrade|expect|te|trailer|transfer-encoding"
    r"|(content|accept|proxy|if)-.*|range",
    re.IGNORECASE,
)
LONGEST_INJECTED = 8192
MOST_ACCOUNTS_MASKED = 50

_maskers = WeakValueDictionary[tuple[tuple[str, str], ...], Masker]()
"""Most workspaces have only the bot's own tokens to hide, and share the mask for those."""


@dataclass(frozen=True)
class Secret:
    scope: str
    name: str
    value: str = field(repr=False)
    hosts: tuple[str, ...] = ()
    """If any, the value goes only to these: a run that holds it reaches no others."""
    inject: bool = False
    """A run gets a stand-in, and the proxy puts the value into its requests to `hosts`."""
    header: str = ""
    """Where an injected value goes, if not into Authorization."""
    person: str = ""
    """Whose own it is, in a workspace that others use too."""


def check_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise ValueError("A secret's name is an environment variable's, such as GITHUB_TOKEN.")
    if _RESERVED.fullmatch(name):
        raise ValueError(f"The sandbox sets {name} itself. Choose another name.")


def _check_injectable(secret: Secret) -> None:
    if not secret.hosts:
        raise ValueError(
            "An injected secret needs the host that it goes to, such as api.github.com."
        )
    if not (secret.value.isprintable() and len(secret.value) <= LONGEST_INJECTED):
        raise ValueError(
            f"Only one line of up to {LONGEST_INJECTED:,} characters can go into a header. "
            "Store this value without injection."
        )
    if not re.fullmatch(r"[\w.-]{0,100}", secret.header, re.ASCII):
        raise ValueError("Give the header's name alone, such as X-Api-Key.")
    if _HTTP_ITSELF.fullmatch(secret.header):
        raise ValueError(f"HTTP itself uses {secret.header}. Name the service's header for keys.")


class Vault:
    """`tokens` are the bot's own, which are masked too and never given to a run."""

    def __init__(self, path: Path, tokens: Mapping[str, str], cipher: Cipher = NO_KEY) -> None:
        self._tokens, self._file = tokens, SecretsFile(path, cipher)
        self._stamp: tuple[int, ...] | None = None
        self._secrets: list[Secret] = []
        self._accounts = FIFOCache[Hashable, Mapping[str, str]](MOST_ACCOUNTS_MASKED)
        self._renew_masks()

    @property
    def mask(self) -> Masker:
        """The mask for anyone's text. It leaves out personal secrets that may be plain words."""
        return self.mask_for()

    def mask_for(self, *, scope: str = "", person: str = "") -> Masker:
        """The mask with this scope's or person's own secrets. Another's could hide any word."""
        self.all()
        own = tuple(s for s in self._personal if s.scope == scope or s.person == person)
        if own not in (masks := self._masks):
            masks[own] = self._masker(own)
        return masks[own]

    def hide(self, account: Hashable, tokens: Mapping[str, str]) -> None:
        """Mask the tokens of an account that is in use, which are stored elsewhere."""
        if tokens and self._accounts.get(account) != tokens:
            self._accounts[account] = tokens
            self._renew_masks()

    def all(self) -> list[Secret]:
        """Read again whenever the file changes, since the command line edits it beside the bot."""
        stat = self._file.path.stat() if self._file.path.exists() else None
        stamp = (stat.st_ino, stat.st_mtime_ns, stat.st_size) if stat else None
        if stamp != self._stamp:
            self._secrets = self._read()
            self._renew_masks()
            self._stamp = stamp
        return self._secrets

    def of_scope(self, scope: str) -> dict[str, Secret]:
        return {secret.name: secret for secret in self.all() if secret.scope == scope}

    def put(self, secret: Secret) -> None:
        check_name(secret.name)
        if len(secret.value) < MIN_SECRET_LENGTH or "\0" in secret.value:
            raise ValueError(f"A secret must be text of {MIN_SECRET_LENGTH} characters or more.")
        if secret.inject:
            _check_injectable(secret)
        self._replace(secret.scope, secret.name, [secret])

    def remove(self, scope: str, name: str) -> None:
        if name not in self.of_scope(scope):
            raise ValueError(f"There is no secret {name} in that scope. List them to see.")
        self._replace(scope, name, [])

    def _replace(self, scope: str, name: str, new: list[Secret]) -> None:
        with self._file.locked():
            others = [each for each in self._read() if (each.scope, each.name) != (scope, name)]
            self._file.write(map(vars, others + new))

    def _read(self) -> list[Secret]:
        return [replace(Secret(**row), hosts=tuple(row["hosts"])) for row in self._file.read()]

    def _renew_masks(self) -> None:
        # A personal secret that looks like a key is no ordinary word, so it is masked for all.
        self._personal = dict.fromkeys(
            each for each in self._secrets if each.person and not looks_like_credential(each.value)
        )
        self._common = [
            *self._tokens.items(),
            *((each.name, each.value) for each in self._secrets if each not in self._personal),
            *(pair for tokens in self._accounts.values() for pair in tokens.items()),
        ]
        self.latest_mask = self._masker(self._personal)
        """The mask of every secret as last read, for the log."""
        self._masks: dict[tuple[Secret, ...], Masker] = {tuple(self._personal): self.latest_mask}

    def _masker(self, own: Iterable[Secret]) -> Masker:
        values: dict[str, str] = {}
        for name, value in [*((each.name, each.value) for each in own), *self._common]:
            values[f"{name}_{len(values)}" if name in values else name] = value
        key = tuple(values.items())
        return _maskers.get(key) or _maskers.setdefault(key, Masker(values))
