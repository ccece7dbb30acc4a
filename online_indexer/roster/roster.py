"""The speakers so far, and which of them said each recent utterance."""

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from online_indexer.events import Speaker
from online_indexer.roster.pool import Pool
from online_indexer.roster.revision import Reviser
from online_indexer.roster.ties import Ties
from online_indexer.roster.tuning import Tuning
from online_indexer.roster.voice import Utterance, Voice, credit, hand_over
from online_indexer.roster.yardstick import Yardstick
from online_indexer.runtime.settings import MAX_SPEAKERS
from online_indexer.voices.voice_model import VoiceModel

CONTEXT = 3  # utterances that a new one is judged with, itself included
TRIALS = 2
LAST_PASSES = 2
LEAST = 1.0  # seconds of speech; a whole stream with less has no speaker


class Guess(NamedTuple):
    speaker: str
    provisional: bool


class Roster:
    """Each utterance is identified or pooled as it comes. Every few seconds all recent ones are judged again."""

    def __init__(self, model: VoiceModel, tuning: Tuning, speakers: int | None = None, most: int | None = None) -> None:
        self.utterances: list[Utterance] = []  # those that can still be revised
        self.speakers: list[Voice] = []
        self._tuning = tuning
        self._yardstick = Yardstick(tuning)
        self._pool = Pool(model, self._yardstick, tuning)
        self._limit = speakers or most
        self._reviser = Reviser(model, self._yardstick, tuning, speakers or 1, self._limit or MAX_SPEAKERS)
        self._changed: set[Voice] = set()
        self._unrevised = 0.0
        self._labels_given = 0

    @property
    def pool(self) -> tuple[float, ...]:
        """How far each cluster of the pool has come towards founding a speaker."""
        return tuple(min(cluster.seconds / self._tuning.founding, 1.0) for cluster in self._pool.clusters)

    def add(self, utterance: Utterance) -> list[Speaker]:
        self.utterances.append(utterance)
        context = self.utterances[-CONTEXT:]
        self._identify(context, Ties(context), first=len(context) - 1)
        if utterance.owner and utterance.owner.label:
            credit(utterance, utterance.owner)
        self._unrevised += utterance.seconds
        founders = self._pool.release(self._tuning.founding)
        return self._revise(founders) if founders or self._unrevised >= self._tuning.revision else []

    def guess(self, utterances: Sequence[Utterance]) -> list[Guess]:
        """A live label for each. Nothing is learnt."""
        if not self.speakers:
            return [Guess(self._next_label(), True)] * len(utterances)
        room = len(self.speakers) < (self._limit or MAX_SPEAKERS)
        beliefs = Ties(utterances).beliefs(self._log_odds(utterances, self._tuning.newcomer if room else None))
        labels = [*(voice.label for voice in self.speakers), self._next_label()]
        return [
            Guess(labels[column], column == len(self.speakers) or belief < 0.9 or bool(u.owner and not u.owner.label))
            for u, column, belief in zip(utterances, beliefs.argmax(1).tolist(), beliefs.max(1).tolist(), strict=True)
        ]

    def retire(self, utterances: Sequence[Utterance]) -> None:
        """These will not be revised again. Speakers keep what they learnt from them; the pool does not."""
        for utterance in utterances:
            if utterance.owner and not utterance.owner.label:
                hand_over(utterance, None)
            self.utterances.remove(utterance)

    def finish(self) -> list[Speaker]:
        news = []
        if not self.speakers and sum(cluster.seconds for cluster in self._pool.clusters) >= LEAST:
            news += self._revise(self._pool.release(self._pool.clusters[0].seconds))
        self._reviser.caution = self._tuning.caution
        for _ in range(LAST_PASSES):
            self._changed = set(self.speakers)
            news += self._revise(self._pool.release(self._tuning.founding))
        known = len(self.speakers)
        self._reviser.complete(self.speakers, self.utterances)
        if len(self.speakers) > known:
            news += self._announce([])
            self._identify(self.utterances, Ties(self.utterances))
        return news

    def _revise(self, founders: list[Voice]) -> list[Speaker]:
        self._unrevised = 0.0
        self.speakers += founders
        if not self.speakers or not self.utterances:
            return []
        ties = Ties(self.utterances)
        self._yardstick.calibrate(self.utterances)
        self._reviser.split(self.speakers, self.utterances, self._changed)
        self._changed = set()
        merged = self._reviser.merge(self.speakers, self.utterances, ties)
        for _ in range(TRIALS):
            if not all(voice.label for voice in self.speakers):
                self._identify(self.utterances, ties)  # a candidate must stay distinct with the speech that it attracts
                merged += self._reviser.merge(self.speakers, self.utterances, ties)
        news = self._announce(merged)
        self._identify(self.utterances, ties)
        return news

    def _identify(self, utterances: Sequence[Utterance], ties: Ties, first: int = 0) -> None:
        """Give each utterance from `first` on its answer, and its evidence to whoever should learn from it."""
        beliefs = ties.beliefs(self._log_odds(utterances, self._tuning.stranger))[first:]
        strangers = beliefs.argmax(axis=1) == len(self.speakers)
        if self.speakers:
            among_known = ties.beliefs(self._log_odds(utterances, None))[first:] if strangers.any() else beliefs
            for utterance, answer, row in zip(utterances[first:], among_known.argmax(1), beliefs.tolist(), strict=True):
                utterance.speaker, utterance.confidence = self.speakers[answer], row[answer]
        for utterance, stranger in zip(utterances[first:], strangers.tolist(), strict=True):
            if utterance.instructive:
                self._teach(utterance, stranger)

    def _teach(self, utterance: Utterance, stranger: bool) -> None:
        """Nobody learns from speech that may be someone else's: it would draw two speakers together."""
        owner, learner = utterance.owner, utterance.speaker if utterance.confidence >= self._tuning.sure else None
        if owner and owner.seconds <= utterance.seconds and owner in self.speakers:
            utterance.speaker = owner  # a speaker ends by a merge, which is announced, and never by fading away
        elif stranger:
            self._pool.admit(utterance)
        elif learner is not owner:
            hand_over(utterance, learner)
            self._changed.update(filter(None, [learner]))

    def _log_odds(self, utterances: Sequence[Utterance], stranger: float | None) -> np.ndarray:
        """A column for each speaker, and a last one for someone at the distance `stranger`, if that is given."""
        distances = self._yardstick.distances(utterances, self.speakers)
        if stranger is not None:
            distances = np.concatenate([distances, np.full((len(distances), 1), stranger)], axis=1)
        return self._yardstick.log_odds(distances, np.array([utterance.seconds for utterance in utterances]))

    def _announce(self, merged: list[tuple[Voice, Voice]]) -> list[Speaker]:
        """Say who is gone, and label the candidates that are left."""
        news = [Speaker(gone.label, "merged", into=kept.label) for gone, kept in merged if gone.label]
        for voice in self.speakers:
            if not voice.label:
                voice.label = self._next_label()
                self._labels_given += 1
                for utterance in self.utterances:
                    if utterance.owner is voice:
                        credit(utterance, voice)
                news.append(Speaker(voice.label, "established"))
        return news

    def _next_label(self) -> str:
        """A merged speaker's label is not used again, unless the user has limited the labels."""
        taken = {voice.label for voice in self.speakers}
        numbers = count(1 if self._limit and self._labels_given >= self._limit else self._labels_given + 1)
        return next(label for number in numbers if (label := f"S{number}") not in taken)
