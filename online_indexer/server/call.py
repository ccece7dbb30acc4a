"""A phone call: tracks of timestamped µ-law packets in, one log out.

Each track has an indexer of its own, so a voice on one is never taken for a voice on the other, and both may speak at
once. Speakers and turns are numbered across the call.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from online_indexer.events import End, Event, Gap, Label, Speaker, Turn
from online_indexer.output.log import to_line
from online_indexer.server.models import Models
from online_indexer.server.stream import Stream

RATE = 8000  # samples a second, of one byte each; positions below are in samples
SILENCE = b"\xff"
JITTER = 160  # a timestamp that is off by less than a packet is only inexact
BATCH = 400  # packets are decoded 50 ms at a time
SHORTEST_GAP = 1600  # a shorter hole is filled with silence
PAUSE = 8000  # a track that is this far behind has stopped sending, so its last turn is closed
LOST = "no audio came from Twilio"


@dataclass
class _Track:
    name: str
    stream: Stream
    end: int = 0  # the position after its last sample
    held: bytearray = field(default_factory=bytearray)
    running: bool = False
    turns: dict[int, int] = field(default_factory=dict)  # the call's id for each of its own


class Call:
    """Its methods return lines of the log. Those that come from one track say which."""

    def __init__(self, models: Models, tracks: Iterable[str], **settings: Any) -> None:
        self._tracks = {name: _Track(name, Stream(models, RATE, 1, "mulaw", **settings)) for name in tracks}
        self.streams = [track.stream for track in self._tracks.values()]
        self._speakers: dict[tuple[str, str], str] = {}
        self._end = 0

    @property
    def seconds(self) -> float:
        return self._end / RATE

    def start(self, source: str) -> str:
        start = self.streams[0].start(source)
        return to_line(replace(start, settings=start.settings | {"tracks": list(self._tracks)}))[:-1]

    def hear(self, name: str, position: int, packet: bytes) -> list[str]:
        """Audio for a time that its track has passed is dropped, as it is a repeat or too late."""
        track, lines = self._tracks[name], []
        if position - self._end >= SHORTEST_GAP:  # on every track
            lines += [line for each in self._tracks.values() for line in self._pause(each)]
            lines.append(to_line(Gap(round(self._end / RATE, 3), round(position / RATE, 3), LOST))[:-1])
        if (hole := position - track.end) >= SHORTEST_GAP or (hole > 0 and not track.end):
            lines += self._skip(track, hole)
        elif hole >= JITTER:
            packet = SILENCE * hole + packet
        elif hole <= -JITTER:
            packet = packet[-hole:]
        track.held += packet
        track.end += len(packet)
        track.running |= bool(packet)
        self._end = max(self._end, track.end)
        if len(track.held) >= BATCH:
            lines += self._push(track)
            for other in self._tracks.values():
                lines += self._pause(other) if self._end - other.end > PAUSE else []
        return lines

    async def finish(self, cut_short: str | None, patience: float) -> list[str]:
        """`patience` is the seconds that each track may wait for its last words."""
        lines, ends = [], []
        for track in self._tracks.values():
            lines += self._push(track)
            events = await track.stream.finish(patience=patience)
            lines += self._lines(track, events)
            ends += [event for event in events if isinstance(event, End)]
        speech, speakers = round(sum(end.speech for end in ends), 2), sum(end.speakers for end in ends)
        end = End(round(self.seconds, 3), speech, speakers, sum(end.turns for end in ends), cut_short)
        return [*lines, to_line(end)[:-1]]

    def _push(self, track: _Track) -> list[str]:
        held, track.held = bytes(track.held), bytearray()
        return self._lines(track, track.stream.push(held)) if held else []

    def _pause(self, track: _Track) -> list[str]:
        return self._skip(track, 0) if track.running else []

    def _skip(self, track: _Track, samples: int) -> list[str]:
        track.end += samples
        track.running = False
        return self._push(track) + self._lines(track, track.stream.skip(samples / RATE, LOST))

    def _lines(self, track: _Track, events: list[Event]) -> list[str]:
        """A track's own gaps and end are not the call's."""
        kept = (self._renumbered(track, event) for event in events if not isinstance(event, Gap | End))
        return [json.dumps(json.loads(to_line(event)) | {"track": track.name}) for event in kept]

    def _renumbered(self, track: _Track, event: Event) -> Event:
        def speaker(label: str) -> str:
            return self._speakers.setdefault((track.name, label), f"S{len(self._speakers) + 1}")

        match event:
            case Label():
                return replace(event, speaker=speaker(event.speaker))
            case Speaker():
                return replace(event, speaker=speaker(event.speaker), into=event.into and speaker(event.into))
            case Turn():
                number = track.turns.setdefault(event.id, 1 + sum(len(each.turns) for each in self._tracks.values()))
                return replace(event, id=number, speaker=speaker(event.speaker))
        return event
