"""The words of a finished recording."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from online_indexer.audio.file import AudioFile
from online_indexer.events import Word
from online_indexer.frontend.routing import mixed
from online_indexer.output.timeline import Timeline
from online_indexer.runtime.clock import RATE
from online_indexer.words.decoder import Decoder
from online_indexer.words.recogniser import Recogniser

BEAM = 5


def transcribe_recording(
    path: Path | str,
    timeline: Timeline,
    recogniser: Recogniser,
    language: str | None = None,
    progress: Callable[[float], None] = lambda seconds: None,
    channel: int | None = None,
) -> list[Word]:
    """The words of the speech that the timeline covers. Nothing in its gaps or after its end is decoded."""
    with AudioFile(path, channel) as audio:
        blocks = mixed(audio.blocks(seconds=1), audio.sample_rate)
        return transcribe_blocks(blocks, timeline, recogniser, language, progress)


def transcribe_blocks(
    blocks: Iterable[np.ndarray],
    timeline: Timeline,
    recogniser: Recogniser,
    language: str | None = None,
    progress: Callable[[float], None] = lambda seconds: None,
) -> list[Word]:
    """As `transcribe_recording`, for blocks of 16 kHz mono samples."""
    decoder = Decoder(recogniser, language, BEAM)
    words: list[Word] = []
    position, wanted = 0, round(timeline.duration * RATE)
    for block in blocks:
        samples = block[: wanted - position].copy()
        for gap in timeline.gaps:
            first, last = (max(0, round(time * RATE) - position) for time in (gap.start, gap.end))
            samples[first:last] = 0
        decoder.add(samples)
        while decoder.full:
            words += decoder.decode()
            decoder.settle_language()
            progress(decoder.end)
        if (position := position + len(samples)) >= wanted:
            break
    return words + decoder.flush()
