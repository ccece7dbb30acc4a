"""Other programs' transcripts as timed words: Whisper, WhisperX and OpenAI JSON, SubRip and WebVTT."""

import html
import json
import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from online_indexer.events import Word
from online_indexer.output.log import MAX_SECONDS
from online_indexer.output.names import one_line
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.extras import import_extra
from online_indexer.words.timing import in_sequence

MAX_BYTES = 200_000_000
MAX_WORD = 1_000  # characters
UNTIMED_SECONDS = 0.4  # given to a word that has no time, where nothing bounds it

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"  # Thai to Chinese
_IDEOGRAPH = "\u3041-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(
    rf" ?(?:[{_IDEOGRAPH}][^\w ]*|[^ {_IDEOGRAPH}]+)"
)  # a word, or one character of Chinese or Japanese
_PUNCTUATION = re.compile(r"[.,;:!?…。，、！？%”-]+")
_WIDE_CHARACTER = re.compile(f"[{_IDEOGRAPH}\u3000-\u303f\uff00-\uffef]")
_UNSPACED_CHARACTER = re.compile(f"[{_UNSPACED}]")


class _Passage(NamedTuple):
    """A segment or a cue. Its times, and those of its words, may be missing."""

    start: float | None
    end: float | None
    words: list[tuple[str, float | None, float | None]]


def read_words(path: Path) -> list[Word]:
    """The file's words in order. Those without times share the time between their neighbours, by their lengths."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise IndexerError(f"{path} is over {MAX_BYTES // 10**6} MB: is this the right file?")
        text = path.read_text(encoding="utf-8-sig").strip()
        passages = list(_from_json(json.loads(text)) if text.startswith(("{", "[")) else _from_subtitles(text))
        words = list(in_sequence(_spaced(_timed(passages))))
    except UnicodeDecodeError:
        raise IndexerError(f"{path} is not UTF-8 text: check that it is the right file, and save it as UTF-8") from None
    except OSError as error:
        raise IndexerError(f"cannot read {path} ({error.strerror}): check the path") from error
    except (ValueError, RecursionError) as error:
        raise IndexerError(f"cannot take words from {path}: {error}") from None
    if not words:
        raise IndexerError(f"{path} holds no timed words: give Whisper, WhisperX or OpenAI verbose JSON, SRT or WebVTT")
    return words


def _from_json(document: Any) -> Iterator[_Passage]:
    document = document if isinstance(document, dict) else {"segments": document}
    segments = _objects(document, "segments")
    if not any(segment.get("words") for segment in segments):  # OpenAI lists the words apart
        for key in ("words", "word_segments"):
            if _objects(document, key):
                text = document.get("text") or " ".join(str(segment.get("text", "")) for segment in segments)
                segments = [{"words": document[key], "text": text}]
                break
    for segment in segments:
        text = one_line(str(segment.get("text") or ""))
        listed = _objects(segment, "words") or ([segment] if "word" in segment else [])
        spellings = _as_in(text, [str(word.get("word", word.get("text")) or "") for word in listed])
        words = [(said, _time(w, "start"), _time(w, "end")) for said, w in zip(spellings, listed, strict=True)]
        yield _Passage(_time(segment, "start"), _time(segment, "end"), words or _untimed(text))


def _objects(parent: dict[str, Any], key: str) -> list[dict[str, Any]]:
    items = parent.get(key) or []
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise ValueError(f'"{key}" must be a list of objects')
    return items


def _time(item: dict[str, Any], key: str) -> float | None:
    value = item.get(key)
    if value is None or value != value:  # WhisperX writes NaN for a time that it could not align
        return None
    if type(value) not in (int, float) or not -1 <= value <= MAX_SECONDS:
        raise ValueError(f'"{key}" must be a number of seconds, not {json.dumps(value):.40}')
    return value


def _as_in(text: str, words: list[str]) -> Iterator[str]:
    """The words with the spaces and punctuation that they have in the text, which some programs strip from them."""
    own_spaces = any(word.startswith(" ") for word in words)
    stripped = not any(_PUNCTUATION.match(word[-1:]) for word in words)
    position = 0
    for word in words:
        bare = one_line(word)
        found = text.find(bare, position, position + len(bare) + 20) if bare else -1
        if found < 0:
            yield " " * (word.startswith(" ") or not (own_spaces or _UNSPACED_CHARACTER.match(bare))) + bare
            continue
        lead, position = text[position:found], found + len(bare)
        if stripped and (marks := _PUNCTUATION.match(text, position)):
            position = marks.end()
        yield " " * (found == 0 or " " in lead) + text[found:position]


def _from_subtitles(text: str) -> Iterator[_Passage]:
    if "-->" not in text:
        return
    pysubs2 = import_extra("pysubs2", "words", "reading subtitles")
    kind = "vtt" if text.startswith("WEBVTT") else "srt"
    for block in re.split(r"\n\n+", text) if kind == "vtt" else [text]:
        # pysubs2 would take WebVTT's notes and cue names for text, and its timestamp tags for a cue's times.
        block = re.sub(r"<\d[\d:.]+>", "", block)
        for cue in pysubs2.SSAFile.from_string(block, format_=kind) if "-->" in block else []:
            lines = [one_line(html.unescape(re.sub(r"</?[a-z][^>]*>", "", line))) for line in cue.plaintext.split("\n")]
            yield _Passage(cue.start / 1000, cue.end / 1000, [word for line in lines for word in _untimed(line)])


def _untimed(text: str) -> list[tuple[str, float | None, float | None]]:
    return [(token, None, None) for token in _TOKEN.findall(f" {text}")]


def _timed(passages: list[_Passage]) -> Iterator[Word]:
    if all(passage.start is not None for passage in passages):
        passages = sorted(passages, key=lambda passage: passage.start or 0)
    reached = 0.0
    for (start, end, words), following in pairwise([*passages, _Passage(None, None, [])]):
        if start is not None and end is not None and following.start is not None and start < following.start < end:
            end = following.start  # overlapping cues share out their time
        runs = [list(run) for _, run in groupby((w for w in words if w[0].strip()), key=lambda word: word[1] is None)]
        for place, run in enumerate(runs):
            if run[0][1] is None:
                until = runs[place + 1][0][1] if place + 1 < len(runs) else end
                since = reached if place else start
                if since is None and until is None:
                    raise ValueError(f'"{run[0][0].strip():.40}" has no time, nor has its segment; ask for timestamps')
                guess = UNTIMED_SECONDS * len(run)
                since = max(reached, (until or 0) - guess) if since is None else since
                run = _spread([text for text, *_ in run], since, since + guess if until is None else until)
            for text, first, last in run:
                if len(text) > MAX_WORD:
                    raise ValueError(f"a word is longer than {MAX_WORD:,} characters")
                reached = max(first or 0, last or 0)
                yield Word(first or 0, reached, text)


def _spread(texts: list[str], start: float, end: float) -> list[tuple[str, float | None, float | None]]:
    rate, words = max(0, end - start) / sum(map(len, texts)), []
    for text in texts:
        words.append((text, start, start := start + rate * len(text)))
    return list(words)


def _spaced(words: Iterator[Word]) -> Iterator[Word]:
    """Chinese and Japanese get no space where a line or a segment began."""
    before = " "
    for word in words:
        unspaced = _WIDE_CHARACTER.match(before[-1]) and _UNSPACED_CHARACTER.match(word.text.strip())
        yield Word(word.start, word.end, word.text.strip()) if unspaced else word
        before = word.text
