"""One process that serves: uvicorn around a `Service`. All its streams are indexed on its event loop, in turns."""

import asyncio
import gc
import signal
import socket
from collections.abc import Callable
from typing import Any

import uvicorn
from uvicorn.server import HANDLED_SIGNALS

from online_indexer.server.app import HEADERS, make_app
from online_indexer.server.options import MAX_FRAME_BYTES
from online_indexer.server.protocol import Protocol
from online_indexer.server.service import Service

REQUEST_SECONDS = 10.0  # a connection that completes no request in one to two times this is closed
EXIT_SECONDS = 3  # for whatever is left when the streams have ended


class Worker(uvicorn.Server):
    """It listens on the sockets that `run` is given, or takes the connections that come over `channel`."""

    def __init__(self, service: Service, ready: Callable[[], None], channel: socket.socket | None = None) -> None:
        config = uvicorn.Config(
            make_app(service),
            http="h11",
            ws=Protocol,
            ws_max_size=MAX_FRAME_BYTES,
            ws_per_message_deflate=False,
            ws_ping_timeout=None,  # a pong waits behind the audio of a client that sends faster than real time
            lifespan="off",
            log_level="error",  # so no URL or header is logged
            access_log=False,
            proxy_headers=False,
            server_header=False,
            headers=HEADERS,
            timeout_graceful_shutdown=EXIT_SECONDS,
        )
        super().__init__(config)
        self._service, self._ready, self._channel = service, ready, channel
        self._tasks: set[asyncio.Task[Any]] = set()

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        for number in HANDLED_SIGNALS:  # uvicorn raises them again after it has stopped
            signal.signal(number, self.handle_exit)
        super().run(sockets or [])

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        await self._service.switchboard.open()
        self._spawn(self._service.watch())
        self._spawn(self._close_silent())
        if self._channel:
            asyncio.get_running_loop().add_reader(self._channel, self._adopt, self._channel)
        gc.freeze()  # or each full collection would walk the libraries, and hold every stream up
        self._ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Stop listening first, so that a client who resumes at once reaches another server."""
        for server in self.servers:
            server.close()
        await self._service.drain()
        await super().shutdown(sockets)

    def _adopt(self, channel: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        try:
            message, descriptors, *_ = socket.recv_fds(channel, 1, 1)
        except ConnectionError:
            message, descriptors = b"", []
        if not message:  # the supervisor has gone
            loop.remove_reader(channel)
            self.should_exit = True
        for descriptor in descriptors:
            (connection := socket.socket(fileno=descriptor)).set_inheritable(False)
            self._spawn(loop.connect_accepted_socket(self._protocol, connection))

    def _protocol(self) -> asyncio.Protocol:
        return self.config.http_protocol_class(config=self.config, server_state=self.server_state, app_state={})  # type: ignore[call-arg]

    async def _close_silent(self) -> None:
        """uvicorn would wait for ever for a request's headers."""
        before: dict[Any, Any] = {}
        while True:
            await asyncio.sleep(REQUEST_SECONDS)
            cycles = {each: each.cycle for each in self.server_state.connections if hasattr(each, "cycle")}
            waiting = {each: cycle for each, cycle in cycles.items() if cycle is None or cycle.response_complete}
            for connection, cycle in waiting.items():
                if connection in before and before[connection] is cycle:
                    connection.transport.close()
            before = waiting

    def _spawn(self, work: Any) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
