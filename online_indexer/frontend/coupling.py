"""How much of each channel's sound is heard in each other one, from the histograms of their levels."""

from typing import NamedTuple

import numpy as np

from online_indexer.frontend.levels import DECIBELS, MOST_DB, Levels, quantiles

PROOF_SECONDS = 0.19  # for which a channel must have led another: a syllable

# A loudspeaker's feed is heard in the microphone at about its own level, but hears nothing of the microphone:
ECHO_DB = (-18, 10)  # the feed's lead over the microphone
ALONE_DB = 30  # the microphone's lead, from which the feed is silent beside it
ECHO_SECONDS, ECHO_SHARE = 0.4, 0.85  # for which, and in what share of its sound, the feed must have had an echo
LOUD_ECHO = 0.15  # the quantile of the feed's lead that is expected, so that a room's resonances are allowed for
UNPROVED_ECHO_DB = -8  # the least lead of a feed, while the microphone has not yet been heard alone


class Coupling(NamedTuple):
    """Each array is (channels, channels), for a sound of the first channel's own."""

    leads: np.ndarray  # dB by which it is louder than in the second
    proved: np.ndarray  # whether enough of such sound has been heard
    echoed: np.ndarray  # whether it is a loudspeaker's, which the second channel's microphone hears


def coupling(levels: Levels, declared: bool) -> Coupling:
    """Among `declared` sources a microphone comes before its loudspeaker's feed, so an echo is known sooner."""
    leads, proved = quantiles(levels.while_leading, 0.5), levels.while_leading.sum(axis=2) >= PROOF_SECONDS
    audible = _within(levels.while_loud, ECHO_DB[0], MOST_DB)
    echo = _within(audible, *ECHO_DB)
    echoed = echo.sum(axis=2) >= np.maximum(ECHO_SECONDS, ECHO_SHARE * audible.sum(axis=2))
    far_ahead = _within(levels.while_leading, ECHO_DB[1], MOST_DB)
    alone = (far_ahead.sum(axis=2) >= ECHO_SECONDS) & (quantiles(far_ahead, 0.5) >= ALONE_DB)
    one_way = alone.T
    if declared:
        later = np.tri(len(leads), k=-1, dtype=bool)
        one_way = one_way | later & (quantiles(levels.while_loud, 0.5) > UNPROVED_ECHO_DB)
    if (echoed := echoed & one_way & ~(alone & alone.T)).any():
        leads = np.where(echoed, quantiles(echo, LOUD_ECHO), np.where(echoed.T, MOST_DB, leads))
    return Coupling(leads, proved | echoed | echoed.T, echoed)


def _within(histograms: np.ndarray, low: int, high: int) -> np.ndarray:
    return histograms * (DECIBELS.clip(low, high) == DECIBELS)
