"""The JSON of Whisper, WhisperX, OpenAI, whisper.cpp and Transformers."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from online_indexer.output.log import MAX_SECONDS
from online_indexer.output.names import one_line
from online_indexer.output.spelling import is_unspaced
from online_indexer.words import LANGUAGE_CODE
from online_indexer.words.importing.passages import Passage, Reading, Token, is_sound, tokens_of

SEARCH_CHARACTERS = 20  # of a segment's text, that may lie between two of its listed words

_BETWEEN = re.compile(r"(\S*)(.*?)( \S*)?")  # the end of one word, whole words, and the start of the next


def read(document: Any, channels: Mapping[str, int | None]) -> Reading:
    """`channels` has the log's speakers by name, each with the channel that they speak on."""
    document = document if isinstance(document, dict) else {"segments": document}
    pieces = [*_whisper_cpp(document), *_transformers(document)]
    passages, sounds = [], []
    for passage in _from_pieces(pieces) if pieces else _from_segments(document, channels):
        if is_sound(text := "".join(token.text for token in passage.tokens)):
            sounds.append(text.strip())
        else:
            passages.append(passage)
    return Reading(passages, _language_of(document), sounds=sounds)


def _language_of(document: dict[str, Any]) -> str | None:
    """The code that the document states, if any."""
    stated = document.get("result") or document
    language = stated.get("language") if isinstance(stated, dict) else None
    return language if isinstance(language, str) and re.fullmatch(LANGUAGE_CODE, language) else None


def _whisper_cpp(document: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for item in _objects(document, "transcription"):
        if not isinstance(offsets := item.get("offsets"), dict):
            raise ValueError('each part of "transcription" must have its "offsets"')
        start, end = (_time(offsets, key) for key in ("from", "to"))
        yield {"text": item.get("text"), "start": start and start / 1000, "end": end and end / 1000}


def _transformers(document: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for item in _objects(document, "chunks"):
        if not (isinstance(times := item.get("timestamp"), list) and len(times) == 2):
            raise ValueError('each of the "chunks" must have a "timestamp" with a start and an end')
        yield {"text": item.get("text"), "start": times[0], "end": times[1]}


def _from_pieces(pieces: list[dict[str, Any]]) -> Iterator[Passage]:
    """A piece may be a sentence or a part of a word. If they have leading spaces, only those begin a word."""
    texts = [str(piece["text"] or "") for piece in pieces]
    own_spaces = any(text.startswith(" ") for text in texts)
    for place, (piece, text) in enumerate(zip(pieces, texts, strict=True)):
        space = " " * (text.startswith(" ") or not own_spaces or not place)
        tokens = tokens_of(space + one_line(text))
        yield Passage(_time(piece, "start"), _time(piece, "end"), tokens, may_continue=not own_spaces)


def _from_segments(document: dict[str, Any], channels: Mapping[str, int | None]) -> Iterator[Passage]:
    segments = _objects(document, "segments")
    if not any(segment.get("words") for segment in segments):  # OpenAI lists the words apart
        for key in ("words", "word_segments"):
            if _objects(document, key):
                text = document.get("text") or " ".join(str(segment.get("text", "")) for segment in segments)
                segments = [{"words": document[key], "text": text}]
                break
    for segment in segments:
        text = str(segment.get("text") or "")
        listed = [
            Token(str(word.get("word", word.get("text")) or ""), _time(word, "start"), _time(word, "end"))
            for word in _objects(segment, "words") or ([segment] if "word" in segment else [])
        ]
        tokens = _as_in(f" {one_line(text)}", listed) if listed else tokens_of(f" {one_line(text)}")
        channel = channels.get(str(segment.get("speaker")))
        yield Passage(_time(segment, "start"), _time(segment, "end"), tokens, channel, not text.startswith(" "))


def _as_in(text: str, listed: list[Token]) -> list[Token]:
    """The words as the text spells them. Some programs strip the spaces, signs and punctuation from their list."""
    own_spaces = any(token.text.startswith(" ") for token in listed)
    tokens: list[Token] = []
    position, lost = 0, False  # whether the text after the position may hold a word that is spelt otherwise
    for token in listed:
        if not (bare := one_line(token.text)):
            continue
        found = text.find(bare, position, position + len(bare) + SEARCH_CHARACTERS)
        if found < 0:
            space = " " * (token.text.startswith(" ") or not (own_spaces or is_unspaced(bare)))
            tokens.append(token._replace(text=space + bare))
        else:
            lead = " " * (" " in text[position:found]) if lost else _share_out(text[position:found], tokens)
            tokens.append(token._replace(text=lead + bare))
            position = found + len(bare)
        lost = found < 0
    if not lost:
        tokens += tokens_of(_share_out(text[position:], tokens))
    return tokens


def _share_out(between: str, tokens: list[Token]) -> str:
    """Add the text after the last token to the tokens, and return the part that begins the next one."""
    parts = _BETWEEN.fullmatch(between)
    assert parts
    ending, unlisted, lead = parts.groups("")
    if ending:
        tokens[-1] = tokens[-1]._replace(text=tokens[-1].text + ending)
    tokens += tokens_of(unlisted)
    return lead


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
