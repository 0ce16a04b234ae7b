"""Posts and edits messages, uploads files, and answers slash commands privately."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from slack_sdk.webhook.async_client import AsyncWebhookClient

from bot.adapters import PlatformError, TryLaterError
from bot.adapters.slack.api import TRANSFER_SECONDS, Api, Team, attempt, call, sdk_log
from bot.adapters.slack.failures import NO_THREAD, RefusedError, failure, plainer_may_work
from bot.adapters.slack.outbound.markup import EDIT_BYTES, Part, cut, render, size, without_pings
from bot.adapters.slack.payloads import PRIVATE_ID, Json, escape, plain_text, string
from bot.messages import Address, Button, File

QUIET: Json = {"unfurl_links": False, "unfurl_media": False, "parse": "none"}


async def post(team: Team, to: Address, forms: Sequence[Json], replaces: str = "") -> str:
    """Send the first of these forms that Slack takes."""
    if replaces:
        # Left out, the old blocks would stay.
        edit: Json = {"blocks": []} | forms[0]
        request = team.client.chat_update(channel=to.chat, ts=replaces, **edit)
    else:
        thread = to.thread or None
        request = team.client.chat_postMessage(channel=to.chat, thread_ts=thread, **forms[0])
    try:
        return string(await call(request), "ts") or replaces
    except PlatformError as error:
        if isinstance(error, RefusedError) and error.code in NO_THREAD and to.thread:
            return await post(team, replace(to, thread=""), forms)
        if plainer_may_work(error, forms[0]) and forms[1:]:
            return await post(team, to, forms[1:], replaces)
        raise


async def answer_privately(
    api: Api, team: Team, to: Address, part: Part, buttons: Sequence[Button], replaces: str
) -> str:
    """By the response URL, else as an ephemeral message, else in a DM: never for all to see."""
    user, _, url = to.via.partition(" ")
    message_id = replaces or f"{PRIVATE_ID}{uuid.uuid4().hex}"
    choices = forms(part, buttons, message_id)

    async def respond(form: Json) -> None:
        options = {"response_type": "ephemeral", "replace_original": bool(replaces)}
        await _respond(api, team, url, form | options)

    async def post_ephemeral(form: Json) -> None:
        place: Json = {"channel": to.chat, "user": user, "thread_ts": to.thread or None}
        await call(team.client.chat_postEphemeral(**place, **form))
        if replaces and url:
            with suppress(PlatformError):
                await _respond(api, team, url, {"delete_original": True})

    # Slack's webhooks refuse Markdown blocks, so each form tries both routes before a plainer one.
    routes = [respond, post_ephemeral] if url else [post_ephemeral]
    for form in choices:
        for route in tuple(routes):
            try:
                await route(form)
                return message_id
            except PlatformError as error:
                if not plainer_may_work(error, form):
                    routes.remove(route)
    await post(team, await _direct_chat(team, to), choices)
    return message_id


async def upload(api: Api, team: Team, to: Address, file: File) -> str:
    name = without_pings(file.name).strip() or "file"
    if not file.size:
        raise PlatformError(f"{name} is empty, and Slack takes no empty files.")
    place = await _direct_chat(team, to) if to.via else to
    # These are the three steps of files_upload_v2, which would read the whole file into memory.
    client = team.client
    target = await call(client.files_getUploadURLExternal(filename=name, length=file.size))
    file_id = string(target, "file_id")
    await attempt(_transfer(api, team, string(target, "upload_url"), file), TRANSFER_SECONDS)
    sharing = client.files_completeUploadExternal(
        files=[{"id": file_id, "title": name}],
        channel_id=place.chat,
        thread_ts=place.thread or None,
    )
    await call(sharing, TRANSFER_SECONDS)
    if place.chat != to.chat:
        with suppress(PlatformError):
            note = render("I sent you the file in a direct message.")[0]
            await answer_privately(api, team, to, note, (), "")
    return file_id


async def _transfer(api: Api, team: Team, url: str, file: File) -> None:
    with file.open() as data:
        async with api.http.post(url, data=data, proxy=team.client.proxy) as response:
            if response.status != 200:
                raise failure({}, response.headers)


def forms(part: Part, buttons: Sequence[Button], name: str = "") -> list[Json]:
    """The ways to send a part, from the best to the plainest. A press brings `name` back."""
    actions = list(action_blocks(buttons, name))
    mention = f"<@{escape(part.mention)}>" if part.mention else ""
    if mention:
        actions.insert(0, {"type": "section", "text": {"type": "mrkdwn", "text": mention}})
    notice = f"{part.notice} {mention}" if mention else part.notice
    formatted = [{"type": "markdown", "text": part.markdown}, *actions]
    sections = [
        {"type": "section", "text": plain_text(piece)} for piece in cut(part.markdown, 2900)
    ]
    choices: list[Json] = [{"text": notice, "blocks": formatted}]
    # Buttons and a mention need blocks, and so does a long edit.
    if actions or len(escape(part.markdown).encode()) > EDIT_BYTES:
        choices.append({"text": notice, "blocks": sections + actions})
    choices.append({"text": escape(part.markdown), "mrkdwn": False})
    return [choice | QUIET for choice in choices]


def action_blocks(buttons: Sequence[Button], name: str) -> Iterator[Json]:
    elements = [
        {"type": "button", "action_id": f"button-{n}", "text": _label(b.label), "value": b.data}
        for n, b in enumerate(buttons)
    ]
    for at in range(0, len(elements), 25):
        yield {"type": "actions", "block_id": f"{name}/{at}", "elements": elements[at : at + 25]}


def _label(text: str) -> Json:
    line = without_pings(" ".join(text.split())) or "…"
    shown = line if size(line) <= 75 else next(cut(line, 74)).rstrip() + "…"
    return {"type": "plain_text", "text": shown}


async def _respond(api: Api, team: Team, url: str, message: Json) -> None:
    webhook = AsyncWebhookClient(url, session=api.http, retry_handlers=[], logger=sdk_log)
    webhook.proxy = team.client.proxy
    try:
        response = await attempt(webhook.send_dict(message))
    except (TryLaterError, ValueError):
        raise RefusedError("The response URL did not answer.", "spent_url") from None
    status, said = response.status_code, response.body.replace(" ", "")
    if status == 429:
        raise failure({}, response.headers)
    if status >= 400 or '"ok":false' in said:
        code = "spent_url" if status in (404, 410) or "_url" in said else "invalid_blocks"
        raise RefusedError("The response URL was refused.", code)


async def _direct_chat(team: Team, to: Address) -> Address:
    """The DM between the bot and whoever is being answered privately."""
    try:
        opened = await call(team.client.conversations_open(users=to.via.partition(" ")[0]))
        if chat := string(opened.get("channel"), "id"):
            return replace(to, chat=chat, thread="", via="")
        raise TryLaterError("Slack did not open a direct message. Try again shortly.")
    except PlatformError:
        if not to.chat.startswith("D"):
            raise
        return replace(to, via="")
