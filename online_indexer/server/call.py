"""Lines up the tracks of a phone call: timestamped µ-law packets in, the interleaved audio of one stream out.

Positions are in samples from the start of the call, and a sample is one byte.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from online_indexer.runtime.errors import IndexerError

RATE = 8000
SILENCE = b"\xff"

# In samples:
JITTER = 160  # a timestamp that is off by less than a packet is only inexact
BATCH = 400  # audio is handed on in multiples of this
LONGEST_BLOCK = 10 * BATCH
SHORTEST_GAP = 1600  # a shorter hole is filled with silence
MARGIN = 800  # that is left for a track which has stopped, in case it starts again
MOST_LAG = 4 * RATE  # that is left for it besides, if it was behind when it stopped
MAX_SKEW = 60 * RATE  # by which one track may be behind the other
LAST_JUMP = 60 * RATE  # that the very last packets of a track may make, with none to confirm it
LONGEST_CALL = 48 * 3600 * RATE  # twice what Twilio allows

PATIENCE_SECONDS = 2.0  # without a packet, after which a track has stopped
FIRST_PATIENCE_SECONDS = 4.0  # the same before its first packet
CONFIRMING_PACKETS = 5  # that must agree on a jump ahead, before it is believed
CONFIRMING_SUDDEN = 250  # the same if the jump is ahead of the clock, by more than CLOCK_SLACK_SECONDS
CLOCK_SLACK_SECONDS = 1.0


class Packet(NamedTuple):
    position: int
    samples: bytes


class Hole(NamedTuple):
    """A stretch in which no track has audio."""

    samples: int


class Late(NamedTuple):
    """Audio of one track that came after the call had gone on without it."""

    track: str
    start: int
    end: int


@dataclass
class _Run:
    """Audio without a hole."""

    start: int
    samples: bytearray

    @property
    def end(self) -> int:
        return self.start + len(self.samples)


@dataclass
class _Track:
    due_at: float  # on the clock; if no packet has come by then, the track has stopped
    runs: deque[_Run] = field(default_factory=deque)  # that have not been handed on
    end: int = 0  # the position after its last sample
    lag: int = 0  # behind the call, at its last packet
    doubtful: list[Packet] = field(default_factory=list)  # stamped far ahead of the others
    late: tuple[int, int] | None = None


class Call:
    """Audio is handed on once every track has reached it, unless a track has stopped sending."""

    def __init__(self, tracks: Sequence[str], now: float) -> None:
        self._tracks = {name: _Track(now + FIRST_PATIENCE_SECONDS) for name in tracks}
        self._end = 0  # of the track that is furthest on
        self._position = 0  # up to which audio has been handed on
        self._late: list[Late] = []
        self._began_at = now  # the earliest time on the clock at which the believed packets put the start of the call

    def add(self, name: str, packet: Packet, now: float) -> None:
        track = self._tracks[name]
        track.due_at = now + PATIENCE_SECONDS
        misstamped: list[Packet] = []
        while track.doubtful and track.doubtful[-1].position > packet.position + SHORTEST_GAP:
            misstamped.insert(0, track.doubtful.pop())
        if misstamped:
            self._place_before(track, misstamped, packet.position)
        if track.doubtful or packet.position - track.end >= SHORTEST_GAP:
            track.doubtful.append(packet)
            while _follows(track) or self._is_confirmed(track.doubtful, now):
                self._place(track, track.doubtful.pop(0))
        else:
            self._place(track, packet)
        self._began_at = min(self._began_at, now - self._end / RATE)
        if not track.doubtful:
            track.lag = min(self._end - track.end, MOST_LAG)
        if track.late and track.end > self._position:
            self._report_late(name)

    def ready(self, now: float) -> Iterator[bytes | Hole | Late]:
        """What no track will add to."""
        until = self._end
        for track in self._tracks.values():
            stopped = now > track.due_at
            while stopped and track.doubtful and track.doubtful[0].position < self._end:  # the other track confirms it
                self._place(track, track.doubtful.pop(0))
            until = min(until, max(track.end, self._end - (track.lag + MARGIN if stopped else MAX_SKEW)))
        return self._until(until - until % BATCH)

    def pause(self) -> Iterator[bytes | Hole | Late]:
        """All that would be ready if every track had stopped."""
        return self._until(min(max(track.end, self._end - track.lag) for track in self._tracks.values()))

    def finish(self) -> Iterator[bytes | Hole | Late]:
        for name, track in self._tracks.items():
            for position, samples in track.doubtful:
                self._place(track, Packet(position if position - self._end <= LAST_JUMP else track.end, samples))
            track.doubtful = []
            if track.late:
                self._report_late(name)
        return self._until(self._end)

    def _is_confirmed(self, doubtful: list[Packet], now: float) -> bool:
        """A true hole takes as long as it lasts. Past a jump that took no time, the timestamps may yet come back."""
        if len(doubtful) < CONFIRMING_PACKETS:
            return False
        sudden = doubtful[0].position / RATE > now - self._began_at + CLOCK_SLACK_SECONDS
        if sudden and len(doubtful) < CONFIRMING_SUDDEN:
            return False
        if doubtful[0].position > LONGEST_CALL:
            raise IndexerError('"timestamp" must be the milliseconds since the stream began, up to 48 hours')
        return True

    def _place(self, track: _Track, packet: Packet) -> None:
        """Audio for a time that its track has passed is dropped, as it is a repeat."""
        start, samples = packet
        if abs(start - track.end) < JITTER and track.end:
            start = track.end
        first, end = max(start, track.end), start + len(samples)
        if first >= end:
            return
        if first < self._position:
            track.late = (track.late[0] if track.late else first), min(end, self._position)
            first = min(self._position, end)
        if track.runs and track.runs[-1].end == first:
            track.runs[-1].samples += samples[first - start :]
        elif first < end:
            track.runs.append(_Run(first, bytearray(samples[first - start :])))
        track.end, self._end = end, max(self._end, end)

    def _place_before(self, track: _Track, packets: list[Packet], position: int) -> None:
        """Packets with wrong timestamps belong where they came, if the next packet leaves room for them."""
        samples = b"".join(packet.samples for packet in packets)
        if not track.doubtful and position - track.end > len(samples) - JITTER:
            self._place(track, Packet(track.end, samples))

    def _report_late(self, name: str) -> None:
        track = self._tracks[name]
        assert track.late
        if track.late[1] - track.late[0] >= SHORTEST_GAP:
            self._late.append(Late(name, *track.late))
        track.late = None

    def _until(self, until: int) -> Iterator[bytes | Hole | Late]:
        while self._late:
            yield self._late.pop(0)
        while self._position < until:
            firsts = [track.runs[0] for track in self._tracks.values() if track.runs]
            earliest = min(firsts, key=lambda run: run.start)
            if earliest.start >= until:
                return
            if (hole := earliest.start - self._position) >= SHORTEST_GAP:
                self._position = earliest.start
                yield Hole(hole)
            else:
                yield self._block(min(until, earliest.end, self._position + LONGEST_BLOCK))

    def _block(self, end: int) -> bytes:
        """The interleaved audio up to `end`, with silence where a track has none."""
        start, self._position, channels = self._position, end, len(self._tracks)
        block = bytearray(SILENCE * (channels * (end - start)))
        for channel, track in enumerate(self._tracks.values()):
            while track.runs and (run := track.runs[0]).start < end:
                taken, offset = min(run.end, end) - run.start, run.start - start
                block[offset * channels + channel : (offset + taken) * channels : channels] = run.samples[:taken]
                del run.samples[:taken]
                run.start += taken
                if not run.samples:
                    track.runs.popleft()
        return bytes(block)


def _follows(track: _Track) -> bool:
    """Whether the first doubtful packet needs no jump any more."""
    return bool(track.doubtful) and track.doubtful[0].position - track.end < SHORTEST_GAP
