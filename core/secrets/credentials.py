"""Notice a key or a password that nobody has stored as a secret."""

import re
from collections.abc import Iterator

from memory.patterns import lazy_regex

_TOKEN = lazy_regex(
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
_PASSWORD_IN_URL = lazy_regex(r"://[^\s/:@]{0,100}:([^\s/@]{3,200})@[\w\[]")
_QUOTED = lazy_regex(
    rf"""(?i)({_KEYWORD})["']?\]?(?:\ ?:\ ?str)?\ *(?:[=:]|\ is)\ *[bf]?["'`“]
    ([^"'`”\n]{{4,200}})["'`”]""",
    re.VERBOSE,
)
_UNQUOTED = lazy_regex(
    rf"""(?i)(?: ({_KEYWORD}) (?:\ (?:for|to|of)(?:\ \S{{1,60}}){{1,4}}?)?
      (?:\ is:?\ |\ ?[=:]\ ?|(?<=--password)\ )
    | \bbearer\ | authorization["']?:\ ?["']?(?:basic|token)\ )
    ([^\s"'`,;]{{6,200}})""",
    re.VERBOSE,
)
# "My password is swordfish." A last word that describes the password is not one.
_IN_SENTENCE = lazy_regex(
    r"""(?imx) \bpass(?:word|code|phrase)\ is:?\ (?!
    (?:\w+(?:ed|ing|able|less|ory|ive)|(?:in)?(?:correct|valid|secure)|wrong|weak|strong|long|short
      |empty|blank|fine|okay|good|safe|gone|lost|different|unknown|optional|below|above|here|there
      |broken|hidden|forgotten|stolen|private|public|ready|right|simple|unique|necessary)\b)
    ([a-z0-9]{4,64})[.!]?$"""
)
_PLACEHOLDER = lazy_regex(
    r"""(?ix) ^[$%<{\[(] | \{\w*\} | \$[{(] | ^(?:\.{0,2}|~)/ | :// | \.\.\. | … | \*\*\* | xxx
    | your | example | placeholder | redacted | (?-i:^[A-Z]+(?:_[A-Z0-9]+)+$)
    | ^(?:pass(?:word|wd)?|secret|token|none|null|string|required)$"""
)
_CODE = lazy_regex(r"[\w.]+[(\[]|[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+\)*$|[a-z]+\d?(?:[_-][a-z]+\d?)+$")


def _is_random(value: str) -> bool:
    """Whether a value is unlike a word, a number or a piece of code."""
    value = value.rstrip(".!?):")
    mixed = re.search(r"[A-Za-z]", value) and re.search(r"[0-9@#$%^&*!]|[a-z][A-Z]{2}", value)
    return bool(mixed) and not _CODE.match(value)


def _candidates(text: str) -> Iterator[str]:
    yield from _PASSWORD_IN_URL.findall(text)
    yield from _IN_SENTENCE.findall(text)
    for keyword, value in _QUOTED.findall(text):
        # Anything but a label or a selector can be a password; `token = "comma"` is a parser's.
        if keyword.lower().startswith(("passw", "passp", "passc", "pwd")):
            if not re.search(r"^[#.][a-z_-]+$|\[.*]|: |^[A-Z].* |^[ ,)]| $", value):
                yield value
        elif len(value) >= 8 and " " not in value and _is_random(value):
            yield value
    for keyword, value in _UNQUOTED.findall(text):
        if _is_random(value) and (keyword.lower().startswith("p") or len(value) >= 12):
            yield value


def looks_like_credential(text: str) -> bool:
    """Whether text seems to hold a key or a password itself, not just a way to get one."""
    return bool(_TOKEN.search(text)) or any(not _PLACEHOLDER.search(v) for v in _candidates(text))
