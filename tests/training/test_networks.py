"""Training the networks in PyTorch, and running them in NumPy."""

from functools import partial

import numpy as np
import pytest

from online_indexer.cli.train import train
from online_indexer.embedding.model import Model
from online_indexer.frontend.networks import bundled_networks
from online_indexer.frontend.tdnn import ACTIVITY_INPUTS, ACTIVITY_LAYERS, SPEAKER_INPUTS, SPEAKER_LAYERS, STEP
from online_indexer.runtime.bundled import bundled
from online_indexer.training.network.speaker_data import noise_spectra
from tests.conftest import require
from tests.support.engines import segmenter_file
from tests.support.speech import command, excerpt


@pytest.fixture
def torch():
    """It takes seconds to import, so only the process that runs these tests does."""
    return pytest.importorskip("torch", reason="needs the train extra")


@pytest.mark.parametrize(
    ("layers", "inputs", "causal"),
    [(SPEAKER_LAYERS, SPEAKER_INPUTS, False), (ACTIVITY_LAYERS, ACTIVITY_INPUTS, True)],
    ids=["speaker", "activity"],
)
def test_an_exported_network_gives_the_same_outputs_on_a_stream(torch, layers, inputs, causal):
    from online_indexer.training.network.torch_tdnn import TorchTdnn

    torch.manual_seed(0)
    network, rows = TorchTdnn(layers, inputs, causal), torch.randn(1, 100 * STEP, inputs)
    with torch.no_grad():
        for norm in network.norms:  # so that folding them into the weights is tested too
            norm.momentum = 1
            norm.weight.uniform_(0.5, 1.5)
            norm.bias.normal_(0, 0.3)
        network(rows)
        expected = network.eval()(rows)[0].numpy()
    exported = network.exported()
    waiting = exported.start()
    outputs = np.concatenate([exported.push(block, waiting) for block in np.split(rows[0].numpy(), [1, 30, 33, 200])])
    assert len(outputs) == 100 if causal else 90 < len(outputs) < 100  # the rest await what follows
    np.testing.assert_allclose(outputs, expected[: len(outputs)], atol=1e-3)


def test_networks_of_your_own_are_used_with_the_same_gmms(torch, corpus, tmp_path, monkeypatch, capsys):
    """Two steps use few of the takes and noises that a real training simulates first, so few are made."""
    require(segmenter_file(), "needs the model hub")
    monkeypatch.setattr("online_indexer.training.network.speaker_data.TAKES", 2)
    monkeypatch.setattr("online_indexer.training.network.trainer.noise_spectra", partial(noise_spectra, count=20))
    train(corpus, tmp_path / "model.npz", hold_out=3, networks=2)
    assert "Trained on 8 speakers." in capsys.readouterr().out
    model = Model.load(tmp_path / "model.npz")
    assert model.fingerprint == Model.load().fingerprint
    assert model.networks.fingerprint != bundled_networks().fingerprint
    assert all(np.isfinite(array).all() for array in model.networks.arrays().values())
    replay = ["replay", excerpt(tmp_path / "talk.wav", bundled("demos/discussion.opus"), seconds=20), "--speed", "max"]
    own = command(*replay, "--model", tmp_path / "model.npz")
    assert own.returncode == 0, own.stderr
    assert own.stdout != command(*replay).stdout
