"""What the roster takes in: embedded segments, hop by hop."""

from typing import NamedTuple

import numpy as np

from online_indexer.frontend.separation import BETWEEN

NO_CHANNEL = 0  # of speech in mono audio or in a mix


class EmbeddedSegment(NamedTuple):
    id: int
    start: int  # in frames of the stream, gaps included
    end: int
    resumed: int  # the frame at which its signal last began, as after a gap
    seconds: float  # of voice behind the embedding
    predecessors: dict[int, float]  # earlier segments' ids, each with the strength of a change of speaker since then
    impure: bool  # another voice is in it too, so no speaker learns from it
    embedding: np.ndarray  # the two views, end to end; the second is all zeros where it is missing
    statistics: np.ndarray | None  # for a voiceprint; an open segment has none
    traits: np.ndarray | None = None  # as in `embedding.traits`; an open segment has none
    channel: int = NO_CHANNEL  # counted from 1, or BETWEEN
    frame_embeddings: np.ndarray | None = None  # (steps, dimensions); only for resegmentation

    @property
    def span(self) -> tuple[int, int, int, int]:
        return self.start, self.end, self.resumed, self.channel


class Observation(NamedTuple):
    """What one hop brings."""

    closed: list[EmbeddedSegment]
    open: list[EmbeddedSegment]  # the segmenter's present view of the newest speech
    due: int = 0  # the frame before which speech must now get its label
    mix_channel: int = NO_CHANNEL  # the channel that the mix so far has just proved to be
    isolation_db: float = 0.0  # how little the separate channels hear of each other; 0 while there are none


def public_channel(channel: int) -> int | None:
    """As events give it. Speech between the channels is no channel's, like that of a mix."""
    return None if channel in (NO_CHANNEL, BETWEEN) else channel
