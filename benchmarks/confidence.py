"""Which turns are right, to hold their confidence against."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from online_indexer.evaluation.rttm import Span
from online_indexer.events import Turn


def share_right(turns: list[Turn], reference: list[Span], uem=None) -> list[tuple[Turn, float]]:
    """Each turn with the share of it that its speaker really spoke, under the best pairing of labels and people."""
    turns = [turn for turn in turns if not uem or any(a <= (turn.start + turn.end) / 2 < b for a, b in uem)]
    labels, people = sorted({turn.speaker for turn in turns}), sorted({span.speaker for span in reference})
    spoken = np.zeros((len(turns), len(people)))
    for row, turn in enumerate(turns):
        for span in reference:
            spoken[row, people.index(span.speaker)] += max(min(turn.end, span.end) - max(turn.start, span.start), 0)
    rows = np.array([labels.index(turn.speaker) for turn in turns], int)
    person = dict(zip(*linear_sum_assignment(np.eye(len(labels))[rows].T @ spoken, maximize=True), strict=True))
    return [
        (turn, own[person[row]] / (turn.end - turn.start) if row in person else 0.0)
        for turn, row, own in zip(turns, rows, spoken, strict=True)
    ]
