"""What `/connect` does at other servers, after its command has returned, and what expiry brings."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import replace
from importlib import import_module
from urllib.parse import urlsplit

from bot.adapters.registry import traits
from bot.commands.command import ChatCaller
from bot.features.connect import sign_ins
from bot.features.connect.sign_ins import SignIn
from bot.layout import line
from bot.messages import Address, Button, address_of
from bot.runtime import Runtime
from bot.runtime.hooks import Hooks
from bot.runtime.workspaces import workspace_name
from core.mcp.accounts import Account, Link
from core.mcp.config import McpError, Server
from core.task import Task
from memory.codec import decode, encode

log = logging.getLogger(__name__)


def account_of(caller: ChatCaller, workspace: str, server: str, shared_in: str) -> Account:
    """That of the scope `shared_in`, or with none the caller's own."""
    folder, holder = caller.runtime.workspaces.folder_of(workspace), shared_in or caller.person.id
    return Account(folder, caller.workspace.cipher, server, holder, bool(shared_in))


class Connections(Hooks):
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        runtime.agent.on_sign_in_needed.append(self._ask_to_sign_in)

    def start(self, caller: ChatCaller, name: str, callback: str, *, shared: bool) -> None:
        shared_in, here = caller.scope.name if shared else "", caller.incoming.address
        privately = traits(here.platform).privately
        to = privately(here, caller.person.id) if privately else here
        # A personal account lies in the workspace of its person's direct chat.
        workspace = workspace_name(here if shared else to)

        async def work() -> str:
            from core.mcp import oauth

            server = self._server(name)
            state = sign_ins.new_state(workspace_name(to), caller.person.id)
            issuer = await oauth.issuer_of(name, server)
            sign_in = SignIn(state, workspace, name, issuer, callback, shared_in)
            await asyncio.to_thread(sign_ins.add, self._runtime, sign_in)
            account = account_of(caller, workspace, name, shared_in)
            url = await oauth.start(account, server, issuer, state, callback)
            whom = "everyone in the chat where you asked" if shared else "you, in our direct chat"
            self._runtime.outbox.post_anywhere(
                to,
                f"[Sign in to {line(name)}](<{url}>) at {line(urlsplit(url).netloc)}, within "
                f"{sign_ins.MINUTES} minutes. The last page shows a code: send it to me in a "
                f"direct message. The account will serve {whom}.",
            )
            if to.chat == here.chat:
                return ""
            return "I sent you the link in a direct message. If none came, write to me there first."

        self._later(caller, ("start", name, here.conversation, shared), work)

    def finish(self, caller: ChatCaller, sign_in: SignIn) -> None:
        name, scope = sign_in.server, sign_in.shared_in or caller.scope.name

        async def work() -> str:
            from core.mcp import oauth

            server, chat = self._server(name), replace(caller.incoming.address, thread="", via="")
            if not server.serves(sign_in.workspace, scope):
                grant = f"{sign_in.workspace}/{scope}"
                raise McpError(f"An owner must first add {grant} to {name}'s `scopes` in mcp.json.")
            account = account_of(caller, sign_in.workspace, name, sign_in.shared_in)
            link = Link(caller.person.id, scope, server.url, sign_in.issuer, encode(chat))
            try:
                await oauth.finish(account, server, link, f"{sign_in.callback}?{sign_in.query}")
            except McpError as error:
                raise McpError(f"{error} Start again with {caller.prefix}connect.") from None
            finally:
                await asyncio.to_thread(sign_ins.remove, self._runtime, sign_in)
            self._runtime.agent.mcp.disconnect(account)
            action = f"shared {name} in {scope}" if account.shared else f"connected {name}"
            self._runtime.installation.audit(sign_in.workspace, caller.person.id, action)
            whom = "everyone in that chat" if account.shared else "your tasks in this chat"
            return f"Connected. {line(name)} now serves {whom}."

        self._later(caller, ("finish", sign_in.state), work)

    def remove(self, caller: ChatCaller, account: Account) -> None:
        async def work() -> str:
            from core.mcp import oauth

            if (link := account.link()) is None:
                return ""
            servers, name = self._runtime.agent.mcp, line(account.server)
            servers.disconnect(account)
            revoked = await oauth.revoke(account, servers.all().get(account.server), link)
            caller.audit(f"removed the connection to {account.server} in {link.scope}")
            if revoked:
                return f"Removed. {name} has revoked my access."
            return (
                f"Removed: I no longer hold its tokens. {name} did not confirm that it revoked "
                "them, so remove Worktop in your account's settings there too."
            )

        self._later(caller, ("remove", account), work)

    def _later(
        self, caller: ChatCaller, what: Hashable, work: Callable[[], Awaitable[str]]
    ) -> None:
        """It is tried once. Repeating the command while it runs adds no second worker."""

        async def attempt() -> None:
            try:
                await asyncio.to_thread(import_module, "core.mcp.oauth")
                text = await work()
            except McpError as error:
                text = line(str(error))
            except Exception:
                log.exception("/connect failed in %s", caller.workspace.name)
                text = "That went wrong on my side. The log says why."
            if text:
                asked = caller.incoming
                self._runtime.outbox.post(caller.workspace, asked.address, text, reply_to=asked.id)

        caller.answer_later((caller.person.id, what), attempt)

    def _server(self, name: str) -> Server:
        server = self._runtime.agent.mcp.all().get(name)
        if server is None or server.problem:
            raise McpError(f"{name} is gone from mcp.json, or broken. An owner must check that.")
        return server

    def _ask_to_sign_in(self, task: Task, name: str, account: Account | None) -> None:
        """Pause the job that needed it, and tell the account's person, once."""
        root, jobs = task.root.row, task.store.jobs
        if (job := jobs.get(root.job or 0)) and job.state == "active":
            jobs.update(job.id, state="paused")
            text = (
                f"I paused job {job.id}, because {line(name)} needs a sign-in (see `!connect`). "
                f"After that, `!jobs resume {job.id}` starts it again."
            )
            self._runtime.outbox.post(task.workspace, address_of(root).lasting, text)
        if not (account and (link := account.link()) and account.note_lapse()):
            return
        chat = decode(Address, link.direct_chat)
        command = f"{traits(chat.platform).prefix}connect"
        if account.shared:
            text = f"Send `{command} share {name}` in the chat that shares it."
        else:
            text = f"Send `{command} {name}` to connect again."
        again = Button("Connect again", f"/connect {name}")
        buttons = [] if account.shared or len(again.data.encode()) > 64 else [again]
        text = f"Your connection to {line(name)} has expired, or needs more rights. {text}"
        self._runtime.outbox.post_anywhere(chat, text, buttons=buttons)
