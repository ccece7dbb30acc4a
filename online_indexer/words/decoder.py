"""From one channel's speech to words that are said once: the windows that Whisper sees, and what is kept of each."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from online_indexer.events import Unrecognised, Word
from online_indexer.output.attribution import ends_sentence
from online_indexer.words.accounting import LEAST_HOLE, find_holes, wordless_turns
from online_indexer.words.bookmark import REMEMBERED_WORDS, Bookmark
from online_indexer.words.frames import (
    FRAME_SECONDS,
    NO_FRAMES,
    count_of,
    end_of,
    levelled,
    parts_of,
    seconds_of,
    stretches,
    within,
)
from online_indexer.words.languages import SpeakerLanguages
from online_indexer.words.loops import bare
from online_indexer.words.recogniser import Effort, Recogniser
from online_indexer.words.selection import MARGIN
from online_indexer.words.timing import in_sequence, middle

# In seconds:
WINDOW = 29.0  # of spliced speech; Whisper takes 30
SHORTEST_WINDOW = 0.2  # less holds no word
HOLD = 0.8  # words this near the end of unfinished speech wait for the next window
CONTEXT = 6.0  # at most this much of an unfinished sentence is decoded again
DRIFT = 0.5  # how far a word's time may differ between two windows
SCRAP = 0.4  # a shorter stretch outside every turn is only the margin of another channel's speech
LEAST_STEP = 1.0  # a window that broke off with less progress than this is given up,
GIVEN_UP = 5.0  # and so much of it is left to a second try
LEAST_REST = 1.0  # that is decoded after a break, as Whisper makes up words for less
PART = 7.0  # of a window that repeats itself: too short for Whisper to lose its place in
MOST_WAITING = 2 * WINDOW  # of turns, however little of them the detector takes for speech
FIRST_WAIT = 3.0  # for more speech, if the first words of all leave their language in doubt
PATIENCE = 10.0  # of a turn without a word, after which no word is waited for

# Whisper makes up words for a cough or an "um" that it hears alone. A second try is dropped if both of these hold:
LEAST_LOG_PROBABILITY = -1.0  # its tokens are less likely than this, which is Whisper's own bound,
DOUBT = 0.3  # and its probability that nobody speaks is above this, or the detector heard no speech

SHARED_WORDS = 3  # that the edge of a hole may hold of its neighbours, as word times are inexact

Heard = tuple[list[Word], float]  # the words, and the time at which Whisper broke off; infinite if it did not


class Decoder:
    """One channel's state. It has no thread: `add` frames, and `decode` when it is `full` or words are wanted."""

    def __init__(
        self, recogniser: Recogniser, languages: SpeakerLanguages, effort: Effort, channel: int | None
    ) -> None:
        self._recogniser, self._languages, self._effort, self._channel = recogniser, languages, effort, channel
        self._frames = NO_FRAMES  # from the earlier of the two times below
        self._start = 0.0  # where the next window begins
        self._checked = 0.0  # before this time, every turn has its words or is marked as unrecognised
        self._said: list[Word] = []  # the last few

    @property
    def full(self) -> bool:
        waiting = self._waiting
        return waiting["voiced"].sum() >= count_of(WINDOW) or seconds_of(waiting) >= MOST_WAITING

    @property
    def pending_since(self) -> float:
        """The time from which words may still come for the frames so far; infinite if none will."""
        if not len(self._frames):
            return np.inf
        return max(float(self._frames["time"][0]), self._said[-1].end if self._said else 0.0)

    def bookmark(self, given_until: float) -> Bookmark:
        """`given_until` is the time up to which it has been given its frames."""
        since = float(self._frames["time"][0]) if len(self._frames) else given_until
        return Bookmark(self._channel, since, self._start, self._checked, self._said)

    def resume(self, bookmark: Bookmark) -> None:
        self._start, self._checked, self._said = bookmark.window_start, bookmark.checked, bookmark.said

    def add(self, frames: np.ndarray) -> None:
        self._frames = np.concatenate([self._frames, frames])

    def decode(self, ahead: np.ndarray = NO_FRAMES, now: float = np.inf) -> list[Word | Unrecognised]:
        """What one window gives that more audio would not change. A full window always moves on.

        `ahead` are the frames that will probably be added next. They tell whether the speech goes on. `now` is the
        time up to which frames have been added, or infinite if the words must come at once.
        """
        if not len(self._frames):
            return []
        until = end_of(self._frames)
        goes_on = len(ahead) > 0 and ahead["time"][0] < until + FRAME_SECONDS / 2
        window, closed, end = self._window(ahead[stretches(ahead)[0]] if goes_on else NO_FRAMES)
        may_wait = not closed or (self._languages.none_known and now < until + FIRST_WAIT)
        if (languages := self._languages.choose(window, may_wait and not self.full, hurried=now == np.inf)) is None:
            return []
        heard, reached = self._recognised(window, languages)
        new, end = _unsaid(heard, self._said, self._start), min(end, until)
        rest = window[within(window, reached)]  # in unfinished speech, a short rest is in the next window anyway
        if reached < end and (closed or seconds_of(rest) >= LEAST_REST):  # Whisper broke off
            new = [word for word in new if middle(word) < reached]
            settled, start = reached, _resumption(window, reached)
        elif closed:
            settled = start = end
        else:
            settled = min(end_of(window) - HOLD, until)
            new = [word for word in new if word.end <= settled]
            least = float(window["time"][-count_of(2 * CONTEXT) :][0])  # without a word for so long, none will come
            start = max(self._context_start([*self._said, *new]), least)
            settled = max([start, *(word.end for word in new)])
        self._start = max(self._start, start)
        return self._accounted(new, settled, finished=settled >= until and not goes_on)

    @property
    def _waiting(self) -> np.ndarray:
        return self._frames[within(self._frames, self._start)]

    def _window(self, ahead: np.ndarray) -> tuple[np.ndarray, bool, float]:
        """The frames to decode, whether they end in a pause, and the time up to which they are all the speech."""
        until, speech = end_of(self._frames), np.concatenate([self._waiting, ahead])
        speech = speech[speech["voiced"]]
        parts = [speech[stretch] for stretch in stretches(speech)]
        parts = [
            part for part in parts if part["time"][0] < until and (seconds_of(part) >= SCRAP or part["in_turn"].any())
        ]
        speech, size = np.concatenate([NO_FRAMES, *parts]), count_of(WINDOW)
        pause = max((stretch.start for stretch in stretches(speech[:size])), default=0)
        overdue = seconds_of(self._waiting) >= MOST_WAITING
        if pause and (overdue or (len(speech) >= size and size - pause <= count_of(CONTEXT))):
            return speech[:pause], True, float(speech["time"][pause])
        if len(speech) >= size:
            return speech[:size], False, end_of(speech[:size])
        return speech, not parts or end_of(speech) < until + FRAME_SECONDS / 2, until

    def _recognised(self, frames: np.ndarray, languages: np.ndarray, again: bool = False) -> Heard:
        """The words of a window, each language's by itself, unless all of that one's have been given."""
        words: list[Word] = []
        reached, given = np.inf, self._said[-1].end if self._said and not again else 0.0
        for language in dict.fromkeys(languages[within(frames, given)].tolist()):
            found, broke_off = self._in_language(frames[languages == language], language, again)
            words, reached = words + found, min(reached, broke_off)
        return sorted(words, key=middle), reached

    def _in_language(self, frames: np.ndarray, language: str, again: bool) -> Heard:
        if seconds_of(frames) < SHORTEST_WINDOW:
            return [], np.inf
        result = self._recogniser.recognise(levelled(frames), language, self._effort)
        if result.repetitive and seconds_of(frames) > PART:
            hear = partial(self._in_language, language=language, again=again)
            return [word for part in parts_of(frames, PART) for word in _to_the_end(part, hear)], np.inf
        doubted = result.no_speech > DOUBT or not frames["voiced"].any()
        if again and doubted and result.log_probability < LEAST_LOG_PROBABILITY:
            return [], np.inf
        words = [self._placed(word, frames) for word in result.words]
        return words, np.inf if result.complete else _reached(frames, words)

    def _placed(self, word: Word, frames: np.ndarray) -> Word:
        """The word in the stream's time. One that Whisper has stretched over a splice keeps its larger part."""
        first = min(count_of(word.start), len(frames) - 1)
        own = frames[first : max(count_of(word.end), first + 1)]
        own = own[max(stretches(own), key=lambda stretch: stretch.stop - stretch.start)]
        return replace(word, start=float(own["time"][0]), end=end_of(own), channel=self._channel)

    def _context_start(self, said: list[Word]) -> float:
        """Where the unfinished sentence began or, in a long one, a recent word."""
        if not said:
            return self._start
        since = said[-1].end - CONTEXT
        cuts = [(before, (before.end + after.start) / 2) for before, after in pairwise(said) if before.end > since]
        return max((cut for before, cut in cuts if ends_sentence(before.text)), default=cuts[0][1] if cuts else since)

    def _accounted(self, new: list[Word], settled: float, finished: bool) -> list[Word | Unrecognised]:
        """The new words, those of a second try wherever a turn has none, and marks where it still has none.

        Unless the speech is `finished`, what follows the last word is left for later, as the hole may grow.
        """
        words = [*self._said[-1:], *new]
        last_word = max([self._checked, *(word.start for word in words[-1:])])
        wordless = self._frames[within(self._frames, last_word, settled)]
        overdue = seconds_of(wordless) >= PATIENCE  # its end is kept back, so that the rest is a hole too
        until = settled if finished else settled - LEAST_HOLE if overdue else last_word
        frames = self._frames[within(self._frames, self._checked, until)]
        holes, found = find_holes(frames, words), []
        for start, end in holes:
            found += self._retried(start, end, words)
        for start, end in wordless_turns(frames, [*words, *found]):
            if not any(abs(start - first) + abs(end - last) < LEAST_STEP for first, last in holes):  # not alone yet
                found += self._retried(start, end, sorted([*words, *found], key=middle))
        new = list(in_sequence(sorted([*new, *found], key=middle), self._said[-1].end if self._said else 0.0))
        marks = [
            Unrecognised(round(start, 3), round(end, 3), self._channel)
            for start, end in find_holes(frames, [*words, *found])
        ]
        self._said, self._checked = [*self._said, *new][-REMEMBERED_WORDS:], max(self._checked, until)
        self._frames = self._frames[within(self._frames, min(self._start, self._checked))]
        return [*new, *marks]

    def _retried(self, start: float, end: float, around: list[Word]) -> list[Word]:
        """The words of a hole that is decoded by itself, without any that its edges share with the words `around`."""
        words = _to_the_end(self._frames[within(self._frames, start - MARGIN, end + MARGIN)], self._second_try)
        before = [bare(word) for word in around if middle(word) < start][-SHARED_WORDS:]
        after = [bare(word) for word in around if middle(word) > end][:SHARED_WORDS]
        words = words[_shared(before, [bare(word) for word in words]) :]
        words = words[: len(words) - _shared([bare(word) for word in words], after)]
        return [replace(word, start=min(max(word.start, start), end), end=min(word.end, end)) for word in words]

    def _second_try(self, window: np.ndarray) -> Heard:
        return self._recognised(window, self._languages.choose_afresh(window), again=True)


