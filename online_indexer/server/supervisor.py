"""Several workers behind one port. Each connection is handed to the one that has most room."""

import multiprocessing
import selectors
import signal
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.process import BaseProcess
from pathlib import Path
from tempfile import TemporaryDirectory

from online_indexer.runtime.errors import IndexerError
from online_indexer.server.metrics import Metrics
from online_indexer.server.options import Options

READY = b"\n"  # a worker's first message, unless it says why it cannot start
SETTLING_SECONDS = 0.25  # after which a connection that is a stream has been counted as one


@dataclass
class _Child:
    process: BaseProcess
    channel: socket.socket
    ready: bool = False
    handed: int = 0  # connections, lately


class Supervisor:
    def __init__(self, options: Options, listener: socket.socket, say: Callable[[str], None]) -> None:
        self._options, self._listener, self._say = options, listener, say
        self._metrics = Metrics(options.workers)
        self._children: dict[int, _Child] = {}
        self._selector = selectors.DefaultSelector()
        self._stopping = False

    def run(self, ready: Callable[[], None]) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: setattr(self, "_stopping", True))
        with TemporaryDirectory(prefix="online-indexer-") as folder:
            self._paths = [Path(folder) / str(place) for place in range(self._options.workers)]
            try:
                for place in range(self._options.workers):
                    self._start(place)
                while not (self._stopping or all(child.ready for child in self._children.values())):
                    self._step()
                if not self._stopping:
                    self._listener.setblocking(False)
                    self._selector.register(self._listener, selectors.EVENT_READ)
                    ready()
                self._serve()
            finally:
                self._listener.close()
                for child in self._children.values():
                    child.process.terminate()
                for child in self._children.values():
                    child.process.join()

    def _serve(self) -> None:
        while not self._stopping:
            until = time.monotonic() + SETTLING_SECONDS
            while time.monotonic() < until:
                self._step()
            for child in self._children.values():
                child.handed = 0

    def _step(self) -> None:
        for key, _ in self._selector.select(SETTLING_SECONDS):
            if key.fileobj is self._listener:
                self._hand_over()
            elif not self._stopping:
                self._read_from(key.data)

    def _start(self, place: int) -> None:
        channel, theirs = socket.socketpair()  # each connection goes with one byte, so a stream socket keeps them apart
        with theirs:
            arguments = (self._options, self._metrics, place, self._paths, theirs)
            (process := multiprocessing.get_context("spawn").Process(target=_work, args=arguments)).start()
        channel.setblocking(False)
        self._children[place] = _Child(process, channel)
        self._selector.register(channel, selectors.EVENT_READ, place)

    def _read_from(self, place: int) -> None:
        """A worker is ready, cannot start, or has died and is replaced."""
        child, message = self._children[place], b""
        with suppress(ConnectionError):
            message = child.channel.recv(4096)
        if message == READY:
            child.ready = True
            return
        if not child.ready:
            raise IndexerError(message.decode(errors="replace") or "a worker died as it started: is memory short?")
        self._selector.unregister(child.channel)
        child.channel.close()
        child.process.join()
        self._metrics.clear_gauges(place)
        self._say(f"worker {child.process.pid} ended with status {child.process.exitcode}; starting another")
        self._start(place)

    def _hand_over(self) -> None:
        try:
            connection, _ = self._listener.accept()
        except OSError:  # the client has given up
            return
        streams, accepting = self._metrics.by_worker("streams"), self._metrics.by_worker("accepting")

        def fullness(place: int) -> tuple[bool, bool, float]:
            child = self._children[place]
            return not child.ready, not accepting[place], streams[place] + child.handed

        with connection:
            for place in sorted(self._children, key=fullness):
                with suppress(OSError):  # it has died, or has too many waiting
                    socket.send_fds(self._children[place].channel, [b"."], [connection.fileno()])
                    self._children[place].handed += 1
                    return


def _work(options: Options, metrics: Metrics, place: int, paths: list[Path], channel: socket.socket) -> None:
    from online_indexer.server.service import Service
    from online_indexer.server.switchboard import Switchboard
    from online_indexer.server.worker import Worker

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # until it serves; the supervisor gets Ctrl-C too
    metrics.worker = place
    try:
        service = Service(options, metrics, Switchboard(paths[place], paths[:place] + paths[place + 1 :]))
    except IndexerError as error:
        channel.sendall(str(error).encode(errors="replace"))
        return
    Worker(service, lambda: channel.sendall(READY), channel).run()
