"""Searching the indexed words for a phrase. It loads neither NumPy nor a model."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice
from pathlib import Path
from typing import NamedTuple

from online_indexer.output.names import UNKNOWN, one_line
from online_indexer.runtime.errors import IndexerError
from online_indexer.store.paragraphs import Paragraph
from online_indexer.store.stamps import FileState
from online_indexer.store.terms import Phrase, folded_words
from online_indexer.store.transcripts import Found, TranscriptReader, Transcripts

LIMIT = 500  # hits, unless more are asked for
LONGEST_PHRASE = 1000  # characters
CONTEXT = 200  # characters of a sentence that are shown on each side of a match


class TextHit(NamedTuple):
    """A sentence that holds the phrase."""

    recording: str  # the log's path, if no indexed recording is linked to it
    start: float
    end: float
    speaker: str
    text: str
    matches: list[tuple[int, int]]  # where the phrase is in `text`
    log: str | None  # None for words that `index --transcribe` made
    file: FileState  # of the file that the words came from, since it was indexed


class Matches(NamedTuple):
    hits: list[TextHit]  # by recording and time
    more: bool  # whether the limit left some out
    unnamed: int  # transcripts whose speakers have not been compared with the latest enrolments
    speaker_known: bool = True  # false if nobody in any transcript is called as was asked
    similar_names: Sequence[str] = ()  # in that case, the names that hold the words which were asked for


class _Excerpt(NamedTuple):
    first: int  # word
    last: int
    matches: list[tuple[int, int]]  # in the paragraph's text


def search(library: Path, text: str, speaker: str | None = None, limit: int | None = LIMIT) -> Matches:
    if not 0 < len(text.strip()) <= LONGEST_PHRASE:
        raise IndexerError(f"give a word or a phrase to search for, of at most {LONGEST_PHRASE:,} characters")
    if limit is not None and limit < 1:
        raise IndexerError(f"limit must be 1 or more, or None for all hits, not {limit}")
    phrase, speaker = Phrase(text), speaker and one_line(speaker)
    with Transcripts(library).reading() as reader:
        if not reader.has_words():
            raise IndexerError(
                f"no words are indexed in {library}: add transcribed logs with `online-indexer index LOG`, "
                "or recordings with `online-indexer index PATH --transcribe`"
            )
        matches = _matches(reader, phrase, speaker, limit)
        if matches.hits or speaker is None or reader.has_speaker(speaker):
            return matches
        typed, names = folded_words(speaker), {name: folded_words(name) for name in reader.names()}
        if len(same := [name for name, words in names.items() if words == typed]) == 1 and typed:
            return _matches(reader, phrase, same[0], limit)
        similar = [name for name, words in names.items() if typed and set(typed) <= set(words)]
        return matches._replace(speaker_known=False, similar_names=similar)


def changed_logs(library: Path) -> list[Path]:
    """Those whose corrections a search does not see yet."""
    return [each.path for each in Transcripts(library).listed() if each.is_log and each.file == "changed"]


def _matches(reader: TranscriptReader, phrase: Phrase, speaker: str | None, limit: int | None) -> Matches:
    found = reader.paragraphs_with(phrase, speaker) if phrase else iter(())
    hits = list(islice(_hits(found, phrase), limit and limit + 1))
    return Matches(sorted(hits[:limit], key=lambda hit: hit[:2]), len(hits[:limit]) < len(hits), reader.count_to_name())


def _hits(found: Iterator[Found], phrase: Phrase) -> Iterator[TextHit]:
    states: dict[Path, FileState] = {}
    for transcript, speaker, channel, paragraph in found:
        if transcript.path not in states:
            states[transcript.path] = transcript.file
        words = paragraph.word_texts
        edges = list(accumulate(map(len, words), initial=0))
        for first, last, matches in _excerpts(paragraph, edges, phrase):
            text = "".join(words[first : last + 1])
            offset = edges[first] + text.startswith(" ")
            yield TextHit(
                recording=str(transcript.recording_of(channel) or transcript.path),
                start=paragraph.span_of(first)[0],
                end=paragraph.span_of(last)[1],
                speaker=speaker or UNKNOWN,
                text=text.removeprefix(" "),
                matches=[(start - offset, end - offset) for start, end in matches],
                log=str(transcript.path) if transcript.is_log else None,
                file=states[transcript.path],
            )


def _excerpts(paragraph: Paragraph, edges: list[int], phrase: Phrase) -> list[_Excerpt]:
    """The sentences that hold the phrase. `edges` are the places in the text where words begin, and its end.

    Speech without punctuation makes very long sentences, of which only the words near the match are taken.
    """
    lengths = (len(sentence) - sentence.count("\t") for sentence in paragraph.words.split("\n"))
    breaks = list(accumulate(lengths, initial=0))
    excerpts: list[_Excerpt] = []
    for start, end in phrase.spans_in(paragraph.text):
        opening = max(breaks[bisect_right(breaks, start) - 1], start - CONTEXT)
        close = min(breaks[bisect_left(breaks, end)], end + CONTEXT)
        first, last = bisect_right(edges, opening) - 1, bisect_left(edges, close) - 1
        if excerpts and start < edges[excerpts[-1].last + 1]:
            excerpts[-1] = _Excerpt(excerpts[-1].first, last, [*excerpts[-1].matches, (start, end)])
        else:
            excerpts.append(_Excerpt(first, last, [(start, end)]))
    return excerpts
