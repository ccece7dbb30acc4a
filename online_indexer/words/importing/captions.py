"""From subtitles' cues to what was said: without markup, speakers' names, or text that is only shown again."""

import html
import re
from collections.abc import Iterator, Mapping
from itertools import groupby, pairwise
from typing import NamedTuple

from online_indexer.output.names import one_line
from online_indexer.output.spelling import breaks_without_space, is_unspaced
from online_indexer.output.subtitles import from_inert
from online_indexer.words import LANGUAGE_CODE
from online_indexer.words.importing import prefixes
from online_indexer.words.importing.cues import TIME, Cue, is_webvtt, read_cues, seconds_of
from online_indexer.words.importing.passages import Passage, Reading, Token, is_sound, spread, tokens_of

ABUTTING_SECONDS = 0.1  # a cue that repeats the one before it follows this closely
ROLLING_SHARE = 0.3  # of the cues, that add to the text before them in a file whose captions roll
LEAST_GROWING = 3  # cues of one line that must do so, as a speaker too may repeat themselves and go on
LINGERING_SHARE = 0.5  # of the cues, that overlap the next one in a file whose captions stay on the screen
PAUSE_SECONDS = 0.5  # between two cues, which parts them with a space even in Chinese and Thai

_TAG = re.compile(
    r"<rt\b[^<>]*>.*?</rt>|</?(?:v|c|lang|font|span)(?:[ .\t][^<>]*)?>|</?(?:[ibus]|em|strong|ruby)(?:\.[^<> ]*)?>"
    r"|\{\\[^{}]*\}|^\(speaker [\d?]+\)",
    re.IGNORECASE,
)
_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_VOICE = re.compile(r"<v(?:\.\S*)?[ \t]([^<>]*)>")
_HIGHLIGHT = re.compile(r"<(?:u|b|font\b[^<>]*)>", re.IGNORECASE)
_TIME_TAG = re.compile(rf"<({TIME})>")
_LANGUAGE = re.compile(rf"^(?:NOTE )?language: ?({LANGUAGE_CODE})\b", re.IGNORECASE | re.MULTILINE)
_ENTITY = re.compile(r"&#?\w+;")


class _Caption(NamedTuple):
    start: float
    end: float
    lines: list[str]  # plain text
    # Each of these counts the tokens from a place to the caption's end, so that it holds when the start is cut off:
    times: dict[int, float]  # at which a token is said, where the file tells
    highlight: int | None
    speaker: str | None = None
    prefixed: bool = False  # whether the speaker's name was a part of the text

    @property
    def tokens(self) -> list[Token]:
        return _tokens(self.lines)


def read(text: str, channels: Mapping[str, int | None]) -> Reading:
    """`channels` has the log's speakers by name, each with the channel that they speak on."""
    webvtt = is_webvtt(text)
    shown = [caption for cue in read_cues(text) if (caption := _caption(cue, webvtt)).lines]
    shown = _unrolled(list(_without_highlights(shown)))
    spoken = [caption._replace(lines=lines) for caption in shown if (lines := _without_sounds(caption.lines))]
    captions = _without_lingering(list(_without_names(spoken, channels)))
    stated = _LANGUAGE.search(text, 0, text.find("-->")) if webvtt else None
    return Reading(
        list(_passages(captions, channels)),
        language=stated[1].lower() if stated else None,
        names=[caption.speaker for caption in captions if caption.speaker and caption.prefixed],
        sounds=[line for caption in shown for line in caption.lines if line not in _without_sounds(caption.lines)],
    )


def _passages(captions: list[_Caption], channels: Mapping[str, int | None]) -> Iterator[Passage]:
    exported = bool(captions) and captions[0].speaker in channels  # from this log, so it shows each space that it has
    speaker = None
    latest: dict[int | None, _Caption] = {}
    for caption in captions:
        speaker = caption.speaker or speaker
        channel = channels.get(speaker or "")
        before, latest[channel] = latest.get(channel, caption), caption
        ending = before.lines[-1][-1:]
        paused = not exported and caption.start - before.end >= PAUSE_SECONDS and ending not in "。，、！？"
        yield Passage(caption.start, caption.end, _timed(caption), channel, may_continue=not (ending == " " or paused))


def _caption(cue: Cue, webvtt: bool) -> _Caption:
    marked = _BREAK.sub("\n", "\n".join(cue.lines))
    lines = _plain(marked, webvtt)
    count = len(_tokens(lines))

    def remaining(place: int) -> int:
        return count - len(_tokens(_plain(marked[:place], webvtt)))

    times = {remaining(tag.start()): seconds_of(tag[1]) for tag in _TIME_TAG.finditer(marked)}
    highlight, voice = _HIGHLIGHT.search(marked), _VOICE.search(marked)
    speaker = one_line(html.unescape(voice[1])) if voice else None
    return _Caption(cue.start, cue.end, lines, times, remaining(highlight.start()) if highlight else None, speaker)


