"""Recognition beside a live indexer, on a thread of its own."""

from collections import deque
from threading import Condition, Thread
from typing import Self

import numpy as np

from online_indexer.events import Gap, Word
from online_indexer.frontend.routing import Hop
from online_indexer.runtime.clock import RATE
from online_indexer.words.decoder import Decoder
from online_indexer.words.recogniser import Recogniser

STEP_SECONDS = 2.0  # of new audio between two decodings
BEHIND_SECONDS = 5.0  # audio that has waited longer than this is late


class StreamingTranscriber:
    """One stream's words. Only `finish` waits, and no audio is dropped: it queues in memory, 115 MB an hour.

    A backlog is decoded in long windows, which cost little more than short ones, so the transcriber catches up.
    """

    def __init__(self, recogniser: Recogniser) -> None:
        self._decoder = Decoder(recogniser, recogniser.options.language, beam=1)
        self._changed = Condition()
        self._queue: deque[np.ndarray | Gap] = deque()
        self._words: list[Word] = []
        self._pushed = self._taken = self._decoded = 0  # samples
        self._finishing = self._closed = False
        self._failure: Exception | None = None
        self._thread = Thread(target=self._run, name="transcriber", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def backlog(self) -> float:
        """Seconds of audio that have been pushed and not yet decoded."""
        return (self._pushed - self._decoded) / RATE

    @property
    def behind(self) -> bool:
        return self.backlog > BEHIND_SECONDS

    @property
    def failed(self) -> bool:
        """Whether recognition has stopped with an error, which `finish` raises."""
        return self._failure is not None

    def add(self, hop: Hop) -> None:
        """Take the audio as the indexer hears it."""
        if not hop.signals or self._failure:
            return
        signals = hop.signals.values()
        length = len(hop.signals[min(hop.signals)].samples)
        samples = sum(np.pad(each.samples, (length, 0))[len(each.samples) :] for each in signals)
        with self._changed:
            if 0 in hop.signals and hop.signals[0].first:
                self._queue.append(Gap(0.0, hop.signals[0].start, ""))
            self._queue.append(np.asarray(samples).clip(-8, 8).astype(np.float16))
            self._pushed += length
            if all(signal.last for signal in signals):
                self._queue.append(Gap(hop.end, hop.end, ""))
            self._changed.notify()

    def words(self) -> list[Word]:
        """Those that have been recognised since the last call."""
        with self._changed:
            words, self._words = self._words, []
        return words

    def finish(self, timeout: float | None = None) -> list[Word]:
        """Catch up, and return the remaining words. With a `timeout`, call it again until `finished`.

        If recognition failed, its error is raised here. `words` still returns the words from before it.
        """
        with self._changed:
            self._finishing = True
            self._changed.notify()
        self._thread.join(timeout)
        if self._failure:
            raise self._failure
        return self.words()

    @property
    def finished(self) -> bool:
        return not (self._thread.is_alive() or self._words or self._failure)

    def close(self) -> None:
        """Give up the backlog. It waits only for the window that is being decoded."""
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join()

    def _run(self) -> None:
        try:
            while self._step():
                pass
        except Exception as error:
            self._failure = error

    def _step(self) -> bool:
        """Decode one window, and say whether more may come."""
        with self._changed:
            self._changed.wait_for(self._due)
        gap = None
        while self._queue and not (gap or self._decoder.full):
            if isinstance(item := self._queue.popleft(), Gap):
                gap = item
            else:
                self._decoder.add(item)
                self._taken += len(item)
        if self._closed:
            return False
        last = self._finishing and not self._queue and not self._decoder.full
        words = self._decoder.flush(gap.end if gap else None) if gap or last else self._decoder.decode()
        with self._changed:
            self._words += words
            self._decoded = self._taken
        if not last:
            self._decoder.settle_language()  # after the words, so that it does not delay them
        return not last

    def _due(self) -> bool:
        enough = self._pushed - self._taken >= STEP_SECONDS * RATE or self._decoder.full
        return enough or self._finishing or self._closed or any(isinstance(item, Gap) for item in self._queue)
