"""Each speaker's language, from short samples of their speech.

A speaker has a probability for each language, which every sample updates. A newcomer probably speaks as the others do,
and a speaker seldom changes, so an accent or a laugh changes nothing, but a few clear seconds of another language do.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np

from online_indexer.words.frames import count_of, levelled, seconds_of, stretches
from online_indexer.words.recogniser import Recogniser

LEAST_SECONDS, SAMPLE_SECONDS = 1.5, 5.0  # of a sample; a shorter one tells too little
FULL_WEIGHT_SECONDS = 3.0  # a shorter sample counts for less
NEWCOMER_ODDS = 20.0  # for the language that the stream has had so far, against any one other
STAYING_ODDS = 60.0  # for a speaker's language so far, against any one other
LEAST_PROBABILITY = 0.01  # that a sample gives any language, as Whisper is too sure of what it rules out
SURE_ODDS = 100.0  # for the likeliest language against the next, from which a speaker is sampled less often


class Choice(NamedTuple):
    languages: np.ndarray  # the code for each frame
    premature: bool  # whether the last speaker has said little, and that seems to be in another language


class SpeakerLanguages:
    """One stream's speakers, on all its channels."""

    def __init__(self, recogniser: Recogniser, resample_seconds: float) -> None:
        """A speaker whose language is sure is sampled again after `resample_seconds` of their speech."""
        self._recogniser, self._resample_seconds = recogniser, resample_seconds
        self._odds: dict[str, np.ndarray] = {}  # by speaker: for each language, against their likeliest
        self._unsampled: Counter[str] = Counter()  # frames by speaker
        self._spoken = np.zeros(len(recogniser.languages))  # frames by language

    def choose(self, frames: np.ndarray, afresh: bool = False) -> Choice:
        """With `afresh`, every speaker is sampled, however sure their language is."""
        known = np.array(self._recogniser.languages)
        chosen, premature = np.zeros(len(frames), int), False
        if len(known) > 1:
            speakers = _without_slivers(frames)
            for speaker, count in Counter(speakers).most_common():
                own = speakers == speaker
                chosen[own], latest = self._language(speaker, frames[own], afresh)
                premature |= bool(own[-1] and chosen[-1] != latest and count < count_of(SAMPLE_SECONDS))
        return Choice(known[chosen], premature)

    def _language(self, speaker: str, frames: np.ndarray, afresh: bool) -> tuple[int, int]:
        """The speaker's language, and the one that their latest speech alone would suggest."""
        odds = self._odds.get(speaker, 1 + (NEWCOMER_ODDS - 1) * self._spoken / max(self._spoken.max(), 1))
        self._unsampled[speaker] += len(frames)
        due = afresh or not _is_sure(odds) or self._unsampled[speaker] >= count_of(self._resample_seconds)
        suggested = []
        if (due and seconds_of(frames) >= LEAST_SECONDS) or not self._spoken.any():
            odds = np.maximum(odds / odds.max(), 1 / STAYING_ODDS)
            for sample in _samples(frames):
                probabilities = self._recogniser.language_probabilities(levelled(sample))
                suggested.append(int(probabilities.argmax()))
                weight = min(seconds_of(sample) / FULL_WEIGHT_SECONDS, 1)
                if _is_sure(odds := odds * np.maximum(probabilities, LEAST_PROBABILITY) ** weight):
                    break
            self._odds[speaker], self._unsampled[speaker] = odds / odds.max(), 0
        language = int(odds.argmax())
        self._spoken[language] += len(frames)
        return language, suggested[0] if suggested else language


def _samples(frames: np.ndarray) -> list[np.ndarray]:
    """The latest first, without a remainder that is too short."""
    size = count_of(SAMPLE_SECONDS)
    ends = [len(frames), *range(len(frames) - size, count_of(LEAST_SECONDS), -size)]
    return [frames[max(end - size, 0) : end] for end in ends]


def _is_sure(odds: np.ndarray) -> bool:
    second, first = np.sort(odds)[-2:]
    return bool(first >= SURE_ODDS * second)


def _without_slivers(frames: np.ndarray) -> np.ndarray:
    """The frames' speakers. A short turn in unbroken speech goes with the longest, as it may be a wrong label."""
    speakers = frames["speaker"].copy()
    for stretch in stretches(frames):
        turns = stretches(frames[stretch], by_speaker=True)
        longest = max(turns, key=lambda turn: turn.stop - turn.start)
        own = speakers[stretch]
        speaker = own[longest.start]
        for turn in turns:
            if turn.stop - turn.start < count_of(LEAST_SECONDS):
                own[turn] = speaker
            speaker = own[turn.start]
    return speakers
