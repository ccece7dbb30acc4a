"""The model's file."""

import numpy as np
import pytest

from online_indexer import Engine, IndexerError
from online_indexer.embedding.model import MODEL_FORMAT
from online_indexer.runtime.bundled import bundled
from tests.support.engines import demo_samples, final_turns, index, loaded

FORMAT_1 = (
    *("weights", "means", "variances", "classes", "eigenvoices", "discriminant"),
    *("anchors", "channels", "centre", "colour", "detail", "nuisance"),
)


def model_file(path, format):
    """The bundled GMMs, as the first release's `train` laid them out: with no networks."""
    with np.load(bundled("models/default.npz")) as arrays:
        np.savez(path, format=format, **{name: arrays[name] for name in FORMAT_1})
    return path


def test_a_model_of_format_1_indexes_with_the_bundled_networks(tmp_path):
    engine = Engine(model=model_file(tmp_path / "old.npz", 1))
    assert engine.voices.fingerprint == loaded("gmm").voices.fingerprint
    events = index(demo_samples(20), engine=engine)
    assert final_turns(events)
    assert events == index(demo_samples(20), engine=loaded("gmm"))


def test_a_newer_format_is_refused(tmp_path):
    with pytest.raises(IndexerError, match=f"newer format {MODEL_FORMAT + 1}: upgrade"):
        Engine(model=model_file(tmp_path / "new.npz", MODEL_FORMAT + 1))
