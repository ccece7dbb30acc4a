"""The layers of `frontend.tdnn` in PyTorch, and the loop that trains them."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import torch
from torch import nn

from online_indexer.frontend.tdnn import Layer, Tdnn
from online_indexer.training.network.muon import Muon

LEARNING_RATE, WEIGHT_DECAY = 6e-3, 0.06
WARM_UP, COOL_DOWN = 0.03, 0.7  # shares of the steps over which the rate rises from zero, and falls to it


class TorchTdnn(nn.Module):
    """Convolutions are matrix products over stacked taps, as in NumPy; on a CPU that is also the faster way."""

    def __init__(self, layers: Sequence[Layer], inputs: int, causal: bool) -> None:
        super().__init__()
        self.layers, self.causal = layers, causal
        sizes = zip([inputs, *(layer.width for layer in layers)], layers, strict=False)
        self.linears = nn.ModuleList(nn.Linear(size * layer.kernel, layer.width, bias=False) for size, layer in sizes)
        self.norms = nn.ModuleList(nn.BatchNorm1d(layer.width) for layer in layers)

    def forward(self, rows: torch.Tensor, pooled: bool = False) -> torch.Tensor:
        """(clips, frames, inputs) to (clips, steps, width); or, `pooled`, to their mean over the steps."""
        for layer, linear, norm in zip(self.layers[:-1], self.linears, self.norms, strict=False):
            outputs = linear(self._patches(rows, layer))
            outputs = norm(outputs.flatten(0, 1)).relu_().view_as(outputs)
            rows = rows + outputs if layer.residual else outputs
        outputs = self.linears[-1](rows.mean(dim=1) if pooled else rows).float()
        return self.norms[-1](outputs.flatten(0, -2)).view_as(outputs)

    def _patches(self, rows: torch.Tensor, layer: Layer) -> torch.Tensor:
        if layer.kernel == 1:
            return rows
        padding, length = layer.reach - layer.stride, rows.shape[1]
        before = padding if self.causal else padding // 2
        rows = nn.functional.pad(rows, (0, 0, before, padding - before))
        starts = range(0, layer.reach, layer.dilation)
        return torch.cat([rows[:, start : start + length : layer.stride] for start in starts], dim=2)

    def exported(self) -> Tdnn:
        state, weights, biases = {name: value.numpy() for name, value in self.state_dict().items()}, [], []
        for depth in range(len(self.layers)):
            gain = state[f"norms.{depth}.weight"] / np.sqrt(state[f"norms.{depth}.running_var"] + 1e-5)
            weights.append(np.ascontiguousarray(state[f"linears.{depth}.weight"].T * gain))
            biases.append(state[f"norms.{depth}.bias"] - state[f"norms.{depth}.running_mean"] * gain)
        return Tdnn(self.layers, weights, biases, self.causal)


def minimise(
    loss: Callable[[float], torch.Tensor],
    network: TorchTdnn,
    extra: Sequence[nn.Parameter],
    steps: int,
    track: Iterable[int],
) -> None:
    """Muon moves the hidden matrices, and AdamW the rest.

    `loss` draws a batch, given the share of training that is done. `track` counts the steps.
    """
    matrices = list(network.linears[:-1].parameters())
    rest = [*network.linears[-1].parameters(), *network.norms.parameters(), *extra]
    optimisers = (
        Muon(matrices, WEIGHT_DECAY),
        torch.optim.AdamW(rest, weight_decay=WEIGHT_DECAY / 4, fused=True),
    )
    for step in track:
        done = (step + 0.5) / steps
        loss(done).backward()
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(done / WARM_UP, 1, (1 - done) / COOL_DOWN)
            optimiser.step()
            optimiser.zero_grad()
