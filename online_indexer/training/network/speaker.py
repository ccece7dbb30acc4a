"""Training the speaker network: additive-margin softmax over the mean of its frame embeddings."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from online_indexer.frontend.features import BANDS, MEL_EDGES
from online_indexer.frontend.tdnn import SPEAKER_INPUTS, SPEAKER_LAYERS, STEP
from online_indexer.training.network.torch_tdnn import TorchTdnn, minimise

BATCH = 24_000  # frames
CROPS = (64, 96, 128, 160, 200)  # frames
SCALE, MARGIN = 24.0, 0.2
COLOUR = 0.55  # nepers: the spread of each cosine in a random filter
_HERTZ = torch.tensor(700 * np.expm1(MEL_EDGES[1:-1]), dtype=torch.float32)
_COSINES = (
    torch.cos(torch.arange(1, 11)[:, None] * torch.linspace(0, np.pi, BANDS)) / torch.arange(1, 11)[:, None] ** 0.5
)


def fit_speaker_network(
    network: TorchTdnn,
    voices: np.ndarray,
    seconds: np.ndarray,
    noises: np.ndarray,
    steps: int,
    rng: np.random.Generator,
    track: Iterable[int],
) -> None:
    """`voices` is (voices, takes, frames, BANDS) of log mel power, made from so many `seconds` of each."""
    centres = nn.Parameter(0.1 * torch.randn(len(voices), SPEAKER_LAYERS[-1].width))
    odds = np.sqrt(seconds) / np.sqrt(seconds).sum()

    def loss(done: float) -> torch.Tensor:
        length = int(rng.choice(CROPS)) // STEP * STEP + 1
        who = rng.choice(len(voices), BATCH // length, p=odds)
        speech = _crops(rng, voices.reshape(-1, *voices.shape[2:]), length, who * voices.shape[1], voices.shape[1])
        noise = _crops(rng, noises, length, np.zeros_like(who), len(noises))
        embeddings = network(_inputs(_degraded(speech.exp_(), noise)), pooled=True)
        cosines, targets = functional.normalize(embeddings) @ functional.normalize(centres).T, torch.from_numpy(who)
        margins = torch.full((len(who), 1), -MARGIN * min(3 * done, 1) * min(length / 160, 1))
        return functional.cross_entropy(SCALE * cosines.scatter_add(1, targets[:, None], margins), targets)

    minimise(loss, network, [centres], steps, track)


def speaker_network() -> TorchTdnn:
    return TorchTdnn(SPEAKER_LAYERS, SPEAKER_INPUTS, causal=False)


def random_colour(clips: int) -> torch.Tensor:
    """Smooth filters, as the logarithm of their power in each band; (clips, 1, BANDS)."""
    return COLOUR * (0.3 + 1.2 * torch.rand(clips, 1, 1)) * torch.randn(clips, 1, len(_COSINES)) @ _COSINES


def _crops(rng: np.random.Generator, takes: np.ndarray, length: int, firsts: np.ndarray, among: int) -> torch.Tensor:
    """`length` frames from one of the `among` takes that follow each of `firsts`."""
    rows, starts = (
        firsts + rng.integers(among, size=len(firsts)),
        rng.integers(takes.shape[1] - length, size=len(firsts)),
    )
    return torch.from_numpy(np.stack([takes[r, s : s + length] for r, s in zip(rows, starts, strict=True)])).float()


def _degraded(speech: torch.Tensor, noise: torch.Tensor) -> torch.Tensor:
    """Noise, a microphone's colour and a limited band, applied to (clips, frames, BANDS) of mel power."""

    def uniform(low: float, high: float) -> torch.Tensor:
        return low + (high - low) * torch.rand(len(speech), 1, 1)

    top = torch.where(uniform(0, 1) < 0.3, uniform(3300, 4100), uniform(4500, 14000))
    band = 1 / (1 + (_HERTZ / top) ** 40) / (1 + (350 * uniform(0, 1) ** 2 / _HERTZ) ** 6)
    return speech.addcmul_(noise, random_colour(len(speech)).exp() * 10 ** uniform(-3.8, -0.5)).mul_(
        random_colour(len(speech)).exp() * band.clamp(1e-8)
    )


def _inputs(power: torch.Tensor) -> torch.Tensor:
    """The first SPEAKER_INPUTS of `network_inputs`, for a batch and less its first frame, with some bands masked."""
    logs = power.add_(power.mean(dim=2, keepdim=True) * 1e-4 + 1e-12).log_()
    levels = logs.mean(dim=2, keepdim=True)
    first, bands = torch.randint(BANDS, (len(logs), 1, 1)), torch.arange(BANDS)
    kept = (bands < first) | (bands >= first + torch.randint(-6, 8, (len(logs), 1, 1)))
    return torch.cat([logs.sub_(levels).mul_(kept / 2)[:, 1:], torch.tanh(levels.diff(dim=1) / 2) * 4], dim=2)
