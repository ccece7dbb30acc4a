"""The speech of those who are named during a meeting, held in memory until they are enrolled at its end."""

from collections import deque
from collections.abc import Iterable

import numpy as np

from online_indexer.audio.source import Block, Loss
from online_indexer.events import Edit, End, Event, Speaker, Turn
from online_indexer.frontend.routing import ChannelRouter
from online_indexer.library.speech import Speech, alone, excerpt, speech_in
from online_indexer.output.timeline import Timeline
from online_indexer.output.turns import main_channels
from online_indexer.runtime.clock import RATE

RECALL = 300  # seconds of the stream that are held
REVISIT = 60  # seconds after which the named speakers' turns are cut out again
PLENTY = 60 * RATE  # samples of one speaker
MOST_CHANNELS = 8  # that are held apart; of more, only the mix is held


class _Tape:
    """The last few minutes of one signal, at 16 kHz."""

    def __init__(self, sample_rate: int, start: int = 0) -> None:
        self._rate, self._router = sample_rate, ChannelRouter(sample_rate, hop=0.25, mode="mix")
        self.hops: deque[np.ndarray] = deque()
        self.first = self.last = start  # samples into the stream

    def record(self, audio: Block | Loss) -> None:
        if isinstance(audio, Loss):
            silence = np.broadcast_to(np.float32(0), round(audio.frames * RATE / self._rate))
            hops = [self._router.flush().mix, silence]
        else:
            hops = [hop.mix for hop in self._router.push(audio)]
        self.hops += hops
        self.last += sum(map(len, hops))
        while self.last - self.first > RECALL * RATE:
            self.first += len(self.hops.popleft())


class EnrolmentBuffer:
    """Nothing is written before the end, so a mistyped name can be mended and late corrections of turns count.

    A speaker who has a channel is learnt from that channel alone, without the others' noise and echo.
    """

    def __init__(self, sample_rate: int) -> None:
        self._rate, self._mix = sample_rate, _Tape(sample_rate)
        self._channels: dict[int, _Tape] = {}  # counted from 1
        self._revisited = 0  # samples into the stream
        self._names: dict[str, str] = {}
        self._cuttings: dict[str, np.ndarray] = {}

    def record(self, audio: Block | Loss) -> None:
        if not (self._channels or isinstance(audio, Loss)) and audio.ndim > 1 and 1 < audio.shape[1] <= MOST_CHANNELS:
            self._channels = {column + 1: _Tape(self._rate, self._mix.last) for column in range(audio.shape[1])}
        self._mix.record(audio)
        for channel, tape in self._channels.items():
            tape.record(audio if isinstance(audio, Loss) else audio[:, channel - 1 : channel])

    def follow(self, events: Iterable[Event], timeline: Timeline) -> None:
        """Take note of events that the timeline has just applied."""
        due = self._mix.last - self._revisited >= REVISIT * RATE
        for event in events:
            match event:
                case (
                    Speaker(speaker=speaker, state="named", name=str(name))
                    | Edit(action="name", speaker=str(speaker), name=str(name))
                ):
                    self._names[speaker], due = name, True
                case (
                    Speaker(speaker=speaker, state="merged", into=str(into))
                    | Edit(action="merge", speaker=str(speaker), into=str(into))
                ):
                    self._hand_over(speaker, into, timeline)
                    due = True
                case End():
                    due = True
        if due:
            self._revisited = self._mix.last
            turns = timeline.between(self._mix.first / RATE, timeline.duration)
            for speaker in self._names.keys() & timeline.totals.keys():
                cutting = self._speech_of(speaker, turns)[-2 * PLENTY :].copy()
                if not self._mix.first or len(cutting) >= min(len(self._cuttings.get(speaker, ())), PLENTY):
                    self._cuttings[speaker] = cutting

    def _speech_of(self, speaker: str, turns: list[Turn]) -> np.ndarray:
        own = main_channels(turns).get(speaker, 0)
        if own in self._channels:
            turns = [turn for turn in turns if turn.speaker != speaker or turn.channel in (None, own)]
        tape = self._channels.get(own, self._mix)
        return excerpt(tape.hops, alone(turns, speaker, since=tape.first / RATE))

    def _hand_over(self, speaker: str, into: str, timeline: Timeline) -> None:
        """A merged label may go to someone else, who must not be enrolled under its name."""
        name, cutting = self._names.pop(speaker, None), self._cuttings.pop(speaker, None)
        if name and timeline.name_of(into) in (None, name):
            self._names.setdefault(into, name)
            if cutting is not None:
                self._cuttings.setdefault(into, cutting)

    def named(self) -> list[tuple[str, Speech]]:
        nothing = np.empty(0, np.float32)
        return [(name, speech_in(self._cuttings.get(speaker, nothing))) for speaker, name in self._names.items()]
