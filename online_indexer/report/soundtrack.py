"""The recording, small enough to go inside the page.

It is MP3 at a constant bit rate, which every browser plays and can seek in exactly.
"""

import io
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import soundfile

from online_indexer.batch.matching import checked_recording, mismatch
from online_indexer.batch.recording import Audio, AudioInput, fault_message
from online_indexer.frontend.routing import mixed
from online_indexer.output.timeline import Timeline
from online_indexer.runtime.clock import RATE
from online_indexer.runtime.errors import IndexerError

MAX_HOURS = 12  # 170 MB of page
COMPRESSION = 0.89  # libsndfile's way to say 24 kbit/s


class Soundtrack(NamedTuple):
    mp3: bytes
    seconds: float
    goes_on: bool  # whether the recording is longer than the log
    fault: str | None  # which file could not be read whole, and why
    mismatch: str | None = None  # why it does not seem to be the log's, if the user insisted on it


def check_length(seconds: float) -> None:
    if seconds > MAX_HOURS * 3600:
        raise IndexerError(f"a report holds at most {MAX_HOURS} hours of audio: leave out --audio")


def checked_soundtrack(
    paths: Sequence[Path], timeline: Timeline, force: bool, progress: Callable[[float], None]
) -> Soundtrack:
    """Raises `IndexerError` unless the recording is the log's. Checking it takes long too, so both go on at once."""
    check_length(timeline.duration)
    recording, abandoned = AudioInput.of_log(timeline.start, paths), threading.Event()

    def step(seconds: float) -> None:
        if abandoned.is_set():
            raise CancelledError
        progress(seconds)

    with recording.open() as audio, ThreadPoolExecutor(1) as pool:
        encoding = pool.submit(soundtrack, audio, timeline.duration, step)
        try:
            if not force:
                checked_recording(paths, timeline)
            doubt = mismatch(recording, timeline) if force else None
            return encoding.result()._replace(mismatch=doubt)
        finally:
            abandoned.set()


def soundtrack(audio: Audio, seconds: float, progress: Callable[[float], None]) -> Soundtrack:
    """Encode the first `seconds` and no more: what the log does not cover has no place in its report."""
    encoded = io.BytesIO()
    wanted, written, read = round(seconds * RATE), 0, 0
    with soundfile.SoundFile(
        encoded, "w", RATE, 1, format="MP3", bitrate_mode="CONSTANT", compression_level=COMPRESSION
    ) as mp3:
        for block in mixed(audio.blocks(seconds=1), audio.sample_rate):
            samples = block[: wanted - written].clip(-1, 1)
            mp3.write(samples)
            written += len(samples)
            progress(written / RATE)
            if (read := read + len(block)) > wanted + RATE:
                break
    return Soundtrack(encoded.getvalue(), written / RATE, read > wanted + RATE, fault_message(audio))
