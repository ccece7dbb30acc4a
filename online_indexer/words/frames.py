"""Audio as an array of frames that know their time and their speaker, so that a mask cuts and splices it."""

from itertools import pairwise

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from online_indexer.runtime.clock import RATE

FRAME_SECONDS = 0.02  # the step of Whisper's word times
FRAME_SAMPLES = round(FRAME_SECONDS * RATE)
FRAME = np.dtype(
    [
        ("time", float),  # of its start, in the stream
        ("samples", np.float32, FRAME_SAMPLES),
        ("speaker", object),  # of the nearest turn; "" if none is near
        ("in_turn", bool),
        ("voiced", bool),  # whether the recogniser's own detector takes it for speech, or for the margin of speech
    ]
)
NO_FRAMES = np.empty(0, FRAME)

LEVEL, MAX_GAIN = 0.05, 100.0  # the RMS that quiet speech is raised towards, and the most that it is raised by
PAUSE_SECONDS = 0.2  # over which the level is averaged to find a place to cut
SPEECH_QUANTILE = 0.75
PEAK, PEAK_SECONDS = 0.5, 0.2  # no gain takes a sound above this, as where a loud talker's last word ends


def count_of(seconds: float) -> int:
    return round(seconds / FRAME_SECONDS)


def seconds_of(frames: np.ndarray) -> float:
    """Their length when spliced."""
    return len(frames) * FRAME_SECONDS


def end_of(frames: np.ndarray) -> float:
    return float(frames["time"][-1]) + FRAME_SECONDS


def within(frames: np.ndarray, start: float, end: float = np.inf) -> np.ndarray:
    """The mask of the frames whose middles lie between two times."""
    middles = frames["time"] + FRAME_SECONDS / 2
    return (start <= middles) & (middles < end)


def widened(mask: np.ndarray, seconds: float) -> np.ndarray:
    return maximum_filter1d(mask, 2 * count_of(seconds) + 1, mode="constant")


def runs(mask: np.ndarray) -> list[slice]:
    """Each run of true values."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return [slice(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True)]


def stretches(frames: np.ndarray, by_speaker: bool = False) -> list[slice]:
    """The frames, parted wherever some were cut out and, if asked, wherever the speaker changes."""
    parted = np.diff(frames["time"]) > 1.5 * FRAME_SECONDS
    if by_speaker:
        parted |= frames["speaker"][1:] != frames["speaker"][:-1]
    edges = [0, *(np.flatnonzero(parted) + 1).tolist(), len(frames)]
    return [slice(start, stop) for start, stop in pairwise(edges) if start < stop]


def levels_of(frames: np.ndarray) -> np.ndarray:
    """The RMS of each frame."""
    return frames["samples"].std(axis=1)


def speech_level(levels: np.ndarray) -> float:
    """The level of a turn's speech, which neither its pauses nor a moment of a louder neighbour can move."""
    return float(np.quantile(levels, SPEECH_QUANTILE))


def parts_of(frames: np.ndarray, seconds: float) -> list[np.ndarray]:
    """The frames in parts of at most so many seconds, each cut at the quietest moment of its second half."""
    levels = uniform_filter1d(levels_of(frames), count_of(PAUSE_SECONDS))
    size, cuts = count_of(seconds), [0]
    while len(frames) - cuts[-1] > size:
        first, stop = cuts[-1] + size // 2, min(cuts[-1] + size, len(frames) - size // 4)
        cuts.append(first + int(levels[first:stop].argmin()))
    return np.split(frames, cuts[1:])


def levelled(frames: np.ndarray) -> np.ndarray:
    """The spliced samples, with each speaker's stretch at its own level, so that a loud one hides no quiet one."""
    samples, levels, gains = frames["samples"], levels_of(frames), np.ones(len(frames))
    for stretch in stretches(frames, by_speaker=True):
        gains[stretch] = LEVEL / max(speech_level(levels[stretch]), LEVEL / MAX_GAIN)
    span = count_of(PEAK_SECONDS)
    gains = np.minimum(gains, PEAK / np.maximum(maximum_filter1d(np.abs(samples).max(axis=1), span), 1e-9))
    gains = uniform_filter1d(np.maximum(gains, 1), span // 2)
    return (samples * gains[:, None]).astype(np.float32).ravel()
