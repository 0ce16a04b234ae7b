"""Keep credentials out of text: mask the known ones, and notice unknown ones."""

import html
import json
import re
from base64 import b64encode
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

# A shorter value would match ordinary text everywhere, and so give itself away.
MIN_SECRET_LENGTH = 4

_MASK = re.compile(r"\[secret:[\w.-]+\]")
_LINE_BREAK = r"(?:\r?\n|\\n)?"


@dataclass(frozen=True)
class _Form:
    """One way to write a secret. The slow pattern runs only on text that holds a clue."""

    clues: tuple[str, ...]
    source: str

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(self.source)


def _spellings(char: str) -> str:
    """Encoders disagree on which characters to escape, so each one may be written any way."""
    if char.isascii() and char.isalnum():
        return char
    raw = char.encode(errors="replace")
    escapes = {json.dumps(char)[1:-1], ascii(char)[1:-1], repr(raw)[2:-1], "\\" + char}
    escapes |= {f"\\u{ord(char):04x}"}
    forms = escapes | {escape.replace("\\", "\\\\") for escape in escapes}
    forms |= {json.dumps(escape)[1:-1] for escape in escapes}
    forms |= {"".join(f"{sign}{byte:02x}" for byte in raw) for sign in ("%", "%25")}
    forms |= {char, html.escape(char), f"&#{ord(char)};", {" ": "+", "\n": "\r\n"}.get(char, char)}
    return f"(?i:{'|'.join(map(re.escape, sorted(forms, key=len, reverse=True)))})"


