"""Each speaker's language, from short samples of their speech.

A speaker has a probability for each language, which every sample updates. A newcomer probably speaks as the others do,
and a speaker seldom changes, so an accent or a laugh changes nothing, but a few clear seconds of another language do.
"""

from collections import Counter
from collections.abc import Container

import numpy as np

from online_indexer.words.frames import count_of, end_of, levelled, runs, seconds_of, stretches, within
from online_indexer.words.recogniser import Recogniser

LEAST_SECONDS, SAMPLE_SECONDS = 1.5, 5.0  # of a sample; a shorter one tells too little
FULL_WEIGHT_SECONDS = 3.0  # a shorter sample counts for less
NEWCOMER_ODDS = 20.0  # for the language that the stream has had so far, against any one other
STAYING_ODDS = 60.0  # for a speaker's language so far, against any one other
LEAST_PROBABILITY = 0.01  # that a sample gives any language, as Whisper is too sure of what it rules out
SURE_ODDS = 100.0  # for the likeliest language against the next, from which a speaker is sampled less often

LIKELY_ODDS = 10.0  # the same, below which the first speaker of all is in doubt


class SpeakerLanguages:
    """One stream's speakers, on all its channels."""

    def __init__(self, recogniser: Recogniser, resample_seconds: float) -> None:
        """A speaker whose language is sure is sampled again after `resample_seconds` of their speech."""
        self._recogniser, self._resample_seconds = recogniser, resample_seconds
        self._odds: dict[str, np.ndarray] = {}  # by speaker: for each language, against their likeliest
        self._unsampled: Counter[str] = Counter()  # frames by speaker
        self._seen: dict[str, float] = {}  # by speaker: the end of their last frame so far
        self._spoken = np.zeros(len(recogniser.languages))  # frames by language

    @property
    def none_known(self) -> bool:
        return not self._spoken.any()

    def choose(self, frames: np.ndarray, may_wait: bool, hurried: bool) -> np.ndarray | None:
        """The code for each frame.

        With `may_wait`, it is None if the last speaker has said little, and that leaves their language in doubt. If it
        is `hurried`, and all have spoken one language so far, a few more words are no reason for a sample.
        """
        lenient = hurried and np.count_nonzero(self._spoken) == 1
        return self._chosen(frames, max(self._resample_seconds, lenient * SAMPLE_SECONDS), may_wait)

    def choose_afresh(self, frames: np.ndarray) -> np.ndarray:
        """Every speaker is sampled, however sure their language is."""
        languages = self._chosen(frames, resample_seconds=None, may_wait=False)
        assert languages is not None
        return languages

    def _chosen(self, frames: np.ndarray, resample_seconds: float | None, may_wait: bool) -> np.ndarray | None:
        known, chosen = np.array(self._recogniser.languages), np.zeros(len(frames), int)
        if len(known) == 1:
            return known[chosen]
        speakers = _without_slivers(frames, self._odds)
        for speaker, count in Counter(speakers).most_common():
            own = speakers == speaker
            can_say_more = may_wait and own[-1] and count < count_of(SAMPLE_SECONDS)
            if (language := self._language(speaker, frames[own], resample_seconds, can_say_more)) is None:
                return None
            chosen[own] = language
        return known[chosen]

    def _language(self, speaker: str, frames: np.ndarray, resample_seconds: float | None, may_wait: bool) -> int | None:
        odds = self._odds.get(speaker, 1 + (NEWCOMER_ODDS - 1) * self._spoken / max(self._spoken.max(), 1))
        new = int(within(frames, self._seen.get(speaker, 0.0)).sum())  # live windows overlap
        unsampled = self._unsampled[speaker] + new
        due = resample_seconds is None or (new and (_lead(odds) < SURE_ODDS or unsampled >= count_of(resample_seconds)))
        if (due and seconds_of(frames) >= LEAST_SECONDS) or self.none_known:
            odds, suggested = self._sampled(odds, frames)
            if may_wait and (suggested != odds.argmax() or (self.none_known and _lead(odds) < LIKELY_ODDS)):
                return None
            self._odds[speaker], unsampled = odds, 0
        self._unsampled[speaker], self._seen[speaker] = unsampled, max(end_of(frames), self._seen.get(speaker, 0.0))
        self._spoken[language := int(odds.argmax())] += new
        return language

    def _sampled(self, odds: np.ndarray, frames: np.ndarray) -> tuple[np.ndarray, int]:
        """The odds after as many samples as they need, and the language that the latest speech alone suggests."""
        odds, suggested = np.maximum(odds / odds.max(), 1 / STAYING_ODDS), []
        for sample in _samples(frames):
            probabilities = self._recogniser.language_probabilities(levelled(sample))
            suggested.append(int(probabilities.argmax()))
            weight = min(seconds_of(sample) / FULL_WEIGHT_SECONDS, 1)
            if _lead(odds := odds * np.maximum(probabilities, LEAST_PROBABILITY) ** weight) >= SURE_ODDS:
                break
        return odds / odds.max(), suggested[0]


def _samples(frames: np.ndarray) -> list[np.ndarray]:
    """The latest first, without a remainder that is too short."""
    size = count_of(SAMPLE_SECONDS)
    ends = [len(frames), *range(len(frames) - size, count_of(LEAST_SECONDS), -size)]
    return [frames[max(end - size, 0) : end] for end in ends]


def _lead(odds: np.ndarray) -> float:
    """Of the likeliest language over the next."""
    second, first = np.sort(odds)[-2:]
    return float(first / second)


def _without_slivers(frames: np.ndarray, known: Container[str]) -> np.ndarray:
    """The frames' speakers. A short turn in unbroken speech goes with its neighbour, as it may be a wrong label.

    A newcomer's first labels alternate with someone else's, so several short turns in a row stay apart from their
    neighbour. A `known` speaker's turn at the very start is no short turn, but the end of one.
    """
    speakers = frames["speaker"].copy()
    for stretch in stretches(frames):
        own = speakers[stretch]
        long = np.zeros(len(own), bool)
        for turn in stretches(frames[stretch], by_speaker=True):
            continued = stretch.start == turn.start == 0 and own[0] in known
            long[turn] = continued or turn.stop - turn.start >= count_of(LEAST_SECONDS)
        for run in runs(~long):
            neighbour = own[run.start - 1] if run.start else own[run.stop] if run.stop < len(own) else None
            others = Counter(speaker for speaker in own[run] if speaker != neighbour)
            apart = others and (neighbour is None or run.stop - run.start >= count_of(LEAST_SECONDS))
            own[run] = others.most_common(1)[0][0] if apart else neighbour
    return speakers
