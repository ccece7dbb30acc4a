"""Fitting the tuning to labelled recordings, with each corpus left out in turn.

1. The weights of the decision to merge are fitted to the comparisons that the roster really makes.
2. The other parameters take one step of an evolution strategy. Each recording is tried with random changes of its own,
   and each parameter moves by how surely the loss falls along it. A parameter that makes no clear difference stays.
3. The weights of the labels' confidence are fitted to the labels that all this gives.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import numpy as np

from online_indexer.batch.workers import attempts, on_cores, until_failure
from online_indexer.engine import Engine
from online_indexer.evaluation.corpus import Recording
from online_indexer.evaluation.regression import fit_logistic
from online_indexer.evaluation.trials import CachedRecording, outcomes
from online_indexer.roster.tuning import RANGES, Tuning
from online_indexer.runtime.errors import IndexerError

SPREAD = 0.07  # of a trial about the start, and the longest step, as a share of each parameter's range
CLEAR = 5.0  # standard errors, from which a slope gets the longest step
OUTLIER = 3.0  # times the median rise of the loss, beyond which one counts no more, as it is mostly chance
FOLDS = 5  # where the recordings are not sorted into corpora
COUNT_POINTS, WORST_COUNT = 2.0, 2  # points of DER that a speaker too many or too few costs, up to so many speakers

Progress = Callable[[Iterable[Any], str, int], Iterable[Any]]  # as rich's `track`

_LOWS, _HIGHS = np.array(list(RANGES.values())).T
_LOGARITHMIC = _LOWS > 0


class Tuned(NamedTuple):
    tuning: Tuning  # fitted to all the corpora
    improved: bool  # on the corpora that were left out
    before: dict[str, np.ndarray]  # by corpus, a summed Outcome: with the start
    left_out: dict[str, np.ndarray]  # and with what the other corpora chose


def _quietly(steps: Iterable[Any], *_: object) -> Iterable[Any]:
    return steps


def tune(
    recordings: Sequence[Recording],
    engine: Engine,
    latency: float,
    trials: int,
    jobs: int = 1,
    progress: Progress = _quietly,
) -> Tuned:
    corpora = _corpora(recordings)
    listening = attempts(partial(_whole, latency=latency), recordings, engine, jobs, in_order=True)
    cached = list(progress(until_failure(listening), "Listening", len(recordings)))
    return tune_cached(cached, corpora, engine.tuning, trials, jobs, progress)


def tune_cached(
    cached: Sequence[CachedRecording],
    corpora: Sequence[str],
    start: Tuning,
    trials: int,
    jobs: int = 1,
    progress: Progress = _quietly,
) -> Tuned:
    """`corpora` names each recording's."""

    def for_each(task: Callable[[CachedRecording, Any], Any], arguments: Iterable[Any], description: str) -> list[Any]:
        work = [partial(task, each, argument) for each, argument in zip(cached, arguments, strict=True)]
        return list(progress(on_cores(work, jobs, in_order=True), description, len(cached)))

    of_corpus = {name: np.array(corpora) == name for name in corpora}
    shares = _shares(np.array([each.speech for each in cached]), np.array(corpora))
    without = {None: shares} | {name: shares * ~own for name, own in of_corpus.items()}

    pairs = for_each(CachedRecording.pair_examples, [start] * len(cached), "Learning to merge")
    fitted = {
        name: replace(start, merge_weights=fit_logistic(pairs, own, start.merge_weights))
        for name, own in without.items()
    }

    seed = np.frombuffer(_position(start).tobytes(), np.uint32)  # so that a further round makes other trials
    changes = np.random.default_rng(seed).choice([-1, 1], (len(cached), (trials + 1) // 2, len(RANGES)))
    tunings = (
        [_moved(fitted[name], SPREAD * change) for change in (*own, *-own)]
        for name, own in zip(corpora, changes, strict=True)
    )
    forward, backward = np.split(_losses(np.array(for_each(outcomes, tunings, "Trying"))), 2, axis=1)
    rises = forward - backward
    limit = OUTLIER * np.median(np.abs(rises))
    rises = rises.clip(-limit, limit)
    chosen = {name: _moved(fitted[name], _step(changes, own[:, None] * rises)) for name, own in without.items()}

    at_start = for_each(CachedRecording.outcome, [start] * len(cached), "Scoring the start")
    runs = for_each(CachedRecording.outcome_and_label_examples, map(chosen.get, corpora), "Cross-validating")
    at_chosen, labels = zip(*runs, strict=True)
    checked = np.stack([at_start, at_chosen], axis=1)
    before, left_out = ({name: checked[own, side].sum(axis=0) for name, own in of_corpus.items()} for side in (0, 1))
    loss_before, loss_left_out = shares @ _losses(checked)

    tuning = replace(chosen[None], confidence_weights=fit_logistic(labels, shares, start.confidence_weights))
    return Tuned(tuning, bool(loss_left_out < loss_before), before, left_out)


def _whole(recording: Recording, engine: Engine, latency: float) -> CachedRecording:
    """Speech that is labelled but not heard, or heard but not labelled, would count as error and bend the tuning."""
    cached = CachedRecording(recording, engine, latency)
    if cached.fault:
        raise IndexerError(f"cannot tune on {recording.audio}, as {cached.fault}: replace it, or move it away")
    if not cached.speech:
        raise IndexerError(
            f"cannot tune on {recording.audio}, as its labels hold no speech to score: "
            "check its RTTM and UEM, or move it away"
        )
    return cached


def _corpora(recordings: Sequence[Recording]) -> list[str]:
    """Each recording's: the folder that it lies in or, if they share one, a fold."""
    if len(recordings) < 2:
        raise IndexerError("tuning needs two labelled recordings at least, so that one can be left out: add some")
    folders = [str(PurePosixPath(recording.name).parent) for recording in recordings]
    return folders if len(set(folders)) > 1 else [f"fold {number % FOLDS + 1}" for number in range(len(recordings))]


def _shares(speech: np.ndarray, corpora: np.ndarray) -> np.ndarray:
    """All corpora count alike, as each stands for one kind of use. Within one, recordings count by √length."""
    roots = np.sqrt(speech)
    shares = roots / ((corpora[:, None] == corpora) @ roots)
    return shares / shares.sum()


def _losses(results: np.ndarray) -> np.ndarray:
    """Of (recordings, trials, Outcome): the mean of live and final DER, and the miscount; (recordings, trials)."""
    speech, live, final, miscounted = results.transpose(2, 0, 1)
    return 50 * (live + final) / speech + COUNT_POINTS * np.minimum(miscounted, WORST_COUNT)


def _step(changes: np.ndarray, rises: np.ndarray) -> np.ndarray:
    """Downhill, from each change's signs, (recordings, trials, parameters), and the rise of the loss along it."""
    certainty = np.einsum("rtp,rt->p", changes, rises) / (np.linalg.norm(rises) + 1e-12)  # in standard errors
    shrunk = certainty**3 / (certainty**2 + 2)
    return -SPREAD * (shrunk / CLEAR).clip(-1, 1)


def _scaled(values: Any) -> np.ndarray:
    return np.where(_LOGARITHMIC, np.log(np.maximum(values, 1e-9)), values)


def _position(tuning: Tuning) -> np.ndarray:
    """From 0 to 1 along each parameter's range, which is logarithmic where it is positive."""
    return (_scaled([getattr(tuning, name) for name in RANGES]) - _scaled(_LOWS)) / (_scaled(_HIGHS) - _scaled(_LOWS))


def _moved(tuning: Tuning, step: np.ndarray) -> Tuning:
    scaled = _scaled(_LOWS) + (_position(tuning) + step).clip(0, 1) * (_scaled(_HIGHS) - _scaled(_LOWS))
    values: list[Any] = [float(f"{value:.3g}") for value in np.where(_LOGARITHMIC, np.exp(scaled), scaled)]
    return replace(tuning, **dict(zip(RANGES, values, strict=True)))
