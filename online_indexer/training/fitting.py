"""The estimators behind a model, in the order in which they are fitted."""

import warnings
from collections.abc import Iterable

import numpy as np
from scipy import linalg
from sklearn.cluster import AgglomerativeClustering
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from sklearn.utils.extmath import randomized_svd

from online_indexer.embedding.gmm import Ubm, map_offsets
from online_indexer.embedding.rcmes import Eigenspaces
from online_indexer.frontend.features import SOUND

RELEVANCE = 10.0
SHRINKAGE = 0.2  # of the within-speaker covariance towards its diagonal
DRIFT_WEIGHT = 2.0  # a voice's slow drift counts extra, because it does not average out and looks like a second person
DRIFT_PIECES = 12


def fit_ubm(frames: np.ndarray, components: int, seed: int) -> Ubm:
    """Fit the mixture to the sound view by EM, then measure every feature within each component."""
    mixture = GaussianMixture(
        components, covariance_type="diag", max_iter=25, reg_covar=1e-3, init_params="k-means++", random_state=seed
    )
    frames = frames.astype(np.float64)
    sound = (frames[:, SOUND] / frames[:, SOUND].std(axis=0)).astype(np.float32)  # in which EM is faster
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # later iterations change nothing that matters
        posteriors = mixture.fit(sound).predict_proba(sound).astype(np.float64)
    counts = posteriors.sum(axis=0)[:, None] + 1e-6
    means = posteriors.T @ frames / counts
    variances = np.maximum(posteriors.T @ frames**2 / counts - means**2, 0.01 * frames.var(axis=0))
    return Ubm(*(array.astype(np.float32) for array in (counts[:, 0] / counts.sum(), means, variances)))


def regression_classes(ubm: Ubm, count: int) -> np.ndarray:
    """Group the components that sound alike, by cutting a tree over their means."""
    spread = np.sqrt(ubm.weights @ ubm.variances[:, SOUND])
    return AgglomerativeClustering(count, linkage="ward").fit_predict(ubm.means[:, SOUND] / spread)


def fit_eigenspaces(ubm: Ubm, speakers: np.ndarray, classes: int, size: int, seed: int) -> Eigenspaces:
    """PCA per regression class over the GMMs adapted to `speakers`' statistics; common sounds count for more."""
    membership = regression_classes(ubm, classes)
    importance = np.sqrt(ubm.weights)[:, None]
    offsets = map_offsets(speakers, RELEVANCE) * importance
    eigenvoices = np.zeros((len(membership), size, offsets.shape[2]), np.float32)
    for members in (np.flatnonzero(membership == label) for label in range(classes)):
        stacked = offsets[:, members].reshape(len(offsets), -1)
        _, values, axes = randomized_svd(stacked, min(size, *stacked.shape), random_state=seed)
        scaled = (axes * values[:, None] / np.sqrt(len(offsets))).reshape(len(values), len(members), -1)
        eigenvoices[members, : len(values)] = (scaled / importance[members]).transpose(1, 0, 2)
    return Eigenspaces(membership, eigenvoices)


def fit_discriminant(rooms: Iterable[list[np.ndarray]], dimensions: int) -> np.ndarray:
    """LDA that sets people apart from the others in their room; (features, dimensions).

    Each room lists, per person, the (pieces, features) of their speech. A speaker's own pieces scatter with a total
    variance of 1 in the result, and dimensions that say less about the speaker are scaled down.
    """
    residuals, drifts, contrasts = [], [], []
    for people in rooms:
        centres = np.array([pieces.mean(axis=0) for pieces in people])
        residuals += [pieces - centre for pieces, centre in zip(people, centres, strict=True)]
        halves = (np.array_split(pieces, 2) for pieces in people if len(pieces) >= DRIFT_PIECES)
        drifts += [first.mean(axis=0) - second.mean(axis=0) for first, second in halves]
        if len(people) > 1:
            contrasts.append((centres - centres.mean(axis=0)) * np.sqrt(len(people) / (len(people) - 1)))
    within, between = (np.cov(np.vstack(rows).T) for rows in (residuals, contrasts))
    nuisance = within + DRIFT_WEIGHT * sum(np.outer(drift, drift) for drift in drifts) / max(len(drifts), 1)
    ratios, axes = linalg.eigh(between, nuisance + np.diag(SHRINKAGE * np.diag(nuisance) + 1e-6))
    ratios, axes = ratios[::-1][:dimensions].clip(0), axes[:, ::-1][:, :dimensions]
    axes = axes * np.sqrt(ratios / (1 + ratios))
    return (axes / np.sqrt(np.trace(axes.T @ within @ axes))).astype(np.float32)
