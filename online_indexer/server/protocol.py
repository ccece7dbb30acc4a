"""uvicorn's WebSocket protocol, with a limit on frames for each path, and with fewer reads and writes."""

from typing import Any

from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.http11 import Request
from websockets.protocol import State

from online_indexer.server.access import TWILIO_PATHS
from online_indexer.server.options import MAX_RESUME_BYTES

GATHER_SECONDS = 0.06  # for which Twilio's packets collect in the socket; waking up for each costs more than it does
BACKLOG_BYTES = 16_384  # a read of this size shows that more is waiting


class Protocol(WebSocketsSansIOProtocol):
    """Only /v1/listen takes frames as large as a snapshot: Twilio's path is open to callers without a token."""

    _gathers = False
    _last_read = 0  # bytes

    def handle_connect(self, event: Request) -> None:
        path = event.path.partition("?")[0]
        if path == "/v1/listen":
            self.conn.max_message_size = MAX_RESUME_BYTES
        self._gathers = path in TWILIO_PATHS
        super().handle_connect(event)

    def data_received(self, data: bytes) -> None:
        self._last_read = len(data)
        super().data_received(data)

    async def receive(self) -> Any:
        if not (self._gathers and self._last_read < BACKLOG_BYTES):
            return await super().receive()
        message = await self.queue.get()
        if self.read_paused and self.queue.empty():
            self.loop.call_later(GATHER_SECONDS, self._read_again)
        return message

    async def send(self, message: Any) -> None:
        """A text with `more` waits for the next, so that the events of one step are written together."""
        if message.get("more") and self.writable.is_set() and self.conn.state is State.OPEN and not self.disconnected:
            self.conn.send_text(message["text"].encode())
        else:
            await super().send(message)

    def _read_again(self) -> None:
        if self.read_paused and not self.transport.is_closing():
            self.read_paused = False
            self.transport.resume_reading()
