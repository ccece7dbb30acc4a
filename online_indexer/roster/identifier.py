"""Puts the names of enrolled people to the speakers. A wrong name is worse than none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from online_indexer.embedding.voice_model import VoiceModel
from online_indexer.embedding.voiceprints import contested, voiceprint_scores
from online_indexer.events import Speaker
from online_indexer.roster.clustering import MOST_ROWS
from online_indexer.roster.observation import EmbeddedSegment
from online_indexer.roster.roster import Roster, SpeakerCluster
from online_indexer.roster.splitting import splits
from online_indexer.runtime.settings import MAX_SPEAKERS
from online_indexer.runtime.state import StateDict, StateReader

LEAST_SECONDS = 3.0  # of speech before a speaker, or what they hold of a stranger's, is compared with anyone
PART_SECONDS = 6.0  # in each of two parts of a speaker, for their purity to be tested
GROWTH = 0.1  # the share by which a speaker's speech must change for their voiceprint to be made again
LEAD = 0.15  # by which the best person's score must beat the next
SLACK = 0.02  # by which a speaker may fall short of that and of the threshold, and keep a name that they have


@dataclass(frozen=True)
class KnownVoices:
    """The enrolled people's voiceprints, by one voice model. It is false if there are none."""

    voices: VoiceModel
    names: list[str]
    voiceprints: np.ndarray  # (people, dimensions)

    @classmethod
    def of(cls, voices: VoiceModel, people: Mapping[str, np.ndarray]) -> Self:
        return cls(voices, list(people), np.array(list(people.values())))

    def __len__(self) -> int:
        return len(self.names)


