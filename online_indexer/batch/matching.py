"""Whether a recording is the one that a log was made of, judged by its length and by where its sound is."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import butter, sosfilt

from online_indexer.batch.recording import Audio, AudioInput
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
# A recording can also fit in one part only. These judge the stretch that fits worst.
FLAT_FRAMES = 1000  # of speech in a row, all without any movement of the level
SUSPECT_LOG_ODDS = -2.5  # from its levels; applause and music reach this too, so the speech detector is asked
REFUSED_LOG_ODDS = -8.0  # from its levels and the speech detector together
DETECTED_FRAMES = 12_000  # the most that the speech detector is given
SAME_EDGE_FRAMES = 25  # two detectors put an edge this close together
EDGE_FOUND_IN_OWN, EDGE_FOUND_IN_OTHER = 0.65, 0.15  # the share of a log's edges that the detector then finds

_Detector = Callable[[int, int], np.ndarray]  # which of the frames from one up to another are speech


def checked_recording(
    paths: Sequence[Path | str], timeline: Timeline, channel: int | None = None, force: bool = False
) -> AudioInput:
    """The files as the timeline's run heard them, or only one `channel` of that. Raises `IndexerError` unless they fit.

    The recording may be longer, as a run can be stopped early. A timeline with hardly a pause can be judged only by
    its length. With `force`, any recording fits.
    """
    recording = AudioInput.of_log(timeline.start, [Path(path) for path in paths], channel)
    if force:
        return recording
    if channel and recording.heard and channel not in recording.heard:
        with recording.open():  # a channel that does not exist is refused as such
            raise IndexerError(f"the log did not hear channel {channel}: leave out --channel, or insist with --force")
    if cause := mismatch(recording._replace(channel=None) if recording.heard else recording, timeline):
        raise IndexerError(
            f"{recording.name} {cause}: give the recording that the log was made of, or insist with --force"
        )
    return recording


def mismatch(recording: AudioInput, timeline: Timeline) -> str | None:
    """Why the recording does not fit, as the rest of a sentence about it. None if it does."""
    with recording.open() as audio:
        levels = _levels(audio, timeline.duration + 2 * SAME_LENGTH_SECONDS)
    return _mismatch(levels, recording.paths[0].stem, audio.duration, timeline, partial(_detected_speech, recording))


def _levels(audio: Audio, seconds: float) -> np.ndarray:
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


def _detected_speech(recording: AudioInput, first: int, stop: int) -> np.ndarray:
    from online_indexer.offline import diarize  # here, as most recordings fit without it

    parts, read = [], 0
    with recording.open() as audio:
        for block in mixed(audio.blocks(seconds=5), audio.sample_rate):
            parts.append(block[max(first * FRAME - read, 0) : stop * FRAME - read].copy())
            if (read := read + len(block)) >= stop * FRAME:
                break
    return _speech_of(diarize(np.concatenate(parts)), stop - first)


def _speech_of(timeline: Timeline, frames: int) -> np.ndarray:
    speech = np.zeros(frames, bool)
    for turn in timeline.turns:
        speech[to_frames(turn.start) : to_frames(turn.end)] = True
    return speech


def _mismatch(levels: np.ndarray, stem: str, whole: float | None, timeline: Timeline, detect: _Detector) -> str | None:
    seconds = len(levels) / FRAME_RATE
    if seconds < timeline.duration - SHORTFALL_SECONDS:
        return f"ends at {clock(seconds)} but the log at {clock(timeline.duration)}"
    same_length = abs(seconds - timeline.duration) <= SAME_LENGTH_SECONDS
    stated = timeline.start.settings.get("source_duration") if timeline.start else None
    stopped = not timeline.end or bool(timeline.end.cut_short)
    if whole and isinstance(stated, int | float):  # a run may have read only a part of its file, but knew its length
        same_length, stopped = same_length or abs(whole - stated) <= SAME_LENGTH_SECONDS, False
    levels = levels[: to_frames(timeline.duration)]
    speech, heard = _speech_of(timeline, len(levels)), np.ones(len(levels), bool)
    for gap in timeline.gaps:
        heard[to_frames(gap.start) : to_frames(gap.end)] = False
    if timeline.end is None:  # the speech after the last turn was never logged
        heard[to_frames(max((turn.end for turn in timeline.turns), default=0)) :] = False
    if speech.sum() < FRAME_RATE:
        return None
    smooth = uniform_filter1d(levels, 10)
    if _is_flat(smooth[speech]):
        return "has only silence or a steady noise where the log has speech"
    explained = stopped or (timeline.start and Path(timeline.start.source).stem == stem)
    least = ODDS_SAME_LENGTH if same_length else ODDS_STOPPED_EARLY if explained else ODDS_OTHER_LENGTH
    edges = _edges(speech, heard)
    odds = _log_odds(levels, edges, speech[edges])
    if odds.sum() < np.log(least):
        if seconds > timeline.duration and not same_length:
            return f"is longer than the log's {clock(timeline.duration)}, and its pauses do not show it to be the same"
        return "does not pause where the log's turns do"
    for frames in np.array_split(np.flatnonzero(speech), max(speech.sum() // FLAT_FRAMES, 1)):
        if _is_flat(smooth[frames]):
            return (
                f"has only silence or a steady noise at {clock(frames.mean() / FRAME_RATE)}, where the log has speech"
            )
    if stretch := _stretch_that_differs(edges, odds, speech, detect):
        first, last = (clock(frame / FRAME_RATE) for frame in stretch)
        return f"fits the log only in part, as it does not pause where the log's turns do from {first} to {last}"
    return None


def _is_flat(levels: np.ndarray) -> bool:
    return bool(np.subtract(*np.percentile(levels, [75, 25])) < FLAT_DB)


def _edges(speech: np.ndarray, heard: np.ndarray) -> np.ndarray:
    """The frames at which speech starts after a pause, or stops before one. Both arguments are (frames,)."""
    edges = []
    for edge in np.flatnonzero(np.diff(speech)) + 1:
        if EDGE_FRAMES <= edge <= len(speech) - EDGE_FRAMES and heard[edge - EDGE_FRAMES : edge + EDGE_FRAMES].all():
            pause = speech[edge - PAUSE_FRAMES : edge] if speech[edge] else speech[edge : edge + PAUSE_FRAMES]
            if not pause.any():
                edges.append(edge)
    return np.array(edges, int)


def _log_odds(levels: np.ndarray, edges: np.ndarray, rising: np.ndarray) -> np.ndarray:
    """Each edge's log likelihood ratio of the log's own recording against another; (edges,).

    In its own, the level rises where speech starts and falls where it stops. In another, the steps at those moments
    rank anywhere among all steps.
    """
    means = np.convolve(levels, np.ones(EDGE_FRAMES) / EDGE_FRAMES, "valid")
    steps = means[EDGE_FRAMES:] - means[:-EDGE_FRAMES]  # steps[i] is at frame i + EDGE_FRAMES
    ranks = np.searchsorted(np.sort(steps), steps[edges - EDGE_FRAMES]) / len(steps)
    ranks = np.where(rising, ranks, 1 - ranks)
    return np.log(VAGUE_EDGES + (1 - VAGUE_EDGES) * SHARPNESS * ranks ** (SHARPNESS - 1))


def _stretch_that_differs(
    edges: np.ndarray, odds: np.ndarray, speech: np.ndarray, detect: _Detector
) -> tuple[int, int] | None:
    """The first and the last frame of the run of edges with the lowest odds, if the speech detector misses them too."""
    totals = np.concatenate([[0.0], np.cumsum(odds)])
    stop = int(np.argmin(totals - np.maximum.accumulate(totals)))
    first = int(np.argmax(totals[: stop + 1]))
    if (level_odds := totals[stop] - totals[first]) > SUSPECT_LOG_ODDS:
        return None
    suspects = edges[first:stop]
    tried = suspects[suspects < suspects[0] + DETECTED_FRAMES]
    margin = 3 * FRAME_RATE  # the detector needs some sound on each side
    start = max(tried[0] - margin, 0)
    detected = detect(start, min(tried[-1] + margin, len(speech)))
    changes = np.flatnonzero(np.diff(detected)) + 1
    found = np.array(
        [(abs(start + changes[detected[changes] == speech[edge]] - edge) <= SAME_EDGE_FRAMES).any() for edge in tried]
    )
    own, other = (np.where(found, share, 1 - share) for share in (EDGE_FOUND_IN_OWN, EDGE_FOUND_IN_OTHER))
    if found.mean() < EDGE_FOUND_IN_OWN / 2 and level_odds + np.log(own / other).sum() < REFUSED_LOG_ODDS:
        return int(suspects[0]), int(suspects[-1])
    return None
