"""Socket Mode: envelopes, their acknowledgements, and the ways in which a socket fails."""

import json
from contextlib import suppress

from aiohttp import WSMsgType, web

from tests.emulators.slack.workspace import Workspace


class SocketMode(Workspace):
    def __init__(self):
        super().__init__()
        self.envelopes = {}
        """Every envelope made, by id."""
        self.acked = []
        self.connections = 0
        """How many sockets were ever opened."""
        self.dropping = False
        """While true, events are lost for good, as in an outage that outlasts Slack's retries."""
        self._tickets = set()
        self._sockets = {}
        self._silent = set()

    @property
    def connected(self):
        return bool(self._live())

    @property
    def unacked(self):
        return [envelope for envelope in self.envelopes if envelope not in self.acked]

    async def deliver(self, kind, payload):
        """Send an envelope, now or when the bot next connects, and return its id."""
        envelope_id = self._new_id("envelope-")
        if not self.dropping:
            self.envelopes[envelope_id] = {
                "type": kind,
                "envelope_id": envelope_id,
                "payload": payload,
                "accepts_response_payload": kind != "events_api",
                "retry_attempt": 0,
                "retry_reason": "",
            }
            await self._push(self.envelopes[envelope_id])
        return envelope_id

    async def redeliver(self, *envelope_ids):
        """Send these again, even if they were acknowledged; by default, all that were not."""
        for envelope_id in envelope_ids or self.unacked:
            self.acked = [each for each in self.acked if each != envelope_id]
            envelope = self.envelopes[envelope_id]
            envelope.update(retry_attempt=envelope["retry_attempt"] + 1, retry_reason="timeout")
            await self._push(envelope)

    def cut(self):
        """Drop every connection without a word."""
        for request in self._sockets.values():
            if request.transport:
                request.transport.abort()
        self._sockets.clear()

    def silence(self):
        """The open sockets stay open, and carry nothing any more."""
        self._silent |= set(self._sockets)

    async def disconnect(self, reason="refresh_requested"):
        await self._push({"type": "disconnect", "reason": reason})
        self.silence()

    def _live(self):
        return [socket for socket in self._sockets if socket not in self._silent]

    async def _push(self, frame):
        for socket in self._live()[-1:]:
            with suppress(ConnectionError):
                await socket.send_json(frame)

    def _socket_url(self):
        ticket = self._new_id("ticket-")
        self._tickets.add(ticket)
        return f"{self.origin.replace('http', 'ws')}/link/{ticket}"

    async def _serve_socket(self, request):
        if request.match_info["ticket"] not in self._tickets:
            raise web.HTTPForbidden
        self._tickets.remove(request.match_info["ticket"])
        socket = web.WebSocketResponse(autoping=False)
        await socket.prepare(request)
        try:
            await socket.send_json({"type": "hello", "num_connections": len(self._sockets) + 1})
            self._sockets[socket] = request
            self.connections += 1
            await self.redeliver()
            async for frame in socket:
                if socket in self._silent:
                    continue
                if frame.type == WSMsgType.PING:
                    await socket.pong(frame.data)
                elif frame.type == WSMsgType.TEXT:
                    self.acked.append(json.loads(frame.data)["envelope_id"])
        except ConnectionError:
            pass
        finally:
            self._sockets.pop(socket, None)
        return socket
