"""Silencing in each separate channel what it only hears of the others."""

import numpy as np

from online_indexer.frontend.coupling import Coupling
from online_indexer.frontend.levels import CENTRE_DB, Frames
from online_indexer.runtime.state import StateDict, StateReader

MARGIN_DB = 6.0  # over the bleed that is expected, from which a sound is a channel's own
ALIKE = 0.9  # the cosine of two magnitude spectra from which they are of one sound

# A sound lies between two channels if its lead is near the middle of theirs:
MIDDLE = 0.4  # of the distance from that middle to either channel's own lead, but at most MIDDLE_DB
MIDDLE_DB = 7.0
BETWEEN_SHARE = 0.6  # of the loud frames nearby
LOUD_DB = 15.0  # under the highest envelope, in which a frame is loud

# Two people who speak at once each lead at some frequencies. Of the share of a channel's power where it leads:
OWN_SHARE = 0.6  # from which its sound is its own, even if it is no louder than the bleed that is expected
TWO_VOICES_SHARE = 0.3  # from which, in both channels, a sound in the middle is of two people
LEAST_SHARE = 0.1  # below which its sound is not its own, however loud

# In frames:
ATTACK, HANGOVER = 3, 6  # before and after a channel's own sound, for which its gate is open
NEARBY = 8  # on each side


class Gates:
    """A gate for each channel, and a last one for the sound between channels, which is no one channel's."""

    def __init__(self, channels: int) -> None:
        self.open = np.arange(channels + 1) < channels
        self._own = np.zeros(channels + 1, bool)  # in the last frame
        self._since = np.full(channels + 1, HANGOVER + 1)  # frames since a gate's own sound
        self._votes = np.zeros((2, NEARBY))  # of the last frames: whether each was in the middle, and was loud

    def step(self, frames: Frames, coupling: Coupling, channels: list[int]) -> np.ndarray:
        """Whether the channels' gates and the last one are open, before the hop and after each frame."""
        frames = Frames(*(part[:, channels] for part in frames))
        coupling = Coupling(*(part[channels][:, channels] for part in coupling))
        shares = _leading_shares(frames, coupling)
        own = _own_sound(frames, coupling, shares)
        between = self._between(frames, coupling, shares)
        own = np.column_stack([own & ~between[:, None], between & frames.sounding.any(axis=1)])

        gates = [*channels, -1]
        lasting = own & np.concatenate([self._own[None, gates], own[:-1]])
        counts = np.concatenate([np.zeros_like(lasting[:1], int), lasting.cumsum(axis=0)])
        numbers = np.arange(len(own))
        opening = counts[np.minimum(numbers + ATTACK + 1, len(own))] > counts[:-1]
        last_opened = np.maximum.accumulate(np.where(opening, numbers[:, None], -1 - self._since[gates]))
        since = numbers[:, None] - last_opened
        # A gate shuts only for another's sound, and before that begins if it would be heard in both channels.
        sounds = opening if (coupling.simultaneous & coupling.mutual).any() else lasting
        shutting = (since > HANGOVER) & sounds.any(axis=1, keepdims=True)
        last_shut = np.maximum.accumulate(
            np.where(shutting, numbers[:, None], np.where(self.open[gates], -np.inf, -0.5))
        )
        states = np.concatenate([self.open[None, gates], last_opened > last_shut])
        self.open[gates], self._own[gates], self._since[gates] = states[-1], own[-1], since[-1]
        return states

    def state_dict(self) -> StateDict:
        return {"open": self.open, "own": self._own, "since": self._since, "votes": self._votes}

    def load_state_dict(self, state: StateReader) -> None:
        self.open, self._own = state.like("open", self.open), state.like("own", self._own)
        self._since, self._votes = state.like("since", self._since), state.like("votes", self._votes)

    def _between(self, frames: Frames, coupling: Coupling, shares: np.ndarray) -> np.ndarray:
        """Where there is one sound, which is about as near to its two loudest channels; (frames,)."""
        numbers = np.arange(len(frames.levels))
        second, first = frames.levels.argsort(axis=1)[:, -2:].T
        level, (centres, widths) = frames.levels[numbers, first], _middle(coupling)
        loud = frames.sounding[numbers, first] & (level > frames.envelopes.max(axis=1) - LOUD_DB)
        middle = np.abs(level - frames.levels[numbers, second] - centres[first, second]) < widths[first, second]
        middle &= np.minimum(shares[numbers, first, second], shares[numbers, second, first]) < TWO_VOICES_SHARE
        votes = np.concatenate([self._votes, [loud & middle & coupling.mutual[first, second], loud]], axis=1)
        self._votes = votes[:, -NEARBY:]
        in_middle, heard = (np.convolve(own, np.ones(2 * NEARBY + 1))[2 * NEARBY :][: len(numbers)] for own in votes)
        return in_middle > BETWEEN_SHARE * heard + (-1 if self.open[-1] else 1)  # in doubt, it stays as it is


def _middle(coupling: Coupling) -> tuple[np.ndarray, np.ndarray]:
    """The first channel's lead over the second for a sound midway, and how far from that the middle reaches, in dB."""
    leads = coupling.leads
    return (leads - leads.T) / 2, np.minimum(MIDDLE * (leads + leads.T) / 2, MIDDLE_DB)


def _leading_shares(frames: Frames, coupling: Coupling) -> np.ndarray:
    """The share of a channel's power at frequencies where it leads another beyond the middle; (frames, other, own)."""
    centres, widths = _middle(coupling)
    ratios = (10 ** ((centres.T + widths) / 10)).astype(np.float32)
    powers = np.square(frames.spectra)
    leading = powers[:, None] > powers[:, :, None] * ratios[..., None]
    return np.vecdot(leading, powers[:, None]) / (powers.sum(axis=2)[:, None] + 1e-20)


def _own_sound(frames: Frames, coupling: Coupling, shares: np.ndarray) -> np.ndarray:
    """Where each channel has a sound that no other one's explains; (frames, channels)."""
    spectra, levels, envelopes, sounding = frames
    order = np.sign(np.subtract.outer(*[np.arange(levels.shape[1])] * 2))  # a sound in the centre is the earlier one's
    comparable = coupling.mutual & coupling.simultaneous  # frequency by frequency
    margins = np.where(coupling.echoed, MARGIN_DB, np.minimum(MARGIN_DB, coupling.leads))
    margins = np.where(comparable & (shares > OWN_SHARE), 0, margins)  # (frames, from, into)
    faint = levels[:, None] < envelopes[:, :, None] - coupling.leads + margins
    units = spectra / (np.linalg.norm(spectra, axis=2, keepdims=True) + 1e-20)
    copied = (units @ units.transpose(0, 2, 1) > ALIKE) & (levels[:, :, None] - levels[:, None] > CENTRE_DB * order)
    copied &= ~coupling.echoed.T & ~coupling.unrelated
    explained = faint | copied | comparable & (shares < LEAST_SHARE)
    return sounding & ~(explained & (order != 0)).any(axis=1)
