"""The second seam: what any voice model gives."""

from typing import Protocol

import numpy as np

from online_indexer.frontend.frame_buffer import FrameBuffer


class VoiceModel(Protocol):
    dimensions: int  # of a point
    threshold: float  # the likeness of two voiceprints from which they are one person's

    @property
    def fingerprint(self) -> str:
        """Evidence and voiceprints are comparable only between models with the same one."""

    def evidence(self, buffer: FrameBuffer, frames: np.ndarray) -> np.ndarray:
        """What the numbered frames say about their speaker. The evidence of two stretches is the sum of theirs."""

    def embed(self, evidence: np.ndarray) -> np.ndarray:
        """The voice as a point. Those of one person's 1.5 s segments scatter with a total variance of about 1."""

    def direction(self, evidence: np.ndarray) -> np.ndarray:
        """The voice as a unit vector, with as little of the room in it as can be. It takes longer speech."""

    def voiceprint(self, evidence: np.ndarray, seconds: float) -> np.ndarray:
        """The voice as it can be told in any other recording, for `voiceprints.likeness`."""
