"""The voice model of the `gmm` and `hybrid` engines."""

from functools import cached_property

import numpy as np

from online_indexer.embedding.anchors import unit
from online_indexer.embedding.calibration import Calibration, bundled_calibration, models_fingerprint
from online_indexer.embedding.gmm import map_offsets
from online_indexer.embedding.model import Bank, Model
from online_indexer.embedding.rcmes import Eigenspaces
from online_indexer.embedding.supervectors import mean_subtracted, recentred
from online_indexer.embedding.voiceprints import lengthened
from online_indexer.frontend.frame_buffer import FrameBuffer
from online_indexer.frontend.networks import bundled_networks
from online_indexer.frontend.tdnn import SPEAKER_LAYERS
from online_indexer.runtime.clock import FRAME_RATE
from online_indexer.runtime.errors import IndexerError

PIECE = 150  # frames in the pieces of speech that the discriminant is trained on
HALF_NOISE = 15.0  # seconds
COHORT = 20  # anchors
# Each pair is for a microphone unlike the enrolment's and for the same one, as the channel offsets' cosine tells:
OFFSET_COSINES, MARGINS = (0.5, 0.9), (0.0, 0.2)  # above the calibrated threshold
UNCALIBRATED_COSINES, UNCALIBRATED_THRESHOLDS = (0.55, 0.7), (0.13, 0.31)  # for the GMMs' score alone


def voice_weights(eigenspaces: Eigenspaces, statistics: np.ndarray) -> np.ndarray:
    """RC-MES weights, flattened. The prior grows with the speech, so that short and long stretches are comparable."""
    return eigenspaces.weights(statistics, prior=max(float(statistics[:, 0].sum()), 1.0) / PIECE).ravel()


class GmmVoices:
    """The statistics are Baum-Welch statistics. RC-MES makes a GMM of them, and the GMM's weights place the voice."""

    costly, threshold = False, 0.17

    def __init__(self, model: Model) -> None:
        self.model = model
        self.views: tuple[int, ...] = SPEAKER_LAYERS[-1].width, model.discriminant.shape[1]
        components, _, features = model.eigenspaces.eigenvoices.shape
        self.statistics_shape: tuple[int, ...] = components, 1 + features

    @property
    def fingerprint(self) -> str:
        return f"gmm-{self.model.fingerprint}"

    @cached_property
    def calibration(self) -> Calibration | None:
        """Only the bundled GMMs and speaker network have one."""
        models = models_fingerprint(self.fingerprint, self.model.networks or bundled_networks())
        return bundled_calibration() if bundled_calibration().models == models else None

    @property
    def bank(self) -> Bank:
        if self.model.bank is None:
            raise IndexerError("this model has no anchors, which a library needs: make one with `online-indexer train`")
        return self.model.bank

    def statistics(self, buffer: FrameBuffer, frames: np.ndarray) -> np.ndarray:
        return self.model.ubm.statistics(buffer.features(frames))

    def embed(self, statistics: np.ndarray) -> np.ndarray:
        return voice_weights(self.model.eigenspaces, statistics) @ self.model.discriminant

    def naming_threshold(self, voiceprint: np.ndarray, target: np.ndarray, people: int) -> float:
        """A stranger has a chance to match each enrolled person, so the threshold grows with their number.

        It is also higher in the enrolment's own room, as the scores of strangers are.
        """
        offset = slice(len(self.bank.compensation.offset_whitener))
        cosine = unit(voiceprint[offset]) @ unit(target[offset])
        if self.calibration and voiceprint[-1]:
            return self.threshold + self.calibration.margin(people) + float(np.interp(cosine, OFFSET_COSINES, MARGINS))
        return float(np.interp(cosine, UNCALIBRATED_COSINES, UNCALIBRATED_THRESHOLDS))

    def voiceprint(self, statistics: np.ndarray, seconds: float) -> np.ndarray:
        (own,) = self._directions(statistics[None].astype(np.float32), np.array([seconds]))
        return np.append(own, np.sort(np.vecdot(self._anchor_directions, own))[-COHORT:].mean())

    @staticmethod
    def lengthening(seconds: float) -> float:
        """The factor that a whole voiceprint has for the shortness of its speech."""
        return lengthened(np.ones(1), seconds, HALF_NOISE).item()

    def neutral(self, statistics: np.ndarray) -> np.ndarray:
        """A stack of statistics as the anchor models take them: of mean-subtracted speech, about the mean anchor."""
        about_anchors = recentred(statistics, self._mean_anchor)
        return self.bank.compensation.whitened(mean_subtracted(self.model.ubm, about_anchors))

    @cached_property
    def neutral_anchors(self) -> np.ndarray:
        return self.neutral(self.bank.anchors.astype(np.float32))

    @cached_property
    def _mean_anchor(self) -> np.ndarray:
        return map_offsets(self.bank.anchors.sum(axis=0, dtype=np.float32), relevance=1)

    @cached_property
    def _anchor_directions(self) -> np.ndarray:
        batches = (batch.astype(np.float32) for batch in np.array_split(self.bank.anchors, 8))  # for a low peak
        return np.vstack([self._directions(batch, batch[..., 0].sum(axis=1) / FRAME_RATE) for batch in batches])

    def _directions(self, statistics: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        return lengthened(self.bank.compensation.supervectors(self.model.ubm, statistics), seconds, HALF_NOISE)
