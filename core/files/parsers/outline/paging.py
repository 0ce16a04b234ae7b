"""Whether a page or a JSON reply says that its list goes on, and whether a run went there."""

import re
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import parse_qsl, unquote, urljoin, urlsplit

_NEXT = re.compile(
    r"(?:go to )?(?:the )?next(?: page| results| \d+)?|older(?: \w+)?|(?:load|show) more(?: \w+)?"
    r"|nächste(?: seite)?|weiter|(?:page )?suivante?|(?:página )?siguiente|próxim[ao]|successiva"
    r"|volgende|далее|следующая|下一页|下一頁|次へ|次のページ|다음",
    re.I,
)
_ARROWS = "›»→> "
_NEXT_KEY = re.compile(
    r"(?:odata)?next(?:page)?(?:url|uri|link|href|token|cursor|offset)?|(?:has|is)(?:more|next)\w*"
)


def leads_on(words: str, href: str, attributes: Mapping[str, str | None] = {}) -> bool:
    """Whether a link is to the next page of a list, or to one of its later pages by number."""
    if not href or href.startswith(("#", "javascript:")):
        return False
    words = " ".join(words.split())
    page = re.search(r"\b(?:page|paged|pg|p|seite|offset|start)[=/_-]?(\d+)", href, re.I)
    if page and (words == page[1] != "1" or (words and not words.strip(_ARROWS))):
        return True
    labels = (words, attributes.get("aria-label") or "", attributes.get("title") or "")
    marked = "next" in (attributes.get("rel") or "").lower().split()
    return marked or any(_NEXT.fullmatch(label.strip(_ARROWS + ".…")) for label in labels)


def in_header(link: str) -> list[str]:
    return re.findall(r"""<([^<>]*)>[^<]*?\brel=["']?next\b""", link, re.I)


def in_json(value: object, depth: int = 0) -> Iterator[tuple[str, object]]:
    """The addresses, cursors and flags that stand beside a reply's records, with their keys."""
    for key, item in value.items() if isinstance(value, dict) and depth < 3 else ():
        if not _NEXT_KEY.fullmatch(re.sub(r"[\W_]", "", key).lower()):
            yield from in_json(item, depth + 1)
        elif item:
            yield key, item.get("href", True) if isinstance(item, dict) else item


def may_turn_pages(script: str) -> bool:
    """For a run whose requests are not known, the script's words have to tell."""
    return bool(re.search(r"next(?!\()|pagina|page[=/]", script, re.I))


def followed(link: str, source: str, fetched: Iterable[str]) -> bool:
    """A script may add parameters of its own, so only those that the link changes must agree."""
    path, wanted = _parts(urljoin(source, link))
    wanted -= _parts(source)[1]
    return any(at == path and wanted <= given for at, given in map(_parts, fetched))


def _parts(address: str) -> tuple[str, set[tuple[str, str]]]:
    parts = urlsplit(address)
    return unquote(parts.path).rstrip("/"), set(parse_qsl(parts.query))