def _encoded(text: str, ending: str = "") -> _Form:
    # `base64` and `xxd` wrap their lines, which can break one of two adjacent clues but not both.
    size = min(len(text) // 2, 16)
    source = _LINE_BREAK.join(map(re.escape, text)) + f"(?:{re.escape(ending)})?"
    return _Form((text[:size], text[size : 2 * size]), source)


def _forms(value: str) -> Iterator[_Form]:
    # A private key is often shown in part, or with line numbers.
    for text in {value, *re.findall(r"(?m)^\S{20,}(?=\r?$)", value)}:
        clue = max(re.findall(r"[A-Za-z0-9]*", text), key=len)
        yield _Form((clue,), "".join(map(_spellings, text)))
    raw = value.encode(errors="replace")
    wide = "\0".join(value)  # UTF-16, as it reads when taken for UTF-8.
    yield _Form((wide,), re.escape(wide))
    yield from (_encoded(raw.hex()), _encoded(raw.hex().upper()))
    for shift in range(3):
        for alphabet in (b"+/", b"-_"):
            # Only these characters depend on the value alone, whatever stands around it.
            start, end = -(-shift * 4 // 3), (shift + len(raw)) * 4 // 3
            text = b64encode(bytes(shift) + raw, alphabet).decode()
            if end - start >= 6:
                yield _encoded(text[start:end], text[end:])


class Masker:
    """Replaces each secret's value with `[secret:NAME]`."""

    def __init__(self, secrets: Mapping[str, str]) -> None:
        self._masks = {
            form: "[secret:{}]".format(re.sub(r"[^\w.-]", "_", name))
            for name, value in secrets.items()
            if len(value.strip()) >= MIN_SECRET_LENGTH
            for form in _forms(value.strip())
        }
        self._clues = [(clue, form) for form in self._masks for clue in form.clues]

    def __call__(self, text: str) -> str:
        forms = {form for clue, form in self._clues if clue in text}
        spans = [(*hit.span(), self._masks[f]) for f in forms for hit in f.pattern.finditer(text)]
        if not spans:
            return text
        # Earlier masks count as matches, so that masking twice cannot nest them.
        ours = set(self._masks.values())
        spans += [(*hit.span(), hit[0]) for hit in _MASK.finditer(text) if hit[0] in ours]
        pieces, done = [], 0
        for start, end, mask in sorted(spans, key=lambda span: (span[0], -span[1], span[2])):
            if end > done:
                pieces += [text[done:start], mask]
                done = end
        return "".join(pieces) + text[done:]

    def deep(self, value: Any) -> Any:
        """A copy of a JSON value with every string masked, keys included."""
        if isinstance(value, str):
            return self(value)
        if isinstance(value, Mapping):
            return {self.deep(key): self.deep(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            items = [self.deep(item) for item in value]
            return items if isinstance(value, list) else tuple(items)
        return value


def has_mask(text: str) -> bool:
    return _MASK.search(text) is not None


_TOKEN = re.compile(
    r"""-----BEGIN[ A-Z]{0,20}PRIVATE\ KEY[ A-Z]{0,6}-----
    | (?<![\w-]) (?:
        (?:sk-|[sr]k_(?:live|test)_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|hf_|npm_
          |pypi-|gsk_|xai-|shpat_|dop_v1_|lin_api_|ntn_|GOCSPX-|ya29\.|SG\.)
        (?=[\w-]{0,40}?(?:[0-9][A-Za-z0-9]{7}|[A-Za-z0-9]{7}[0-9]|[a-z][A-Z]{2}|[A-Za-z]{24}))
        [\w-]{20}
      | (?:AKIA|ASIA)[A-Z0-9]{16}\b | AIza[\w-]{35} | eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8}
      | (?:bot)?[0-9]{6,12}:AA[\w-]{30}
      | hooks\.slack\.com/services/T\w+/B\w+/\w{20} )""",
    re.VERBOSE | re.ASCII,
)
_KEYWORD = (
    r"(?:pass(?:word|wd|phrase|code)|(?<![a-z])(?:pwd|pass)|secret|token"
    r"|(?:api|access|secret|private)[ _-]?key)"
)
_PASSWORD_IN_URL = re.compile(r"://[^\s/:@]{0,100}:([^\s/@]{3,200})@[\w\[]")
_QUOTED = re.compile(
    rf"""(?i)({_KEYWORD})["']?\]?(?:\ ?:\ ?str)?\ *(?:[=:]|\ is)\ *[bf]?["'`“]
    ([^"'`”\n]{{4,200}})["'`”]""",
    re.VERBOSE,
)
_BARE = re.compile(
    rf"""(?i)(?: ({_KEYWORD}) (?:\ (?:for|to|of)(?:\ \S{{1,60}}){{1,4}}?)?
      (?:\ is:?\ |\ ?[=:]\ ?|(?<=--password)\ )
    | \bbearer\ | authorization["']?:\ ?["']?(?:basic|token)\ )
    ([^\s"'`,;]{{6,200}})""",
    re.VERBOSE,
)
# "My password is swordfish." A last word that describes the password is not one.
_SPOKEN = re.compile(
    r"""(?imx) \bpass(?:word|code|phrase)\ is:?\ (?!
    (?:\w+(?:ed|ing|able|less|ory|ive)|(?:in)?(?:correct|valid|secure)|wrong|weak|strong|long|short
      |empty|blank|fine|okay|good|safe|gone|lost|different|unknown|optional|below|above|here|there
      |broken|hidden|forgotten|stolen|private|public|ready|right|simple|unique|necessary)\b)
    ([a-z0-9]{4,64})[.!]?$"""
)
_STAND_IN = re.compile(
    r"""(?ix) ^[$%<{\[(] | \{\w*\} | \$[{(] | ^(?:\.{0,2}|~)/ | :// | \.\.\. | … | \*\*\* | xxx
    | your | example | placeholder | redacted | (?-i:^[A-Z]+(?:_[A-Z0-9]+)+$)
    | ^(?:pass(?:word|wd)?|secret|token|none|null|string|required)$"""
)
_CODE = re.compile(r"[\w.]+[(\[]|[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+\)*$|[a-z]+\d?(?:[_-][a-z]+\d?)+$")


def _is_random(value: str) -> bool:
    """Whether a value is unlike a word, a number or a piece of code."""
    value = value.rstrip(".!?):")
    mixed = re.search(r"[A-Za-z]", value) and re.search(r"[0-9@#$%^&*!]|[a-z][A-Z]{2}", value)
    return bool(mixed) and not _CODE.match(value)


def _candidates(text: str) -> Iterator[str]:
    yield from _PASSWORD_IN_URL.findall(text)
    yield from _SPOKEN.findall(text)
    for keyword, value in _QUOTED.findall(text):
        # Anything but a label or a selector can be a password; `token = "comma"` is a parser's.
        if keyword.lower().startswith(("passw", "passp", "passc", "pwd")):
            if not re.search(r"^[#.][a-z_-]+$|\[.*]|: |^[A-Z].* |^[ ,)]| $", value):
                yield value
        elif len(value) >= 8 and " " not in value and _is_random(value):
            yield value
    for keyword, value in _BARE.findall(text):
        if _is_random(value) and (keyword.lower().startswith("p") or len(value) >= 12):
            yield value


def looks_like_credential(text: str) -> bool:
    """Whether text seems to hold a key or a password itself, not just a way to get one."""
    return bool(_TOKEN.search(text)) or any(not _STAND_IN.search(v) for v in _candidates(text))
