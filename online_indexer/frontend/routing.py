"""From a stream's samples to the 16 kHz signals that are analysed: the mix, or one for each separate channel."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from online_indexer.frontend.conditioning import Conditioner, Samples
from online_indexer.frontend.resampling import Resampler
from online_indexer.frontend.separation import BETWEEN, Measured, Separator
from online_indexer.runtime.clock import RATE
from online_indexer.runtime.settings import MAX_CHANNELS
from online_indexer.runtime.state import StateDict, StateReader

_NO_SAMPLES = np.empty(0, np.float32)


class Signal(NamedTuple):
    """The next samples of one signal path."""

    channel: int | None  # counted from 1; None for mono audio and for a mix, or else BETWEEN
    start: float  # the stream time of the first sample, in seconds
    samples: np.ndarray  # 16 kHz mono
    first: bool  # these samples do not continue any earlier ones of the path
    last: bool  # no samples will continue these


class Hop(NamedTuple):
    """What the stream brought in one step.

    Path 0 carries the mix. If the channels prove to be separate, it goes on with the channel that had been the
    loudest, and each other channel gets a path. A new path's first signal may start up to a second before the hop.
    """

    signals: dict[int, Signal]  # by path
    end: float  # the stream time at which the hop ends
    ceded: tuple[tuple[float, float], ...] = ()  # stretches that path 0 carried, and that proved to be another path's
    isolation_db: float = 0.0  # how little the separate channels hear of each other

    @property
    def mix(self) -> np.ndarray:
        """The samples of a router that always mixes."""
        return self.signals[0].samples if self.signals else _NO_SAMPLES


class _Waiting(NamedTuple):
    """A hop that has been measured, but not yet split."""

    end: float
    measured: Measured
    separator: Separator | None


class _Path:
    """The resampler and the clock of one signal path, from its first sample to its last."""

    def __init__(self, sample_rate: int, start: float, channel: int | None) -> None:
        self.resampler, self.start, self.channel = Resampler(sample_rate), start, channel
        self.given = 0  # samples at 16 kHz

    def signal(self, samples: np.ndarray, first: bool, last: bool) -> Signal:
        samples = self.resampler.push(samples) if len(samples) else samples
        if last:
            samples = np.concatenate([samples, self.resampler.flush()])
        start, self.given = self.start + self.given / RATE, self.given + len(samples)
        return Signal(self.channel, start, samples, first, last)


class ChannelRouter:
    """Cuts a stream into hops, whose signals do not depend on how the samples were cut into blocks.

    In the `mode` "auto" the channels are mixed until they prove to be separate. In "separate" each channel is a source
    of its own from the start, and in "mix" they are always mixed. With a `lookahead`, each hop waits for so many
    seconds, so that a channel is known to be separate from its first word. Such a router has no state to save.
    """

    def __init__(self, sample_rate: int, hop: float, mode: str = "auto", lookahead: float = 0.0) -> None:
        self._conditioner = Conditioner(sample_rate, hop)
        self._rate, self._mode = int(sample_rate), mode
        self._separator: Separator | None = None
        self._paths: dict[int, _Path] = {}  # those that are running
        self._waiting: deque[_Waiting] = deque()
        self._lookahead = lookahead
        self._skipped = 0.0  # seconds, in gaps

    @property
    def time(self) -> float:
        """The seconds of stream that the hops so far have used, gaps included."""
        return self._conditioner.seconds + self._skipped

    @property
    def received(self) -> float:
        """The same, with the samples that wait for the next hop."""
        return self.time + self._conditioner.waiting

    @property
    def awaited(self) -> int:
        """The frames that the next hop still needs."""
        return self._conditioner.awaited

    def shorten_hop(self, seconds: float) -> None:
        """Take so much off the hop after the one that `push` has just given."""
        self._conditioner.shorten_hop(seconds)

    def push(self, block: Samples) -> Iterator[Hop]:
        """Each hop that the block completes."""
        for samples in self._conditioner.cut(block):
            self._waiting.append(self._measured(samples))
            while self._waiting and self._is_due(self._waiting[0]):
                yield self._hop(self._waiting.popleft(), last=False)

    def drain(self) -> Iterator[Hop]:
        """The hops that wait for the lookahead. This must come before `flush`."""
        while self._waiting:
            yield self._hop(self._waiting.popleft(), last=False)

    def flush(self, gap: float = 0.0) -> Hop:
        """The samples that are still held, as a hop in which every path ends. What follows is `gap` seconds later."""
        hop = self._hop(self._measured(self._conditioner.rest()), last=True)
        if self._separator:
            self._separator.interrupt()
        self._skipped += gap
        return hop

    def _is_due(self, waiting: _Waiting) -> bool:
        return not waiting.separator or self.time - waiting.end >= self._lookahead

    def _measured(self, samples: np.ndarray) -> _Waiting:
        if not len(samples):
            return _Waiting(self.time, Measured(samples, None, None), None)
        channels, declared = 1 if self._mode == "mix" else samples.shape[1], self._mode == "separate"
        if channels != (self._separator.channels if self._separator else 1):
            self._separator = Separator(self._rate, channels, declared) if channels > 1 else None
        mix = None if self._separator and declared else self._conditioner.mono(samples)
        measured = self._separator.measure(samples, mix) if self._separator else Measured(samples, mix, None)
        return _Waiting(self.time, measured, self._separator)

    def _hop(self, waiting: _Waiting, last: bool) -> Hop:
        end, measured, separator = waiting
        separated = {} if measured.mix is None else {0: measured.mix}
        if separator:
            separated = separator.split(measured, lead_in=not self._lookahead)
        is_mixed, length = separated.get(0) is measured.mix, len(measured.samples)
        signals, ceded = {}, []
        for number in sorted({*separated, *self._paths}):
            own, first = separated.get(number, _NO_SAMPLES), number not in self._paths
            if first:
                self._paths[number] = _Path(self._rate, max(end - len(own) / self._rate, 0.0), None)
                if number and (is_mixed or len(own) > length):
                    ceded.append((self._paths[number].start, end - (0 if is_mixed else length / self._rate)))
            if number in separated:
                self._paths[number].channel = separator.channel_of(number) if separator else None
            signals[number] = self._paths[number].signal(own, first, last or number not in separated)
            if signals[number].last:
                del self._paths[number]
        return Hop(signals, end, tuple(ceded), separator.isolation_db if separator else 0.0)

    def state_dict(self) -> StateDict:
        return {
            "conditioner": self._conditioner.state_dict(),
            "separator": self._separator and self._separator.state_dict(),
            "skipped": self._skipped,
            "paths": [
                {
                    "number": number,
                    "start": path.start,
                    "channel": path.channel or 0,
                    "given": path.given,
                    "resampler": path.resampler.state_dict(),
                }
                for number, path in self._paths.items()
            ],
        }

    def load_state_dict(self, state: StateReader) -> None:
        self._conditioner.load_state_dict(state.part("conditioner"))
        self._skipped = state.number("skipped", low=0)
        if state.has("separator"):
            saved = state.part("separator")
            self._separator = Separator(
                self._rate, saved.integer("channels", 2, MAX_CHANNELS), self._mode == "separate"
            )
            self._separator.load_state_dict(saved)
        for saved in state.parts("paths", BETWEEN):
            channel = saved.integer("channel", high=BETWEEN) or None
            path = _Path(self._rate, saved.number("start", 0, self.time), channel)
            path.given = saved.integer("given")
            path.resampler.load_state_dict(saved.part("resampler"))
            self._paths[saved.integer("number", high=BETWEEN)] = path


def mixed(blocks: Iterable[np.ndarray], sample_rate: int, hop_seconds: float = 0.8) -> Iterator[np.ndarray]:
    """A whole stream of blocks as one 16 kHz mono signal."""
    router = ChannelRouter(sample_rate, hop_seconds, mode="mix")
    for block in blocks:
        for hop in router.push(block):
            yield hop.mix
    yield router.flush().mix
