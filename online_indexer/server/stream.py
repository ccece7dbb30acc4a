"""A `streaming.Stream` that takes raw bytes, and that never blocks the event loop."""

import asyncio
import math
from dataclasses import replace
from datetime import datetime
from typing import Any

from online_indexer import streaming
from online_indexer.audio.pcm import ENCODINGS, PcmDecoder
from online_indexer.audio.source import check_format
from online_indexer.events import Event, Start
from online_indexer.indexer import Indexer
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.settings import MODEL_FILES
from online_indexer.server.models import Models

MAX_BACKLOG_SECONDS = 60.0  # of audio that waits for the recogniser; the stream is then read no further
POLL_SECONDS = 0.1


class Stream:
    def __init__(self, models: Models, rate: int, channels: int, encoding: str, **settings: Any) -> None:
        check_format("the stream", rate, channels)
        if encoding not in ENCODINGS:
            raise IndexerError(f"encoding must be one of {', '.join(ENCODINGS)}, not {encoding!r:.40}")
        self._models, self._rate, self._channels = models, rate, channels
        self._decoder = PcmDecoder(encoding, channels)
        self._use(models.indexer(rate, **settings))
        self.bytes_per_second = rate * self._decoder.frame_bytes

    def start(self, source: str) -> Start:
        """It names none of the server's files."""
        start = self._stream.start(source, datetime.now().astimezone(), channels=self._channels)
        return replace(start, settings={key: value for key, value in start.settings.items() if key not in MODEL_FILES})

    def resume(self, snapshot: bytes) -> None:
        indexer = self._models.restore(snapshot)
        if indexer.sample_rate != self._rate:
            raise IndexerError(
                f"the snapshot is of a stream at {indexer.sample_rate} Hz, not {self._rate}: connect with its rate"
            )
        self._stream.close()
        self._use(indexer)

    def push(self, data: bytes) -> list[Event]:
        if (transcriber := self._stream.transcriber) and transcriber.failed:
            self._stream.last_words(timeout=0)  # which raises its error
        return self._stream.push(self._decoder.decode(data))

    def skip(self, seconds: float, reason: str) -> list[Event]:
        return self._stream.skip(seconds, reason)

    async def finish(self, cut_short: str | None = None, patience: float = math.inf) -> list[Event]:
        """The last turns, the words that come within `patience` seconds, marks for any that do not, and `End`."""
        events = [*self._stream.finish(), *await self._last_words(patience)]
        return [*events, *self._stream.give_up_words(), self._stream.end(cut_short)]

    async def suspend(self, patience: float) -> list[Event]:
        """The words that come within `patience` seconds. The indexer is left as it is, for a snapshot."""
        self._stream.flush_words()
        return await self._last_words(patience)

    @property
    def words_behind(self) -> bool:
        return self._stream.transcriber is not None and self._stream.transcriber.behind

    @property
    def congested(self) -> bool:
        """Whether the caller must wait before it pushes more."""
        return self._stream.transcriber is not None and self._stream.transcriber.backlog > MAX_BACKLOG_SECONDS

    async def close(self) -> None:
        if self._stream.transcriber:
            await asyncio.to_thread(self._stream.close)

    def _use(self, indexer: Indexer) -> None:
        self.indexer = indexer
        self._stream = streaming.Stream(indexer, self._models.recogniser)

    async def _last_words(self, patience: float) -> list[Event]:
        words: list[Event] = []
        while not self._stream.done and patience > 0:
            await asyncio.sleep(POLL_SECONDS)
            words += self._stream.last_words(timeout=0)
            patience -= POLL_SECONDS
        return words
