"""A `streaming.Stream` that takes raw bytes, can be resumed with its words, and never blocks the event loop."""

import asyncio
from dataclasses import replace
from datetime import datetime

from online_indexer import streaming
from online_indexer.audio.pcm import PcmDecoder
from online_indexer.events import Event, Start
from online_indexer.indexer import Indexer
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.settings import MODEL_FILES, Settings
from online_indexer.runtime.state import StateDict, StateReader
from online_indexer.server.formats import AudioFormat
from online_indexer.server.models import Models

MAX_BACKLOG_SECONDS = 60.0  # of audio that waits for the recogniser; the stream is then read no further


class Stream:
    """The indexer works once a hop, so bytes are only collected until then: `add` them while there is `room`.

    To end it, call `finish`, then `last_words` until it is `done` or has taken too long, and then `end`.
    """

    def __init__(self, models: Models, audio: AudioFormat, settings: Settings) -> None:
        self._models, self.audio = models, audio
        self._decoder = PcmDecoder(audio.encoding, audio.channels)
        self._held = bytearray()
        self._undecoded = 0  # bytes: those, and the beginning of a frame that the decoder holds
        self._use(models.indexer(audio.rate, settings))
        self.bytes_per_second = audio.rate * self._decoder.frame_bytes

    def start(self, source: str, **facts: object) -> Start:
        """It names none of the server's files."""
        start = self._stream.start(source, datetime.now().astimezone(), channels=self.audio.channels, **facts)
        return replace(start, settings={key: value for key, value in start.settings.items() if key not in MODEL_FILES})

    @property
    def room(self) -> int:
        """The bytes that the indexer's next hop still needs."""
        return self.indexer.awaited * self._decoder.frame_bytes - self._undecoded

    def add(self, data: bytes) -> None:
        """Take at most `room` bytes."""
        self._held += data
        self._undecoded += len(data)

    def push(self) -> list[Event]:
        """Give the indexer the bytes that were added. This makes room again."""
        if self.words_failed:
            self.last_words()  # which raises the error
        block = self._decoder.decode(bytes(self._held))
        self._held.clear()
        self._undecoded %= self._decoder.frame_bytes
        return self._stream.push(block) if len(block) else self._stream.poll()

    def poll(self) -> list[Event]:
        return self._stream.poll()

    def flush(self) -> list[Event]:
        with self._stream.at_once():
            return [*self.push(), *self._stream.flush()]

    def skip(self, seconds: float, reason: str) -> list[Event]:
        with self._stream.at_once():
            return [*self.push(), *self._stream.skip(seconds, reason)]

    def finish(self) -> list[Event]:
        with self._stream.at_once():
            return [*([] if self.words_failed else self.push()), *self._stream.finish()]

    def last_words(self) -> list[Event]:
        return self._stream.last_words(timeout=0)

    def end(self, cut_short: str | None) -> list[Event]:
        """Marks for any words that have not come, and `End`."""
        return [*self._stream.give_up_words(), self._stream.end(cut_short)]

    def words_state(self) -> StateDict | None:
        """The audio whose words have not been given yet. With the indexer's snapshot, it is all that a stream knows."""
        return self._stream.transcriber.state_dict() if self._stream.transcriber else None

    def resume(self, snapshot: bytes, words: StateReader | None) -> None:
        indexer = self._models.restore(snapshot)
        if indexer.sample_rate != self.audio.rate:
            raise IndexerError(
                f"the snapshot is of a stream at {indexer.sample_rate} Hz, not {self.audio.rate}: connect with its rate"
            )
        self.audio.check_mode(indexer.settings.channel_mode)
        self._stream.close()
        self._use(indexer)
        if words and self._stream.transcriber:
            self._stream.transcriber.load_state_dict(words)

    @property
    def has_words(self) -> bool:
        return self._stream.transcriber is not None

    @property
    def words_until(self) -> float:
        return self._stream.words_until

    @property
    def done(self) -> bool:
        return self._stream.done

    @property
    def words_failed(self) -> bool:
        return self._stream.transcriber is not None and self._stream.transcriber.failed

    @property
    def words_behind(self) -> bool:
        return self._stream.transcriber is not None and self._stream.transcriber.behind

    @property
    def congested(self) -> bool:
        """Whether the caller must wait before it adds more."""
        return self._stream.transcriber is not None and self._stream.transcriber.backlog > MAX_BACKLOG_SECONDS

    async def close(self) -> None:
        if self._stream.transcriber:
            await asyncio.to_thread(self._stream.close)

    def _use(self, indexer: Indexer) -> None:
        self.indexer = indexer
        self._stream = streaming.Stream(indexer, self._models.recogniser)
