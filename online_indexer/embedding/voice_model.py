"""The second seam: what any voice model gives."""

from typing import Protocol

import numpy as np

from online_indexer.embedding.calibration import Calibration
from online_indexer.frontend.frame_buffer import FrameBuffer


class VoiceModel(Protocol):
    views: tuple[int, ...]  # the sizes of a segment's two embeddings: the speaker network's, and this model's
    statistics_shape: tuple[int, ...]
    costly: bool  # whether it is worth some accuracy to ask for statistics less often
    threshold: float  # the score of two voiceprints from which they are one person's

    @property
    def fingerprint(self) -> str:
        """Statistics and voiceprints are comparable only between models with the same one."""

    @property
    def calibration(self) -> Calibration | None:
        """The numbers that add the speaker network's score to this model's, if any were fitted for it."""

    def statistics(self, buffer: FrameBuffer, frames: np.ndarray) -> np.ndarray:
        """What the numbered frames say about their speaker. The statistics of two stretches are the sum of theirs."""

    def embed(self, statistics: np.ndarray) -> np.ndarray:
        """What tells people in one recording apart: the second view of a segment, beside the speaker network's."""

    def naming_threshold(self, voiceprint: np.ndarray, target: np.ndarray, people: int) -> float:
        """The score from which a speaker is given the name of the target, who is one of so many that they may be."""

    def voiceprint(self, statistics: np.ndarray, seconds: float) -> np.ndarray:
        """This model's part of `voiceprints.voiceprint`."""
