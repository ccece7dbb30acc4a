"""The enrolled people, and the rule that gives their names. A wrong name is worse than none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from online_indexer.embedding.calibration import USUAL_CHANCES
from online_indexer.embedding.voice_model import VoiceModel
from online_indexer.embedding.voiceprints import contested, voiceprint_scores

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
        names = held or [None] * len(speakers)
        found = list(map(self._choice, speakers, contested(scores, scores.max(axis=0)), names))
        best, nameless = scores.max(axis=0), scores[[not each.name for each in found]].max(axis=0, initial=-np.inf)
        for place, each in enumerate(found):
            person = self.names.index(each.name) if each.name else 0
            score, slack = scores[place, person], SLACK * (each.name == names[place])
            if best[person] - score > UNEVEN or score - nameless[person] + slack < LEAD:
                found[place] = each._replace(name=None)  # another speaker is the person, or may as well be
        return found

    def might_name(self, voiceprint: np.ndarray) -> bool:
        """Whether `identify` could give this voice a name in any company."""
        scores = voiceprint_scores(self.voices, voiceprint[None], self.voiceprints)[0]
        return scores.max() + SLACK >= self._threshold(voiceprint, int(scores.argmax()))

    def _choice(self, parts: np.ndarray, scores: np.ndarray, held: str | None) -> Identification:
        first, *others = np.argsort(-scores)[:2]
        name, slack = self.names[first], SLACK if held == self.names[first] else 0.0
        clear = all(scores[first] - scores[other] + slack >= LEAD for other in others)
        sure = clear and scores[first] + slack >= self._threshold(parts[0], first)
        return Identification(name if sure else None, round(float(scores[first]), 3))

    def _threshold(self, voiceprint: np.ndarray, person: int) -> float:
        return self.voices.naming_threshold(voiceprint, self.voiceprints[person], max(len(self), USUAL_CHANCES))
