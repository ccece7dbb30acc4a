"""A second opinion, from voiceprints, on whether a speaker is really two people.

The roster tells people apart by what serves within one room. A name or a search result must be right beyond it.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from online_indexer.voices.voice_model import VoiceModel
from online_indexer.voices.voiceprints import likeness

LEAST = 6.0  # seconds of speech in each of the two
ROUNDS = 8
NEIGHBOURS = 0.5  # the weight of the pieces before and after a piece, which are mostly the same person's


class Piece(Protocol):
    """A second or two of speech."""

    @property
    def evidence(self) -> np.ndarray: ...

    @property
    def seconds(self) -> float: ...


class Double(NamedTuple):
    side: np.ndarray  # of each piece
    voiceprints: np.ndarray  # of the two sides


def second_person(model: VoiceModel, pieces: Sequence[Piece], points: np.ndarray) -> Double | None:
    """How a speaker's pieces, in order of time and with their points, fall into two voices; None if they are one."""
    seconds = np.array([piece.seconds for piece in pieces])
    if seconds.sum() < 2 * LEAST:
        return None
    weights = _smoothed(seconds[:, None])
    side = _two_means(_smoothed(points * seconds[:, None]) / weights, weights[:, 0])
    if min(seconds[side].sum(), seconds[~side].sum()) < LEAST:
        return None
    first, second = (
        model.voiceprint(
            np.sum([pieces[place].evidence for place in np.flatnonzero(own).tolist()], axis=0), seconds[own].sum()
        )
        for own in (side, ~side)
    )
    return Double(side, np.array([first, second])) if likeness(first[None], second[None]) < model.threshold else None


def _smoothed(rows: np.ndarray) -> np.ndarray:
    padded = np.pad(rows, ((1, 1), (0, 0)))
    return rows + NEIGHBOURS * (padded[:-2] + padded[2:])


def _two_means(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each point's side, starting from a cut across the principal axis."""
    centred = points - np.average(points, axis=0, weights=weights)
    side = centred @ np.linalg.svd(centred * np.sqrt(weights)[:, None], full_matrices=False)[2][0] > 0
    for _ in range(ROUNDS):
        if side.all() or not side.any():
            break
        first, second = (np.average(centred[own], axis=0, weights=weights[own]) for own in (side, ~side))
        side = (centred - (first + second) / 2) @ (first - second) > 0
    return side
