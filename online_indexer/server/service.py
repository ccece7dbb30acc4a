"""What the routes of one worker share."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import count

from starlette.websockets import WebSocket, WebSocketDisconnect

from online_indexer.server.capacity import Capacity
from online_indexer.server.client import REFUSED, RESTARTING, STOPPING, Client, Ending
from online_indexer.server.metrics import Metrics
from online_indexer.server.models import Models
from online_indexer.server.options import Options
from online_indexer.server.refusal import Refusal
from online_indexer.server.switchboard import Switchboard

TICK_SECONDS = 0.05
TICKS_PER_OBSERVATION = 4  # of the load and the lag
DRAIN_SECONDS = 20.0  # within the 30 s that Kubernetes waits after SIGTERM


class Service:
    def __init__(self, options: Options, metrics: Metrics, switchboard: Switchboard) -> None:
        self.options, self.metrics, self.switchboard = options, metrics, switchboard
        self.models = Models(options)
        self.capacity = Capacity(options, metrics, self.models.speech_load)
        self.strangers = 0  # Twilio sockets that have not started a call yet
        self.uploads = {"diarize": 0, "report": 0}  # under way
        self.stopped = asyncio.Event()
        self._clients: set[Client] = set()

    def check_room(self, load: float | None = None) -> None:
        """With 503, so that a load balancer can try another server."""
        if cause := self.capacity.refusal(load):
            raise Refusal(503, f"{cause}; try again later", "capacity")

    @asynccontextmanager
    async def client(self, socket: WebSocket) -> AsyncIterator[Client]:
        """The client is closed after the block, with the cause if the block raised."""
        self._clients.add(client := Client(socket))
        try:
            ending = None
            try:
                yield client
            except WebSocketDisconnect:
                return
            except Refusal:
                raise
            except Exception as error:  # whatever it is, it ends this stream alone
                ending = Ending.of(error)
                self.metrics.add("errors", ending.code != RESTARTING)
            await client.close(ending)
        finally:
            self._clients.remove(client)

    async def watch(self) -> None:
        """Measure the lag, wake quiet streams, and end those that are idle or, once the server is stopping, all."""
        idle, lag = self.options.idle, 0.0
        for tick in count():
            if tick % TICKS_PER_OBSERVATION == 0:
                self.capacity.observe(lag)
            now = time.monotonic()
            for client in self._clients:
                client.audio_at += lag  # time in which the server was not listening is not the client's
                if self.capacity.stopping:
                    client.interrupt(*STOPPING)
                elif now - client.audio_at > idle:
                    fault = "the client read no events" if client.sending else "no audio came"
                    client.interrupt(REFUSED, f"{fault} for {idle:g} s")
                elif now - client.audio_at >= client.wake_after:
                    client.wake()
            await asyncio.sleep(TICK_SECONDS)
            lag = max(0.0, time.monotonic() - now - TICK_SECONDS)

    async def drain(self) -> None:
        """Wait until each client has its snapshot, each subscriber the end of its call, and each upload its answer."""
        self.capacity.stopping = True
        deadline = time.monotonic() + DRAIN_SECONDS
        while time.monotonic() < deadline and any([self._clients, self.switchboard.delivering, *self.uploads.values()]):
            await asyncio.sleep(0.05)
        self.stopped.set()
