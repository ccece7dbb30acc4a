"""train, on a dozen speakers."""

import os

import numpy as np
import pytest
from scipy import signal

from online_indexer.embedding.model import Model
from online_indexer.training import codecs
from tests.support.engines import demo_samples
from tests.support.speech import command, refusal
from tests.support.voices import ADA, BO, recording


@pytest.fixture
def without_torch(tmp_path, monkeypatch):
    """In the commands that the test starts, as if it were not installed."""
    (tmp_path / "torch.py").write_text("raise ModuleNotFoundError(name='torch')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)


def test_a_model_of_your_own_indexes_and_finds(shared, corpus, tmp_path, without_torch):
    model = ["--model", tmp_path / "model.npz"]
    done = command("train", corpus, "--hold-out", 6, "-o", model[1])
    assert "Trained on 10 speakers, with 12 anchors" in done.stdout
    assert len(Model.load(model[1]).bank.anchors) == 12
    assert "already exists" in refusal("train", corpus, "-o", model[1])
    assert command("index", recording(shared, BO, 2), recording(shared, ADA, 3), *model).returncode == 0
    found = command("find", "--like", recording(shared, ADA, 1), "--threshold", -99, *model)
    assert ADA in found.stdout.splitlines()[1]


def test_only_the_networks_need_torch(corpus, tmp_path, without_torch):
    assert "needs the train extra" in refusal("train", corpus, "--networks", 1, "-o", tmp_path / "model.npz")
    assert not (tmp_path / "model.npz").exists()


def test_too_few_speakers_are_refused_and_leave_no_file(corpus, tmp_path):
    done = command("train", corpus, "--hold-out", 2, "-o", tmp_path / "model.npz")
    assert done.returncode == 1
    assert "has 6 speakers" in done.stderr
    assert not (tmp_path / "model.npz").exists()


@pytest.mark.parametrize("codec", codecs.CODECS)
def test_a_codec_changes_the_sound_and_keeps_its_time(codec, monkeypatch):
    monkeypatch.setattr(codecs, "CODECS", [codec])
    sent = demo_samples(5)
    received = codecs.transmitted(np.random.default_rng(0), sent)
    assert len(received) == len(sent)
    assert np.corrcoef(sent, received)[0, 1] < 0.9999
    assert abs(signal.correlate(received**2, sent**2).argmax() - (len(sent) - 1)) < 160
