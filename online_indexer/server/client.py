"""A WebSocket that sends audio: its messages, its turn at the core, and the ways in which it ends."""

import asyncio
import json
import logging
import math
import time
from collections import deque
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from typing import Any

from starlette.websockets import WebSocket, WebSocketDisconnect, WebSocketState

from online_indexer.runtime.errors import IndexerError
from online_indexer.server.access import SUBPROTOCOL

NORMAL, REFUSED, TOO_LARGE, FAILED, RESTARTING, FULL = 1000, 1008, 1009, 1011, 1012, 1013  # close codes
TURN_SECONDS = 0.005  # of work, after which a client lets the others run
LEAST_TURN_SECONDS = 0.0001  # what any message counts for
GOODBYE_SECONDS = 5.0  # for the last messages to a client that may not be reading

Message = bytes | dict[str, Any]  # a binary frame, or the object in a text frame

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
        self.audio_at = time.monotonic()  # when audio was last taken in
        self.wake_after = math.inf  # seconds without audio, from which `receive` does not wait for long
        self.received = 0  # messages that have not been counted in the stream's cost
        self.sending = False
        self._outbox: deque[str] = deque()  # so that an interruption loses no event
        self._turn = 0.0
        self._receiver: asyncio.Task[Any] | None = None  # while it waits for a message
        self._woken = False
        self._deadline: asyncio.Timeout | None = None
        self._interruption: tuple[int, str] | None = None

    async def accept(self) -> None:
        await self.socket.accept(SUBPROTOCOL if SUBPROTOCOL in self.socket.scope["subprotocols"] else None)

    async def receive(self) -> Message | None:
        """The next message, or None if `wake` is called before one comes."""
        await self.share(LEAST_TURN_SECONDS)
        self._receiver = receiver = asyncio.current_task()
        try:
            frame = await self.socket.receive()
        except asyncio.CancelledError:
            if self._woken and receiver and not receiver.uncancel():
                return None
            raise
        finally:
            self._receiver, self._woken = None, False
        self.received += 1
        if frame["type"] == "websocket.disconnect":
            raise WebSocketDisconnect(frame["code"])
        if (text := frame.get("text")) is None:
            return frame["bytes"]
        with suppress(ValueError, RecursionError):
            if isinstance(message := json.loads(text), dict):
                return message
        raise IndexerError("a text frame must hold one JSON object")

    def wake(self) -> None:
        """One watch wakes all the clients that are due, which is cheaper than a timer for each message."""
        if self._receiver and not self._woken:
            self._woken = True
            self._receiver.cancel()

    async def share(self, seconds: float) -> None:
        """Count so much work against the client's turn, and let the others run if it is used up."""
        self._turn += seconds
        if self._turn >= TURN_SECONDS:
            self._turn = 0.0
            await asyncio.sleep(0)

    def queue(self, lines: Iterable[str]) -> None:
        self._outbox.extend(lines)

    async def send(self) -> None:
        self.sending = True
        while self._outbox:
            await self.socket.send({"type": "websocket.send", "text": self._outbox[0], "more": len(self._outbox) > 1})
            self._outbox.popleft()
        self.sending = False

    async def try_to_send(self) -> None:
        """For the last messages, to a client that may have gone or may not be reading."""
        async with _last_attempt():
            await self.send()

    async def close(self, ending: Ending | None = None) -> None:
        """Send what is left, then the cause. A restart is no error."""
        if ending and ending.code != RESTARTING:
            self.queue([error_line(str(ending))])
        async with _last_attempt():
            if self.socket.application_state == WebSocketState.CONNECTING:
                await self.accept()  # a browser cannot read why a handshake failed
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


@asynccontextmanager
async def _last_attempt() -> AsyncIterator[None]:
    with suppress(TimeoutError, WebSocketDisconnect, RuntimeError):  # the last if the socket is closed already
        async with asyncio.timeout(GOODBYE_SECONDS):
            yield


def error_line(message: str) -> str:
    return json.dumps({"type": "error", "message": message})
