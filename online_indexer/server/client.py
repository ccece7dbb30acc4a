"""A WebSocket that sends audio: its messages, its turn at the core, and the ways in which it ends."""

import asyncio
import json
import logging
import time
from collections import deque
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from typing import Any

from starlette.websockets import WebSocket, WebSocketDisconnect

from online_indexer.runtime.errors import IndexerError
from online_indexer.server.access import SUBPROTOCOL

NORMAL, REFUSED, FAILED, RESTARTING, FULL = 1000, 1008, 1011, 1012, 1013  # close codes
TURN_SECONDS = 0.25  # of audio, that one client may have indexed before the others get a turn
LEAST_TURN_SECONDS = 0.005  # what any message counts for
GOODBYE_SECONDS = 5.0  # for the last messages to a client that may not be reading

_log = logging.getLogger(__name__)


class Ending(Exception):
    """The server ends a stream, with this close code."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code

    @classmethod
    def of(cls, error: Exception) -> "Ending":
        if isinstance(error, Ending):
            return error
        if isinstance(error, IndexerError):
            return cls(REFUSED, str(error))
        _log.error("a stream failed", exc_info=error)
        return cls(
            FAILED, f"the stream failed ({type(error).__name__}); if it was resumed, its snapshot may be damaged"
        )


STOPPING = (RESTARTING, "the server is stopping")


class Client:
    """Nothing is read while a message waits to be sent, so the socket's buffers are the only queues."""

    def __init__(self, socket: WebSocket) -> None:
        self.socket = socket
        self.heard_at = time.monotonic()  # when audio was last taken in
        self.sending = False
        self._outbox: deque[str] = deque()  # so that an interruption loses no event
        self._turn = 0.0
        self._deadline: asyncio.Timeout | None = None
        self._interruption: tuple[int, str] | None = None

    async def accept(self) -> None:
        await self.socket.accept(SUBPROTOCOL if SUBPROTOCOL in self.socket.scope["subprotocols"] else None)

    async def receive(self) -> bytes | dict[str, Any]:
        """A binary frame, or the object in a text frame."""
        await self.share(LEAST_TURN_SECONDS)
        frame = await self.socket.receive()
        if frame["type"] == "websocket.disconnect":
            raise WebSocketDisconnect(frame["code"])
        if (text := frame.get("text")) is None:
            return frame["bytes"]
        with suppress(ValueError, RecursionError):
            if isinstance(message := json.loads(text), dict):
                return message
        raise IndexerError("a text frame must hold one JSON object")

    async def share(self, seconds: float) -> None:
        """Count so much audio against the client's turn, and let the others run if it is used up."""
        self._turn += seconds
        if self._turn >= TURN_SECONDS:
            self._turn = 0.0
            await asyncio.sleep(0)

    def queue(self, lines: Iterable[str]) -> None:
        self._outbox.extend(lines)

    async def send(self, lines: Iterable[str] = ()) -> None:
        self.queue(lines)
        self.sending = True
        while self._outbox:
            await self.socket.send_text(self._outbox[0])
            self._outbox.popleft()
        self.sending = False

    async def close(self, ending: Ending | None = None) -> None:
        """Send what is left, then the cause. A restart is no error."""
        if ending and ending.code != RESTARTING:
            self.queue([error_line(str(ending))])
        with suppress(TimeoutError, WebSocketDisconnect, RuntimeError):  # the last if the socket is closed already
            async with asyncio.timeout(GOODBYE_SECONDS):
                await self.send()
                reason = str(ending or "").encode("ascii", "replace")[:120].decode()
                await self.socket.close(ending.code if ending else NORMAL, reason)

    @asynccontextmanager
    async def interruptible(self) -> AsyncIterator[None]:
        """Within this, `interrupt` raises an `Ending` wherever the client waits. It costs no timer for each frame."""
        try:
            async with asyncio.timeout(None) as self._deadline:
                yield
        except TimeoutError:
            if not self._interruption:
                raise
            raise Ending(*self._interruption) from None
        finally:
            self._deadline = None

    def interrupt(self, code: int, message: str) -> None:
        if self._deadline and not self._interruption:
            self._interruption = code, message
            self._deadline.reschedule(0)


def error_line(message: str) -> str:
    return json.dumps({"type": "error", "message": message})
