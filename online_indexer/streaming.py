"""A live stream as users get it: an indexer joined to its words, its gaps and its first and last events.

The terminal and the server both drive a `Stream`. They differ in where its audio comes from and where its events go.
"""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Protocol, Self

import numpy as np

from online_indexer.events import End, Event, Start, Status
from online_indexer.output.origin import start_event
from online_indexer.runtime.settings import Settings

if TYPE_CHECKING:
    from online_indexer.words.recogniser import Recogniser
    from online_indexer.words.streaming import StreamingTranscriber


class LiveIndexer(Protocol):
    """An `Indexer`, or one that continues an earlier log."""

    settings: Settings
    sample_rate: int

    @property
    def status(self) -> Status: ...

    @property
    def received(self) -> float: ...

    @property
    def awaited(self) -> int: ...

    def push(self, block: np.ndarray) -> list[Event]: ...

    def skip(self, seconds: float, reason: str) -> list[Event]: ...

    def flush(self) -> list[Event]: ...

    def name(self, speaker: str, name: str) -> list[Event]: ...

    def merge(self, speaker: str, into: str) -> list[Event]: ...

    def finish(self) -> list[Event]: ...


class Stream:
    """Only `last_words` and `close` wait.

    To end a stream, call `finish`, then `last_words` until it is `done` or else `give_up_words`, and then `end`.
    """

    def __init__(self, indexer: LiveIndexer, recogniser: "Recogniser | None" = None) -> None:
        self.indexer = indexer
        self.transcriber: StreamingTranscriber | None = None
        self._end: End | None = None
        if recogniser:
            from online_indexer.words import streaming

            self.transcriber = streaming.StreamingTranscriber(recogniser, indexer.sample_rate, indexer.settings.latency)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(self, source: str, started_at: datetime, **facts: object) -> Start:
        """The log's first event. `facts` about the source, such as its number of `channels`, join the settings."""
        return start_event(started_at, source, self.indexer.settings, sample_rate=self.indexer.sample_rate, **facts)

    def at_once(self) -> AbstractContextManager[object]:
        """Within this, the recogniser waits for all the calls, as for a last `push` and a `flush`."""
        return self.transcriber.at_once() if self.transcriber else nullcontext()

    def push(self, block: np.ndarray) -> list[Event]:
        start, events = self.indexer.received, self.indexer.push(block)
        if self.transcriber:
            self.transcriber.push(block, start, events)
        return self._with_words(events)

    def skip(self, seconds: float, reason: str) -> list[Event]:
        return self._flushed(self.indexer.skip(seconds, reason))

    def flush(self) -> list[Event]:
        """The audio has stopped for now, so the last turns and words must not wait for more of it.

        The turns come at once. The words come from `poll`, and all are in when `words_until` is `indexer.received`.
        """
        return self._flushed(self.indexer.flush())

    @property
    def words_until(self) -> float:
        """Every word that ends by this stream time has been given. So may some later ones, on another channel."""
        return self.transcriber.words_until if self.transcriber else self.indexer.received

    def poll(self) -> list[Event]:
        """The words that have been recognised since the last call of any method."""
        return self._with_words([])

    def finish(self) -> list[Event]:
        """The last turns. No audio may follow."""
        *events, end = self.indexer.finish()
        assert isinstance(end, End)
        self._end = end
        return self._flushed(events)

    @property
    def done(self) -> bool:
        """Whether every word has been given."""
        return not self.transcriber or self.transcriber.finished

    def last_words(self, timeout: float) -> list[Event]:
        """Wait at most `timeout` seconds for the recogniser. If it has failed, its error is raised here."""
        return [*self.transcriber.finish(timeout)] if self.transcriber else []

    def give_up_words(self) -> list[Event]:
        """Wait no longer. These are the words that are ready, and an `Unrecognised` for each turn that is left."""
        return [*self.transcriber.give_up()] if self.transcriber else []

    def end(self, cut_short: str | None = None) -> End:
        """The log's last event, with the cause if the stream stopped before its source was over."""
        assert self._end
        return replace(self._end, cut_short=cut_short)

    def close(self) -> None:
        """Give up any words that are still to be recognised."""
        if self.transcriber:
            self.transcriber.close()

    def _flushed(self, events: list[Event]) -> list[Event]:
        if self.transcriber:
            self.transcriber.flush(self.indexer.received, events)
        return self._with_words(events)

    def _with_words(self, events: list[Event]) -> list[Event]:
        return [*events, *self.transcriber.words()] if self.transcriber else events
