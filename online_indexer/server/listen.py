"""/v1/listen: audio in, the log's events out."""

import asyncio
import json
import time
from base64 import b64decode, b64encode
from collections.abc import Iterable
from typing import Any

from starlette.websockets import WebSocket

from online_indexer.events import Event
from online_indexer.output.edits import MAX_NAME
from online_indexer.output.log import to_line
from online_indexer.output.names import one_line
from online_indexer.runtime.errors import IndexerError
from online_indexer.server.capacity import Cost
from online_indexer.server.client import RESTARTING, TURN_SECONDS, Client, Ending
from online_indexer.server.models import STREAM_SETTINGS
from online_indexer.server.parameters import check_names, numbers
from online_indexer.server.service import Service
from online_indexer.server.stream import POLL_SECONDS, Stream

SNAPSHOT_SHARE = 0.1  # of the core, that one client's snapshots may take
LAST_WORDS_SECONDS = 10.0  # that a stream which is cut short waits for the recogniser


async def listen(socket: WebSocket) -> None:
    service: Service = socket.app.state.service
    service.check_room()
    async with service.client(socket) as client:
        with service.capacity.place() as cost:
            await client.accept()
            await _Listener(service, client, cost).run()


class _Listener:
    def __init__(self, service: Service, client: Client, cost: Cost) -> None:
        self._metrics, self._client, self._cost = service.metrics, client, cost
        query = client.socket.query_params
        check_names(query, "rate", "channels", "encoding", *STREAM_SETTINGS)
        if "rate" not in query:
            raise IndexerError("rate is missing: connect to, say, /v1/listen?rate=16000")
        given = {"channels": 1} | numbers(query, "rate", "channels", *STREAM_SETTINGS)
        self._stream = Stream(service.models, encoding=query.get("encoding", "s16le"), **given)
        self._begun = False
        self._next_snapshot = 0.0

    async def run(self) -> None:
        client, stream = self._client, self._stream
        try:
            async with client.interruptible():
                await client.send(_lines([stream.start("websocket")]))
                while await self._take(await client.receive()):
                    pass
        except Ending as ending:
            if ending.code == RESTARTING:
                client.queue([*_lines(await stream.suspend(LAST_WORDS_SECONDS)), self._snapshot()])
            else:
                client.queue(_lines(await stream.finish(str(ending), LAST_WORDS_SECONDS)))
            raise
        else:
            client.queue(_lines(await stream.finish()))
        finally:
            await stream.close()

    async def _take(self, message: bytes | dict[str, Any]) -> bool:
        """Say whether more may follow."""
        match message:
            case bytes():
                await self._hear(message)
            case {"type": "finish"}:
                return False
            case {"type": "name", "speaker": str(speaker), "name": str(name)}:
                if not 0 < len(name := one_line(name)) <= MAX_NAME:
                    raise IndexerError(f"a name must have from 1 to {MAX_NAME} characters")
                await self._client.send(_lines(self._stream.indexer.name(speaker[:MAX_NAME], name)))
            case {"type": "snapshot"}:
                await asyncio.sleep(max(0.0, self._next_snapshot - time.monotonic()))
                await self._client.send([self._snapshot()])
            case {"type": "resume", "data": str(data)}:
                self._resume(data)
            case {"type": "name"}:
                raise IndexerError('"name" needs a "speaker" and a "name", both strings')
            case {"type": "resume"}:
                raise IndexerError('"resume" needs the "data" of a snapshot')
            case _:
                raise IndexerError('"type" must be finish, name, snapshot or resume; audio goes in binary frames')
        return True

    async def _hear(self, data: bytes) -> None:
        """A long frame is taken a turn at a time."""
        client, stream = self._client, self._stream
        size = int(TURN_SECONDS * stream.bytes_per_second)
        for start in range(0, len(data), size):
            self._begun = True
            part, before = data[start : start + size], time.perf_counter()
            lines, seconds = _lines(stream.push(part)), len(part) / stream.bytes_per_second
            self._cost.add(time.perf_counter() - before, seconds, len(lines) + (start == 0))
            self._cost.words_behind = stream.words_behind
            self._metrics.add("audio_seconds", seconds)
            client.heard_at = time.monotonic()
            if lines:
                await client.send(lines)
            await client.share(seconds)
            while stream.congested:
                await asyncio.sleep(POLL_SECONDS)

    def _resume(self, data: str) -> None:
        if self._begun:
            raise IndexerError("resume must come once, before any audio")
        try:
            snapshot = b64decode(data, validate=True)
        except ValueError:
            raise IndexerError('"data" is not base64: send it as the snapshot gave it') from None
        self._stream.resume(snapshot)
        self._begun = True

    def _snapshot(self) -> str:
        indexer, before = self._stream.indexer, time.thread_time()
        line = json.dumps({"type": "snapshot", "at": indexer.received, "data": b64encode(indexer.snapshot()).decode()})
        self._cost.add(work := time.thread_time() - before, 0.0, messages=2)
        self._next_snapshot = time.monotonic() + work / SNAPSHOT_SHARE
        return line


def _lines(events: Iterable[Event]) -> list[str]:
    return [to_line(event)[:-1] for event in events]
