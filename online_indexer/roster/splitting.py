"""Proposals for parting one speaker's segments into two people's."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from online_indexer.roster.clustering import Centroids, Clustering

AXES = 2


class Split(NamedTuple):
    merge_gain: float  # the log-odds that the two parts are one person
    leaving: np.ndarray  # a mask of rows


def splits(clustering: Clustering, speaker: int, least: float) -> list[Split]:
    """The most distinct first. Each part has at least `least` seconds."""
    rows = np.flatnonzero((clustering.responsibilities[:, speaker] > 0.5) & (clustering.weights > 0))
    points, seconds = clustering.points[rows], clustering.weights[rows]
    found: list[Split] = []
    if len(rows) < 2 or seconds.sum() < least:
        return found
    centre, total = clustering.centroids.points[speaker], clustering.centroids.seconds[speaker]
    for part in _cuts(points - centre, seconds):
        if seconds[part].sum() > seconds[~part].sum() and total < 2 * seconds[part].sum():
            part = ~part
        leaving = seconds[part].sum()
        if least <= leaving <= total - least:
            moment = seconds[part] @ points[part]
            parts = np.array([(centre * total - moment) / (total - leaving), moment / leaving])
            members = np.zeros((len(clustering), 2), np.float32)
            members[rows, part.astype(int)] = 1
            retired = clustering.retired.mixed(np.outer([1, 0], np.arange(clustering.speakers) == speaker))
            gain = clustering.merge_gains(Centroids(parts, np.array([total - leaving, leaving])), members, retired)[
                0, 1
            ]
            found.append(Split(float(gain), members[:, 1] > 0))
    return sorted(found, key=lambda split: split.merge_gain)


def _cuts(offsets: np.ndarray, seconds: np.ndarray) -> Iterator[np.ndarray]:
    """One in time, for a newcomer who was taken for this speaker; the others across the axes of greatest spread."""
    weighted = offsets * seconds[:, None]
    yield _cut(np.arange(len(seconds)), weighted, seconds)
    smoothed, lengths = _smoothed(weighted), _smoothed(seconds)  # neighbours share their speaker, but not their words
    axes = smoothed[np.argsort(np.vecdot(smoothed, smoothed))[-AXES:]].T
    for _ in range(2):  # subspace iteration
        axes = np.linalg.qr(smoothed.T @ (smoothed @ (smoothed.T @ (smoothed @ axes))))[0]
    for positions in (smoothed @ axes).T:
        yield _cut(positions / lengths, weighted, seconds)


def _smoothed(rows: np.ndarray) -> np.ndarray:
    smoothed = 1.5 * rows
    smoothed[1:] += rows[:-1]
    smoothed[:-1] += rows[1:]
    return smoothed


def _cut(positions: np.ndarray, weighted: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """The cut along `positions` that leaves the least scatter, as the part of each point."""
    order = positions.argsort()
    mass, moments = seconds[order].cumsum(), weighted[order].cumsum(axis=0)
    before = moments[:-1] - (mass[:-1, None] / mass[-1]) * moments[-1]
    gains = np.vecdot(before, before) / (mass[:-1] * (mass[-1] - mass[:-1]))
    return positions > positions[order[gains.argmax()]]
