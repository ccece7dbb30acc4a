"""The two learnt decisions: whether two clusters are one person, and whether a live label is right.

Each is a logistic regression. The classes here name its inputs, and a tuning holds a weight for each name.
"""

from typing import NamedTuple

import numpy as np


class PairStatistics(NamedTuple):
    """Of pairs of clusters, as arrays. Distances are squared, and between mean embeddings of the speaker network."""

    bias: np.ndarray  # always 1
    log_distance: np.ndarray
    cosine: np.ndarray
    excess: np.ndarray  # of the distance over what noise explains
    log_noise: np.ndarray  # which falls as the clusters grow
    excess_by_noise: np.ndarray  # the product of those two, as an excess means more between long clusters
    second_view_cosine: np.ndarray
    second_view_excess: np.ndarray
    log_scatter: np.ndarray  # of neighbouring segments in this recording
    log_speech: np.ndarray  # the seconds of the whole recording so far
    has_others: np.ndarray  # near 1 if other speakers have been heard
    log_distance_to_others: np.ndarray
    same_side: np.ndarray  # the cosine of the two second views, as seen from the mean of all speech
    unbroken_alternation: np.ndarray  # how often they alternate with no pause, for each segment of the shorter one
    log_alternations: np.ndarray
    change_strength: np.ndarray  # the segmenter's, on average where they alternate
    pitch: np.ndarray  # of the shorter one; high voices vary more
    harmonicity: np.ndarray  # of the shorter one
    harmonicity_lead: np.ndarray  # of the shorter one over the longer, which is low for mumbling and noise
    clarity_gap: np.ndarray
    modulation_gap: np.ndarray
    log_spectral_gap: np.ndarray


class LabelStatistics(NamedTuple):
    """Of one label. A fit is a log-likelihood ratio against a stranger, and a lead is one against the next speaker."""

    bias: float = 1.0
    newcomer: float = 0.0  # 1 if the label is not yet a speaker's, and then all that follow are 0
    posterior_log_odds: float = 0.0  # by the HMM
    fit: float = 0.0  # of the labelled segment
    fit_before: float = 0.0  # of the two before it
    fit_after: float = 0.0  # of all that have been heard since
    worst_fit: float = 0.0  # of any of those
    lead: float = 0.0
    lead_after: float = 0.0
    alone: float = 0.0  # 1 if there is no other speaker
    log_segment_seconds: float = 0.0
    log_pause: float = 0.0  # before the segment
    log_turn_seconds: float = 0.0  # for which the label has been given without a break
    log_speaker_seconds: float = 0.0
    log_speech: float = 0.0  # the seconds of the whole recording so far
    log_speech_since_newcomer: float = 0.0
    merge_log_odds: float = 0.0  # of the speaker with the most similar other one
