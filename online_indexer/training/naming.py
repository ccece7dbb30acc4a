"""Fits `models/naming.npz`, which adds the speaker network's score to the GMMs' when voices are matched.

python -m online_indexer.training.naming VOICES ROOMS NOISE OUT

VOICES has a folder for each speaker, named CORPUS-SPEAKER, with a file for each session. No model may have been
trained on them, and some hundreds need several sessions. Those are the trials, and the others give the channel axes.
"""

import io
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh
from sklearn.linear_model import LogisticRegression
from sklearn.utils.extmath import randomized_svd

from online_indexer.embedding.anchors import unit
from online_indexer.embedding.calibration import (
    NEAREST,
    TERMS,
    USUAL_CHANCES,
    Calibration,
    commonness,
    models_fingerprint,
)
from online_indexer.embedding.gmm_voices import GmmVoices
from online_indexer.embedding.model import Model
from online_indexer.embedding.voiceprints import SOUGHT, Statistics, own_scores, together
from online_indexer.frontend.networks import bundled_networks
from online_indexer.runtime import files
from online_indexer.training.corpus import read_surroundings
from online_indexer.training.takes import Take, takes

DIMENSIONS, CHANNEL_AXES = 96, 32
RIDGE = 0.01  # of the mean variance within a speaker, added to each
COHORT_SECONDS, TARGET_SECONDS = 5.0, 4.0  # the least speech in a member of the cohort, and in an enrolment
PIECES_IN_STRETCH, MOST_STRETCHES = 3, 4  # of one take; they are about 6 s long
MOST_WEIGHT = 24  # stretches; a speaker with more does not count more

# The trials are weighted as use is expected to be:
OWN_ENROLMENTS = 20.0  # the weight of an enrolment as it was recorded, against 1 for each simulated place
SAME_PERSON = 0.05  # the total weight of the trials of one person, against 1 for those of strangers
SAME_MICROPHONE = 0.05  # the share of either that was recorded in the same room as the enrolment
STRANGERS_DRAWN = 0.03  # the share of the trials of strangers in other rooms that is used
FALSE_MATCHES = 0.01 / USUAL_CHANCES  # the share of all strangers' trials that reach the threshold
LOG_ODDS_PER_POINT = 15.0  # of score; this spreads it as widely as the GMMs' own score


class Stretches(NamedTuple):
    """Whole takes and parts of them. Each field has a row per stretch."""

    speaker: np.ndarray  # numbers
    corpus: np.ndarray
    session: np.ndarray
    place: np.ndarray
    party: np.ndarray
    part: np.ndarray  # 0 for the whole take
    seconds: np.ndarray
    embedding: np.ndarray
    voiceprint: np.ndarray  # the GMMs'
    as_target: np.ndarray  # the factor that makes a target of it

    def where(self, mask: np.ndarray) -> "Stretches":
        return Stretches(*(column[mask] for column in self))


def fit_calibration(heard: Iterable[Take], voices: GmmVoices, seed: int = 0) -> Calibration:
    everyone = _stretches(heard, voices)
    returning = np.isin(everyone.speaker, everyone.speaker[everyone.session > 0])
    centre, projection = _discriminant(unit(everyone.embedding), everyone.speaker)
    others = everyone.where(~returning)
    residuals = _within_speakers(unit(others.voiceprint[:, :-1]), others.speaker)[0]
    axes = randomized_svd(residuals, CHANNEL_AXES, n_iter=3, random_state=seed)[2]
    models = models_fingerprint(voices.fingerprint, voices.model.networks or bundled_networks())
    calibration = Calibration(models, centre, projection, np.empty(0), axes, np.empty(0), np.empty(()))
    in_cohort = (everyone.part == 0) & (everyone.seconds >= COHORT_SECONDS)
    calibration = replace(calibration, cohort=calibration.direction(everyone.embedding[in_cohort]))
    trials = _trials(calibration, everyone.speaker[in_cohort], everyone.where(returning), np.random.default_rng(seed))
    weights, falloff = _weights(*trials, voices.threshold)
    return replace(calibration, weights=weights, falloff=falloff)


def _stretches(heard: Iterable[Take], voices: GmmVoices) -> Stretches:
    rows, numbers = [], dict[str, int]()
    for speaker, session, place, party, pieces in heard:
        facts = numbers.setdefault(speaker, len(numbers)), speaker.split("-")[0], session, place, party
        for part, (sums, seconds, embedding) in enumerate(_parts(pieces)):
            own = voices.voiceprint(sums, seconds).astype(np.float32)
            as_target = voices.lengthening(max(seconds, SOUGHT)) / voices.lengthening(seconds)
            rows.append((*facts, part, seconds, embedding, own, np.float32(as_target)))
    return Stretches(*map(np.array, zip(*rows, strict=True)))


