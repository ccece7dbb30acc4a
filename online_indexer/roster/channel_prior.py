"""What a segment's channel says about its speaker. In mono audio and in a mix it says nothing.

A channel is evidence, and can be wrong: a person may walk from one microphone to another, or be panned. So it counts
for more the less the channels hear of each other.
"""

import numpy as np

from online_indexer.frontend.separation import BETWEEN
from online_indexer.roster.observation import NO_CHANNEL

# Log-odds, in nats:
CROSSING_PER_DB, WORTHLESS_DB = 3.0, 11.0  # against one person on two channels, for each dB of isolation above that
STRAYING_DB = 12.0  # less isolation, for the share of speech that has been on another channel than its speaker's
CROSSING_FROM_BETWEEN = 6.0  # the most, if one of the two is the place between the channels
SHARING = 0.5  # for two clusters on one channel being one person, as most channels hold one
NEWCOMER = 10.0  # against a stranger on a channel that has a speaker
SEGMENT_SCALE = 4.0  # of a segment's log-likelihood ratios, which are not calibrated, against a merge's log-odds


class ChannelPrior:
    def __init__(self, seconds: np.ndarray, isolation_db: float) -> None:
        """`seconds` is (clusters, channels): how long each cluster was heard on each channel."""
        seconds = seconds * (np.arange(seconds.shape[1]) != NO_CHANNEL)
        most = seconds.max(axis=1, keepdims=True)
        self._affinities = seconds / np.maximum(most, 1e-3)  # 1 on a cluster's main channel
        on_channels = seconds[:, :BETWEEN]
        strayed = (on_channels.sum() - on_channels.max(axis=1).sum()) / (on_channels.sum() + 1)
        self._crossing = CROSSING_PER_DB * max(isolation_db - WORTHLESS_DB - STRAYING_DB * float(strayed), 0)
        self._placed, self._between = most[:, 0] > 1e-3, seconds.argmax(axis=1) == BETWEEN

    def log_odds(self, channels: np.ndarray) -> np.ndarray:
        """For segments of these channels being each speaker's; (speakers, segments)."""
        costs = self._costs(self._between[:, None] | (channels == BETWEEN)) * (channels != NO_CHANNEL)
        return SEGMENT_SCALE * costs * self._placed[:, None] * (self._affinities[:, channels] - 1)

    def stranger_log_odds(self, channels: np.ndarray) -> np.ndarray:
        return -NEWCOMER * self._affinities.max(axis=0, initial=0)[channels]

    def merge_log_odds(self, pairs: np.ndarray) -> np.ndarray:
        """For each of (2, pairs) of clusters being one person."""
        directions = self._affinities / np.maximum(np.linalg.norm(self._affinities, axis=1, keepdims=True), 1)
        shared = np.vecdot(*directions[pairs])
        costs = self._costs(self._between[pairs].any(axis=0))
        return self._placed[pairs].all(axis=0) * (SHARING * shared - costs * (1 - shared))

    def _costs(self, between: np.ndarray) -> np.ndarray:
        return np.where(between, min(self._crossing, CROSSING_FROM_BETWEEN), self._crossing)
