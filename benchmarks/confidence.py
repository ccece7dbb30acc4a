"""Which turns and labels are right, to hold their confidence against."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from online_indexer.evaluation.rttm import Span
from online_indexer.events import Label, Turn
from online_indexer.runtime.clock import to_frames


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


def sure_speech(labels: list[Label], reference: list[Span], uem=None) -> np.ndarray:
    """Frames of reference speech: in all, with a sure label, and with a sure label that is someone else's."""
    length = to_frames(max(span.end for span in (*labels, *reference))) + 1
    scored = _mask(uem, length) if uem else np.ones(length, bool)

    def by_speaker(spans, speakers) -> np.ndarray:
        own = ([(span.start, span.end) for span in spans if span.speaker == speaker] for speaker in speakers)
        return np.array([_mask(times, length) & scored for times in own], bool).reshape(-1, length)

    people, names = by_speaker(reference, {span.speaker for span in reference}), list({each.speaker for each in labels})
    rows, columns = linear_sum_assignment(people.astype(float) @ by_speaker(labels, names).T, maximize=True)
    sure = by_speaker([label for label in labels if not label.provisional], names) & people.any(axis=0)
    right = (sure[columns] & people[rows]).any(axis=0)
    return np.array([people.any(axis=0).sum(), sure.any(axis=0).sum(), (sure.any(axis=0) & ~right).sum()])


def _mask(times, length: int) -> np.ndarray:
    mask = np.zeros(length, bool)
    for start, end in times:
        mask[to_frames(start) : to_frames(end)] = True
    return mask
