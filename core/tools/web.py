"""The two browser tools."""

from asyncio import Event

from core import threads
from core.browser.errors import BrowserError
from core.files import editing
from core.files.text.lines import mask_whole
from core.tools.authored import authored
from core.tools.files import check_room, check_writable
from core.tools.reruns import with_rerun_hint
from core.tools.tool import Context, ToolResult


async def web_scan(
    context: Context,
    url: str | None = None,
    text_only: bool = False,
    keyword: str | None = None,
    page: int = 1,
    tab: int | None = None,
) -> ToolResult:
    task, outside = context.task, Event()
    await check_room(task)  # Any page may start a download.

    async def scan(limit: int) -> ToolResult:
        nonlocal url
        opening, url = url, None  # A second, shorter look must not load the page again.
        text = await task.agent.browser.scan(
            task.place,
            url=opening,
            text_only=text_only,
            keyword=keyword,
            page=page,
            tab=tab,
            limit=limit,
            mask=task.mask,
            authored=authored(task) if opening else (),
            on_outside=outside.set,
        )
        return ToolResult(text, outside=outside.is_set())

    try:
        return await context.paged(scan)
    except BrowserError as error:
        return ToolResult(str(error), ok=False, outside=outside.is_set())


async def web_execute_js(
    context: Context, script: str, save_to_file: str = "", tab: int | None = None
) -> ToolResult:
    task, outside = context.task, Event()
    await check_room(task)
    try:
        outcome = await task.agent.browser.execute(
            task.place, script, tab=tab, mask=task.mask, on_outside=outside.set
        )
    except BrowserError as error:
        failure = ToolResult(str(error), ok=False, outside=outside.is_set())
        return with_rerun_hint(context, script, failure)
    value = outcome.value
    if save_to_file and not value:
        value = "Nothing was saved, because the script gave no value. End it with `return`."
    elif save_to_file:
        check_writable(save_to_file, value)
        saved = await editing.write(task.place, save_to_file, value, "overwrite")
        masked = await threads.run(mask_whole, value, task.mask)
        value = f"{saved} It starts: {masked[:200]}…" if masked[200:] else f"{saved}\n{masked}"
    text = "\n\n".join(filter(None, (value, outcome.changes)))
    return with_rerun_hint(context, script, ToolResult(text, outside=outside.is_set()))
