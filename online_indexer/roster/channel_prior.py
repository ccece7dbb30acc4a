"""What a segment's channel says about its speaker. In mono audio and in a mix it says nothing."""

import numpy as np

from online_indexer.roster.observation import NO_CHANNEL

# Log-odds, in nats:
CROSSING_COST = 500.0  # against a speaker being heard on another channel than their own
NEWCOMER_COST = 32.0  # against a stranger on a channel that has a speaker, as most channels hold one person
SHARING_COST = 4.0  # the same against a whole further speaker, for each factor of e in the speech


class ChannelPrior:
    def __init__(self, seconds: np.ndarray) -> None:
        """`seconds` is (speakers, channels): how long each speaker was heard on each channel."""
        seconds = seconds * (np.arange(seconds.shape[1]) != NO_CHANNEL)
        most = seconds.max(axis=1, keepdims=True)
        self._placed = most[:, 0] > 1e-3
        self._affinities = seconds / np.maximum(most, 1e-3)  # 1 on a speaker's main channel

    def log_odds(self, channels: np.ndarray) -> np.ndarray:
        """For segments of these channels being each speaker's; (segments, speakers)."""
        known = (channels != NO_CHANNEL)[:, None] & self._placed
        return -CROSSING_COST * known * (1 - self._affinities.T[channels])

    def stranger_log_odds(self, channels: np.ndarray) -> np.ndarray:
        return -NEWCOMER_COST * self._affinities.max(axis=0, initial=0)[channels]

    def merge_log_odds(self, log_speech: np.ndarray) -> np.ndarray:
        """For each two speakers being one. `log_speech` is the logarithm of how much they have said together."""
        directions = self._affinities / np.maximum(np.linalg.norm(self._affinities, axis=1, keepdims=True), 1)
        shared = directions @ directions.T
        both = self._placed[:, None] & self._placed
        return both * (SHARING_COST * log_speech * shared - CROSSING_COST * (1 - shared))
