"""Puts inputs with clocks of their own side by side, on the computer's clock. It reads no clock and no device itself.

A sound card's clock runs up to a thousandth fast or slow, so two of them can be seconds apart after an hour. The
times at which an input's blocks arrive say where they belong, and each is resampled a little to stay there.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np
import soxr

from online_indexer.audio.gap_detector import STALLED, GapDetector
from online_indexer.audio.ring import Capture
from online_indexer.audio.source import BLOCK_SECONDS, DEVICE_LOST, Block, Dropout, Loss

_LATE_SECONDS = 0.04  # blocks that stay this late follow a hole
_JUMP_SECONDS = 0.03  # a larger error is mended at once, and a smaller one by resampling
_STEERING_SECONDS = 10.0  # the time constant with which resampling removes an error
_LEAST_DROPOUT_SECONDS = 0.25  # a shorter hole in one channel is not reported


class Track:
    """One input's mono samples at the common rate, each with its place in frames after `origin`."""

    def __init__(self, sample_rate: int, origin: float) -> None:
        self.end = 0  # nothing more will come for the frames before this one
        self.reason = STALLED  # for the latest hole
        self._rate, self._origin = sample_rate, origin
        self._pieces: deque[tuple[int, np.ndarray]] = deque()
        self._detector: GapDetector | None = None
        self._resampler: soxr.ResampleStream | None = None
        self._fed = 0.0  # the frame at which the resampler's input so far will end

    @property
    def live(self) -> bool:
        return self._detector is not None

    @property
    def next_sound(self) -> float:
        """The first frame that is held."""
        return self._pieces[0][0] if self._pieces else math.inf

    def add(self, capture: Capture, sample_rate: int) -> None:
        """The rate may change only after `lose`."""
        self._detector = self._detector or GapDetector(sample_rate, jitter=_LATE_SECONDS)
        self._follow(self._detector.add(capture))

    def close(self) -> None:
        """The input has ended, and nothing waits for it any more."""
        if self._detector:
            self._follow(self._detector.flush())
        self._break_off()
        self._detector = None

    def lose(self) -> None:
        """The input has failed. It may come back."""
        self.close()
        self.reason = DEVICE_LOST

    def take(self, start: int, into: np.ndarray) -> bool:
        """Copy the frames from `start` on into an array of zeros, and forget them. Returns whether any were there."""
        stop, found = start + len(into), False
        while self._pieces and self._pieces[0][0] < stop:
            place, samples = self._pieces.popleft()
            if len(part := samples[max(start - place, 0) : stop - place]):
                into[max(place - start, 0) :][: len(part)], found = part, True
            if len(rest := samples[stop - place :]):
                self._pieces.appendleft((stop, rest))
        return found

    def _follow(self, audio: Iterable[Block | Loss]) -> None:
        assert self._detector
        for each in audio:
            assert self._detector.reached is not None
            end = (self._detector.reached - self._origin) * self._rate
            if isinstance(each, Loss):
                self._break_off()
                self.end, self.reason = max(self.end, round(end)), each.reason
            else:
                self._place(each[:, 0], self._detector.sample_rate, end)

    def _place(self, samples: np.ndarray, sample_rate: int, end: float) -> None:
        frames = len(samples) * self._rate / sample_rate
        error = (end - frames - self._fed) / self._rate  # seconds by which the block would come too early
        if not self._resampler or abs(error) > _JUMP_SECONDS:
            self._break_off()
            fastest = sample_rate / (1 - _JUMP_SECONDS / _STEERING_SECONDS)
            self._resampler = soxr.ResampleStream(fastest, self._rate, 1, vr=True)
            self._fed = self.end = round(end - frames)
            error = 0.0
        stretch = 1 + error / _STEERING_SECONDS
        self._resampler.set_io_ratio(sample_rate, self._rate * stretch)
        self._fed += frames * stretch
        self._append(self._resampler.resample_chunk(np.nan_to_num(samples)))

    def _break_off(self) -> None:
        if self._resampler:
            self._append(self._resampler.resample_chunk(np.empty(0, np.float32), last=True))
        self._resampler = None

    def _append(self, samples: np.ndarray) -> None:
        if len(samples):
            self._pieces.append((self.end, samples))
            self.end += len(samples)


class Aligner:
    """Gives blocks with a channel for each track. It waits for every live track, and a lost one is silent."""

    def __init__(self, count: int, sample_rate: int, origin: float) -> None:
        """`origin` is the wall time of the first frame."""
        self.tracks = [Track(sample_rate, origin) for _ in range(count)]
        self._rate, self._origin = sample_rate, origin
        self._frames = round(BLOCK_SECONDS * sample_rate)
        self._given = 0
        self._dropouts: dict[int, Dropout] = {}  # those that still last, by channel

    def ready(self) -> Iterator[Block | Loss | Dropout]:
        """All that is certain. A `Loss` is time in which no track has sound."""
        live = [track for track in self.tracks if track.live]
        horizon = min(track.end for track in live) if live else max(track.end for track in self.tracks)
        while horizon - self._given >= (self._frames if live else 1):
            empty = int(min(horizon, *(track.next_sound for track in self.tracks))) - self._given
            if empty >= self._frames:
                yield from self._loss(empty, (live or self.tracks)[0].reason)
            else:
                yield from self._block(min(self._frames, horizon - self._given))

    def lose_until(self, time: float) -> Iterator[Loss | Dropout]:
        """Account for the time in which every track is lost, while it lasts."""
        if (frames := round((time - self._origin) * self._rate) - self._given) >= self._frames:
            yield from self._loss(frames, DEVICE_LOST)

    def end_dropouts(self, channels: Iterable[int] | None = None) -> Iterator[Dropout]:
        for channel in list(self._dropouts) if channels is None else channels:
            dropout = self._dropouts.pop(channel, None)
            if dropout and dropout.frames >= _LEAST_DROPOUT_SECONDS * self._rate:
                yield dropout

    def _loss(self, frames: int, reason: str) -> Iterator[Loss | Dropout]:
        yield from self.end_dropouts()
        self._given += frames
        yield Loss(frames, reason)

    def _block(self, frames: int) -> Iterator[Block | Dropout]:
        block = np.zeros((frames, len(self.tracks)), np.float32)
        for channel, track in enumerate(self.tracks, start=1):
            if track.take(self._given, block[:, channel - 1]):
                yield from self.end_dropouts([channel])
            else:
                so_far = self._dropouts.get(channel, Dropout(channel, 0, track.reason))
                self._dropouts[channel] = Dropout(channel, so_far.frames + frames, so_far.reason)
        self._given += frames
        yield block
