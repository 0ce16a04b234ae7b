"""Runs the agent's script, serves its helpers, and carries it on to the next page."""

import asyncio
import json
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from playwright.async_api import Error

from core import threads
from core.browser.errors import BrowserError
from core.browser.scripts.actions import USAGE, ScriptHelpers
from core.browser.scripts.targets import from_node
from core.browser.tabs.frames import Handle, call_function, describe, evaluate, javascript
from core.browser.tabs.session import BrowserSession
from core.browser.tabs.tab import Tab

MOST_SCRIPT = 200_000
MOST_VALUE = 10_000_000
"""The most characters in one value. The page checks it, so a larger one never reaches the bot."""
# host.js gives a script its own versions of these, to stop it and to collect its log.
_WRAPPED = "setTimeout, setInterval, fetch, console"
_HOW_TO_GO_ON = (
    "For what is left, loop with fetch(), which stays on the page; or write each `await click(…)` "
    "or `await goto(…)` as a top-level statement, outside any loop, block or function."
)


@dataclass(frozen=True)
class Statement:
    text: str
    code: str
    names: list[str]
    """The variables that it declares."""
    one_call: bool
    """Whether it is a single call of a helper, and so is done when that call is."""
    function: bool


@dataclass(frozen=True)
class Interrupted:
    """The script's page was replaced while the helper in statement `step` ran."""

    step: int
    variables: dict[str, Any]


