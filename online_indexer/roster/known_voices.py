"""The enrolled people, and the rule that gives their names. A wrong name is worse than none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from online_indexer.embedding.calibration import USUAL_CHANCES
from online_indexer.embedding.voice_model import VoiceModel
from online_indexer.embedding.voiceprints import voiceprint_scores

# In points of score:
LEAD = 0.15  # by which the best person must beat the next, and a speaker must beat all who have no name
SLACK = 0.02  # by which a speaker may fall short of that and of the threshold, and keep a name that they have
UNEVEN = 0.3  # by which a person matches one voice of a recording better than another, if that is someone else's


class Identification(NamedTuple):
    name: str | None  # None if it is not sure
    score: float  # against the enrolled person who matches best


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

    def identify(self, speakers: Sequence[np.ndarray], held: Sequence[str | None] = ()) -> list[Identification]:
        """Who each speaker of one recording is. `held` are the names that they have now.

        A speaker is a stack of voiceprints: one, or one for each part if they may be several people. A name must
        fit every part.
        """
        if not (self and speakers):
            return [Identification(None, -np.inf)] * len(speakers)
        scores = np.array([voiceprint_scores(self.voices, parts, self.voiceprints).min(axis=0) for parts in speakers])
        outdone = scores < scores.max(axis=0) - UNEVEN  # as that person is another of the speakers
        names = held or [None] * len(speakers)
        people = list(map(self._person, speakers, np.where(outdone, -np.inf, scores), names))
        nameless = scores[[person is None for person in people]].max(axis=0, initial=-np.inf)
        found = []
        for person, own, name in zip(people, scores, names, strict=True):
            if person is not None and own[person] + self._slack(person, name) >= nameless[person] + LEAD:
                found.append(Identification(self.names[person], round(float(own[person]), 3)))
            else:
                found.append(Identification(None, round(float(own.max()), 3)))
        return found

    def might_name(self, voiceprint: np.ndarray) -> bool:
        """Whether `identify` could give this voice a name in any company."""
        scores = voiceprint_scores(self.voices, voiceprint[None], self.voiceprints)[0]
        return scores.max() + SLACK >= self._threshold(voiceprint, int(scores.argmax()))

    def _person(self, parts: np.ndarray, scores: np.ndarray, held: str | None) -> int | None:
        """The one whom a speaker matches well enough, and clearly better than anyone else."""
        first, *others = np.argsort(-scores)[:2].tolist()
        needed = max([self._threshold(parts[0], first), *(scores[other] + LEAD for other in others)])
        return first if scores[first] + self._slack(first, held) >= needed else None

    def _slack(self, person: int, held: str | None) -> float:
        return SLACK if held == self.names[person] else 0.0

    def _threshold(self, voiceprint: np.ndarray, person: int) -> float:
        return self.voices.naming_threshold(voiceprint, self.voiceprints[person], max(len(self), USUAL_CHANCES))
