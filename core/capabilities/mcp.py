"""`agent mcp`: the tools of the MCP servers that are granted to the run's scope."""

import json
from collections.abc import Sequence
from typing import Any

from core import threads
from core.capabilities.run import ScriptRun, Stdin, SubcommandError
from core.mcp import accounts
from core.mcp.accounts import Account, SignInNeededError
from core.mcp.config import McpError, Server
from core.mcp.results import json_or_text, render
from core.prompts import note
from core.task import Task
from core.turns.moves import latest_reply

_USAGE = "usage: agent mcp list [SERVER] | describe SERVER TOOL | call SERVER TOOL [JSON|-|K=V…]"


async def mcp(run: ScriptRun, argv: Sequence[str], stdin: Stdin) -> str:
    action, *words = argv or ["list"]
    if action not in ("list", "describe", "call") or (action != "list" and not words):
        raise SubcommandError(_USAGE)
    run.go_outside()
    try:
        return await _answer(run, action, words, stdin)
    except McpError as error:
        raise SubcommandError(str(error)) from None


async def _answer(run: ScriptRun, action: str, words: list[str], stdin: Stdin) -> str:
    task, servers = run.task, run.task.agent.mcp
    here = task.workspace.name, task.scope.name
    granted = {name: server for name, server in servers.all().items() if server.serves(*here)}
    if not granted and not words:
        return "No MCP server is granted here. An owner grants one in mcp.json."
    if not words:
        return "\n".join(granted)
    if words[0] not in granted:  # It may be SERVER.TOOL, as models often write.
        splits = ([n, words[0][len(n) + 1 :]] for n in granted if words[0].startswith(f"{n}."))
        words[:1] = next(splits, words[:1])
    name, *words = words
    if name not in granted:
        raise McpError(f"There is no server {name} here. It has: {', '.join(granted) or 'none'}.")
    server, account = granted[name], None
    if server.may_sign_in and not task.policy.isolated:
        where = task.workspace.folder, task.workspace.cipher
        account = accounts.serving(*where, name, task.scope.name, task.row.requester)
    try:
        return await _use(task, name, server, account, [action, *words], stdin)
    except SignInNeededError as error:
        task.held.needs_person = True
        if account or action == "call":  # A mere look at a server does not show a need for it.
            for tell in task.agent.on_sign_in_needed:
                tell(task, name, account)
        raise McpError(f"{error} {note('sign in', name=name)}") from None


async def _use(
    task: Task, name: str, server: Server, account: Account | None, argv: list[str], stdin: Stdin
) -> str:
    action, *words = argv
    connection = await task.agent.mcp.connect(name, server, task.place.root, account)
    task.workspace.vault.hide(account, connection.tokens)
    tools, mask = connection.tools, connection.mask
    if action == "list" or (action == "describe" and not words):
        marks = {key: " (needs approval)" if server.needs_approval(key) else "" for key in tools}
        lines = (mask(f"{key}{marks[key]}: {t.description or ''}") for key, t in tools.items())
        return "\n".join(" ".join(line.split())[:160] for line in lines) or "It has no tools."
    if not words or not (tool := tools.get(words[0])):
        raise McpError(mask(f"Name one of the tools of {name}: {', '.join(tools)}."))
    if action == "describe":
        shown = tool.model_dump(mode="json", by_alias=True, exclude_none=True, exclude={"icons"})
        return mask(json.dumps(shown, ensure_ascii=False))
    given = [await stdin()] if words[1:] == ["-"] else words[1:]
    arguments = await threads.run(_arguments, given, tool.input_schema)
    if server.needs_approval(tool.name):
        _require_approval(task, name, tool.name, arguments)
    result = await connection.call(tool.name, arguments)
    task.workspace.vault.hide(account, connection.tokens)  # The call may have refreshed them.
    dumped = result.model_dump(exclude_none=True)
    text = await threads.run(render, dumped, tool.name, task.place, connection.mask)
    if result.is_error:
        raise McpError(text or "The tool failed, and did not say why.")
    return text


def _require_approval(task: Task, server: str, tool: str, arguments: dict[str, Any]) -> None:
    needs = f"Not sent: {tool} needs a person's approval at each call"
    if not (task.policy.attended and task.policy.asks):
        raise McpError(f"{needs}, so no job or subagent can call it.")
    reply, _ = latest_reply(task.events)
    if not (reply and reply.model):  # Nothing would make the call again after a yes.
        task.held.needs_person = True
        raise McpError(f"{needs}, which a bare replay cannot ask for. Ask me for this in words.")
    task.held.admit(task.events, server, tool, arguments)


def _arguments(words: list[str], schema: dict[str, Any]) -> dict[str, Any]:
    whole = " ".join(words).strip("\ufeff \r\n") or "{}"
    if isinstance(value := json_or_text(whole), dict):
        return value
    if whole.startswith(("{", "[")) or not all("=" in word for word in words):
        raise McpError(f"The arguments must be one valid JSON object, or KEY=VALUE.\n{_USAGE}")
    arguments = {}
    for key, _, text in (word.removeprefix("--").partition("=") for word in words):
        # Where the tool takes text, `zip=10115` stays text.
        field = schema.get("properties", {}).get(key)
        kinds = [field, *field.get("anyOf", [])] if isinstance(field, dict) else []
        textual = any("string" in kind.get("type", "") for kind in kinds)
        arguments[key] = text if textual else json_or_text(text)
    return arguments
