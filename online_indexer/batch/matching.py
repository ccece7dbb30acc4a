"""Whether a recording is the one that a log was made of, judged by its length and by where its sound is."""

from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import butter, sosfilt

from online_indexer.audio.file import AudioFile
from online_indexer.frontend.routing import mixed
from online_indexer.output.text import clock
from online_indexer.output.timeline import Timeline
from online_indexer.runtime.clock import FRAME, FRAME_RATE, RATE, to_frames
from online_indexer.runtime.errors import IndexerError

SHORTFALL_SECONDS = 5.0  # a killed run's recording may lack its last buffers
SAME_LENGTH_SECONDS = 1.0  # codecs pad by less than this
SPEECH_BAND_HZ = (300, 3400)  # what every codec keeps
EDGE_FRAMES = 30  # on each side of a turn's edge
PAUSE_FRAMES = 20  # the shortest pause whose edges count
FLAT_DB = 0.5  # speech moves the level by more than this
VAGUE_EDGES = 0.35  # the share of true edges at which the level tells nothing, as under music
SHARPNESS = 12  # the other edges' ranks among all steps in level follow Beta(SHARPNESS, 1)
# The least likelihood ratio that is accepted, by what the recording's length says.
ODDS_SAME_LENGTH = 1 / 10
ODDS_STOPPED_EARLY = 1 / 5  # another length, but the run was cut short, or indexed a file of this name
ODDS_OTHER_LENGTH = 1.5


def check_recording(path: Path | str, timeline: Timeline, channel: int | None = None, force: bool = False) -> None:
    """Raise `IndexerError`, with the cause, unless the recording fits the timeline.

    It may be longer, as a run can be stopped early. A timeline with hardly a pause can be judged only by its length.
    With `force`, any recording fits.
    """
    if force:
        return
    with AudioFile(path, channel) as audio:
        levels = _levels(audio, timeline.duration + 2 * SAME_LENGTH_SECONDS)
    if cause := _mismatch(levels, Path(path).stem, audio.duration, timeline):
        raise IndexerError(f"{path} {cause}: give the recording that the log was made of, or insist with --force")


def _levels(audio: AudioFile, seconds: float) -> np.ndarray:
    """The level of the speech band in dB, for each 10 ms of about the first `seconds`; (frames,)."""
    band = butter(2, SPEECH_BAND_HZ, "bandpass", fs=RATE, output="sos")
    state, rest = np.zeros((len(band), 2)), np.zeros(0)
    powers, frames = [np.zeros(0)], 0
    for block in filter(len, mixed(audio.blocks(seconds=5), audio.sample_rate)):
        filtered, state = sosfilt(band, block, zi=state)
        samples = np.concatenate([rest, filtered])
        whole, rest = np.split(samples, [len(samples) // FRAME * FRAME])
        powers.append(np.square(whole).reshape(-1, FRAME).mean(axis=1))
        if (frames := frames + len(powers[-1])) >= to_frames(seconds):
            break
    return 10 * np.log10(np.concatenate(powers) + 1e-14)


def _mismatch(levels: np.ndarray, stem: str, whole: float | None, timeline: Timeline) -> str | None:
    seconds = len(levels) / FRAME_RATE
    if seconds < timeline.duration - SHORTFALL_SECONDS:
        return f"ends at {clock(seconds)} but the log at {clock(timeline.duration)}"
    same_length = abs(seconds - timeline.duration) <= SAME_LENGTH_SECONDS
    stated = timeline.start.settings.get("source_duration") if timeline.start else None
    stopped = not timeline.end or bool(timeline.end.cut_short)
    if whole and isinstance(stated, int | float):  # a run may have read only a part of its file, but knew its length
        same_length, stopped = same_length or abs(whole - stated) <= SAME_LENGTH_SECONDS, False
    levels = levels[: to_frames(timeline.duration)]
    speech, heard = np.zeros(len(levels), bool), np.ones(len(levels), bool)
    for turn in timeline.turns:
        speech[to_frames(turn.start) : to_frames(turn.end)] = True
    for gap in timeline.gaps:
        heard[to_frames(gap.start) : to_frames(gap.end)] = False
    if timeline.end is None:  # the speech after the last turn was never logged
        heard[to_frames(max((turn.end for turn in timeline.turns), default=0)) :] = False
    if speech.sum() < FRAME_RATE:
        return None
    if np.subtract(*np.percentile(uniform_filter1d(levels, 10)[speech], [75, 25])) < FLAT_DB:
        return "has only silence or a steady noise where the log has speech"
    explained = stopped or (timeline.start and Path(timeline.start.source).stem == stem)
    least = ODDS_SAME_LENGTH if same_length else ODDS_STOPPED_EARLY if explained else ODDS_OTHER_LENGTH
    if _log_odds(levels, speech, heard) < np.log(least):
        if seconds > timeline.duration and not same_length:
            return f"is longer than the log's {clock(timeline.duration)}, and its pauses do not show it to be the same"
        return "does not pause where the log's turns do"
    return None


def _log_odds(levels: np.ndarray, speech: np.ndarray, heard: np.ndarray) -> float:
    """Log likelihood ratio of the log's own recording against another. All arguments are (frames,).

    In its own, the level rises where speech starts and falls where it stops. In another, the steps at those moments
    rank anywhere among all steps.
    """
    means = np.convolve(levels, np.ones(EDGE_FRAMES) / EDGE_FRAMES, "valid")
    steps = means[EDGE_FRAMES:] - means[:-EDGE_FRAMES]  # steps[i] is at frame i + EDGE_FRAMES
    ordered, odds = np.sort(steps), 0.0
    for edge in np.flatnonzero(np.diff(speech)) + 1:
        if not 0 <= edge - EDGE_FRAMES < len(steps) or not heard[edge - EDGE_FRAMES : edge + EDGE_FRAMES].all():
            continue
        pause = speech[edge - PAUSE_FRAMES : edge] if speech[edge] else speech[edge : edge + PAUSE_FRAMES]
        if not pause.any():
            rank = np.searchsorted(ordered, steps[edge - EDGE_FRAMES]) / len(steps)
            rank = rank if speech[edge] else 1 - rank
            odds += np.log(VAGUE_EDGES + (1 - VAGUE_EDGES) * SHARPNESS * rank ** (SHARPNESS - 1))
    return odds
