"""The two trained networks, and the arrays that a file holds of them."""

import hashlib
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from online_indexer.frontend.tdnn import ACTIVITY_LAYERS, SPEAKER_LAYERS, Tdnn
from online_indexer.runtime.bundled import bundled


class Networks(NamedTuple):
    speaker: Tdnn  # gives an embedding per step; their mean over a stretch is the stretch's
    activity: Tdnn

    def arrays(self) -> dict[str, np.ndarray]:
        """As a model file holds them."""
        return {
            f"{name}_{kind}_{depth}": array.astype(np.float16)
            for name, network in self._asdict().items()
            for kind, arrays in (("weights", network.weights), ("biases", network.biases))
            for depth, array in enumerate(arrays)
        }

    @property
    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for array in (*self.speaker.biases, *self.activity.biases):
            digest.update(array.tobytes())
        return digest.hexdigest()[:16]

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Networks":
        def part(name: str, kind: str, depth: int) -> Iterator[np.ndarray]:
            return (arrays[f"{name}_{kind}_{layer}"] for layer in range(depth))

        return cls(
            *(
                Tdnn(layers, part(name, "weights", len(layers)), part(name, "biases", len(layers)), causal)
                for name, layers, causal in (("speaker", SPEAKER_LAYERS, False), ("activity", ACTIVITY_LAYERS, True))
            )
        )


@cache
def bundled_networks() -> Networks:
    with np.load(bundled("models/default.npz")) as arrays:
        return Networks.from_arrays(arrays)
