"""A recording split into a full-length file for each speaker."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from online_indexer.batch.matching import checked_recording
from online_indexer.batch.recording import Audio, fault_message
from online_indexer.output.names import one_line
from online_indexer.output.timeline import Timeline
from online_indexer.output.turns import main_channels
from online_indexer.runtime.errors import IndexerError

FADE_SECONDS = 0.02
FLAC_CHANNELS = 8  # the most that it holds
LONGEST_STEM = 60  # characters, so that a name in any script fits in 255 bytes


def write_tracks(
    timeline: Timeline,
    recording: Path | str | Sequence[Path | str],
    folder: Path | str,
    force: bool = False,
    on_fault: Callable[[str], None] | None = None,
) -> dict[str, Path]:
    """Write each speaker's track, and give its path by their label. Either all are written or none.

    If the turns are on separate channels of the recording, the tracks are mono, and hold each turn's own channel.
    `on_fault` gets a message if some of the recording could not be read.
    """
    if not timeline.turns:
        raise IndexerError("the log has no turns, so there are no tracks to write")
    given = [recording] if isinstance(recording, str | Path) else recording
    with checked_recording(given, timeline, force=force).open() as audio, ExitStack() as undo:
        separate = audio.channels > 1 and 0 < max(turn.channel or 0 for turn in timeline.turns) <= audio.channels
        channels = 1 if separate else audio.channels
        container, suffix = ("FLAC", ".flac") if channels <= FLAC_CHANNELS else ("RF64", ".wav")
        paths = {speaker: Path(folder, _stem(timeline, speaker) + suffix) for speaker in timeline.totals}
        try:
            Path(folder).mkdir(mode=0o700, parents=True, exist_ok=True)
            with ExitStack() as files:
                tracks = {}
                for speaker, path in paths.items():
                    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0), 0o600)
                    undo.callback(path.unlink)
                    track = soundfile.SoundFile(
                        descriptor, "w", audio.sample_rate, channels, "PCM_24", format=container
                    )
                    tracks[speaker] = files.enter_context(track)
                frames = _split(_spans(timeline, separate), audio, tracks)
            whole = all(_reaches(path, frames) for path in paths.values())
        except FileExistsError as error:
            raise IndexerError(f"{error.filename} already exists: choose another folder, or remove it first") from None
        except OSError as error:
            raise IndexerError(f"cannot write to {folder} ({error.strerror}): choose another folder") from error
        except (soundfile.LibsndfileError, AssertionError):  # soundfile asserts that all was written
            whole = False
        if not whole:  # libsndfile is silent if the last bytes do not fit
            raise IndexerError(f"cannot write the tracks whole to {folder}: check that its disk has room")
        undo.pop_all()
    if on_fault and (message := fault_message(audio)):
        on_fault(message)
    return paths


def gain(turns: np.ndarray, times: np.ndarray) -> np.ndarray:
    """1 within any of the turns, (turns, 2) in seconds, and 0 outside them, at each of the times.

    A linear fade is centred on each edge, so that the tracks of abutting turns add up to the recording.
    """
    ramps = np.clip((times - turns[..., None]) / FADE_SECONDS + 0.5, 0, 1)  # (turns, 2, times)
    return (ramps[:, 0] - ramps[:, 1]).sum(axis=0).clip(0, 1)


def _spans(timeline: Timeline, separate: bool) -> dict[str, dict[int | None, np.ndarray]]:
    """Each speaker's turns, (turns, 2), by the channel to take them from. None stands for all the channels."""
    own = main_channels(timeline.turns)
    spans: dict[str, dict[int | None, list[tuple[float, float]]]] = defaultdict(lambda: defaultdict(list))
    for turn in timeline.turns:
        channel = (turn.channel or own.get(turn.speaker)) if separate else None
        spans[turn.speaker][channel].append((turn.start, turn.end))
    return {who: {channel: np.array(turns) for channel, turns in each.items()} for who, each in spans.items()}


def _split(spans: dict[str, dict[int | None, np.ndarray]], audio: Audio, tracks: dict[str, soundfile.SoundFile]) -> int:
    """Write every track, and give the number of frames. Threads share the work, as even silence is slow to encode."""
    frames = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for block in audio.blocks(1):
            times, samples = (frames + np.arange(len(block))) / audio.sample_rate, np.nan_to_num(block).clip(-1, 1)
            list(pool.map(partial(_write, samples, times), tracks.values(), [spans[speaker] for speaker in tracks]))
            frames += len(block)
    return frames


def _write(
    samples: np.ndarray, times: np.ndarray, track: soundfile.SoundFile, spans: dict[int | None, np.ndarray]
) -> None:
    """One block, under its speaker's gain."""
    parts = [
        _source(samples, channel, track.channels) * gain(near, times)[:, None]
        for channel, turns in spans.items()
        if len(near := _near(turns, times))
    ]
    track.write(np.sum(parts, axis=0).clip(-1, 1) if parts else np.zeros((len(samples), track.channels), np.int32))


def _source(samples: np.ndarray, channel: int | None, channels: int) -> np.ndarray:
    """What a track of so many channels takes. Someone who has no channel of their own gets the mean of all."""
    taken = samples[:, channel - 1 : channel] if channel else samples
    return taken.mean(axis=1, keepdims=True) if taken.shape[1] > channels else taken


def _near(turns: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The turns that are heard at any of the ascending times."""
    return turns[(turns[:, 0] < times[-1] + FADE_SECONDS) & (turns[:, 1] > times[0] - FADE_SECONDS)]


def _reaches(path: Path, frames: int) -> bool:
    """Python opens the file, as libsndfile on Windows would take the bytes of its name in another encoding."""
    with path.open("rb") as file:
        return len(soundfile.read(file.fileno(), start=frames - 1, closefd=False)[0]) == 1


def _stem(timeline: Timeline, speaker: str) -> str:
    """S2, or S2-Ada: the label keeps namesakes apart, and only what every file system takes is kept of the name."""
    stem = one_line("-".join(filter(None, [speaker, timeline.name_of(speaker)])))
    return re.sub(r'[<>:"/\\|?*.\s\x00-\x1f\x7f-\x9f\ud800-\udfff]+', "_", stem)[:LONGEST_STEM]
