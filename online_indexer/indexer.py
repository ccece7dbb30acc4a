"""The live pipeline: samples in, events out. It has no threads, clock or terminal, and writes no file."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np

from online_indexer import snapshot
from online_indexer.engine import Engine, as_engine
from online_indexer.events import Event, Gap, Status
from online_indexer.roster.segment_embedder import Observation
from online_indexer.roster.stream_embedder import StreamEmbedder, for_sides
from online_indexer.roster.tracker import SpeakerTracker
from online_indexer.runtime.clock import RATE
from online_indexer.runtime.errors import IndexerError


class Indexer:
    """Tells who is speaking in a stream of audio. The answer does not depend on how the stream is cut into pushes."""

    def __init__(
        self,
        sample_rate: int = RATE,
        engine: Engine | str = "gmm",
        latency: float = 1.0,
        *,
        speakers: int | None = None,
        max_speakers: int | None = None,
        model: Path | str | None = None,
        segmenter: Path | str | None = None,
        embedder: Path | str | None = None,
        tuning: Path | str | None = None,
        library: Path | str | None = None,
    ) -> None:
        """With the path of a `library`, the people enrolled in it are recognised. It is read now, and never written."""
        self.engine = as_engine(engine, model=model, segmenter=segmenter, embedder=embedder, tuning=tuning)
        self.settings = replace(self.engine.settings, latency=latency, speakers=speakers, max_speakers=max_speakers)
        self.sample_rate = sample_rate
        self._stream = StreamEmbedder(self.engine, sample_rate, latency)
        self._tracker = SpeakerTracker(self.engine.voices.views, self.engine.tuning, speakers, max_speakers)
        self._finished = False
        self._tracker.recognise(self.engine.voices, self.engine.enrolled(library))

    def push(self, block: np.ndarray) -> list[Event]:
        """Take samples of any length: float or integer, (frames,) or (frames, channels)."""
        self._refuse_if_finished()
        return [event for hop in self._stream.push(block) for event in self._step(*hop)]

    def skip(self, seconds: float, reason: str) -> list[Event]:
        """Say that so much audio was lost or left out. The speakers are kept, and later times stay true."""
        self._refuse_if_finished()
        if not 0 <= seconds < math.inf:
            raise IndexerError(f"seconds must be 0 or more, not {seconds}")
        start, events = self.received, self._step(*self._stream.flush(seconds))
        return [*events, Gap(round(start, 3), round(self._stream.time, 3), reason)]

    def name(self, speaker: str, name: str) -> list[Event]:
        """Give a speaker a name, in their earlier turns too. Two who are given one name merge. Nothing is stored."""
        self._refuse_if_finished()
        return self._tracker.name(speaker, name)

    def merge(self, speaker: str, into: str) -> list[Event]:
        """Say that two speakers are one person. They are not parted again."""
        self._refuse_if_finished()
        return self._tracker.merge(speaker, into)

    def finish(self) -> list[Event]:
        """Close the last turn, and make a last pass over the recent ones."""
        self._refuse_if_finished()
        self._finished = True
        events = self._step(*self._stream.flush()) + self._tracker.finish()
        return [*events, self._tracker.turns.end(self._stream.time)]

    def snapshot(self) -> bytes:
        """All that the stream knows, for `restore`. It holds voiceprints, so keep it as you would the recording."""
        self._refuse_if_finished()
        chosen = {name: getattr(self.settings, name) for name in ("latency", "speakers", "max_speakers")}
        header = {"options": {"sample_rate": int(self.sample_rate), **chosen}}
        with self._tracker.without_library():
            return snapshot.write(header, self._parts, self.engine)

    @classmethod
    def restore(cls, data: bytes, engine: Engine | str | None = None, library: Path | str | None = None) -> Self:
        """Go on where a snapshot was taken. An engine with files of your own must be given, and so must a library."""
        saved = snapshot.Snapshot(data, engine)
        try:
            rate, latency, speakers, most = saved.header["options"].values()
            indexer = cls(rate, saved.engine, latency, speakers=speakers, max_speakers=most)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise snapshot.damaged() from error
        indexer._stream, indexer._tracker = saved.parts(indexer._parts)
        indexer._tracker.recognise(saved.engine.voices, saved.engine.enrolled(library))
        return indexer

    @property
    def status(self) -> Status:
        segmenter = self._stream.first.embedder.segmenter
        return Status(self._stream.time, segmenter.change_score, segmenter.change_threshold, self._tracker.roster.pool)

    @property
    def received(self) -> float:
        """The seconds of stream so far, gaps included. `status.time` is up to a hop behind."""
        return self._stream.time + self._stream.conditioner.waiting

    @property
    def _parts(self) -> list:
        return [self._stream, self._tracker]

    def _step(self, observation: Observation, due: int) -> list[Event]:
        tuning = self.engine.tuning
        self._tracker.roster.clustering.tuning = for_sides(tuning) if self._stream.separate else tuning
        return self._tracker.step(observation, due)

    def _refuse_if_finished(self) -> None:
        if self._finished:
            raise IndexerError("this Indexer has finished: make a new one for the next stream")