def _plain(marked: str, webvtt: bool) -> list[str]:
    """The lines that hold speech, without the marks that some captions have for a change of speaker."""
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), _TAG.sub("", _TIME_TAG.sub("", marked)))
    lines = [_tidied(line).removeprefix(">> ") for line in (text if webvtt else from_inert(text)).split("\n")]
    if len(lines) > 1 and all(re.match(r"- ?\D", line) for line in lines):
        lines = [line[1:].lstrip() for line in lines]
    return list(filter(None, lines))


def _tidied(line: str) -> str:
    """A space at its end stays where the line break alone would not stand for one."""
    text = one_line(line)
    return text + " " * (line.endswith(" ") and is_unspaced(text[-1:]))


def _without_sounds(lines: list[str]) -> list[str]:
    """Beside speech, only square brackets mark a sound for certain."""
    if all(map(is_sound, lines)):
        return []
    return [line for line in lines if not (line.startswith("[") and is_sound(line))]


def _tokens(lines: list[str]) -> list[Token]:
    text = ""
    for line in lines:
        text += line if text.endswith(" ") or breaks_without_space(text, line) else f" {line}"
    return tokens_of(text)


def _without_highlights(captions: list[_Caption]) -> Iterator[_Caption]:
    """One caption for each run that shows the same text while a highlight moves through it."""
    for _, same in groupby(captions, key=lambda caption: caption.lines):
        run = list(same)
        if len(run) == 1 or all(caption.highlight is None for caption in run):
            yield from run
            continue
        merged = run[0]._replace(times={})
        for caption in run:
            if caption.highlight is not None:
                if merged.times and caption.highlight >= min(merged.times):  # the text is said again
                    yield merged
                    merged = caption._replace(times={})
                merged.times[caption.highlight] = caption.start
            merged = merged._replace(end=caption.end)
        yield merged


def _unrolled(captions: list[_Caption]) -> list[_Caption]:
    """If the captions roll, each without the text that it carries over from the one before."""
    rests = [_rest(before, caption) for before, caption in pairwise(captions)]
    growing = [caption for caption, rest in zip(captions[1:], rests, strict=True) if rest and rest != caption.lines]
    certain = len(growing) >= LEAST_GROWING or any(len(caption.lines) > 1 for caption in growing)
    if not (certain and len(growing) >= ROLLING_SHARE * len(rests)):
        return captions
    later = (caption._replace(lines=rest) for caption, rest in zip(captions[1:], rests, strict=True) if rest)
    return [captions[0], *later]


def _rest(before: _Caption, caption: _Caption) -> list[str]:
    """The caption's lines, less the last lines of the one before if it begins with those."""
    text = "\n".join(caption.lines)
    if caption.start - before.end <= ABUTTING_SECONDS:
        for first in range(len(before.lines)):
            carried = "\n".join(before.lines[first:])
            if text.startswith(carried) and not text[len(carried) :][:1].strip():
                return text[len(carried) :].lstrip().splitlines()
    return caption.lines


def _without_names(captions: list[_Caption], known: Mapping[str, int | None]) -> Iterator[_Caption]:
    """A name that begins a caption may begin a later line of one too."""
    firsts = ["" if caption.speaker else caption.lines[0] for caption in captions]
    speakers = prefixes.speakers_in(firsts, known)
    names = set(filter(None, speakers))
    for caption, speaker in zip(captions, speakers, strict=True):
        first, *others = caption.lines
        lines = [prefixes.without(speaker, first) if speaker else first]
        for line in others:
            name, colon, rest = line.partition(": ")
            lines.append(rest if colon and name in names else line)
        yield caption._replace(lines=lines, speaker=speaker or caption.speaker, prefixed=bool(speaker))


def _without_lingering(captions: list[_Caption]) -> list[_Caption]:
    """If the captions stay on the screen beside the next one, as YouTube's do, each ends where that begins."""
    cut = {
        place: caption._replace(end=following.start)
        for place, (caption, following) in enumerate(pairwise(captions))
        if caption.start < following.start < caption.end and not (caption.speaker or following.speaker)
    }
    if len(cut) < max(LINGERING_SHARE * (len(captions) - 1), 2):
        return captions
    return [cut.get(place, caption) for place, caption in enumerate(captions)]


def _timed(caption: _Caption) -> list[Token]:
    """The tokens, with times if the caption has any within it."""
    tokens = caption.tokens
    inner = {len(tokens) - left: time for left, time in caption.times.items() if 0 < left <= len(tokens)}
    if not inner:
        return tokens
    marks = sorted(({0: caption.start} | inner | {len(tokens): caption.end}).items())
    return [
        token for (first, start), (stop, end) in pairwise(marks) for token in spread(tokens[first:stop], start, end)
    ]
