"""The one loop between a socket and its stream. /v1/listen and Twilio differ in their messages and where events go."""

import asyncio
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial

from online_indexer.events import Event, Start
from online_indexer.server.capacity import Cost
from online_indexer.server.client import Client, Message
from online_indexer.server.metrics import Metrics
from online_indexer.server.stream import Stream

# In seconds:
FLUSH_AFTER = 1.0  # without audio, after which the pending turns and words are sent
LAST_WORDS = 10.0  # that a stream which is cut short waits for the recogniser
POLL = 0.1

RECOGNISER_FAILED = "the speech recogniser failed"


class Pump(ABC):
    def __init__(self, client: Client, stream: Stream, cost: Cost, metrics: Metrics) -> None:
        self.client, self.stream, self.cost = client, stream, cost
        self.flush_after = FLUSH_AFTER
        self.unflushed = False  # whether audio has come since the last flush
        self._metrics = metrics
        self._untimed_audio = 0.0  # seconds that have come since the cost was last updated

    @abstractmethod
    async def take(self, message: Message) -> bool:
        """Act on a message, and say whether more may follow."""

    @abstractmethod
    def deliver(self, events: list[Event]) -> None:
        """Pass events on, without waiting. It is called after each piece of work, even if that gave none."""

    @abstractmethod
    async def break_off(self, error: Exception) -> None:
        """Do what can still be done for a stream that ends before its time."""

    async def run(self, start: Start) -> None:
        client = self.client
        try:
            async with client.interruptible():
                self.deliver([start])
                await client.send()
                while True:
                    quiet = self.flush_after if self.unflushed else math.inf
                    client.wake_after = 0.0 if self.stream.has_words else quiet  # words come at any time
                    if (message := await client.receive()) is None:
                        await self._attend()
                    elif not await self.take(message):
                        break
        except Exception as error:
            await self.break_off(error)
            raise
        else:
            await self.finish()
        finally:
            await self.stream.close()

    async def add_audio(self, data: bytes) -> None:
        """A long frame is taken a hop at a time, with a turn for the other streams in between."""
        stream, taken = self.stream, 0
        while taken < len(data):
            stream.add(part := data[taken : taken + stream.room])
            taken += len(part)
            self._untimed_audio += (seconds := len(part) / stream.bytes_per_second)
            self._metrics.add("audio_seconds", seconds)
            self.unflushed = True
            if not stream.room:
                await self.work(stream.push)
                while stream.congested and not stream.words_failed:
                    await asyncio.sleep(POLL)
            self.client.audio_at = time.monotonic()

    async def add_gap(self, seconds: float, reason: str) -> None:
        await self.work(partial(self.stream.skip, seconds, reason))

    async def flush(self) -> None:
        """The turns go at once, and the words as they are recognised."""
        unflushed, self.unflushed = self.unflushed, False
        await self.work(self.stream.flush if unflushed else self.stream.poll)

    async def work(self, step: Callable[[], list[Event]]) -> None:
        """Take a step of the stream, count its cost, and pass its events on."""
        client, before = self.client, time.perf_counter()
        self.deliver(events := step())
        seconds = time.perf_counter() - before
        self.cost.add(seconds, self._untimed_audio, client.received + len(events))
        self.cost.words_behind = self.stream.words_behind
        self._untimed_audio, client.received = 0.0, 0
        await client.send()
        await client.share(seconds)

    async def finish(self, cut_short: str | None = None) -> None:
        """The last turns, the last words, marks for any that do not come, and `end`."""
        stream, deadline = self.stream, time.monotonic() + (LAST_WORDS if cut_short else math.inf)
        self.deliver(stream.finish())
        while not (stream.done or stream.words_failed) and time.monotonic() < deadline:
            await self.client.try_to_send()
            await asyncio.sleep(POLL)
            if not stream.words_failed:
                self.deliver(stream.last_words())
        self.deliver(stream.end(cut_short or (RECOGNISER_FAILED if stream.words_failed else None)))
        if stream.words_failed and not cut_short:
            stream.last_words()  # which raises the error

    async def _attend(self) -> None:
        """No message has come for a while."""
        if self.unflushed and time.monotonic() - self.client.audio_at >= self.flush_after:
            await self.flush()
        else:
            await self.work(self.stream.poll)
