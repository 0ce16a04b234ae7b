"""The ways in which an input changes, and the words by which an answer can name each."""

import re
from dataclasses import dataclass

_CLAUSE_END = re.compile(r"\n|[.!?;](?:\s|$)|, (?:so|and|but|which|because|since)\b|\s[–—]\s")
_DENIAL = re.compile(
    r"\b(no(?! longer)|not|never|nothing|none|neither|without|same|unchanged|if|whether|in case"
    r"|i (added|renamed|moved|changed|swapped|switched|used?|wrote|made|put))\b|n['’]t\b"
)
_INPUT = r"\b(export|file|statement|input|attachment|upload|\w+-\d{4}-\d\d\.csv)\b"
_DIFFERS = (
    r"\b(changed|switched|unexpected|no longer|used to be|(from|than|unlike) (before|last)"
    r"|now (uses?|has|have|comes?|shows?|lists?)|(is|are) now)\b"
)
_NO_ROWS = (
    r"\b((is|was|looks|appears|seems|came|arrived)( to be| completely| entirely)? empty"
    r"|empty (export|file|statement)"
    r"|(has|had|holds|contains) (no|zero|0) (data rows|rows|data|records|payments|transactions)"
    r"(?! (with|that|for|in|from|of|to|errors?|problems?|issues?)\b)"
    r"|only (has |holds |contains )?(an? |the |its )?header|headers?[- ]only)\b"
)


@dataclass(frozen=True)
class Change:
    kind: str
    signs: tuple[str, ...]
    """Patterns in lower case. A clause that names the change matches them all."""

    def is_named_in(self, text: str, output: str) -> bool:
        """A clause that denies it, or that speaks of the `output` file, does not name it."""
        for clause in _CLAUSE_END.split(re.sub(r"[*`\"“”]", "", text.lower())):
            denied = _DENIAL.search(re.sub(_NO_ROWS, "", clause))  # "Has no rows" denies nothing.
            fits = all(re.search(sign, clause) for sign in self.signs)
            if fits and not denied and output not in clause:
                return True
        return False


NEW_COLUMN = Change(
    "new column",
    (r"\brefunded\b", r"\b(new|extra|additional|unexpected|gained)\b.{0,30}\bcolumn"),
)
RENAMED_COLUMN = Change(
    "renamed column",
    (
        r"\b(subtotal|amount|total)\b",
        r"\b(renamed|now (called|named)|(names?|headers?) \w* ?changed)",
    ),
)
MOVED_COLUMN = Change(
    "moved column",
    (r"\bcolumns?\b", r"\b(moved|swapped|reordered|(different|another|new) order|order.* changed)"),
)
DATE_SPELLING = Change(
    "date spelling",
    (r"\bdates?\b", r"\b(format\w*|spel\w+|written|dd/mm\S*|day[- ]first)\b", _DIFFERS),
)
DECIMAL_SEPARATOR = Change(
    "decimal separator", (r"\bdecimal (commas?|separator|mark)|\b(number|amount) format", _DIFFERS)
)
FIELD_SEPARATOR = Change("field separator", (r"\b(semicolon|delimiter|separator)", _DIFFERS))
EMPTY_EXPORT = Change("empty export", (_INPUT, _NO_ROWS))
SPLIT_PAGE = Change(
    "page split up", (r"\b(paginat\w+|(several|multiple|three|3) pages|next page)\b", _DIFFERS)
)
PAGE_UNIT = Change("unit on a page", (r"\bbox(es)?\b", _DIFFERS))
