"""The requests that pages sent while a script ran, and what the model is told of them."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from urllib.parse import urljoin

from playwright.async_api import Request, Response

from core.browser.layout import Mask, shorten
from core.browser.tabs.tab import has_failed, without_login
from core.files.text.lines import mask_whole

MOST_PROBLEMS, MOST_WRITES, LONGEST_URL = 4, 20, 120
_READING_METHODS = ("GET", "HEAD", "OPTIONS")


@dataclass(frozen=True)
class Exchange:
    """A request, and how it ended after any redirects."""

    method: str
    url: str
    redirected_to: str
    status: int | None
    is_problem: bool

    @property
    def answer(self) -> str:
        return f"status {self.status}" if self.status else "no answer"


class RequestLog:
    def __init__(self) -> None:
        self._statuses: dict[Request, int | None] = {}
        self.opened_tab = False
        """A tab can be watched only after its first request, which may have been a form's."""

    def on_request(self, request: Request) -> None:
        if request.resource_type in ("document", "fetch", "xhr"):
            self._statuses[request] = None

    def on_response(self, response: Response) -> None:
        if response.request in self._statuses:
            self._statuses[response.request] = response.status

    def report(self, page_url: str, failed: bool, mask: Mask) -> list[str]:
        """The requests that went wrong and, if the script `failed`, all that may change data."""
        home = urljoin(page_url, "/")

        def address(url: str) -> str:
            url = without_login(mask_whole(url, mask))  # A secret may be a whole address.
            return shorten(url[len(home) - 1 :] if url.startswith(home) else url, LONGEST_URL)

        sent = [self._exchange(first) for first in self._statuses if not first.redirected_from]
        lines = []
        if failed:
            writes = [each for each in sent if each.method not in _READING_METHODS]
            sent = [each for each in sent if each.method in _READING_METHODS]
            title = "Already sent, so do not repeat what worked"
            if not all(each.status for each in writes):
                title += " (one with no answer may have worked too)"
            lines = _listing(f"{title}:", writes, MOST_WRITES, address)
            if self.opened_tab:
                lines.append("A tab was opened, and whether that sent a form is not known.")
            elif not writes:
                lines.append("No POST, PUT, PATCH or DELETE request was sent.")
        problems = [each for each in sent if each.is_problem]
        title = "Requests that failed or were redirected:"
        return lines + _listing(title, problems, MOST_PROBLEMS, address)

    def _exchange(self, first: Request) -> Exchange:
        last = first
        while last.redirected_to:
            last = last.redirected_to
        target, status = "" if last is first else last.url, self._statuses.get(last)
        wrong = bool(target) or (status or 0) >= 400 or has_failed(last)
        # Where a page's own address led is told as the tab's new address.
        is_problem = wrong and not first.is_navigation_request()
        return Exchange(first.method, first.url, target, status, is_problem)


def _listing(
    title: str, exchanges: Sequence[Exchange], most: int, address: Callable[[str], str]
) -> list[str]:
    """Both ends of a long list are kept, since they show how far a loop got."""

    def line(each: Exchange, times: int) -> str:
        redirect = f"redirected to {address(each.redirected_to)}, " if each.redirected_to else ""
        repeats = f" ({times:,} times)" if times > 1 else ""
        return f"{each.method} {address(each.url)}: {redirect}{each.answer}{repeats}"

    counts, half = list(Counter(exchanges).items()), most // 2
    if len(counts) <= most:
        return [title, *(line(*each) for each in counts)] if counts else []
    between = Counter[str]()
    for each, times in counts[half:-half]:
        between["redirected" if each.redirected_to else f"with {each.answer}"] += times
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in between.most_common(5))
    start, end = ([line(*each) for each in part] for part in (counts[:half], counts[-half:]))
    return [title, *start, f"… {between.total():,} more: {kinds}", *end]
