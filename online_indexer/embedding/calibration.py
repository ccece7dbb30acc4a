"""The fitted numbers that add the speaker network's score to the GMMs'. `training/naming.py` makes them."""

import hashlib
import math
from dataclasses import dataclass, fields
from functools import cache, cached_property
from typing import BinaryIO

import numpy as np

from online_indexer.embedding.anchors import unit
from online_indexer.frontend.networks import Networks
from online_indexer.runtime.bundled import bundled

CALIBRATION_FORMAT = 1
NEAREST = 20  # members of the cohort whose mean cosine says how common a voice is
# A voice that is far from the whole cohort is seldom rare. More often it is of a kind of speech that the cohort lacks,
# such as lively talk, and then it is near other voices of that kind. So no voice counts as less common than this:
LEAST_COMMONNESS = 0.55
USUAL_CHANCES = 3  # the threshold lets one stranger in a hundred match any of so many voices
SHORTEST = 1.0  # seconds; less speech counts as this much

TERMS = ("gmm", "channel", "network", "commonness", "shortness", "constant")


@dataclass(frozen=True)
class Calibration:
    """It holds only for the GMMs and the speaker network that it was fitted with."""

    models: str  # as `models_fingerprint` gives it
    centre: np.ndarray  # (embedding,)
    projection: np.ndarray  # (embedding, dimensions): to where one person varies least from place to place
    cohort: np.ndarray  # (voices, dimensions): other people's projected embeddings, in all kinds of places
    channel_axes: np.ndarray  # (axes, supervector): along which rooms, microphones and codecs move a GMM's voiceprint
    weights: np.ndarray  # of the TERMS, in the score
    falloff: np.ndarray  # (): by how many nats the share of strangers who reach a score falls for a point more

    @cached_property
    def fingerprint(self) -> str:
        """Of all that a stored voiceprint depends on, which the weights are no part of."""
        arrays = self.centre, self.projection, self.cohort, self.channel_axes, np.float32(LEAST_COMMONNESS)
        return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]

    def direction(self, embeddings: np.ndarray) -> np.ndarray:
        return unit((unit(embeddings) - self.centre) @ self.projection)

    def supplement(self, voiceprint: np.ndarray, embedding: np.ndarray, seconds: float) -> np.ndarray:
        """What follows a GMM's voiceprint: its channel, the network's direction, commonness, shortness, and a 1."""
        direction = self.direction(embedding)
        rest = np.array([commonness(np.vecdot(self.cohort, direction)), max(seconds, SHORTEST) ** -0.5, 1])
        return np.concatenate([self.channel_axes @ voiceprint[:-1], direction, rest], dtype=np.float32)

    @property
    def supplement_size(self) -> int:
        return len(self.channel_axes) + self.projection.shape[1] + 3

    def terms(self, gmm_scores: np.ndarray, supplements: np.ndarray, targets: np.ndarray) -> list[np.ndarray]:
        """The TERMS of each pair's score, each (supplements, targets). All are 0 where either supplement is zeros."""
        channel, network = slice(len(self.channel_axes)), slice(len(self.channel_axes), -3)
        present, targets_present = supplements[:, -1:], targets[:, -1]
        both = present * targets_present
        return [
            gmm_scores * both,
            supplements[:, channel] @ targets[:, channel].T,
            supplements[:, network] @ targets[:, network].T,
            *(supplements[:, [each]] * targets_present + present * targets[:, each] for each in (-3, -2)),
            both,
        ]

    def margin(self, chances: int) -> float:
        """What the threshold needs more, for the same risk, if a stranger is compared with so many voices."""
        return math.log(chances / USUAL_CHANCES) / float(self.falloff)

    def save(self, file: BinaryIO) -> None:
        arrays = {field.name: getattr(self, field.name).astype(np.float16) for field in fields(self)[1:]}
        np.savez(file, allow_pickle=False, format=CALIBRATION_FORMAT, models=self.models, **arrays)


def commonness(cosines: np.ndarray) -> np.ndarray:
    """From a voice's cosines with the cohort, along the last axis."""
    return np.partition(cosines, -NEAREST, axis=-1)[..., -NEAREST:].mean(axis=-1).clip(LEAST_COMMONNESS)


def models_fingerprint(gmms: str, networks: Networks) -> str:
    speaker_network = hashlib.sha256(b"".join(biases.tobytes() for biases in networks.speaker.biases))
    return f"{gmms}+{speaker_network.hexdigest()[:16]}"


def calibration_for(networks: Networks) -> Calibration | None:
    """The bundled one, if it was fitted with this speaker network. Its `direction` holds whatever the GMMs are."""
    return bundled_calibration() if bundled_calibration().models.endswith(models_fingerprint("", networks)) else None


@cache
def bundled_calibration() -> Calibration:
    with np.load(bundled("models/naming.npz")) as saved:
        arrays = (saved[field.name].astype(np.float32) for field in fields(Calibration)[1:])
        return Calibration(str(saved["models"]), *arrays)