def _parts(pieces: list[Statistics]) -> Iterator[Statistics]:
    """The whole take and, if it is long, some stretches and its last piece."""
    yield together(pieces)
    if (count := min(len(pieces) // PIECES_IN_STRETCH, MOST_STRETCHES)) > 1:
        for start in range(0, count * PIECES_IN_STRETCH, PIECES_IN_STRETCH):
            yield together(pieces[start : start + PIECES_IN_STRETCH])
        yield pieces[-1]


def _within_speakers(vectors: np.ndarray, speakers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each vector less its speaker's mean, weighted so that no speaker prevails; and the speakers' means."""
    _, speakers, counts = np.unique(speakers, return_inverse=True, return_counts=True)
    means = np.zeros((len(counts), vectors.shape[1]), np.float32)
    np.add.at(means, speakers, vectors)
    means /= counts[:, None]
    weights = np.sqrt(np.minimum(MOST_WEIGHT / counts, 1), dtype=np.float32)
    return (vectors - means[speakers]) * weights[speakers, None], means


def _discriminant(embeddings: np.ndarray, speakers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean voice, and the linear discriminant that whitens what varies within a speaker."""
    residuals, means = _within_speakers(embeddings, speakers)
    within = np.cov(residuals.T)
    within += RIDGE * within.diagonal().mean() * np.eye(len(within))
    return means.mean(axis=0), eigh(np.cov(means.T), within)[1][:, -DIMENSIONS:].astype(np.float32)


def _trials(
    calibration: Calibration, cohort_speakers: np.ndarray, tests: Stretches, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The TERMS of each trial but the constant, its weight, and whether it is of one person."""
    chosen = (tests.part <= 1) & (tests.seconds >= TARGET_SECONDS)
    targets = tests.where(chosen)
    target_prints = targets.voiceprint * targets.as_target[:, None]
    cosines = calibration.direction(tests.embedding) @ calibration.cohort.T
    cosines[tests.speaker[:, None] == cohort_speakers] = -1  # in use, nobody is in the cohort
    small = replace(calibration, cohort=calibration.cohort[:NEAREST])
    supplements = np.array(list(map(small.supplement, tests.voiceprint, tests.embedding, tests.seconds)))
    target_supplements = np.array(list(map(small.supplement, target_prints, targets.embedding, targets.seconds)))
    supplements[:, -3] = commonness(cosines)
    target_supplements[:, -3] = supplements[chosen, -3]
    terms = calibration.terms(own_scores(tests.voiceprint, target_prints), supplements, target_supplements)

    def same(field: str) -> np.ndarray:
        return getattr(tests, field)[:, None] == getattr(targets, field)

    # One person is in the enrolment's room only in two separate stretches of one take.
    one_room = same("place") & same("party") & (same("speaker") | (targets.place != "own"))
    separate = (tests.part[:, None] > 1) & (targets.part == 1)
    drawn = same("corpus") & (rng.random(one_room.shape) < STRANGERS_DRAWN)
    rows, columns = np.nonzero(np.where(same("speaker"), ~same("session") | (one_room & separate), one_room | drawn))
    one_person, one_room, speakers = same("speaker")[rows, columns], one_room[rows, columns], tests.speaker[rows]
    weights = np.where(targets.place[columns] == "own", OWN_ENROLMENTS, 1.0)
    for person, room in product((False, True), repeat=2):
        own = (one_person == person) & (one_room == room)
        weights[own] /= np.sqrt(np.bincount(speakers[own])[speakers[own]])  # so that the talkative do not prevail
        share = (SAME_PERSON if person else 1) * (SAME_MICROPHONE if room else 1 - SAME_MICROPHONE)
        weights[own] *= share / weights[own].sum()
    return np.column_stack([term[rows, columns] for term in terms[:-1]]), weights, one_person


def _weights(
    terms: np.ndarray, weights: np.ndarray, one_person: np.ndarray, threshold: float
) -> tuple[np.ndarray, ...]:
    """A logistic regression, moved to the scale of the GMMs' own score so that one threshold serves both.

    It gives the weights of the TERMS, and how fast false matches fall off above the threshold.
    """
    regression = LogisticRegression(C=100, solver="newton-cholesky").fit(terms, one_person, weights * len(weights))
    slopes = regression.coef_[0] / LOG_ODDS_PER_POINT
    strangers = terms[~one_person] @ slopes
    shares = 1 - FALSE_MATCHES, 1 - FALSE_MATCHES / 20
    passing, rare = np.quantile(strangers, shares, weights=weights[~one_person], method="inverted_cdf")
    return np.append(slopes, threshold - passing), np.array(np.log(20) / (rare - passing))


def main(voices_folder: Path, rooms: Path, noise: Path, out: Path) -> None:
    files.check_new(out)
    voices = GmmVoices(Model.load())
    calibration = fit_calibration(takes(voices_folder, voices, read_surroundings(rooms, noise)), voices)
    calibration.save(content := io.BytesIO())
    files.write(out, content.getvalue())
    print(*(f"{term}: {weight:.3f}" for term, weight in zip(TERMS, calibration.weights, strict=True)), sep="\n")


if __name__ == "__main__":
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