def _to_the_end(frames: np.ndarray, hear: Callable[[np.ndarray], Heard]) -> list[Word]:
    """The words of all the frames, however often Whisper breaks off."""
    words: list[Word] = []
    while len(frames):
        window = parts_of(frames, WINDOW)[0]
        heard, reached = hear(window)
        words += [word for word in _unsaid(heard, words, float(window["time"][0])) if middle(word) < reached]
        frames = frames[within(frames, _resumption(window, reached))]
    return words


def _reached(frames: np.ndarray, words: list[Word]) -> float:
    """How far a window got that broke off: to its last word, unless that is hardly progress."""
    done = frames[within(frames, 0, words[-1].end)] if words else NO_FRAMES
    if seconds_of(done) < LEAST_STEP:
        done = frames[: count_of(GIVEN_UP)]
    return end_of(done) if len(frames) - len(done) >= count_of(SHORTEST_WINDOW) else np.inf


def _resumption(window: np.ndarray, reached: float) -> float:
    """Where the next window begins. A short rest is decoded together with the speech before it."""
    if reached == np.inf:
        return end_of(window)
    return min(reached, float(window["time"][-count_of(LEAST_REST)]))


def _unsaid(words: list[Word], said: list[Word], window_start: float) -> list[Word]:
    """The words after the last one said, which is found by its text or, if that has changed, by its time."""
    if not said or said[-1].end <= window_start + FRAME_SECONDS:
        return words
    last = said[-1]
    distances = {
        place: abs(word.end - last.end)
        for place, word in enumerate(words)
        if bare(word) == bare(last) and abs(word.end - last.end) <= DRIFT
    }
    if distances:
        return words[min(distances, key=distances.__getitem__) + 1 :]
    return [word for word in words if middle(word) > last.end]


def _shared(first: list[str], second: list[str]) -> int:
    """The most items that end the first list and begin the second."""
    return next((count for count in range(min(len(first), len(second)), 0, -1) if first[-count:] == second[:count]), 0)
