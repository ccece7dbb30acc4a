"""Playing the stretch of a recording in which a search found something."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PureWindowsPath

import numpy as np
import soundfile

from online_indexer.audio.file import AudioFile
from online_indexer.audio.player import Player
from online_indexer.audio.quiet import muted_stderr
from online_indexer.batch.logs import start_of
from online_indexer.batch.recording import Audio, AudioInput
from online_indexer.library.searching import TextHit
from online_indexer.output.log import read_log
from online_indexer.output.origin import logged_files
from online_indexer.runtime.errors import IndexerError

MARGIN_SECONDS = 0.3  # played before and after, as a recogniser's times are rough


def play(hit: TextHit) -> None:
    with recording_of(hit).open() as audio:
        samples = _stretch(audio, max(hit.start - MARGIN_SECONDS, 0), hit.end + MARGIN_SECONDS)
        if not len(samples):
            raise IndexerError(f"cannot play the hit: {audio.name} ends before it, so it is not the log's recording")
        with Player(audio.sample_rate, audio.channels, delay=0) as player:
            for block in np.array_split(samples, len(samples) * 10 // audio.sample_rate + 1):
                player.play(block)
            for _ in player.play_out():
                pass


def recording_of(hit: TextHit) -> AudioInput:
    """The indexed recording or, for a log without one, the files beside it that it names; as the log heard them."""
    path = Path(hit.recording)
    if hit.recording != hit.log:
        if not path.is_file():
            raise IndexerError(f"cannot play the hit: {path} is missing")
        return AudioInput.of_log(start_of(Path(hit.log)) if hit.log else None, [path])
    if start := read_log(path).start:
        names = [name for name, _ in logged_files(start.settings)] or [PureWindowsPath(start.source).name]
        if all((path.parent / name).is_file() for name in names):
            return AudioInput.of_log(start, [path.parent / name for name in names])
    raise IndexerError(f"cannot play the hit: index the recording that {path} was made of, or put it beside the log")


def _stretch(audio: Audio, start: float, end: float) -> np.ndarray:
    """(frames, channels). Formats that libsndfile can seek in are not decoded from their beginning."""
    first, last = round(start * audio.sample_rate), round(end * audio.sample_rate)
    if isinstance(audio, AudioFile):
        with suppress(soundfile.LibsndfileError), muted_stderr():
            samples, _ = soundfile.read(audio.path, start=first, stop=last, dtype="float32", always_2d=True)
            if len(samples) and samples.shape[1] == audio.source_channels:
                return samples[:, np.subtract(audio.heard, 1)]
    return np.concatenate([np.empty((0, audio.channels), np.float32), *_decoded(audio, first, last)])


def _decoded(audio: Audio, first: int, last: int) -> Iterator[np.ndarray]:
    position = 0
    for block in audio.blocks(seconds=5):
        if position + len(block) > first:
            yield block[max(first - position, 0) : last - position]
        if (position := position + len(block)) >= last:
            return
