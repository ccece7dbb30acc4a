"""Fitting the tuning to labelled recordings: one step of the cross-entropy method, with corpora left out in turn.

Every trial is drawn before any is scored, so a corpus that is left out has no say in what is tried. The result is a
mean of the better trials, not the best one, which makes for a broad optimum.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import astuple
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed

from online_indexer.engine import Engine
from online_indexer.evaluation.corpus import Recording
from online_indexer.evaluation.trials import CachedRecording, outcomes
from online_indexer.roster.tuning import RANGES, Tuning
from online_indexer.runtime.errors import IndexerError

SPREAD = 0.06  # of a trial about the start, as a share of each parameter's range
ELITE = 0.3  # the share of the trials that is averaged
FOLDS = 5  # where the recordings are not sorted into corpora
COUNT_POINTS, WORST_COUNT = 2.0, 2  # points of DER that a speaker too many or too few costs, up to so many speakers

Progress = Callable[[Iterable[Any], str, int], Iterable[Any]]  # as rich's `track`

_LOWS, _HIGHS = np.array(list(RANGES.values())).T
_LOGARITHMIC = _LOWS > 0


class Tuned(NamedTuple):
    tuning: Tuning
    improved: bool  # on the corpora that were left out; if not, `tuning` is the start
    before: dict[str, np.ndarray]  # by corpus, a summed Outcome: with the start
    left_out: dict[str, np.ndarray]  # and with what the other corpora chose


def tune(
    recordings: Sequence[Recording],
    engine: Engine,
    latency: float,
    trials: int,
    jobs: int = 1,
    progress: Progress = lambda steps, *_: steps,
) -> Tuned:
    corpora = np.array(_corpora(recordings))
    names = list(dict.fromkeys(corpora.tolist()))
    cached = [_whole(each, engine, latency) for each in progress(recordings, "Listening", len(recordings))]

    def tried(tunings: Iterable[Sequence[Tuning]], description: str) -> np.ndarray:
        work: Iterator = Parallel(jobs, return_as="generator")(map(delayed(outcomes), cached, tunings))
        return np.array(list(progress(work, description, len(cached))))

    steps = SPREAD * np.random.default_rng(0).normal(size=((trials + 1) // 2, len(RANGES)))
    positions = (_position(astuple(engine.tuning)) + np.vstack([steps, -steps])).clip(0, 1)
    results = tried([[_tuning(position) for position in positions]] * len(cached), "Trying")

    def chosen(among: np.ndarray) -> Tuning:
        best = _losses(results[among], corpora[among]).argsort()[: max(round(ELITE * len(positions)), 1)]
        return _tuning(
            np.average(positions[best], axis=0, weights=np.log((len(best) + 0.5) / np.arange(1, len(best) + 1)))
        )

    without = {name: chosen(corpora != name) for name in names}
    checked = tried([[engine.tuning, without[name]] for name in corpora.tolist()], "Cross-validating")
    before, left_out = ({name: checked[corpora == name, side].sum(axis=0) for name in names} for side in (0, 1))
    improved = bool(np.diff(_losses(checked, corpora)) < 0)
    return Tuned(chosen(np.ones(len(cached), bool)) if improved else engine.tuning, improved, before, left_out)


def _whole(recording: Recording, engine: Engine, latency: float) -> CachedRecording:
    """Labelled speech that cannot be heard would count as the engine's error, and bend the tuning."""
    cached = CachedRecording(recording, engine, latency)
    if cached.fault:
        raise IndexerError(f"cannot tune on {recording.audio}, as {cached.fault}: replace it, or move it away")
    return cached


def _corpora(recordings: Sequence[Recording]) -> list[str]:
    """Each recording's: the folder that it lies in or, if they share one, a fold."""
    if len(recordings) < 2:
        raise IndexerError("tuning needs two labelled recordings at least, so that one can be left out: add some")
    folders = [str(PurePosixPath(recording.name).parent) for recording in recordings]
    return folders if len(set(folders)) > 1 else [f"fold {number % FOLDS + 1}" for number in range(len(recordings))]


def _losses(results: np.ndarray, corpora: np.ndarray) -> np.ndarray:
    """Of (recordings, trials, Outcome): the mean of live and final DER, and the miscount; (trials,).

    A recording counts by the root of its length and a corpus by the root of its size, so that none decides alone.
    """
    speech, live, final, miscounted = results.transpose(2, 0, 1)
    losses = 50 * (live + final) / np.maximum(speech, 1) + COUNT_POINTS * np.minimum(miscounted, WORST_COUNT)
    weights = np.sqrt(np.maximum(speech[:, 0], 1))
    return np.average(losses, axis=0, weights=weights / np.sqrt((corpora[:, None] == corpora) @ weights))


def _scaled(values: Any) -> np.ndarray:
    return np.where(_LOGARITHMIC, np.log(np.maximum(values, 1e-9)), values)


def _position(values: Sequence[float]) -> np.ndarray:
    """From 0 to 1 along each parameter's range, which is logarithmic where it is positive."""
    return (_scaled(values) - _scaled(_LOWS)) / (_scaled(_HIGHS) - _scaled(_LOWS))


def _tuning(position: np.ndarray) -> Tuning:
    scaled = _scaled(_LOWS) + position * (_scaled(_HIGHS) - _scaled(_LOWS))
    return Tuning(*(float(f"{value:.3g}") for value in np.where(_LOGARITHMIC, np.exp(scaled), scaled)))
