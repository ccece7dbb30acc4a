"""The speaker network's embedding of a stretch of speech."""

import numpy as np

from online_indexer.frontend.frame_buffer import FrameBuffer
from online_indexer.frontend.tdnn import STEP
from online_indexer.runtime.clock import to_seconds

HALF_NOISE = 0.7  # seconds of speech at which half of an embedding's squared length is noise
FULL = 0.3  # of the recent mean squared length of a frame's embedding, from which the frame counts fully


def network_embedding(buffer: FrameBuffer, frames: np.ndarray) -> tuple[np.ndarray, float]:
    """The direction of the mean frame embedding, scaled so that the voice in it is about 1 long; and its seconds."""
    mean, seconds = mean_frame_embedding(buffer, frames)
    return with_unit_voice(mean, len(frames)), seconds


def mean_frame_embedding(buffer: FrameBuffer, frames: np.ndarray) -> tuple[np.ndarray, float]:
    """With its seconds of voice. A frame's embedding is short in a pause or a breath, and such frames count less."""
    rows = buffer.embeddings(frames[::STEP] // STEP)
    voiced = np.minimum(np.vecdot(rows, rows) / (FULL * buffer.embedding_power + 1e-12), 1)
    return rows.sum(axis=0) / len(rows), to_seconds(len(frames)) * float(voiced.sum()) / len(rows)


def with_unit_voice(embedding: np.ndarray, frames: int) -> np.ndarray:
    """The direction of an embedding of so many frames, made longer by as much as it holds noise."""
    return embedding * ((1 + HALF_NOISE / to_seconds(frames)) / (float(embedding @ embedding) + 1e-12)) ** 0.5
