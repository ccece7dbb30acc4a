"""Training the activity network: speech and overlapped speech, frame by frame."""

from collections.abc import Iterable

import numpy as np
import torch
from torch.nn import functional

from online_indexer.frontend.features import BANDS
from online_indexer.frontend.tdnn import ACTIVITY_INPUTS, ACTIVITY_LAYERS, EARLY, LATE, STEP
from online_indexer.training.network.speaker import random_colour
from online_indexer.training.network.torch_tdnn import TorchTdnn, minimise

BATCH, CROP = 40, 800  # scenes, and frames of each


def activity_network() -> TorchTdnn:
    return TorchTdnn(ACTIVITY_LAYERS, ACTIVITY_INPUTS, causal=True)


def fit_activity_network(
    network: TorchTdnn,
    scenes: np.ndarray,
    speakers: np.ndarray,
    steps: int,
    rng: np.random.Generator,
    track: Iterable[int],
) -> None:
    """`scenes` is (scenes, frames, ACTIVITY_INPUTS), and `speakers` says how many speak in each frame."""

    def loss(done: float) -> torch.Tensor:
        chosen = rng.integers(len(scenes), size=BATCH)
        start = max(rng.integers(-CROP // 8, scenes.shape[1] - CROP), 0)  # a stream's beginning is heard often enough
        rows = torch.from_numpy(scenes[chosen, start : start + CROP]).float()
        rows[..., :BANDS] += random_colour(BATCH) / 3
        rows[..., -1] += 0.4 * torch.randn(BATCH, 1)
        counts = torch.from_numpy(speakers[chosen, start : start + CROP]).view(BATCH, -1, STEP)
        speech, overlap = ((counts > least).float().mean(dim=2) for least in (0, 1))
        odds = network(rows)
        heads = zip(odds.unbind(dim=2), (speech, speech, overlap), (EARLY, LATE, LATE), strict=True)
        return torch.stack(
            [functional.binary_cross_entropy_with_logits(own[:, lag:], truth[:, :-lag]) for own, truth, lag in heads]
        ).sum()

    minimise(loss, network, [], steps, track)
