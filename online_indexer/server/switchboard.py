"""Carries a call's events to its subscribers, in whichever worker they are."""

import asyncio
import re
from collections import deque
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from online_indexer.runtime.errors import IndexerError

ID = re.compile(r"[A-Za-z0-9_-]{1,64}")
KEPT_LINES = 2000  # of a call: about six minutes of talk, in 0.4 MB
LINGER_SECONDS = 30.0  # for which a finished call's lines wait for subscribers who had lost their connection


class Line(NamedTuple):
    number: int  # in its call, where `start` is 0
    text: str

    @property
    def is_end(self) -> bool:
        return self.text.startswith('{"type": "end"')


Lines = AsyncGenerator[Line, None]


class Feed:
    """A call's first line and its latest ones. Subscribers read at their own pace, and the call waits for none."""

    def __init__(self) -> None:
        self._first: str | None = None
        self._lines: deque[str] = deque(maxlen=KEPT_LINES)
        self._count = 0
        self._over = False
        self._changed = asyncio.Event()

    def publish(self, lines: list[str]) -> None:
        if lines:
            if self._first is None:
                self._first, *lines = lines
            self._lines.extend(lines)
            self._count += len(lines)
            self._changed.set()

    def close(self) -> None:
        self._over = True
        self._changed.set()

    async def read(self, since: int | None = None) -> Lines:
        """From the line with the number `since` or, without one, the first line and then the latest."""
        while self._first is None and not self._over:
            await self._change()
        if self._first is None:
            raise IndexerError("the call was refused for its parameters")
        if since and since > self._count:
            raise IndexerError(f"the call has had no event {since}")
        if not since:
            yield Line(0, self._first)
        # `place` counts the lines after the first. Half of those that are kept leave a latecomer time to catch up.
        place = max(0, self._count - KEPT_LINES // 2 if since is None else since - 1)
        while place < self._count or not self._over:
            if place == self._count:
                await self._change()
            elif (skipped := place - (self._count - len(self._lines))) < 0:
                raise IndexerError(f"the subscriber fell more than {KEPT_LINES} events behind the call")
            else:
                for line in list(islice(self._lines, skipped, skipped + 100)):
                    place += 1
                    yield Line(place, line)
                await asyncio.sleep(0)

    async def _change(self) -> None:
        self._changed.clear()
        await self._changed.wait()


class Switchboard:
    """Workers ask each other over Unix sockets, with `ID` or `ID SINCE`. The answers are `NUMBER LINE` or `!CAUSE`."""

    def __init__(self, own: Path | None = None, others: Sequence[Path] = ()) -> None:
        self._own, self._others = own, others
        self._feeds: dict[str, Feed] = {}
        self._finished: dict[str, Feed] = {}
        self._waiting: dict[asyncio.Future[Feed], str] = {}  # for the call with this ID
        self._server: asyncio.Server | None = None
        self.delivering = 0  # to subscribers and other workers, whose calls have begun

    async def open(self) -> None:
        if self._own:
            self._server = await asyncio.start_unix_server(self._answer, self._own, backlog=1024)

    @contextmanager
    def feed(self, ids: Sequence[str]) -> Iterator[Feed]:
        """The first ID is the stream's own. A call can have several streams, and its ID leads to the first."""
        if ids[0] in self._feeds:
            raise IndexerError(f"the stream {ids[0]} is connected already")
        feed, free = Feed(), {each for each in ids if each not in self._feeds}
        self._feeds |= dict.fromkeys(free, feed)
        for waiter, id in self._waiting.items():
            if id in free and not waiter.done():
                waiter.set_result(feed)  # the call may be over before the subscriber's turn comes
        try:
            yield feed
        finally:
            feed.close()
            for each in free:
                self._finished[each] = self._feeds.pop(each)
                asyncio.get_running_loop().call_later(LINGER_SECONDS, self._forget, each, feed)

    async def follow(self, id: str, patience: float, since: int | None = None) -> Lines:
        """A call's lines, if it is running or starts within `patience` seconds. The last is `end`, or it raises."""
        sources = [self._local(id, since), *(_remote(path, id, since) for path in self._others)]
        firsts = {asyncio.ensure_future(anext(source)): source for source in sources}
        try:
            done, pending = await asyncio.wait(firsts, timeout=patience, return_when=asyncio.FIRST_COMPLETED)
            if not done:
                raise IndexerError(f"no call {id} was running or started within {patience:g} s")
            for other in pending:
                other.cancel()
            with self._delivery():
                yield (line := (first := done.pop()).result())
                async for line in firsts[first]:
                    yield line
            if not line.is_end:
                raise IndexerError("the call was lost")
        finally:
            for first in firsts:
                first.cancel()
            await asyncio.gather(*firsts, return_exceptions=True)
            for source in sources:
                await source.aclose()

    def _forget(self, id: str, feed: Feed) -> None:
        if self._finished.get(id) is feed:
            del self._finished[id]

    async def _local(self, id: str, since: int | None) -> Lines:
        if not (feed := self._feeds.get(id) or (None if since is None else self._finished.get(id))):
            self._waiting[waiter := asyncio.get_running_loop().create_future()] = id
            try:
                feed = await waiter
            finally:
                del self._waiting[waiter]
        with self._delivery():
            async with aclosing(feed.read(since)) as lines:
                async for line in lines:
                    yield line

    @contextmanager
    def _delivery(self) -> Iterator[None]:
        self.delivering += 1
        try:
            yield
        finally:
            self.delivering -= 1

    async def _answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        async def relay(id: str = "", since: str = "") -> None:
            with suppress(OSError):
                try:
                    async with aclosing(self._local(id, int(since) if since else None)) as lines:
                        async for line in lines:
                            writer.write(f"{line.number} {line.text}\n".encode())
                            await writer.drain()
                except IndexerError as error:
                    writer.write(f"!{error}\n".encode())
                writer.write_eof()

        try:
            with suppress(OSError, asyncio.CancelledError):  # the latter as the worker exits
                relaying = asyncio.create_task(relay(*(await reader.readline()).decode().split()))
                try:
                    await reader.read()  # until the other worker hangs up
                finally:
                    relaying.cancel()
        finally:
            writer.close()


async def _remote(path: Path, id: str, since: int | None) -> Lines:
    """A worker that dies before it has the call is asked again, as another takes its place."""
    answered = False
    while True:
        with suppress(OSError):
            reader, writer = await asyncio.open_unix_connection(path)
            try:
                writer.write((f"{id}\n" if since is None else f"{id} {since}\n").encode())
                while (line := await reader.readline()).endswith(b"\n"):
                    if line.startswith(b"!"):
                        raise IndexerError(line[1:-1].decode())
                    answered = True
                    number, _, text = line[:-1].decode().partition(" ")
                    yield Line(int(number), text)
            finally:
                writer.close()
        if answered:
            return
        await asyncio.sleep(1)
