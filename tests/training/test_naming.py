"""Fitting the numbers for naming, on a few real voices."""

import numpy as np

from online_indexer.embedding.calibration import TERMS
from online_indexer.training.acoustics import Surroundings
from online_indexer.training.naming import fit_calibration
from online_indexer.training.takes import takes
from tests.support.engines import loaded


def test_a_fit_gives_weight_to_the_speaker_network(shared, tmp_path, monkeypatch):
    monkeypatch.setattr("online_indexer.training.takes.SESSION_SECONDS", 14)
    monkeypatch.setattr("online_indexer.training.naming.STRANGERS_DRAWN", 1)
    for number, person in enumerate(sorted((shared / "audio" / "voices" / "test").glob("librispeech-*"))[:8]):
        (tmp_path / person.name).mkdir()
        for session in ("1.opus", "2.opus")[: 1 + number % 2]:
            (tmp_path / person.name / session).symlink_to(person / session)
    voices = loaded("gmm").voices
    calibration = fit_calibration(takes(tmp_path, voices, Surroundings()), voices)
    assert calibration.models == voices.calibration.models
    assert np.isfinite(calibration.weights).all()
    assert calibration.weights[TERMS.index("network")] > 0
