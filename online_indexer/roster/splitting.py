"""Proposals for parting one speaker's segments into two people's."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from online_indexer.roster.clustering import Clustering
from online_indexer.roster.merging import merge_log_odds
from online_indexer.roster.totals import EMBEDDING
from online_indexer.runtime.sums import running_sums

AXES = 2


class Split(NamedTuple):
    merge_log_odds: float  # that the two parts are one person
    leaving: np.ndarray  # a mask of rows


def splits(clustering: Clustering, speaker: int, least: float) -> list[Split]:
    """The most distinct first. Each part has at least `least` seconds."""
    rows = np.flatnonzero((clustering.responsibilities[:, speaker] > 0.5) & (clustering.weights > 0))
    seconds, total = clustering.weights[rows], clustering.voices.totals.seconds[speaker]
    if len(rows) < 2 or seconds.sum() < least or total < 2 * least:
        return []
    embeddings = clustering.statistics[rows, EMBEDDING]
    offsets = (embeddings - clustering.voices.means[speaker]) * (embeddings != 0) * clustering.plda.view_gains
    parts = []
    channels = clustering.channels[rows]
    by_channel = [channels != channels[seconds.argmax()]] if clustering.has_channels else []
    for part in (*_cuts(offsets, seconds), *by_channel):
        if seconds[part].sum() > total / 2:
            part = ~part
        if least <= seconds[part].sum() <= total - least:
            parts.append(part)
    if not parts:
        return []
    leaving = np.zeros((len(clustering), len(parts)), bool)
    leaving[rows] = np.transpose(parts)
    own, retired = clustering.responsibilities[:, speaker : speaker + 1], clustering.retired.sums[speaker]
    members = np.concatenate([own * leaving, own * ~leaving], axis=1)
    totals, ways = clustering.totals_of(members), np.arange(len(parts))
    totals.sums[len(parts) :] += retired
    log_odds = merge_log_odds(clustering, members, totals, np.array([ways, ways + len(parts)]))
    return sorted(map(Split, log_odds.tolist(), leaving.T), key=lambda split: split.merge_log_odds)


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
    mass, moments = seconds[order].cumsum(), running_sums(weighted[order])
    before = moments[:-1] - (mass[:-1, None] / mass[-1]) * moments[-1]
    gains = np.vecdot(before, before) / (mass[:-1] * (mass[-1] - mass[:-1]))
    return positions > positions[order[gains.argmax()]]
