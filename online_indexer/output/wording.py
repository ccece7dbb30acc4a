"""What the user's edits do to the words. web/wording.js follows this."""

import heapq
import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from online_indexer.events import Edit, Turn
from online_indexer.output.alignment import UNSPACED, align, tokens
from online_indexer.output.attribution import REACH_SECONDS, ends_sentence
from online_indexer.output.names import UNKNOWN, one_line

ADDED_WORD_SECONDS = 0.3  # the most that a word which the user adds takes of a pause
ALIGNED_FORMAT = 3  # an older text edit spreads its words evenly, and the edits after it rely on those times


class SpokenWord(NamedTuple):
    """`text` begins with a space if one parts it from the word before. `speaker` is None far from every turn."""

    start: float
    end: float
    text: str
    speaker: str | None
    turn: Turn | None = None  # the machine's turn that it belongs to, until an edit moves it alone
    channel: int | None = None
    typed: bool = False  # whether the user wrote it


class Wording:
    """Words by start, to which edits are applied in order. An edit looks only at the words near it."""

    def __init__(self, words: Sequence[SpokenWord]) -> None:
        self._words = list(words)
        self._longest = max((word.end - word.start for word in words), default=0.0)
        self._merged: dict[str | None, str | None] = {}  # merges that have not been written into the words yet

    @property
    def words(self) -> list[SpokenWord]:
        return self._relabelled(self._words)

    def near(self, start: float, end: float) -> list[SpokenWord]:
        """All the words that an edit of a stretch could concern, and some more."""
        return self._relabelled(self._words[self._window(start, end)])

    def apply(self, edit: Edit) -> None:
        if {edit.speaker, edit.into} & self._merged.keys():  # a label is in use again
            self._words, self._merged = self.words, {}
        if edit.action == "merge" and edit.speaker != edit.into:
            self._merged = {old: edit.into if new == edit.speaker else new for old, new in self._merged.items()}
            self._merged[edit.speaker] = edit.into
        elif edit.action in ("assign", "text"):
            change = assigned if edit.action == "assign" else _retyped
            changed = change(self.near(edit.start, edit.end), edit)
            self._words[self._window(edit.start, edit.end)] = changed
            self._longest = max([self._longest, *(word.end - word.start for word in changed)])

    def _window(self, start: float, end: float) -> slice:
        margin = REACH_SECONDS + 2 * self._longest
        first = bisect_left(self._words, start - margin, key=_start)
        return slice(first, bisect_right(self._words, end + margin, key=_start))

    def _relabelled(self, words: list[SpokenWord]) -> list[SpokenWord]:
        merged = self._merged
        return [word._replace(speaker=merged[word.speaker]) if word.speaker in merged else word for word in words]


def within(word: SpokenWord, start: float, end: float) -> bool:
    return start <= (word.start + word.end) / 2 <= end


def is_retyped_by(word: SpokenWord, edit: Edit) -> bool:
    return within(word, edit.start, edit.end) and edit.speaker in (None, word.speaker or UNKNOWN)


def assigned(words: list[SpokenWord], edit: Edit) -> list[SpokenWord]:
    """A whole turn takes along its words just outside it, unless the stretch is exactly a run of words."""
    exact, result = is_run_of_words(words, edit), []
    for word in words:
        carried = not exact and word.turn is not None and edit.start <= word.turn.start and word.turn.end <= edit.end
        if edit.speaker in (None, word.speaker) and (carried or within(word, edit.start, edit.end)):
            word = word._replace(speaker=edit.into, turn=word.turn if carried else None)
        result.append(word)
    return result


def is_run_of_words(words: list[SpokenWord], edit: Edit) -> bool:
    return any(word.start == edit.start for word in words) and any(word.end == edit.end for word in words)


