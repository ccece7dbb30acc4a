"""Plain measurements of a segment, which help to tell a change of speaker from a change of conditions."""

import math

import numpy as np

from online_indexer.frontend import features
from online_indexer.frontend.frame_buffer import FrameBuffer
from online_indexer.runtime.clock import FRAME_RATE

MODULATION = 0  # the log of the spread of its level, which noise and echo flatten
PITCH = 1  # its log
HARMONICITY = 2
CLARITY = 3  # the log of the squared length of its mean frame embedding, which is low where there is little voice
SPECTRUM = slice(4, 12)  # its first mean cepstra, in nepers
TRAITS = SPECTRUM.stop

_CEPSTRA = slice(features.CEPSTRA.start, features.CEPSTRA.start + SPECTRUM.stop - SPECTRUM.start)
_NEPER = features.BANDS**0.5  # of the level or of a cepstrum


def segment_traits(buffer: FrameBuffer, frames: np.ndarray, mean_embedding: np.ndarray) -> np.ndarray:
    """(TRAITS,). The modulation of a short segment is that of the second up to its end."""
    own, end = buffer.features(frames), int(frames[-1]) + 1
    context = own if len(own) >= FRAME_RATE else buffer.features(np.arange(max(end - FRAME_RATE, 0), end))
    levels = context[:, features.ENERGY] - context[:, features.ENERGY].sum() / len(context)
    means, voicing = own.sum(axis=0) / len(own), np.maximum(own[:, features.HARMONICITY], 0.05) ** 3
    traits = np.empty(TRAITS, np.float32)
    traits[MODULATION] = math.log(math.sqrt(levels @ levels / len(levels)) / _NEPER + 0.1)
    traits[PITCH] = voicing @ own[:, features.PITCH] / voicing.sum()
    traits[HARMONICITY] = means[features.HARMONICITY]
    traits[CLARITY] = math.log(mean_embedding @ mean_embedding + 1e-9)
    traits[SPECTRUM] = means[_CEPSTRA] / _NEPER
    return traits
