"""Whether a recording's level rises and falls where a log's speech starts and stops."""

from typing import NamedTuple

import numpy as np

from online_indexer.runtime.clock import FRAME, RATE

SPEECH_BAND_HZ = (300, 3400)  # what every codec keeps
EDGE_FRAMES = 30  # on each side of a turn's edge
PAUSE_FRAMES = 20  # the shortest pause whose edges count
VAGUE_EDGES = 0.35  # the share of true edges at which the level tells nothing, as under music
SHARPNESS = 12  # the other edges' ranks among all steps in level follow Beta(SHARPNESS, 1)

_BAND = slice(SPEECH_BAND_HZ[0] * FRAME // RATE, SPEECH_BAND_HZ[1] * FRAME // RATE + 1)  # bins of a frame's spectrum


class Edges(NamedTuple):
    """The moments at which a log's speech starts after a pause, or stops before one."""

    frames: np.ndarray
    log_odds: np.ndarray  # from the level at each: of the log's own recording against another

    def worst_run(self) -> "Edges":
        """The consecutive edges whose log odds have the lowest sum. There are none if every edge fits."""
        totals = np.concatenate([[0.0], np.cumsum(self.log_odds)])
        stop = int(np.argmin(totals - np.maximum.accumulate(totals)))
        first = int(np.argmax(totals[: stop + 1]))
        return Edges(self.frames[first:stop], self.log_odds[first:stop])


def band_levels(frames: np.ndarray) -> np.ndarray:
    """The level of the speech band in dB; from (frames, FRAME) samples to (frames,)."""
    return 10 * np.log10(np.square(np.abs(np.fft.rfft(frames)[:, _BAND])).mean(axis=1) + 1e-12)


def edge_frames(speech: np.ndarray, heard: np.ndarray) -> np.ndarray:
    """The frames at which speech starts after a pause, or stops before one. Both arguments are (frames,)."""
    edges = []
    for edge in np.flatnonzero(np.diff(speech)) + 1:
        if EDGE_FRAMES <= edge <= len(speech) - EDGE_FRAMES and heard[edge - EDGE_FRAMES : edge + EDGE_FRAMES].all():
            pause = speech[edge - PAUSE_FRAMES : edge] if speech[edge] else speech[edge : edge + PAUSE_FRAMES]
            if not pause.any():
                edges.append(edge)
    return np.array(edges, int)


def judged_edges(levels: np.ndarray, speech: np.ndarray, heard: np.ndarray) -> Edges:
    """All three arguments are (frames,).

    In the log's own recording, the level rises where speech starts and falls where it stops. In another, the steps at
    those moments rank anywhere among all steps.
    """
    edges = edge_frames(speech, heard)
    means = np.convolve(levels, np.ones(EDGE_FRAMES) / EDGE_FRAMES, "valid")
    steps = means[EDGE_FRAMES:] - means[:-EDGE_FRAMES]  # steps[i] is at frame i + EDGE_FRAMES
    ranks = np.searchsorted(np.sort(steps), steps[edges - EDGE_FRAMES]) / len(steps)
    ranks = np.where(speech[edges], ranks, 1 - ranks)
    return Edges(edges, np.log(VAGUE_EDGES + (1 - VAGUE_EDGES) * SHARPNESS * ranks ** (SHARPNESS - 1)))