class SpeakerIdentifier:
    """It gives and withdraws only its own names: one that the user typed stays, and goes to nobody else.

    A speaker who may be two people has a voiceprint for each part, and a name must fit them all.
    """

    def __init__(self, known: KnownVoices, roster: Roster) -> None:
        self.names, self.targets = known.names, known.voiceprints
        self._voices, self._roster = known.voices, roster
        self._statistics: dict[int, np.ndarray] = {}  # of the revisable segments, by id
        self._retired: dict[str, tuple[np.ndarray, float]] = {}  # statistics and seconds, by label
        self._prints: dict[str, tuple[float, np.ndarray]] = {}  # with the seconds that they were made of
        self._crowded_in: dict[str, np.ndarray] = {}  # of strangers for whom the user's limit left no label

    def add(self, segments: Sequence[EmbeddedSegment]) -> None:
        for segment in segments:
            if segment.statistics is not None and not segment.impure:
                self._statistics[segment.id] = segment.statistics.astype(np.float16)

    def retire(self, count: int) -> None:
        """Add the first rows' statistics to their speakers' for good."""
        clustering = self._roster.clustering
        for column, speaker in enumerate(self._roster.speakers):
            self._keep(speaker.label, *self._summed(clustering.responsibilities[:count, column] > 0.5))
        self._statistics = {id: own for id, own in self._statistics.items() if id >= clustering.first_id + count}

    def review(self, news: Sequence[Speaker], final: bool = False) -> list[Speaker]:
        """Name, rename or unname speakers by what has been heard of them so far."""
        for merged in (item for item in news if item.into):
            self._keep(str(merged.into), *self._retired.pop(merged.speaker, (np.zeros(()), 0.0)))
            self._crowded_in.pop(merged.speaker, None)
        if news or final:
            self._prints.clear()
        speakers = list(dict.fromkeys(self._roster.speakers))
        scores = {speaker.label: self._scores(self._roster.speakers.index(speaker), speaker) for speaker in speakers}
        best = np.max([np.full(len(self.names), -np.inf), *(own for own in scores.values() if own is not None)], axis=0)
        taken, changed = {(speaker.name or "").casefold() for speaker in speakers if speaker.typed}, []
        for speaker in speakers:
            name = None if (own := scores[speaker.label]) is None else self._choice(speaker, contested(own, best))
            name = None if name and name.casefold() in taken else name
            if name != speaker.name and not speaker.typed:
                speaker.name = name
                changed.append(Speaker(speaker.label, "recognised", name))
        return changed

    def state_dict(self) -> StateDict:
        """It holds nothing of the library."""
        return {
            "segment_ids": np.array(list(self._statistics), np.int64),
            "statistics": np.array(list(self._statistics.values()), np.float16).reshape(
                -1, *self._voices.statistics_shape
            ),
            "retired": [
                {"label": label, "sums": sums, "seconds": seconds} for label, (sums, seconds) in self._retired.items()
            ],
            "voiceprints": [
                {"label": label, "seconds": seconds, "parts": parts} for label, (seconds, parts) in self._prints.items()
            ],
            "crowded_in": [{"label": label, "voiceprint": own} for label, own in self._crowded_in.items()],
        }

    def load_state_dict(self, state: StateReader) -> None:
        shape, size = self._voices.statistics_shape, self.targets.shape[1]
        ids = state.array("segment_ids", np.int64, range(MOST_ROWS)).tolist()
        self._statistics = dict(zip(ids, state.array("statistics", np.float16, len(ids), *shape), strict=True))
        for saved in state.parts("retired", MAX_SPEAKERS):
            self._retired[saved.text("label")] = saved.array("sums", np.float32, *shape), saved.number("seconds")
        for saved in state.parts("voiceprints", MAX_SPEAKERS):
            self._prints[saved.text("label")] = (
                saved.number("seconds"),
                saved.array("parts", np.float32, range(4), size),
            )
        for saved in state.parts("crowded_in", MAX_SPEAKERS):
            self._crowded_in[saved.text("label")] = saved.array("voiceprint", np.float32, size)

    def _scores(self, column: int, speaker: SpeakerCluster) -> np.ndarray | None:
        """Against each enrolled person; None if too little was heard."""
        clustering = self._roster.clustering
        answered = self._roster.by_label(clustering.responsibilities).argmax(axis=1) == column
        seconds = float(clustering.weights @ answered + clustering.retired.seconds[column])
        known = self._prints.get(speaker.label)
        if not known or abs(seconds - known[0]) > min(GROWTH * known[0], LEAST_SECONDS):
            known = self._prints[speaker.label] = seconds, self._voiceprints(column, speaker.label, answered)
        return voiceprint_scores(known[1], self.targets).min(axis=0) if len(known[1]) else None

    def _voiceprints(self, column: int, label: str, answered: np.ndarray) -> np.ndarray:
        clustering, voices = self._roster.clustering, self._voices
        own = self._roster.by_label(clustering.responsibilities)[:, column] > 0.5
        (statistics, seconds), (old, old_seconds) = self._summed(own), self._retired.get(label, (0.0, 0.0))
        statistics, seconds = statistics + old, seconds + old_seconds
        if seconds < LEAST_SECONDS:
            return np.empty((0, self.targets.shape[1]), np.float32)
        prints = [voices.voiceprint(statistics, seconds)]
        scores = voiceprint_scores(prints[0][None], self.targets)[0]
        if scores.max() < voices.naming_threshold(prints[0], self.targets[scores.argmax()]) - SLACK:
            return np.array(prints)
        for split in splits(clustering, column, PART_SECONDS)[:1]:
            part, length = self._summed(split.leaving)
            if PART_SECONDS <= length <= seconds - PART_SECONDS:
                parts = [voices.voiceprint(part, length), voices.voiceprint(statistics - part, seconds - length)]
                prints = parts if self._differ(*parts) else prints
        if not self._roster.has_room:
            stray = self._summed(answered & (clustering.responsibilities.sum(axis=1) < 0.5))
            if stray[1] >= LEAST_SECONDS and self._differ(stranger := voices.voiceprint(*stray), prints[0]):
                self._crowded_in[label] = stranger
        return np.array([*prints, self._crowded_in[label]] if label in self._crowded_in else prints)

    def _differ(self, one: np.ndarray, other: np.ndarray) -> bool:
        return voiceprint_scores(one[None], other[None]).item() < self._voices.threshold

    def _summed(self, rows: np.ndarray) -> tuple[np.ndarray, float]:
        """The statistics and the seconds of the rows in a mask."""
        clustering = self._roster.clustering
        heard = [row for row in np.flatnonzero(rows).tolist() if clustering.first_id + row in self._statistics]
        statistics = np.sum([self._statistics[clustering.first_id + row] for row in heard], axis=0, dtype=np.float32)
        return np.asarray(statistics), float(clustering.seconds[heard].sum())

    def _keep(self, label: str, statistics: np.ndarray, seconds: float) -> None:
        if seconds:
            old, old_seconds = self._retired.get(label, (0.0, 0.0))
            self._retired[label] = old + statistics, old_seconds + seconds

    def _choice(self, speaker: SpeakerCluster, scores: np.ndarray) -> str | None:
        first, *others = np.argsort(-scores)[:2]
        slack = SLACK if speaker.name == self.names[first] else 0.0
        clear = all(scores[first] - scores[other] + slack >= LEAD for other in others)
        threshold = self._voices.naming_threshold(self._prints[speaker.label][1][0], self.targets[first])
        return self.names[first] if scores[first] + slack >= threshold and clear else None
