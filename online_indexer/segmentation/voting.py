"""Following the neural segmenter's speakers from window to window, and letting the windows vote."""

from itertools import permutations

import numpy as np

from online_indexer.runtime.state import StateDict, StateReader

FAINT = 0.2  # a speaker who never gets more probable than this is not there
SAME = 0.3  # the share of a window's speaker that must lie on a track for it to be that track
MOST_TRACKS = 128  # far more than ten seconds of windows can start
ONSET, OVERLAP = 0.5, 1.4  # mean number of speakers above which one, and two, are taken to speak


class WindowVotes:
    """A track is one voice for as long as some window hears it. Its number is never used again."""

    def __init__(self, length: int) -> None:
        self.start = -length  # the frame of the first row
        self.numbers: list[int] = []
        self._votes = np.zeros((length, 0))  # (frames, tracks)
        self._weights = np.zeros(length)
        self._count = 0

    def advance(self, end: int) -> None:
        """Move on until the last row is the frame before `end`."""
        shift = end - self.start - len(self._weights)
        self.start += shift
        self._weights = np.concatenate([self._weights, np.zeros(shift)])[shift:]
        votes = np.concatenate([self._votes, np.zeros((shift, len(self.numbers)))])[shift:]
        alive = np.flatnonzero((votes > FAINT * self._weights[:, None]).any(axis=0))
        self._votes, self.numbers = votes[:, alive], [self.numbers[column] for column in alive]

    def vote(self, window: np.ndarray, weights: np.ndarray) -> None:
        """Add a window's (frames, speakers) probabilities, which end at the last row."""
        rows = slice(-len(window), None)
        window = window[:, window.max(axis=0) > FAINT]
        for speaker, column in zip(window.T, self._match(window, rows), strict=True):
            if column is None:
                column, self._count = len(self.numbers), self._count + 1
                self.numbers.append(self._count)
                self._votes = np.column_stack([self._votes, np.zeros(len(self._votes))])
            self._votes[rows, column] += speaker * weights
        self._weights[rows] += weights

    def extend(self, number: int, probabilities: np.ndarray, weight: float) -> None:
        """Vote that one track alone speaks in the last frames, with these probabilities."""
        self._votes[-len(probabilities) :, self.numbers.index(number)] += probabilities * weight
        self._weights[-len(probabilities) :] += weight

    def speaking(self) -> np.ndarray:
        """(frames, tracks). The windows agree on how many speak far more often than on who, so that comes first."""
        means = self._means()
        total = means.sum(axis=1, keepdims=True)
        rank = (-means).argsort(axis=1).argsort(axis=1)
        return (rank == 0) & (total > ONSET) | (rank == 1) & (total > OVERLAP)

    def state_dict(self) -> StateDict:
        numbers = np.array(self.numbers, np.int64)
        return {"numbers": numbers, "votes": self._votes, "weights": self._weights, "count": self._count}

    def load_state_dict(self, state: StateReader, end: int) -> None:
        """`end` is the frame up to which it had advanced."""
        self.start = end - len(self._weights)
        self.numbers = state.array("numbers", np.int64, range(MOST_TRACKS)).tolist()
        self._votes = state.array("votes", np.float64, len(self._weights), len(self.numbers))
        self._weights, self._count = state.like("weights", self._weights), state.integer("count")

    def _means(self) -> np.ndarray:
        return self._votes / np.maximum(self._weights, 1e-9)[:, None]

    def _match(self, window: np.ndarray, rows: slice) -> list[int | None]:
        """The track of each of the window's speakers: the pairing with the most speech in common."""
        common = np.minimum(window[:, :, None], self._means()[rows, None, :]).sum(axis=0)
        known = window[self._weights[rows] > 0].sum(axis=0)
        common = np.where(common > SAME * known[:, None] + 1, common, 0)
        choices = [*np.flatnonzero(common.any(axis=0)).tolist(), *[None] * len(common)]
        best = max(
            permutations(choices, len(common)),
            key=lambda columns: sum(common[row, column] for row, column in enumerate(columns) if column is not None),
        )
        return [column if column is not None and common[row, column] else None for row, column in enumerate(best)]