class ScriptRunner:
    def __init__(self, session: BrowserSession, tab: Tab, args: list[str]) -> None:
        self._session, self.tab, self._args = session, tab, args
        self._statements: list[Statement] = []
        self._last_uses: dict[str, int] = {}
        self._host: Handle | None = None
        self._step: int | None = None
        """The statement that was running when the page last told."""
        self.logged = ""
        self.acted = False

    @property
    def started(self) -> bool:
        return self._host is not None

    async def run(self, text: str) -> str:
        if len(text) > MOST_SCRIPT:
            raise BrowserError(f"The script is over {MOST_SCRIPT:,} characters. Put data in args.")
        parsed = await (await self.tab.frames.top()).call("split", text, list(USAGE))
        if "error" in parsed:
            raise BrowserError(f"The script did not run. {parsed['error']}")
        self._statements = [Statement(**found) for found in parsed["statements"]]
        self._last_uses = await threads.run(_last_uses, self._statements)
        declared = {name for statement in self._statements for name in statement.names}
        assigned = set(parsed["assigned"]) - declared - {"args", *USAGE}
        result: str | Interrupted = Interrupted(-1, {})
        undeclared: set[str] = set()
        while isinstance(result, Interrupted):
            if result.step + 1 == len(self._statements):
                return ""
            if self._session.current not in self._session.tabs:
                raise BrowserError("The tab closed before the script's end. Open the page again.")
            self.tab = self._session.tabs[self._session.current]
            undeclared |= await self._not_page_globals(assigned - undeclared)
            result = await self._serve(await threads.run(self._source, result, sorted(undeclared)))
        return result

    async def stop(self) -> None:
        """End a script that is still running, even one in an endless loop."""
        self._step = None
        # The flag is queued first, so that it is set as soon as the page is interrupted.
        flagged = asyncio.ensure_future(self._set_stop_flag())
        await self.tab.interrupt_or_close()
        await flagged

    def stopping_place(self) -> str:
        """A line for an error, if the script has several statements."""
        if len(self._statements) < 2 or self._step is None:
            return ""
        return f"\nIt stopped at: {_quoted(self._statements[self._step])}"

    async def _set_stop_flag(self) -> None:
        with suppress(Error, TimeoutError):
            if self._host:
                self._note(await asyncio.wait_for(self._call("stop"), 3))

    async def _not_page_globals(self, names: set[str]) -> set[str]:
        """The names that are not the page's own, and so become variables of the script.

        Leaving strict mode would allow them too, but as globals. It would also hand the script's
        functions, and with them the helpers, to any function of the page that they call.
        """
        if not names:
            return set()
        probes = (f"(() => {{ try {{ {name} }} catch {{ return '{name}' }} }})()" for name in names)
        found = await evaluate(self.tab.cdp, f"[{', '.join(probes)}]", returnByValue=True)
        return names.intersection(found["value"])

    def _source(self, after: Interrupted, undeclared: list[str]) -> str:
        """The rest of the script, with the variables and functions that it had on the last page."""
        done, rest = self._statements[: after.step + 1], self._statements[after.step + 1 :]
        rows = [f"let {name}" for name in undeclared]
        values = {name: json.dumps(value) for name, value in after.variables.items()}
        rows += [f"{name} = {values[name]}" for name in undeclared if name in values]
        rows += [statement.code for statement in done if statement.function]
        names = list(undeclared)
        for name in (name for one in done if not one.function for name in one.names):
            if name in values:
                rows.append(f"let {name} = {values[name]}")
                names.append(name)
            elif self._is_needed(name, after.step):
                raise BrowserError(
                    f"The page changed, and `{name}` belonged to the old one, so the script "
                    f"stopped before: {_quoted(rest[0])} Do the rest in a new call."
                )
        for step, statement in enumerate(threads.paced(rest), len(done)):
            kept = [n for n in names if self._is_needed(n, step)] if statement.one_call else []
            variables = f"() => ({{__proto__: null, {', '.join(kept)}}})"
            rows += [f"await $beginStep({step}, {variables})", statement.code]
            names += [] if statement.function else statement.names
        body = "\n;".join(rows)
        given = f"{{$beginStep, {_WRAPPED}, {', '.join(USAGE)}}}, args = {json.dumps(self._args)}"
        build = f"({given}) => async () => {{\n{body}\n}}"
        host = javascript("scripts/host")
        return f'"use strict";(\n{host}\n)({json.dumps(list(USAGE))}, {MOST_VALUE}, {build})'

    def _is_needed(self, name: str, step: int) -> bool:
        return self._last_uses.get(name, -1) > step

    async def _serve(self, source: str) -> str | Interrupted:
        """Start the script, and run each helper that it calls, until it ends or its page does."""
        self._host = Handle((await evaluate(self.tab.cdp, source, objectGroup="call"))["objectId"])
        loads, number = self.tab.loads, self._session.current
        message, calls = await self._next("start"), Counter[tuple[int, str]]()
        while "name" in message:
            problem, value = await self._perform(message)
            statement = self._statements[message["step"]]
            calls[key := (message["step"], message["name"])] += 1
            gone = self.tab.loads != loads or self.tab.page.is_closed()
            if gone or (statement.one_call and self._session.current != number and not problem):
                if problem:
                    raise BrowserError(problem + self.stopping_place())
                if not statement.one_call:
                    closed = self.tab.page.is_closed()
                    raise BrowserError(_left_the_page(message, calls[key], statement, closed))
                return Interrupted(message["step"], message["variables"])
            message = await self._next("answer", problem, value)
        if "error" in message:
            raise BrowserError(message["error"] + self.stopping_place())
        return str(message["value"])

    async def _next(self, method: str, *values: Any) -> dict[str, Any]:
        try:
            message = dict(await self._call(method, *values))
        except Error as error:
            if not re.search("navigated|destroyed|find context|closed", error.message):
                raise
            raise BrowserError(
                "The page navigated while the script was waiting, as it does after a link's "
                f".click() or a form's .submit(), and the script ended with it.\n{_HOW_TO_GO_ON}"
            ) from None
        self._note(message)
        return message

    def _note(self, message: dict[str, Any]) -> None:
        self.logged += message["logged"]
        self._step = message.get("step")

    async def _call(self, method: str, *values: Any, by_value: bool = True) -> Any:
        assert self._host is not None
        source = f"function(a, b) {{'use strict'; return this.{method}(a, b)}}"
        options = {"objectId": self._host.id, "awaitPromise": True, "userGesture": True}
        return await call_function(self.tab.cdp, source, *values, returnByValue=by_value, **options)

    async def _perform(self, message: dict[str, Any]) -> tuple[str | None, Any]:
        """Run one helper. Return its error message, if any, and its value."""
        name, value = message["name"], None
        values = [await self._argument(message.get(str(at))) for at in range(message["count"])]
        helper = getattr(ScriptHelpers(self._session, self.tab), name)
        try:
            value = await helper(*values)
        except BrowserError as error:
            return f"{name}: {error}", None
        except (TypeError, ValueError, KeyError, AttributeError):
            return f"{name} was given the wrong arguments. Write {USAGE[name]}.", None
        except Error:
            if not self.tab.page.is_closed():  # As when the button closes its own window.
                raise
        if name not in ("element", "answer", "screenshot"):
            self.acted = True
            await self._session.settle(self.tab, 0.05)
        return None, value

    async def _argument(self, value: Any) -> Any:
        if not isinstance(value, dict) or "nodeAt" not in value:
            return value
        node = await self._call("argument", value["nodeAt"], by_value=False)
        return await from_node(self.tab, (await describe(self.tab.cdp, node))["backendNodeId"])


def _last_uses(statements: list[Statement]) -> dict[str, int]:
    """The last statement that holds each word. A function may be called up to the very end."""
    last: dict[str, int] = {}
    for at, statement in enumerate(threads.paced(statements)):
        for word in re.findall(r"[\w$]+", statement.text):
            last[word] = max(last.get(word, 0), len(statements) if statement.function else at)
    return last


def _left_the_page(call: dict[str, Any], count: int, statement: Statement, closed: bool) -> str:
    name, target = call["name"], call.get("0")
    is_short = isinstance(target, str | int) and len(str(target)) < 200
    shown = json.dumps(target, ensure_ascii=False) if is_short else "…"
    return (
        f"{name}({shown}) was done and the page {'closed' if closed else 'navigated'}. Inside a "
        "loop, block or function, that ends the script and loses its variables. All ran up to and "
        f"including {name} number {count} inside: {_quoted(statement)} No later round or statement "
        f"ran.\n{_HOW_TO_GO_ON}"
    )


def _quoted(statement: Statement) -> str:
    """A statement's first line, whole, so that a secret in it can still be masked."""
    line = statement.text.partition("\n")[0]
    return f"`{line if len(line) < 200 else line.partition('(')[0] + '(…'}`."
