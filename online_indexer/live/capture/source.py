"""Several inputs as one source, which goes on for as long as any of them does."""

import time
from collections.abc import Generator, Iterator, Sequence

from online_indexer.audio.source import BLOCK_SECONDS, Block, Dropout, Kind, Loss, Part
from online_indexer.live.capture.alignment import Aligner, Track
from online_indexer.live.capture.feed import Feed, WallClock
from online_indexer.live.capture.inputs import Input
from online_indexer.runtime.errors import IndexerError

_POLL_SECONDS = 0.02
_DEAD_SECONDS = 1.5  # without a block, after which an input is lost. The others' labels wait as long
_WAKING_SECONDS = 15.0  # for a process to start and its device to send
_REOPEN_SECONDS = 2.0


class _Line:
    """An input and its present feed, if it has one. Polls are counted, not time, as we may be the one who stalls."""

    def __init__(self, wanted: Input) -> None:
        self.wanted = wanted
        self.feed: Feed | None = None
        self.patience = 0.0  # seconds of polls until its feed is given up, or until the next one is tried

    def hang_up(self) -> None:
        if self.feed:
            self.feed.close()
        self.feed, self.patience = None, _REOPEN_SECONDS


class CombinedSource:
    """Each input is mixed to one channel. They are open while `stream` runs.

    One that is lost is silent, and is reopened when it returns. The stream fails once all have been lost for `retry`
    seconds.
    """

    def __init__(self, inputs: Sequence[Input], retry: float = 0.0, sample_rate: int | None = None) -> None:
        self.name = " + ".join(each.name for each in inputs)
        self.kind: Kind = "device"
        self.sample_rate = sample_rate or max(each.sample_rate for each in inputs)
        self.channels = len(inputs)
        self.parts = [Part(each.name, each.label, each.is_microphone) for each in inputs]
        self.duration: float | None = None
        self.paused = self.stopped = False
        self.trouble: str | None = None
        self._lines = [_Line(each) for each in inputs]
        self._retry, self._clock = retry, WallClock()

    @property
    def backlog(self) -> float:
        return max((line.feed.backlog for line in self._lines if line.feed), default=0.0)

    def stream(self) -> Generator[Block | Loss | Dropout | None]:
        try:
            for line in self._lines:  # in turn, as a device is busy while another process is listing the devices
                yield from self._wake(line)
            if not self.stopped:
                yield from self._listen(self._aligner())
        finally:
            for line in self._lines:
                line.hang_up()

    def _open(self, line: _Line) -> Feed:
        line.feed, line.patience = Feed(line.wanted, self._clock, lambda: self.paused), _WAKING_SECONDS
        return line.feed

    def _wake(self, line: _Line) -> Iterator[None]:
        feed = self._open(line)
        while not (feed.backlog or self.stopped):
            if feed.ended or line.patience <= 0:
                raise feed.failure or IndexerError(f"{line.wanted.name} sends no audio: check its connection")
            line.patience -= _POLL_SECONDS
            time.sleep(_POLL_SECONDS)
            yield None

    def _aligner(self) -> Aligner:
        """The run begins now that every input sends."""
        aligner = Aligner(self.channels, self.sample_rate, self._clock.now())
        for line, track in zip(self._lines, aligner.tracks, strict=True):
            while self._read(line, track):
                pass
        return aligner

    def _listen(self, aligner: Aligner) -> Iterator[Block | Loss | Dropout | None]:
        pairs = list(zip(self._lines, aligner.tracks, strict=True))
        last_heard = self._clock.now()
        while not self.stopped:
            if sum(self._read(line, track) for line, track in pairs):
                last_heard = self._clock.now()
            else:
                time.sleep(_POLL_SECONDS)
                for line in self._lines:
                    line.patience -= _POLL_SECONDS
                yield None
            for line, track in pairs:
                self._look_after(line, track)
            yield from aligner.ready()
            lost = [line.wanted.name for line, track in pairs if not track.live]
            self.trouble = f"Lost {' and '.join(lost)}; trying to reopen" if lost else None
            if len(lost) == len(pairs):
                yield from aligner.lose_until(self._clock.now())
                if self._clock.now() - last_heard >= self._retry:
                    self.trouble = None
                    raise IndexerError(
                        f"every source was lost and not back within {self._retry:g} s: check their connections"
                    )
        yield from self._drain(aligner)

    def _read(self, line: _Line, track: Track) -> bool:
        if line.feed and (capture := line.feed.read()):
            track.add(capture, line.feed.sample_rate)
            line.patience = _DEAD_SECONDS
            return True
        return False

    def _look_after(self, line: _Line, track: Track) -> None:
        if line.feed and (line.feed.ended or line.patience <= 0):
            line.hang_up()
            track.lose()
        elif line.patience <= 0:
            self._open(line)

    def _drain(self, aligner: Aligner) -> Iterator[Block | Loss | Dropout]:
        """Hand over what was captured before the stop."""
        time.sleep(BLOCK_SECONDS)  # the last block is on its way
        for line in self._lines:
            if line.feed:
                line.feed.stop()
        for line, track in zip(self._lines, aligner.tracks, strict=True):
            while line.feed and not line.feed.ended:
                if not self._read(line, track):
                    time.sleep(_POLL_SECONDS)
            track.close()
        yield from aligner.ready()
        yield from aligner.end_dropouts()
