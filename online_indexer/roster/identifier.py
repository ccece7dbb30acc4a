"""Puts the names of enrolled people to the speakers. A wrong name is worse than none."""

from collections.abc import Mapping

import numpy as np

from online_indexer.events import Speaker
from online_indexer.roster.purity import Double, second_person
from online_indexer.roster.roster import Roster
from online_indexer.roster.voice import Voice
from online_indexer.voices.voice_model import VoiceModel
from online_indexer.voices.voiceprints import contested, likeness

LEAST = 3.0  # seconds of speech before a speaker is compared with anyone
GROWTH = 0.1  # the share by which their speech must change for them to be compared again
LEAD = 0.15  # by which the best person's score must beat the next
SLACK = 0.02  # by which a speaker may fall short of that and of the threshold, and keep a name that they have


class SpeakerIdentifier:
    """It gives and withdraws only its own names: one that the user typed stays, and goes to nobody else."""

    def __init__(self, model: VoiceModel, roster: Roster, people: Mapping[str, np.ndarray]) -> None:
        """`people` are voiceprints by name."""
        self._model, self._roster = model, roster
        self._names, self._prints = list(people), np.array(list(people.values()))
        self._scores: dict[Voice, tuple[float, np.ndarray]] = {}  # with the seconds that they were made of
        self._typed: set[Voice] = set()

    def defer(self, voice: Voice) -> None:
        """The user has named this speaker."""
        self._typed.add(voice)

    def review(self, final: bool = False) -> list[Speaker]:
        """Name, rename or unname speakers by what has been heard of them so far."""
        speakers = self._roster.speakers
        self._scores = {voice: self._scored(voice, final) for voice in speakers if voice.seconds >= LEAST}
        taken = {(voice.name or "").casefold() for voice in speakers if voice in self._typed}
        best = np.max([scores for _, scores in self._scores.values()], axis=0) if self._scores else np.zeros(0)
        news = []
        for voice in speakers:
            name = self._choice(voice, best) if voice in self._scores else None
            name = None if name and name.casefold() in taken else name
            if name != voice.name and voice not in self._typed:
                voice.name = name
                news.append(Speaker(voice.label, "recognised", name))
        return news

    def _scored(self, voice: Voice, afresh: bool) -> tuple[float, np.ndarray]:
        known = self._scores.get(voice)
        if known and not afresh and abs(voice.seconds - known[0]) < GROWTH * known[0]:
            return known
        (scores,) = likeness(self._model.voiceprint(voice.evidence, voice.seconds)[None], self._prints)
        if scores.max() > self._model.threshold - SLACK and (double := self._double(voice)):
            scores = likeness(double.voiceprints, self._prints).min(axis=0)  # a name must fit both
        return voice.seconds, scores

    def _double(self, voice: Voice) -> Double | None:
        own = [each for each in self._roster.utterances if each.speaker is voice and each.instructive]
        return second_person(self._model, own, np.array([utterance.point for utterance in own]))

    def _choice(self, voice: Voice, best: np.ndarray) -> str | None:
        scores = contested(self._scores[voice][1], best)
        first, *others = np.argsort(-scores)[:2]
        slack = SLACK if voice.name == self._names[first] else 0.0
        clear = all(scores[first] - scores[other] + slack >= LEAD for other in others)
        return self._names[first] if scores[first] + slack >= self._model.threshold and clear else None
