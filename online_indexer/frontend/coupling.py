"""How much of each channel's sound is heard in each other one, from the histograms of their levels."""

from typing import NamedTuple, Self

import numpy as np

from online_indexer.frontend.levels import DECIBELS, MOST_DB, Levels, quantiles

PROOF_SECONDS = 0.19  # for which a channel must have led another: a syllable
FAINT_DB = 18  # of lead, from which an unrelated sound may still be bleed, as what an echo canceller leaves is

# A loudspeaker's feed is heard in the microphone at about its own level, but hears nothing of the microphone:
ECHO_DB = (-18, 10)  # the feed's lead over the microphone
ALONE_DB = 30  # the microphone's lead, from which the feed is silent beside it
ECHO_SECONDS, ECHO_SHARE = 0.4, 0.85  # for which, and in what share of its sound, the feed must have had an echo
LOUD_ECHO = 0.15  # the quantile of the feed's lead that is expected, so that a room's resonances are allowed for
UNPROVED_ECHO_DB = -8  # the least lead of a feed, unless the microphone is late, or has been heard alone


class Coupling(NamedTuple):
    """Each array is (channels, channels), for a sound of the first channel's own."""

    leads: np.ndarray  # dB by which it is louder than in the second
    proved: np.ndarray  # whether enough of such sound has been heard
    echoed: np.ndarray  # whether it is a loudspeaker's, which the second channel's microphone hears
    unrelated: np.ndarray  # whether the two are known to have different sounds when both have one
    simultaneous: np.ndarray  # whether they have had the same sounds at about the same time
    late: np.ndarray  # whether the second repeats the first after a sound card's delay

    @property
    def mutual(self) -> np.ndarray:
        """Whether each of the two has a known sound of its own, and another sound can lie between them."""
        return self.proved & self.proved.T & ~(self.echoed | self.echoed.T | self.unrelated)

    def with_echoes_of(self, earlier: Self) -> Self:
        """For a past moment. What was learnt since holds for it too, but headphones may have ended an echo."""
        ended = earlier.late & ~self.echoed & (earlier.echoed | (earlier.leads < self.leads))
        return self._replace(
            leads=np.where(ended | ended.T, earlier.leads, self.leads), echoed=self.echoed | ended & earlier.echoed
        )


def coupling(levels: Levels, declared: bool) -> Coupling:
    """Among `declared` sources, nothing bleeds from a channel until that has been shown."""
    correlations = levels.correlations
    proved = levels.while_leading.sum(axis=2) >= PROOF_SECONDS
    bleed = np.where(
        correlations.unrelated[..., None], _within(levels.while_leading, FAINT_DB, MOST_DB), levels.while_leading
    )
    unknown = (bleed.sum(axis=2) < PROOF_SECONDS) & (correlations.unrelated | declared)
    leads = np.where(unknown, MOST_DB, quantiles(bleed, 0.5))
    audible = _within(levels.while_loud, ECHO_DB[0], MOST_DB)
    if (echoed := _echoed(levels, audible, proved, declared)).any():
        leads = np.where(echoed, quantiles(audible, LOUD_ECHO), np.where(echoed.T, MOST_DB, leads))
    proved |= echoed | echoed.T
    return Coupling(leads, proved, echoed, correlations.unrelated, correlations.simultaneous, correlations.delays > 0)


def _echoed(levels: Levels, audible: np.ndarray, proved: np.ndarray, declared: bool) -> np.ndarray:
    """Among `declared` sources a microphone comes before its loudspeaker's feed, so an echo is presumed at first."""
    in_order = np.tri(len(proved), k=-1, dtype=bool) & declared
    seconds, echo_seconds = audible.sum(axis=2), _within(audible, *ECHO_DB).sum(axis=2)
    accompanied = echo_seconds > np.maximum(np.where(in_order, 0, ECHO_SECONDS), ECHO_SHARE * seconds)
    accompanied |= in_order & ~proved & (seconds > 0)
    far_ahead = _within(levels.while_leading, ECHO_DB[1], MOST_DB)
    alone = (far_ahead.sum(axis=2) >= ECHO_SECONDS) & (quantiles(far_ahead, 0.5) >= ALONE_DB)
    source_likely = (quantiles(levels.while_loud, 0.5) > UNPROVED_ECHO_DB) | (levels.correlations.delays > 0)
    one_way = (alone.T | in_order & source_likely) & ~(alone & alone.T)
    return accompanied & one_way & ~levels.correlations.unrelated


def _within(histograms: np.ndarray, low: int, high: int) -> np.ndarray:
    return histograms * (DECIBELS.clip(low, high) == DECIBELS)
