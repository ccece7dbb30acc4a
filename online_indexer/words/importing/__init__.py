"""Other programs' transcripts as timed words: several kinds of JSON, SubRip and WebVTT."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from online_indexer.events import Word
from online_indexer.output.names import distinct_names
from online_indexer.output.subtitles import as_in_srt
from online_indexer.output.timeline import Timeline
from online_indexer.runtime.errors import IndexerError
from online_indexer.words.importing import captions, documents
from online_indexer.words.importing.cues import is_webvtt
from online_indexer.words.importing.passages import Reading, timed_words

MAX_BYTES = 200_000_000


class Imported(NamedTuple):
    words: list[Word]  # by start
    names: Sequence[str]  # that stood before the text, and were left out
    sounds: Sequence[str]  # the descriptions of sounds that were left out


def read_transcript(path: Path, timeline: Timeline | None = None, language: str | None = None) -> Imported:
    """The `timeline` that the words are for tells which prefixes are its speakers' names."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise IndexerError(f"{path} is over {MAX_BYTES // 10**6} MB: is this the right file?")
        reading = _read(path.read_text(encoding="utf-8-sig"), timeline or Timeline())
        words = [replace(word, language=language or reading.language) for word in timed_words(reading.passages)]
    except UnicodeDecodeError:
        raise IndexerError(f"{path} is not UTF-8 text: check that it is the right file, and save it as UTF-8") from None
    except OSError as error:
        raise IndexerError(f"cannot read {path} ({error.strerror}): check the path") from error
    except (ValueError, RecursionError) as error:
        raise IndexerError(f"cannot take words from {path}: {error}") from None
    if not words:
        raise IndexerError(
            f"{path} holds no timed words: give SRT, WebVTT, "
            "or the JSON of Whisper, WhisperX, OpenAI (verbose), whisper.cpp or Transformers"
        )
    return Imported(words, reading.names, reading.sounds)


def _read(text: str, timeline: Timeline) -> Reading:
    names = distinct_names(timeline)
    if text.lstrip().startswith(("{", "[")):
        return documents.read(json.loads(text), _channels_by_name(timeline, names))
    if "-->" not in text:
        return Reading([])
    if not is_webvtt(text):
        names = {speaker: name if name in text else as_in_srt(name) for speaker, name in names.items()}
    return captions.read(text, _channels_by_name(timeline, names))


def _channels_by_name(timeline: Timeline, names: dict[str, str]) -> dict[str, int | None]:
    """Each speaker as the file would call them, with their channel if they keep to one."""
    channels: dict[str, set[int | None]] = {}
    for turn in timeline.turns:
        channels.setdefault(names[turn.speaker], set()).add(turn.channel)
    return {name: own.pop() if len(own) == 1 else None for name, own in channels.items()}
