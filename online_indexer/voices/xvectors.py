"""The speaker network's embedding of a stretch of speech."""

import numpy as np

from online_indexer.frontend.frame_buffer import FrameBuffer
from online_indexer.frontend.tdnn import STEP
from online_indexer.runtime.clock import FRAME_RATE

HALF_NOISE = 0.7  # seconds of speech at which half of an embedding's squared length is noise


def network_embedding(buffer: FrameBuffer, frames: np.ndarray) -> np.ndarray:
    """The direction of the mean frame embedding, at the length that makes the voice in it about 1 long."""
    total = buffer.embeddings(frames[::STEP] // STEP).sum(axis=0)
    return total * ((1 + HALF_NOISE * FRAME_RATE / len(frames)) / (float(total @ total) + 1e-12)) ** 0.5
