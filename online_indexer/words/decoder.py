"""From a stream of audio to words that are said once: the windows that Whisper sees, and what is kept of each."""

import re
from itertools import pairwise

import numpy as np

from online_indexer.events import Word
from online_indexer.output.attribution import ends_sentence
from online_indexer.runtime.clock import RATE
from online_indexer.words.recogniser import Recogniser
from online_indexer.words.timing import in_sequence

WINDOW_SECONDS = 28.0  # Whisper takes 30
HOLD_SECONDS = 0.8  # words this near the end of unfinished speech wait for the next window
CONTEXT_SECONDS = 6.0  # at most this much of an unfinished sentence is decoded again
SKIPPED_SECONDS = 3.0  # speech this long after the last word means that Whisper stopped early
DRIFT_SECONDS = 0.5  # how far a word's time may differ between two windows
SURE_LANGUAGE, SURE_SECONDS = 0.7, 8.0  # the probability, on this much speech, that settles a stream's language


class Decoder:
    """One stream's state. It has no thread: `add` audio, and `decode` when there is enough or no more."""

    def __init__(self, recogniser: Recogniser, language: str | None, beam: int) -> None:
        self._recogniser, self._language, self._beam = recogniser, language, beam
        self._samples = np.zeros(0, np.float32)
        self._evidence = np.zeros(0, np.float32)  # speech whose language is not settled
        self._start = 0.0  # the time of the first sample
        self._said: list[Word] = []  # the last few

    @property
    def end(self) -> float:
        """The time up to which audio has been added."""
        return self._start + len(self._samples) / RATE

    @property
    def full(self) -> bool:
        return len(self._samples) >= WINDOW_SECONDS * RATE

    def add(self, samples: np.ndarray) -> None:
        self._samples = np.concatenate([self._samples, samples], dtype=np.float32)

    def flush(self, resume_at: float | None = None) -> list[Word]:
        """The rest of the words. After a gap, the next audio is from `resume_at`."""
        words = []
        while len(self._samples):
            words += self.decode(last=not self.full)
        self._start = self._start if resume_at is None else resume_at
        return words

    def decode(self, last: bool = False) -> list[Word]:
        """The new words of one window that more audio would not change. A full window always moves on."""
        window = self._samples[: round(WINDOW_SECONDS * RATE)]
        seconds = len(window) / RATE
        speech = self._recogniser.speech(window) if len(window) else []
        if not speech:
            self._drop_until(self._start + (seconds if last else seconds - HOLD_SECONDS))
            return []
        if self.full and speech[-1][0] > seconds / 2 and speech[-1][1] >= seconds:  # stop at the last pause
            *speech, (seconds, _) = speech
            if not speech:
                self._drop_until(self._start + seconds)
                return []
            closed = True
        else:
            closed = last or speech[-1][1] < seconds
        heard = self._recognise(window, speech)
        new, end = self._unsaid(heard), self._start + speech[-1][1]
        if not closed:
            new = [word for word in new if word.end <= end - HOLD_SECONDS]
        self._said += (new := list(in_sequence(new, self._said[-1].end if self._said else 0.0)))
        self._said = self._said[-40:]

        if new and new[-1].end < end - SKIPPED_SECONDS and (closed or self.full):
            self._drop_until(new[-1].end)
        elif closed:
            self._drop_until(self._start + seconds if last else end)
        else:
            least = end - 2 * CONTEXT_SECONDS  # without a word for so long, none will come
            self._drop_until(max(self._context_start(), self._start + speech[0][0], least))
        return new

    def settle_language(self) -> None:
        """Call this between windows. Until it has heard enough to be sure, each window's language is guessed anew."""
        if len(self._evidence) >= SURE_SECONDS * RATE:
            language, probability = self._recogniser.language(self._evidence)
            self._language = language if probability >= SURE_LANGUAGE else None
            self._evidence = self._evidence[:0]

    def _recognise(self, window: np.ndarray, speech: list[tuple[float, float]]) -> list[Word]:
        words = self._recogniser.recognise(window, speech, self._language, self._beam)
        if words and not self._language:
            stretches = (window[round(start * RATE) : round(end * RATE)] for start, end in speech)
            self._evidence = np.concatenate([self._evidence, *stretches])[-round(WINDOW_SECONDS * RATE) :]
        return [Word(self._start + word.start, self._start + word.end, word.text) for word in words]

    def _unsaid(self, words: list[Word]) -> list[Word]:
        """The words after the last one said, which is found by its text or, if that has changed, by its time."""
        if not self._said or self._said[-1].end < self._start:
            return words
        last = self._said[-1]
        distances = {
            place: abs(word.end - last.end)
            for place, word in enumerate(words)
            if _bare(word) == _bare(last) and abs(word.end - last.end) <= DRIFT_SECONDS
        }
        if distances:
            return words[min(distances, key=distances.__getitem__) + 1 :]
        return [word for word in words if (word.start + word.end) / 2 > last.end]

    def _context_start(self) -> float:
        """Where the unfinished sentence began or, in a long one, a recent word."""
        if not self._said:
            return self._start
        since = self._said[-1].end - CONTEXT_SECONDS
        cuts = [
            (before, (before.end + after.start) / 2) for before, after in pairwise(self._said) if before.end > since
        ]
        return max((cut for before, cut in cuts if ends_sentence(before.text)), default=cuts[0][1] if cuts else since)

    def _drop_until(self, time: float) -> None:
        count = min(max(round((time - self._start) * RATE), 0), len(self._samples))
        self._samples, self._start = self._samples[count:], self._start + count / RATE


def _bare(word: Word) -> str:
    return re.sub(r"\W", "", word.text).lower()
