"""From embedded segments to events: the part of the pipeline that every engine shares, and that the tuner replays."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np

from online_indexer.events import Event, Speaker
from online_indexer.roster.hindsight import Recording, cluster_whole
from online_indexer.roster.identifier import SpeakerIdentifier
from online_indexer.roster.live_labeller import LiveLabeller
from online_indexer.roster.roster import RETIRED_AT_ONCE, REVISABLE, Roster, SpeakerCluster
from online_indexer.roster.segment_embedder import Observation
from online_indexer.roster.tuning import Tuning
from online_indexer.roster.turn_tracker import TurnTracker
from online_indexer.runtime.errors import IndexerError
from online_indexer.voices.anchors import unit
from online_indexer.voices.voice_model import VoiceModel


class SpeakerTracker:
    def __init__(
        self, views: tuple[int, ...], tuning: Tuning, speakers: int | None = None, most: int | None = None
    ) -> None:
        self.roster = Roster(views, tuning, speakers, most)
        self.turns = TurnTracker(tuning.bridge_seconds)
        self._identifier: SpeakerIdentifier | None = None
        self._labeller = LiveLabeller(self.roster, tuning.bridge_seconds)

    def step(self, observation: Observation, due: int) -> list[Event]:
        """Learn from the closed segments, and label the speech before the frame `due`."""
        closed, changes, unclosed = observation
        events: list[Event] = []
        for change in changes:
            self.roster.clustering.weaken(change)
        if closed:
            if self._identifier:
                self._identifier.hear(closed)
            events += self._announce(self.roster.add(closed))
        if closed or (self.turns.holding and not unclosed):
            events += self._update_turns(running=bool(unclosed))
        return [*events, *self._labeller.label(due, unclosed)]

    def finish(self) -> list[Event]:
        return self._announce(self.roster.finish(), final=True) + self._update_turns(running=False)

    def settle(self, recording: Recording) -> list[Event]:
        """In place of every step and the finish, for a whole recording."""
        if recording.segments:
            cluster_whole(self.roster, recording)
        if self._identifier:
            self._identifier.hear(recording.segments)
        clustering, speakers = self.roster.clustering, self.roster.speakers
        news = self._announce([Speaker(speaker.label, "established") for speaker in speakers], final=True)
        return [*news, *self.turns.update(clustering.spans, clustering.responsibilities, speakers, running=False)]

    def embeddings(self) -> dict[str, np.ndarray]:
        """Each speaker's mean embedding, of unit length."""
        sums = self.roster.clustering.sums(len(self.roster.clustering))[:, :-1].astype(np.float32)
        return {speaker.label: unit(own) for speaker, own in zip(self.roster.speakers, sums, strict=True)}

    def name(self, label: str, name: str) -> list[Event]:
        speaker, name = self._speaker(label), " ".join(name.split())
        if not name:
            raise IndexerError("a name cannot be empty")
        typed = (other for other in self.roster.speakers if other.typed and other is not speaker)
        if twin := next((other for other in typed if str(other.name).casefold() == name.casefold()), None):
            return self.merge(label, twin.label)
        speaker.name, speaker.typed = name, True
        return self._announce([Speaker(label, "named", name)])

    def merge(self, label: str, into: str) -> list[Event]:
        if label == into:
            raise IndexerError(f"{label} cannot be merged into itself: give two speakers")
        return self._announce(self.roster.unite(self._speaker(into), self._speaker(label)))

    def recognise(self, voices: VoiceModel, people: Mapping[str, np.ndarray]) -> None:
        """From now on, name the speakers after these voiceprints, if there are any."""
        self._identifier = (self._identifier or SpeakerIdentifier(voices, self.roster)) if people else None
        if self._identifier:
            self._identifier.enrol(people)

    @contextmanager
    def without_library(self) -> Iterator[None]:
        """Take the enrolled people out of the state for a while."""
        if not (identifier := self._identifier):
            yield
            return
        people = dict(zip(identifier.names, identifier.targets, strict=True))
        identifier.enrol({})
        try:
            yield
        finally:
            identifier.enrol(people)

    def _speaker(self, label: str) -> SpeakerCluster:
        for speaker in self.roster.speakers:
            if speaker.label == label:
                return speaker
        raise IndexerError(f"{label} is not an established speaker: let them say a little more")

    def _announce(self, news: list[Speaker], final: bool = False) -> list[Event]:
        """The news, and any names that follow from it, each with the turns that it changes."""
        if self._identifier:
            news = news + self._identifier.review(news, final)
        names = {speaker.label: speaker.name for speaker in self.roster.speakers}
        events: list[Event] = []
        for item in news:
            events += [item, *self.turns.follow(item, names.get(item.into or item.speaker))]
        return events

    def _update_turns(self, running: bool) -> list[Event]:
        clustering, cut = self.roster.clustering, 0
        if len(clustering) > REVISABLE:
            cut = self.turns.turn_start(RETIRED_AT_ONCE) or RETIRED_AT_ONCE
        posteriors = self.roster.by_label(clustering.responsibilities)
        turns = self.turns.update(clustering.spans, posteriors, self.roster.speakers, running, cut)
        if cut:
            if self._identifier:
                self._identifier.retire(cut)
            clustering.retire(cut)
            self.turns.retire(cut)
        return list(turns)
