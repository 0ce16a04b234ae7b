"""A run's requests to the hosts of its injected secrets, and their replies."""

import asyncio
import ssl
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from core.network import relay, streams
from core.network.injection.bodies import Body
from core.network.injection.stand_ins import Hidden, StandIns
from core.network.policy import Target
from core.network.relay import HOP_FIELDS, Declined, in_background
from core.network.streams import Head, Pipe
from core.secrets.echoes import EchoMask
from core.secrets.vault import Secret

HANDSHAKE_SECONDS = 30.0
_NOT_PASSED_ON = (*HOP_FIELDS, *relay.OWN_FIELDS, "accept-ranges", "alt-svc", "trailer", "upgrade")
_FRAMING = ("content-length", "transfer-encoding", "content-encoding")


class Injector:
    """Slow to make the first time, since it imports the library for certificates."""

    def __init__(self, secrets: Iterable[Secret], verifying: ssl.SSLContext) -> None:
        from core.network.injection.certificates import Authority

        self.stand_ins, self.authority = StandIns(secrets), Authority()
        self._verifying = verifying

    async def tunnel(self, target: Target, up: Pipe, down: Pipe) -> None:
        """Speak TLS with both ends, and pass on requests for as long as both stay."""
        try:
            await up.writer.start_tls(
                self._verifying,
                server_hostname=str(target.host),
                ssl_handshake_timeout=HANDSHAKE_SECONDS,
            )
        except ssl.SSLCertVerificationError as error:
            raise Declined(
                403,
                f"Worktop refused {target}, whose certificate it cannot trust with a secret "
                f"({error.verify_message.rstrip('.')}); an owner can add its authority to the "
                "machine's own.",
            ) from None
        except OSError as error:
            raise relay.unreachable(f"{target} with TLS", error) from None
        context = self.authority.context(target.host)
        # Nothing may be awaited between these two, or the client's first bytes could miss TLS.
        down.writer.write(relay.ESTABLISHED)
        await down.writer.start_tls(context, ssl_handshake_timeout=HANDSHAKE_SECONDS)
        up, down = Pipe(up.reader, up.writer, up.idle), Pipe(down.reader, down.writer, down.idle)
        # Cancelling one wait for a connection's end would cancel every other.
        async with in_background(asyncio.shield(_close_with_script(up, down))):
            while request := await _next_request(up, down):
                head, length = request
                head, hidden = self.stand_ins.inject(target, head, 443)
                if not await masked_exchange(target, head, hidden, length, up, down):
                    break
        # TLS has no half-close, and a connection that is aborted loses what it has yet to send.
        down.writer.close()
        await streams.discard(up.reader)


async def _close_with_script(up: Pipe, down: Pipe) -> None:
    """Close the server's end when the script leaves, or an abandoned request keeps it open."""
    with suppress(OSError):
        await down.writer.wait_closed()
    up.writer.transport.abort()


async def _next_request(up: Pipe, down: Pipe) -> tuple[Head, int | None] | None:
    """None if the server has left meanwhile, or has spoken unasked."""
    async with (
        in_background(down.reader.read(1)) as leaving,
        in_background(streams.read_head(up.reader, relay.REQUEST_LINE)) as reading,
    ):
        either: list[asyncio.Future[Any]] = [leaving, reading]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        try:
            return None if leaving.done() else (head := reading.result(), streams.body_length(head))
        except ValueError as error:
            raise Declined(400, str(error)) from None


async def masked_exchange(
    target: Target,
    head: Head,
    hidden: Hidden,
    length: int | None,
    up: Pipe,
    down: Pipe,
    keep: bool = True,
) -> bool:
    """Pass on one request and its masked reply. Return whether another request may follow."""
    mask = EchoMask(hidden)
    method, modern = head.line.partition(" ")[0], head.line.endswith("1.1")
    keep = keep and modern and not _closes(head)

    # The body goes up while the reply comes down: a server may say 100, or 413, before its end.
    async def send() -> bool:
        try:
            early = await up.copy_body(length) if length != 0 else b""
            if down.writer.can_write_eof():  # Without TLS, this is how a script is seen to leave.
                await streams.discard(up.reader)
                streams.half_close(up.writer)
            return not early
        except ValueError as error:
            down.reader.set_exception(Declined(400, str(error)))
        except EOFError:
            up.writer.transport.abort()
        return False

    fields = [*head.without(*HOP_FIELDS), ("Connection", "keep-alive" if keep else "close")]
    await up.send(bytes(Head(head.line, fields)))
    async with in_background(send()) as sending:
        status, answer = await relay.read_answer(target, down)
        while status < 200:
            if status == 101:
                raise relay.unreachable(target, ValueError())
            await down.send(mask.finish(bytes(answer)))
            status, answer = await relay.read_answer(target, down)
        keep = keep and answer.line.startswith("HTTP/1.1") and not _closes(answer)
        # A server that skips a body may read it as a request, with the next one's value inside.
        keep = keep and (length == 0 or (method in ("POST", "PUT", "PATCH") and status < 300))
        body, follows = Body(target, status, answer), status not in (204, 304) and method != "HEAD"
        keep = keep and (body.reusable or not follows)
        fields, chunked = answer.without(*_NOT_PASSED_ON, *_FRAMING), False
        if body.length is not None:
            fields.append(("Content-Length", str(body.length)))
        elif chunked := modern and follows:
            fields.append(("Transfer-Encoding", "chunked"))
        fields.append(("Connection", "keep-alive" if keep else "close"))
        await down.send(mask.finish(bytes(Head(f"HTTP/1.1{answer.line[8:]}", fields))))
        if follows:
            await _copy(body, mask, chunked, down)
        sent = sending.done() and not sending.exception() and sending.result()
    if not (sent or down.writer.can_write_eof()):
        # Closing TLS over a body that is still coming would reset it, and lose the reply.
        with suppress(TimeoutError):
            async with asyncio.timeout(1):
                await streams.discard(up.reader)
    return keep and sent and (body.reusable or not follows)


def _closes(head: Head) -> bool:
    return any("close" in value for value in head.values("connection"))


async def _copy(body: Body, mask: EchoMask, chunked: bool, down: Pipe) -> None:
    """If the body breaks off, what was held back is never sent: it may be half of an echo."""

    def framed(data: bytes) -> bytes:
        return b"%x\r\n%s\r\n" % (len(data), data) if chunked and data else data

    try:
        async for piece in body.pieces(down.reader):
            await down.send(framed(mask.feed(piece)))
    except Declined:  # It is too late for an answer of our own.
        raise EOFError from None
    await down.send(framed(mask.finish()) + (b"0\r\n\r\n" if chunked else b""))
