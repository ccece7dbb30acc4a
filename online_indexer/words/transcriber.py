"""From audio and turns to words, on every channel. Files and live streams both go through here."""

import math
from collections.abc import Iterable

from online_indexer.events import Unrecognised, Word
from online_indexer.words.bookmark import Bookmark
from online_indexer.words.decoder import Decoder
from online_indexer.words.languages import SpeakerLanguages
from online_indexer.words.recogniser import Effort, Recogniser
from online_indexer.words.selection import LEAD_IN, LOOK_AHEAD, OVERLAP_REACH, Selector, Span
from online_indexer.words.signals import Chunk


class Transcriber:
    """One stream's state. It has no thread: add audio and spans, and then `decode`."""

    def __init__(self, recogniser: Recogniser, effort: Effort) -> None:
        self._recogniser, self._effort = recogniser, effort
        self._languages = SpeakerLanguages(recogniser, effort.resample_seconds)
        self._channels: dict[int | None, tuple[Selector, Decoder]] = {}
        self._spans: list[Span] = []
        self._end = 0.0  # of the audio so far
        self._selected = 0.0  # the time up to which the decoders have been given their frames

    @property
    def words_until(self) -> float:
        """Every word that ends by this stream time has been returned."""
        return min([self._selected, *(decoder.pending_since for _, decoder in self._channels.values())])

    @property
    def bookmarks(self) -> list[Bookmark]:
        return [decoder.bookmark(self._selected) for _, decoder in self._channels.values()]

    def resume(self, bookmarks: list[Bookmark]) -> None:
        """Go on where another transcriber was. The audio and spans from `needed_since` on must be added again."""
        for bookmark in bookmarks:
            self._open(bookmark.channel, bookmark.since).resume(bookmark)
        self._selected = min((bookmark.since for bookmark in bookmarks), default=0.0)

    def add(self, chunks: Iterable[Chunk], spans: Iterable[Span] = ()) -> None:
        self._spans += spans
        for chunk in chunks:
            if chunk.channel not in self._channels:
                self._open(chunk.channel, self._selected)
            self._channels[chunk.channel][0].add(chunk)
            self._end = max(self._end, chunk.end)

    def decode(self, spans_until: float = math.inf, promptly: bool = False) -> list[Word | Unrecognised]:
        """Decode each full window or, `promptly`, whatever speech there is. All spans up to a time must be in."""
        until = max(min(spans_until, self._end - LOOK_AHEAD), self._selected)
        found: list[Word | Unrecognised] = []
        for selector, decoder in self._channels.values():
            frames, ahead = selector.take(self._spans, until)
            decoder.add(frames)
            while decoder.full:
                found += decoder.decode(ahead)
            if promptly:
                found += decoder.decode(ahead, until)
        self._selected = until
        self._spans = [span for span in self._spans if span.end > until - LEAD_IN - OVERLAP_REACH]
        return found

    def flush(self, resume_at: float) -> list[Word | Unrecognised]:
        """All the words that remain. Any later audio begins at `resume_at`, and does not continue this."""
        found: list[Word | Unrecognised] = []
        for selector, decoder in self._channels.values():
            decoder.add(selector.take(self._spans, math.inf)[0])
            while decoder.pending_since < math.inf:
                found += decoder.decode()
        self._spans, self._selected = [], resume_at
        return found

    def _open(self, channel: int | None, since: float) -> Decoder:
        decoder = Decoder(self._recogniser, self._languages, self._effort, channel)
        self._channels[channel] = Selector(channel, self._recogniser.speech, since), decoder
        return decoder


def needed_since(bookmarks: list[Bookmark]) -> float:
    """Audio and spans that end before this time have no bearing on the words that are still to come."""
    return min((bookmark.since for bookmark in bookmarks), default=0.0) - LEAD_IN - OVERLAP_REACH
