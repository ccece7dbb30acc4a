"""The pipeline: samples in, events out. It has no threads, clock or terminal, and writes no file."""

import math
from pathlib import Path

import numpy as np

from online_indexer.engine import load_engine
from online_indexer.events import End, Event, Gap, Speaker, Status
from online_indexer.frontend.conditioning import Conditioner
from online_indexer.frontend.frame_buffer import FrameBuffer
from online_indexer.roster.identifier import SpeakerIdentifier
from online_indexer.roster.live_labeller import AHEAD, LiveLabeller
from online_indexer.roster.roster import Roster
from online_indexer.roster.segment_embedder import SegmentEmbedder
from online_indexer.roster.turn_tracker import TurnTracker
from online_indexer.runtime.clock import RATE, to_frames
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.settings import Settings
from online_indexer.runtime.threads import OneThread
from online_indexer.segmentation.segment import Segment
from online_indexer.voices.voice_model import VoiceModel

RUN_OUT = np.zeros(RATE // 8, np.float32)  # silence that carries the last sound through every filter


class Indexer:
    """Tells who is speaking in a stream of audio. The answer does not depend on how the stream is cut into pushes."""

    def __init__(
        self,
        sample_rate: int = RATE,
        engine: str = "gmm",
        latency: float = 1.0,
        *,
        speakers: int | None = None,
        max_speakers: int | None = None,
        model: Path | str | None = None,
        segmenter: Path | str | None = None,
        embedder: Path | str | None = None,
        library: Path | str | None = None,
    ) -> None:
        """With the path of a `library`, the people enrolled in it are recognised. It is read now, and never written."""
        self.settings = Settings(engine, latency, speakers, max_speakers, model, segmenter, embedder)
        self._segmenter, voices, tuning = load_engine(self.settings)
        self._conditioner = Conditioner(sample_rate, self._segmenter.hop)
        self._buffer = FrameBuffer()
        self._listener = SegmentEmbedder(voices, self._buffer, tuning)
        self._roster = Roster(voices, tuning, speakers, max_speakers)
        self._announcer = LiveLabeller(self._roster, tuning.bridge)
        self._ledger = TurnTracker(tuning.bridge)
        self._recogniser = _recogniser(library, voices, self._roster) if library else None
        self._one_thread = OneThread()
        self._skipped = 0.0
        self._finished = False

    def push(self, block: np.ndarray) -> list[Event]:
        """Take samples of any length: float or integer, (frames,) or (frames, channels)."""
        self._refuse_if_finished()
        events: list[Event] = []
        for hop in self._conditioner.push(block):
            with self._one_thread:
                self._buffer.record(hop)
                closed = self._segmenter.step(self._buffer)
                due = to_frames(self._time + self._segmenter.hop - self.settings.latency)
                unclosed = self._segmenter.open_segments(self._listener.in_buffer(due + AHEAD))
                events += self._learn(closed, running=bool(unclosed))
                events += self._announcer.announce(due, self._listener.open(unclosed, to_frames(self._time), due))
        return events

    def skip(self, seconds: float, reason: str) -> list[Event]:
        """Say that so much audio was lost or left out. The speakers are kept, and later times stay true."""
        self._refuse_if_finished()
        if not 0 <= seconds < math.inf:
            raise IndexerError(f"seconds must be 0 or more, not {seconds}")
        events = [*self._drain(), *self._announcer.announce(to_frames(self._time), [])]
        start, self._skipped = self._time, self._skipped + seconds
        self._listener.resume(to_frames(self._time))
        return [*events, Gap(round(start, 3), round(self._time, 3), reason)]

    def name(self, speaker: str, name: str) -> list[Event]:
        """Give a speaker a name, in their earlier turns too. Nothing is stored."""
        voice = next((voice for voice in self._roster.speakers if voice.label == speaker), None)
        if voice is None:
            raise IndexerError(f"{speaker} is not an established speaker: let them say a little more")
        voice.name = name
        if self._recogniser:
            self._recogniser.defer(voice)
        return self._follow([Speaker(speaker, "named", name)]) + self._recognise()

    def finish(self) -> list[Event]:
        """Close the last turn, and make a last pass over the recent ones."""
        self._refuse_if_finished()
        self._finished = True
        with self._one_thread:
            events = [*self._drain(), *self._announcer.announce(to_frames(self._time), [])]
            events += self._follow(self._roster.finish()) + self._recognise(final=True)
            events += self._ledger.update(self._roster.utterances, running=False)
        turns = self._ledger.turns
        speech = sum(turn.end - turn.start for turn in turns)
        return [*events, End(round(self._time, 3), round(speech, 2), len({t.speaker for t in turns}), len(turns))]

    @property
    def status(self) -> Status:
        return Status(self._time, self._segmenter.change_score, self._segmenter.change_threshold, self._roster.pool)

    @property
    def _time(self) -> float:
        return self._conditioner.seconds + self._skipped

    def _learn(self, segments: list[Segment], running: bool) -> list[Event]:
        events: list[Event] = []
        for segment in segments:
            events += self._follow(self._roster.add(self._listener.closed(segment, to_frames(self._time))))
        events += self._recognise() if segments else []
        if segments or (self._ledger.holding and not running):
            events += self._ledger.update(self._roster.utterances, running)
            self._roster.retire(self._ledger.retire(self._roster.utterances))
        return events

    def _recognise(self, final: bool = False) -> list[Event]:
        return self._follow(self._recogniser.review(final)) if self._recogniser else []

    def _follow(self, news: list[Speaker]) -> list[Event]:
        """The news, each with the turns that it changes."""
        names = {voice.label: voice.name for voice in self._roster.speakers}
        events: list[Event] = []
        for item in news:
            events += [item, *self._ledger.follow(item, names.get(item.into or item.speaker))]
        return events

    def _drain(self) -> list[Event]:
        self._buffer.record(np.concatenate([self._conditioner.flush(), RUN_OUT]))
        return self._learn(self._segmenter.step(self._buffer) + self._segmenter.flush(), running=False)

    def _refuse_if_finished(self) -> None:
        if self._finished:
            raise IndexerError("this Indexer has finished: make a new one for the next stream")


def _recogniser(library: Path | str, voices: VoiceModel, roster: Roster) -> SpeakerIdentifier | None:
    from online_indexer.library.people import People

    people = People(Path(library).expanduser()).voiceprints(voices)
    return SpeakerIdentifier(voices, roster, people) if people else None
