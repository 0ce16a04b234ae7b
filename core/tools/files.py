"""The three file tools."""

from functools import partial
from posixpath import basename
from typing import Literal

from core import threads
from core.files import editing, reading
from core.files.text.paging import Query
from core.files.text.showing import search_each
from core.secrets.masking import has_mask
from core.task import Task
from core.tools import missing
from core.tools.memory_paths import read_memory_path
from core.tools.tool import Context, ToolError, ToolResult
from memory.records.events import Finished, Started, memory_path


async def file_read(
    context: Context, path: str, start: int = 1, count: int | None = None, keyword: str = ""
) -> ToolResult:
    task = context.task

    async def read_file(limit: int) -> ToolResult:
        found = await reading.read(
            task.place,
            path,
            start=start,
            count=count,
            keyword=keyword,
            limit=limit,
            mask=task.mask,
            own=partial(_is_own, task, path),
        )
        return ToolResult(found.text, images=found.images)

    if (parts := memory_path(path)) is None:
        return await context.paged(read_file)
    page = await read_memory_path(task, parts, keyword.strip())

    async def read_memory(limit: int) -> ToolResult:
        # A later page goes on with the task's own lines. Each step has a path of its own.
        if page.steps and keyword.strip() and start in (0, 1):
            texts, query = {path: page.text, **page.steps}, Query(1, count, keyword, limit)
            return ToolResult(await threads.run(search_each, texts, query, task.mask, "steps"))
        within = None if page.searched else keyword
        text = await threads.run(
            reading.window, page.text, start=start, count=count, keyword=within, limit=limit
        )
        return ToolResult(text, sop=page.sop)

    return await context.paged(read_memory)


def _is_own(task: Task, path: str) -> bool:
    """Whether the agent wrote or changed a file of this name, in what it can see of its session."""
    made: list[str] = []
    for event in (*task.view, *task.events):
        if isinstance(event, Finished):
            made += event.files
        elif isinstance(event, Started) and event.call.tool in ("file_write", "file_patch"):
            made.append(str(event.call.arguments.get("path")))
    return basename(path) in map(basename, made)


async def file_write(
    context: Context,
    path: str,
    content: str,
    mode: Literal["overwrite", "append", "prepend"] = "overwrite",
) -> ToolResult:
    check_writable(path, content)
    await check_room(context.task)
    place = context.task.place
    text = await editing.write(place, path, content, mode)
    return ToolResult(text, remarks=await threads.run(missing.on_writing, place, path))


async def file_patch(context: Context, path: str, old_content: str, new_content: str) -> ToolResult:
    check_writable(path, old_content + new_content)
    task = context.task
    await check_room(task)
    text = await editing.patch(task.place, path, old_content, new_content, mask=task.mask)
    return ToolResult(text)


async def check_room(task: Task) -> None:
    disk = task.agent.sandbox.disk
    if excess := await disk.excess(task.place):
        raise ToolError(f"Nothing was done. {disk.full(task.place, excess)}")


def check_writable(path: str, text: str) -> None:
    if memory_path(path) is not None:
        raise ToolError(
            "memory/ is read-only. To have something remembered, call start_long_term_update. "
            "For a real folder of that name, write ./memory/."
        )
    if has_mask(text):
        raise ToolError(
            "Nothing was written: [secret:…] is a mask, and would replace the real value. "
            "Patch only the text around it, or write the value from code_run with `secrets`."
        )
