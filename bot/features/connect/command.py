"""`/connect`: what may be asked, where, and by whom."""

from bot.commands.command import ChatCaller, CommandError, Reply
from bot.features.connect import sign_ins
from bot.features.connect.connections import Connections, account_of
from bot.layout import line, paragraphs
from core.mcp import accounts
from core.mcp.config import McpError, Server

_ANSWERED_LATER = Reply("")


def connect(caller: ChatCaller, words: str) -> Reply:
    try:
        if code := sign_ins.SHORT_CODE.search(words):
            return _finish(caller, code[0])
        verb, _, rest = words.partition(" ")
        if verb.lower() == "remove" and rest:
            return _remove(caller, rest.strip())
        if verb.lower() == "share" and rest:
            return _start(caller, rest.strip(), shared=True)
        bare_verb = words.lower() in ("", "list", "help", "share", "remove")
        if bare_verb and words not in _servers_here(caller):
            return _list(caller)
        return _start(caller, words, shared=False)
    except McpError as error:
        raise CommandError(str(error)) from None


def _servers_here(caller: ChatCaller) -> dict[str, Server]:
    servers, here = caller.runtime.agent.mcp.all(), (caller.workspace.name, caller.scope.name)
    return {name: server for name, server in servers.items() if server.serves(*here)}


def _list(caller: ChatCaller) -> Reply:
    workspace, rows, command = caller.workspace, [], f"{caller.prefix}connect"
    for name in (name for name, server in _servers_here(caller).items() if server.may_sign_in):
        account = accounts.serving(
            workspace.folder, workspace.cipher, name, caller.scope.name, caller.person.id
        )
        state = "not connected"
        if account and (link := account.link()):
            who = workspace.store.contacts.name(link.person) or link.person
            whose = f"shared by {line(who)}" if account.shared else "yours"
            state = f"{'expired' if account.has_lapsed() else 'connected'}, {whose}"
        rows.append(f"- {line(name)}: {state}")
    if not rows:
        return Reply("No outside tool here takes a sign-in. An owner adds one in mcp.json.")
    how = (
        f"`{command} NAME` signs you in, for your direct chat with me. In a shared chat, an "
        f"owner's `{command} share NAME` signs in for everyone. `{command} remove NAME` undoes it."
    )
    return Reply(paragraphs("\n".join(rows), how))


def _start(caller: ChatCaller, typed: str, *, shared: bool) -> Reply:
    here, settings = _servers_here(caller), caller.runtime.settings
    name = _meant(caller, typed)
    if name not in here:
        known = ", ".join(name for name, server in here.items() if server.may_sign_in)
        raise CommandError(f"No server here has that name. Here are: {line(known) or 'none'}.")
    if here[name].problem:
        raise CommandError(f"An owner must correct {line(name)} in mcp.json: {here[name].problem}.")
    if not here[name].may_sign_in:
        raise CommandError(f"{line(name)} takes no sign-in: it has what it needs in mcp.json.")
    if shared and not caller.owner:
        raise CommandError("Only an owner can share a connection. Ask one.")
    if shared and caller.incoming.direct:
        raise CommandError("Send that in the channel or group that is to share the connection.")
    if not (settings.listen and settings.public_url):
        raise CommandError(
            "Signing in is off. An owner must set WORKTOP_LISTEN to the host:port to listen on and "
            "WORKTOP_PUBLIC_URL to the https address that leads there, and restart Worktop."
        )
    callback = settings.public_url.rstrip("/") + sign_ins.CALLBACK
    caller.runtime.hooks_of(Connections).start(caller, name, callback, shared=shared)
    return _ANSWERED_LATER


def _finish(caller: ChatCaller, code: str) -> Reply:
    runtime = caller.runtime
    if not caller.incoming.direct:
        raise CommandError("Such a code is for your direct chat with me alone. Send it there.")
    sign_in = sign_ins.with_code(runtime, caller.workspace.name, caller.person.id, code)
    if sign_in is None:
        raise CommandError(
            f"That code fits no sign-in that you began in the last {sign_ins.MINUTES} minutes. "
            f"Check it, or start again with `{caller.prefix}connect`."
        )
    runtime.hooks_of(Connections).finish(caller, sign_in)
    return _ANSWERED_LATER


def _remove(caller: ChatCaller, typed: str) -> Reply:
    name, shared = _meant(caller, typed), not caller.incoming.direct
    if shared and not caller.owner:
        raise CommandError(
            "Only an owner can remove a shared connection. Remove your own in our direct chat."
        )
    account = account_of(caller, caller.workspace.name, name, caller.scope.name if shared else "")
    if account.link() is None:
        raise CommandError(f"Nothing of that name is connected here. See `{caller.prefix}connect`.")
    caller.runtime.hooks_of(Connections).remove(caller, account)
    return _ANSWERED_LATER


def _meant(caller: ChatCaller, typed: str) -> str:
    """Phones write a capital first letter."""
    names = _servers_here(caller)
    alike = (name for name in names if name.lower() == typed.strip("`").lower())
    return typed if typed in names else next(alike, typed)
