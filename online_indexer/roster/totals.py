"""What a cluster has learnt from its segments, as sums, so that learning is adding and can be undone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from online_indexer.embedding.traits import TRAITS
from online_indexer.frontend.separation import BETWEEN
from online_indexer.roster.observation import EmbeddedSegment

CHANNELS = BETWEEN + 1  # with NO_CHANNEL

# A segment's statistics are its embedding, followed by these columns:
BY_CHANNEL = slice(-CHANNELS, None)  # 1 for its channel
TRAIT_VALUES = slice(BY_CHANNEL.start - TRAITS, BY_CHANNEL.start)
HAS_VIEW = slice(TRAIT_VALUES.start - 2, TRAIT_VALUES.start)  # 1 for each view that is not missing
EMBEDDING = slice(HAS_VIEW.start)
FURTHER_COLUMNS = -HAS_VIEW.start


def statistics_of(segments: Sequence[EmbeddedSegment]) -> np.ndarray:
    """(segments, columns)"""
    rows = np.zeros((len(segments), len(segments[0].embedding) + FURTHER_COLUMNS), np.float32)
    for row, segment in zip(rows, segments, strict=True):
        row[EMBEDDING], row[BY_CHANNEL.start + segment.channel] = segment.embedding, 1
        row[HAS_VIEW] = 1, segment.embedding[-1] != 0
        if segment.traits is not None:
            row[TRAIT_VALUES] = segment.traits
    return rows


class Totals(NamedTuple):
    sums: np.ndarray  # (clusters, columns): the segments' statistics, each times its seconds

    @property
    def seconds(self) -> np.ndarray:
        return self.sums[:, HAS_VIEW.start]

    @property
    def seconds_by_view(self) -> np.ndarray:
        return self.sums[:, HAS_VIEW]

    @property
    def seconds_by_channel(self) -> np.ndarray:
        return self.sums[:, BY_CHANNEL]

    def mean_embeddings(self, in_view: np.ndarray) -> np.ndarray:
        return self.sums[:, EMBEDDING] / (self.seconds_by_view @ in_view + 1e-6)

    def mixed(self, matrix: np.ndarray) -> "Totals":
        """The totals of new clusters, each a weighted sum of the old ones; `matrix` is (new, old)."""
        return Totals(matrix.astype(np.float32) @ self.sums)
