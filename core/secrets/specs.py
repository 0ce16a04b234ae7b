"""A secret without its value, as people and the agent write it: `NAME --host HOST`.

What fails to parse may be a value in the wrong place, so no error quotes its input.
"""

import re
from dataclasses import dataclass

from core.network.policy import check_entry
from core.secrets.credentials import looks_like_credential
from core.secrets.vault import Secret, check_name

MOST_HOSTS = 10

_PART = r"(?:[A-Z]{1,20}(?:\d{1,2}[A-Z]{0,8})?|[A-Z]?[a-z]{1,12}\d?|\d{1,4})"
_NAME = re.compile(rf"(?=.{{1,64}}$)(?!\d){_PART}(?:_{_PART})*", re.ASCII)
# A phone turns two hyphens into a dash.
_OPTION = re.compile(
    r"(?<!\S)(?:--|[\u2013\u2014])(?:(hosts?|header)[=\s]\s*+((?:[^\s,]++,\s?)*+\S+)|no-inject(?!\S))",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class SecretSpec:
    name: str
    hosts: tuple[str, ...] = ()
    inject: bool = False
    header: str = ""

    @classmethod
    def of(cls, secret: Secret) -> "SecretSpec":
        return cls(secret.name, secret.hosts, secret.inject, secret.header)

    def with_value(self, scope: str, value: str) -> Secret:
        return Secret(scope, self.name, value, self.hosts, self.inject, self.header)

    def __str__(self) -> str:
        words = [self.name, *(f"--host {host}" for host in self.hosts)]
        if self.header:
            words.append(f"--header {self.header}")
        if self.hosts and not self.inject:
            words.append("--no-inject")
        return " ".join(words)


def is_name(word: str) -> bool:
    """Whether it reads like a name, which a token that is also an identifier does not."""
    return bool(_NAME.fullmatch(word)) and not looks_like_credential(word)


def parse_spec(words: str) -> tuple[SecretSpec, str]:
    """Also returns what is left after the name and the options. Raises ValueError."""
    hosts, header, inject = list[str](), "", True
    for option, given in _OPTION.findall(words):
        if not option:
            inject = False
        elif option.lower() == "header":
            header = _header(given)
        else:
            hosts += map(_host, given.replace(",", " ").split()[: MOST_HOSTS + 1])
        if len(hosts) > MOST_HOSTS:
            raise ValueError(f"A secret may have at most {MOST_HOSTS} hosts.")
    name, *rest = re.split(r"\s*=\s*|:?\s+", _OPTION.sub("", words).strip(), maxsplit=1)
    if not is_name(name := name.strip("`")):
        raise ValueError("A secret's name comes first, and reads like GITHUB_TOKEN.")
    check_name(name)
    if header and not (hosts and inject):
        raise ValueError("A header is for an injected secret, which needs a host.")
    spec = SecretSpec(name, tuple(dict.fromkeys(hosts)), inject and bool(hosts), header)
    return spec, "".join(rest)


def without_options(words: str) -> str:
    return _OPTION.sub("", words)


def _host(given: str) -> str:
    """A whole address will do, since people often have that at hand."""
    try:
        host = check_entry(given := given.strip("`"))
    except ValueError:
        host = ""
    if not re.search(r"[.:]|^localhost$", host) or looks_like_credential(given):
        raise ValueError("A host reads like api.example.com, *.example.com or wiki.corp:8443.")
    return host


def _header(given: str) -> str:
    if not re.fullmatch(r"[A-Za-z]{1,20}(?:[-_][A-Za-z]{1,20}\d?){0,5}", given):
        raise ValueError("A header's name reads like X-Api-Key.")
    return "" if given.lower() == "authorization" else given
