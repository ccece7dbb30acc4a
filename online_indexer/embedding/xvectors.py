"""The speaker network's embedding of a stretch of speech."""

import numpy as np

from online_indexer.frontend.frame_buffer import FrameBuffer
from online_indexer.frontend.tdnn import STEP
from online_indexer.runtime.clock import to_seconds

HALF_NOISE = 0.7  # seconds of speech at which half of an embedding's squared length is noise
FULL = 0.3  # of the recent mean squared length of a frame's embedding, from which the frame counts fully


def network_embedding(buffer: FrameBuffer, frames: np.ndarray) -> tuple[np.ndarray, float]:
    """The direction of the mean frame embedding, scaled so that the voice in it is about 1 long; and its seconds.

    A frame's embedding is short where there is little voice, as in a pause or a breath, and such frames count less.
    """
    rows = buffer.embeddings(frames[::STEP] // STEP)
    total, seconds = rows.sum(axis=0), to_seconds(len(frames))
    voiced = float(np.minimum(np.vecdot(rows, rows) / (FULL * buffer.embedding_power + 1e-12), 1).mean())
    return total * ((1 + HALF_NOISE / seconds) / (float(total @ total) + 1e-12)) ** 0.5, seconds * voiced
