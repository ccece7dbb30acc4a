"""DER of the gmm engine with each of its parts switched off. The others are not tuned again.

python -m benchmarks.ablations FOLDER...
"""

import sys
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.material import load_engine, table
from online_indexer.evaluation.corpus import find_recordings
from online_indexer.evaluation.trials import CachedRecording
from online_indexer.roster.roster import Roster

SWITCHED_OFF = {  # by the tuning
    "Everything": {},
    "No speaker network": {"second_view_weight": 1e3, "second_view_merge_weight": 1e3},
    "No GMMs from RC-MES": {"second_view_weight": 1e-3, "second_view_merge_weight": 1e-3},
    "No GLR changes": {"change_log_odds": 0},
    "No HMM": {"stay_log_odds": 1e-6},
    "No covariance of the recording's own": {"covariance_prior_pairs": 1e7},
    "No cohesion": {"cohesion_variance": 0},
    "No spread": {"spread_share": 0},
    "No modulation": {"modulation_variance": 0},
}
PATCHED = {
    "No pool": patch("online_indexer.roster.roster.pool_cluster", lambda rows: np.zeros(len(rows), bool)),
    "No splitting": patch.object(Roster, "_split", lambda *_: []),
}


def figures(name: str, material: list[CachedRecording]) -> Iterator[float | int]:
    tuning = replace(load_engine("gmm").tuning, **SWITCHED_OFF.get(name, {}))
    with PATCHED.get(name, nullcontext()):
        speech, live, final, miscounted = np.sum([each.outcome(tuning) for each in material], axis=0).tolist()
    yield from (100 * live / speech, 100 * final / speech, round(miscounted))


def main(folders: list[Path]) -> None:
    sets = [
        [CachedRecording(each, load_engine("gmm"), 1.0) for each in find_recordings(folder)[0] if "/" not in each.name]
        for folder in folders
    ]
    heads = (head for folder in folders for head in (f"{folder.name}: live", "Final", "Miscounted"))
    rows = ([name, *(cell for each in sets for cell in figures(name, each))] for name in SWITCHED_OFF | PATCHED)
    table(["", *heads], rows)


if __name__ == "__main__":
    main([Path(folder) for folder in sys.argv[1:]])