def _retyped(words: list[SpokenWord], edit: Edit) -> list[SpokenWord]:
    text = one_line(edit.text or "")
    places = [place for place, word in enumerate(words) if is_retyped_by(word, edit)]
    if not places:
        return list(heapq.merge(words, _typed_into_silence(text, edit), key=_start))
    before, among, after = words[: places[0]], words[places[0] : places[-1] + 1], words[places[-1] + 1 :]
    text = " " * among[0].text.startswith(" ") + text if text else ""
    if edit.format < ALIGNED_FORMAT:
        return [*before, *_spread_evenly(among, text), *after]
    old, others = [words[place] for place in places], [word for word in among if not is_retyped_by(word, edit)]
    earliest = before[-1].end if before else max(0.0, edit.start - REACH_SECONDS)
    latest = after[0].start if after else edit.end + REACH_SECONDS
    return [*before, *heapq.merge(_aligned(old, text, earliest, latest), others, key=_start), *after]


def _typed_into_silence(text: str, edit: Edit) -> list[SpokenWord]:
    if edit.speaker is None or edit.format < ALIGNED_FORMAT:
        return []
    whole = SpokenWord(edit.start, edit.end, "", None if edit.speaker == UNKNOWN else edit.speaker)
    return _sharing(whole, tokens(text if re.match(f"[{UNSPACED}]", text) else f" {text}"))


def _aligned(old: list[SpokenWord], text: str, earliest: float, latest: float) -> Iterator[SpokenWord]:
    """The new words. Those that stay keep their times and speakers. Added ones keep from `earliest` to `latest`."""
    for first, stop, part in align([word.text for word in old], text):
        if first < stop:
            yield from _in_place_of(old[first:stop], tokens(part))
            continue
        previous, following = old[first - 1] if first else None, old[first] if first < len(old) else None
        seconds = ADDED_WORD_SECONDS * len(added := tokens(part))
        if previous and not (following and ends_sentence(previous.text) and not ends_sentence(part)):
            end = max(previous.end, min(previous.end + seconds, following.start if following else latest))
            yield from _sharing(previous._replace(start=previous.end, end=end), added)
        elif following:  # the added words open its sentence
            start = min(following.start, max(following.start - seconds, previous.end if previous else earliest))
            yield from _sharing(following._replace(start=start, end=following.start), added)


def _in_place_of(old: list[SpokenWord], new: list[str]) -> Iterator[SpokenWord]:
    """The tokens are dealt out to the old words. A word that gets none leaves its time to the one before it."""
    owners = [place * len(old) // len(new) for place in range(len(new))]
    for owner, places in groupby(range(len(new)), key=owners.__getitem__):
        own = list(places)
        text, word = "".join(new[place] for place in own), old[owner]
        last = old[owners[own[-1] + 1] - 1] if own[-1] + 1 < len(new) else old[-1]
        if last.speaker == word.speaker:
            word = word._replace(end=max(word.end, last.end))
        yield from [word] if text == word.text else _sharing(word, re.findall(" ?[^ ]+", text))


def _sharing(word: SpokenWord, texts: list[str]) -> list[SpokenWord]:
    """Typed words that share a word's time equally."""
    times = [word.start, *(_moment(word.start, word.end, at, len(texts)) for at in range(1, len(texts))), word.end]
    return [word._replace(start=times[at], end=times[at + 1], text=text, typed=True) for at, text in enumerate(texts)]


def _spread_evenly(old: list[SpokenWord], text: str) -> Iterator[SpokenWord]:
    """As in format 2: the new words keep the old ones' times if they are as many, and otherwise share their stretch."""
    texts = re.findall(" ?[^ ]+", text)
    for place, each in enumerate(texts):
        word = old[place * len(old) // len(texts)]._replace(text=each, typed=True)
        start, end = (_moment(old[0].start, old[-1].end, at, len(texts)) for at in (place, place + 1))
        yield word if len(texts) == len(old) else word._replace(start=start, end=end)


def _moment(start: float, end: float, part: int, parts: int) -> float:
    """To the millisecond, and rounded as JavaScript rounds."""
    return math.floor((start + (end - start) * part / parts) * 1000 + 0.5) / 1000


def _start(word: SpokenWord) -> float:
    return word.start
