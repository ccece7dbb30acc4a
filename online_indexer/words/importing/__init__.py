"""Other programs' transcripts as timed words: several kinds of JSON, SubRip and WebVTT."""

import json
from dataclasses import replace
from pathlib import Path

from online_indexer.events import Word
from online_indexer.output.names import distinct_names
from online_indexer.output.subtitles import as_in_srt
from online_indexer.output.timeline import Timeline
from online_indexer.runtime.errors import IndexerError
from online_indexer.words.importing import captions, documents
from online_indexer.words.importing.cues import is_webvtt
from online_indexer.words.importing.passages import timed_words

MAX_BYTES = 200_000_000


def read_words(path: Path, timeline: Timeline | None = None) -> list[Word]:
    """The file's words by start. The `timeline` that they are for tells which prefixes are its speakers' names."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise IndexerError(f"{path} is over {MAX_BYTES // 10**6} MB: is this the right file?")
        words = _words_in(path.read_text(encoding="utf-8-sig"), timeline or Timeline())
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
    return words


def _words_in(text: str, timeline: Timeline) -> list[Word]:
    if text.lstrip().startswith(("{", "[")):
        document = json.loads(text)
        language = documents.language_of(document)
        return [replace(word, language=language) for word in timed_words(list(documents.passages_of(document)))]
    return timed_words(list(captions.passages_of(text, _channels_by_name(timeline, text)))) if "-->" in text else []


def _channels_by_name(timeline: Timeline, text: str) -> dict[str, int | None]:
    """Each speaker as the text would call them, with their channel if they keep to one."""
    channels: dict[str, set[int | None]] = {}
    names = distinct_names(timeline)
    if not is_webvtt(text):
        names = {speaker: name if name in text else as_in_srt(name) for speaker, name in names.items()}
    for turn in timeline.turns:
        channels.setdefault(names[turn.speaker], set()).add(turn.channel)
    return {name: own.pop() if len(own) == 1 else None for name, own in channels.items()}
