"""`agent web`: the session's browser, logins included, from a script."""

from collections.abc import Sequence

from core.capabilities.run import Parser, ScriptRun, Stdin
from core.tools.authored import authored

_MOST_PAGES = 5


async def web(run: ScriptRun, argv: Sequence[str], stdin: Stdin) -> str:
    parser = Parser(prog="agent web")
    actions = parser.add_subparsers(dest="action", required=True)
    scan = actions.add_parser("scan", help="print a page as web_scan shows it")
    scan.add_argument("url", nargs="?", help="none: the current page")
    scan.add_argument("--url", dest="named_url")
    scan.add_argument("--text-only", action="store_true")
    scan.add_argument("--keyword")
    scan.add_argument("--page", type=int, default=1)
    js = actions.add_parser("js", help="run JavaScript in the page and print its value")
    js.add_argument("script", nargs="?", default="-", help="- or none: read standard input")
    js.add_argument("args", nargs="...", help="the script sees these as `args`")
    js.add_argument("--changes", action="store_true", help="also print what changed on the page")
    for action in (scan, js):
        action.add_argument("--tab", type=int)
    given = parser.parse_args(argv)
    run.refuse_if_tied()
    browser, place = run.task.agent.browser, run.task.place
    if given.action == "scan":
        page = await browser.scan(
            place,
            url=given.url or given.named_url,
            text_only=given.text_only,
            keyword=given.keyword,
            page=given.page,
            tab=given.tab,
            mask=run.task.mask,
            authored=authored(run.task) if given.url or given.named_url else (),
            on_outside=run.go_outside,
        )
        if len(run.reads.pages) < _MOST_PAGES and not given.keyword and given.page == 1:
            run.reads.pages.append(page)
        return page
    script = await stdin() if given.script == "-" else given.script
    outcome = await browser.execute(
        place,
        script,
        tab=given.tab,
        args=given.args,
        mask=run.task.mask,
        on_outside=run.go_outside,
        whole_report=given.changes,
    )
    # A script that parses the value must get nothing else, so page changes are shown only
    # on request, or when there is no value.
    shown = (outcome.value, outcome.changes if given.changes or not outcome.value else "")
    return "\n\n".join(filter(None, shown))
