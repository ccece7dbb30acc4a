"""Playing the stretch of a recording in which a search found something."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import soundfile

from online_indexer.audio.file import SUFFIXES, AudioFile
from online_indexer.audio.player import Player
from online_indexer.audio.quiet import muted_stderr
from online_indexer.batch.logs import start_of
from online_indexer.batch.recording import Audio, AudioInput
from online_indexer.events import Start
from online_indexer.library.searching import TextHit
from online_indexer.output.origin import recording_names
from online_indexer.runtime.errors import IndexerError
from online_indexer.store.transcripts import Transcript, Transcripts

MARGIN_SECONDS = 0.3  # played before and after, as a recogniser's times are rough


def play(library: Path, hit: TextHit) -> None:
    with recording_of(library, hit).open() as audio:
        samples = _stretch(audio, max(hit.start - MARGIN_SECONDS, 0), hit.end + MARGIN_SECONDS)
        if not len(samples):
            raise IndexerError(f"cannot play the hit: {audio.name} ends before it, so it is not the log's recording")
        with Player(audio.sample_rate, audio.channels, delay=0) as player:
            for block in np.array_split(samples, len(samples) * 10 // audio.sample_rate + 1):
                player.play(block)
            for _ in player.play_out():
                pass


def recording_of(library: Path, hit: TextHit) -> AudioInput:
    """As the log heard it. If the indexed files are missing, or there are none, those beside the log are taken."""
    shown = Path(hit.recording)
    log = next((each for each in Transcripts(library).listed() if str(each.path) == hit.log), None)
    start = start_of(log.path) if log else None
    for paths in _places(log, start) if log else []:
        if paths and all(path.is_file() for path in paths):
            return AudioInput.of_log(start, paths)
    if hit.recording == hit.log:
        raise IndexerError(
            f"cannot play the hit: index the recording that {shown} was made of, or put it beside the log"
        )
    if not shown.is_file():
        raise IndexerError(f"cannot play the hit: {shown} is missing")
    return AudioInput(shown)  # it has no log, or it is the speaker's own track, and another is missing


def _places(log: Transcript, start: Start | None) -> Iterator[list[Path]]:
    """Where a log's files may be, the surest first."""
    names, tracks = recording_names(start), [track.recording for track in log.tracks if track.recording]
    if len(tracks) == len(names):
        yield tracks
    if log.recording:
        yield [log.recording]
    yield [log.path.parent / name for name in names]
    if not log.tracks:  # as `listen --log meeting.jsonl --record meeting.wav` leaves them
        yield from ([log.path.with_suffix(suffix)] for suffix in sorted(SUFFIXES))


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
