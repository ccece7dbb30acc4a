"""One stream of raw audio: its indexer and, if the server transcribes, its words."""

import asyncio
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Any

import numpy as np

from online_indexer.audio.converter import Converter
from online_indexer.audio.pcm import ENCODINGS, PcmDecoder
from online_indexer.audio.source import check_format
from online_indexer.events import LOG_FORMAT, End, Event, Gap, Start
from online_indexer.runtime.clock import RATE
from online_indexer.runtime.errors import IndexerError
from online_indexer.server.models import Models, stream_settings

if TYPE_CHECKING:
    from online_indexer.words.streaming import StreamingTranscriber

MAX_BACKLOG_SECONDS = 60.0  # of audio that waits for the recogniser; the stream is then read no further
POLL_SECONDS = 0.1


class Stream:
    def __init__(self, models: Models, rate: int, channels: int, encoding: str, **settings: Any) -> None:
        check_format("the stream", rate, channels)
        if encoding not in ENCODINGS:
            raise IndexerError(f"encoding must be one of {', '.join(ENCODINGS)}, not {encoding!r:.40}")
        self._models, self._rate, self._channels = models, rate, channels
        self._decoder = PcmDecoder(encoding, channels)
        self._converter = Converter(RATE, 1)
        self._transcriber: StreamingTranscriber | None = None
        self.indexer = models.indexer(rate, **settings)
        self.bytes_per_second = rate * self._decoder.frame_bytes

    def start(self, source: str) -> Start:
        """It names none of the server's files."""
        settings = stream_settings(self.indexer.settings) | {"sample_rate": self._rate, "channels": self._channels}
        now = datetime.now().astimezone().isoformat(timespec="milliseconds")
        return Start(LOG_FORMAT, now, source, self._models.options.settings.engine, settings)

    def resume(self, snapshot: bytes) -> None:
        indexer = self._models.restore(snapshot)
        if indexer.sample_rate != self._rate:
            raise IndexerError(
                f"the snapshot is of a stream at {indexer.sample_rate} Hz, not {self._rate}: connect with its rate"
            )
        self.indexer = indexer

    def push(self, data: bytes) -> list[Event]:
        block = self._decoder.decode(data)
        if not self._models.recogniser:
            return self.indexer.push(block)
        if self._words().failed:
            self._words().finish(timeout=0)  # which raises its error
        words = self._words().push(self._converter.convert(np.nan_to_num(block).clip(-8, 8), self._rate)[:, 0])
        return [*self.indexer.push(block), *words]

    def skip(self, seconds: float, reason: str) -> list[Event]:
        events = self.indexer.skip(seconds, reason)
        if not self._transcriber:
            return events
        rest = self._converter.flush()[:, 0]
        self._converter = Converter(RATE, 1)
        return [*events, *self._transcriber.push(rest, events)]

    def finish(self, cut_short: str | None = None) -> list[Event]:
        """The last turns and `End`, without waiting for `last_words`."""
        events = self.indexer.finish()
        return [replace(event, cut_short=cut_short) if isinstance(event, End) else event for event in events]

    @property
    def words_behind(self) -> bool:
        return self._transcriber is not None and self._transcriber.behind

    @property
    def congested(self) -> bool:
        """Whether the caller must wait before it pushes more."""
        return self._transcriber is not None and self._transcriber.backlog > MAX_BACKLOG_SECONDS

    async def last_words(self, patience: float = np.inf) -> list[Event]:
        """Wait at most `patience` seconds for the recogniser to catch up. No audio may follow."""
        words: list[Event] = []
        if self._transcriber:
            words += self._transcriber.push(self._converter.flush()[:, 0])
            while not self._transcriber.finished and patience > 0:
                await asyncio.sleep(POLL_SECONDS)
                words += self._transcriber.finish(timeout=0)
                patience -= POLL_SECONDS
        return words

    async def close(self) -> None:
        if self._transcriber:
            await asyncio.to_thread(self._transcriber.close)

    def _words(self) -> "StreamingTranscriber":
        """It starts with the first audio, which after a snapshot or a gap is not at time zero."""
        if not self._transcriber:
            from online_indexer.words.streaming import StreamingTranscriber

            assert self._models.recogniser
            self._transcriber = StreamingTranscriber(self._models.recogniser, self._models.options.language)
            self._transcriber.push(events=[Gap(0.0, self.indexer.received, "")])
        return self._transcriber
