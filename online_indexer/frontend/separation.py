"""Finding the channels that are separate sides, as of a call, and gating out what one side hears of another."""

import numpy as np

from online_indexer.frontend.levels import CENTRE_DB, FRAME_SECONDS, MOST_DB, Levels
from online_indexer.runtime.state import StateDict, StateReader, require

MAX_SIDES = 8
PROOF_SECONDS = 0.19  # for which each of two channels must have led the other: a syllable
LEAST_DB, APART_DB = 5, 18  # of each one's lead, and of the sum of the two, which their gains do not change
SLACK_DB = 1  # by which a side's leads may each fall short of that, and it stays a side
MARGIN_DB = 6.0  # over the bleed that is expected, from which a sound is a side's own
ALIKE = 0.9  # the cosine of two magnitude spectra from which they are of one sound
LEAD_IN_SECONDS = 1.0  # before it is proved, in which a side may have begun to speak

# In frames:
ATTACK, HANGOVER = 3, 6  # before and after a side's own sound, for which its gate is open


class Separator:
    """Two channels are separate sides if each is far louder than the other at times. Sides keep their numbers.

    Side 0 is the mix while there is no other. It then goes on as the channel that had led until then, so that what
    was said before the sides were known stays with its side. It also takes any sound that is no one side's.
    """

    def __init__(self, sample_rate: int, channels: int, declared: bool = False) -> None:
        """If the channels are `declared` separate, each is a side from the start, and stays one."""
        self.channels = channels
        self._rate, self._levels = sample_rate, Levels(sample_rate, channels)
        self._declared = declared
        self._known = list(range(channels if declared else 0))  # the channel of each side that there has been
        self._sides = list(range(channels if declared else 1))  # those that there are
        self._recent = np.empty(0, np.float32)  # of the mix
        self._open = np.ones(channels, bool)
        self._own = np.zeros(channels, bool)  # in the last frame
        self._since = np.zeros(channels, int)  # frames since a side's own sound

    def split(self, hop: np.ndarray, mix: np.ndarray | None) -> dict[int, np.ndarray]:
        """Each side's samples up to the end of a (samples, channels) hop. A new side's may begin before the hop."""
        before, gates = self._sides, np.tile(self._open[self._sides], (2, 1))
        if len(hop) >= self._levels.frame:
            spectra, envelopes = self._levels.measure(hop)
            leads = self._levels.leads
            if self._declared:  # until a channel has been heard alone, nothing is known to bleed from it
                leads = np.where(self._levels.seconds < PROOF_SECONDS, MOST_DB, leads)
            else:
                self._sides = self._separate_sides(leads)
            if len(self._sides) > 1:
                gates = self._gates(self._own_frames(spectra, envelopes, leads))
        signals = {} if mix is None else {0: mix}
        if len(self._sides) > 1:
            places = np.linspace(0, len(gates) - 1, len(hop))
            for side, gate in zip(self._sides, gates.T, strict=True):
                own = hop[:, self._known[side]]
                signals[side] = (own - own.mean()) * np.interp(places, np.arange(len(gate)), gate).astype(np.float32)
                if side not in before:
                    signals[side] = np.concatenate([self._lead_in(side, len(hop)), signals[side]])
            if mix is not None and len(hop) >= self._levels.frame and self._stray(envelopes):
                signals[0] = mix
        if mix is not None:
            self._recent = np.concatenate([self._recent, mix])[-round(LEAD_IN_SECONDS * self._rate) :]
        return signals

    def channel_of(self, side: int) -> int | None:
        """Counted from 1; None while the channels are mixed."""
        return self._known[side] + 1 if len(self._sides) > 1 else None

    def state_dict(self) -> StateDict:
        return {
            "channels": self.channels,
            "levels": self._levels.state_dict(),
            "known": np.array(self._known, np.int64),
            "separate": np.array(self._sides, np.int64),
            "recent": self._recent,
            "open": self._open,
            "own": self._own,
            "since": self._since,
        }

    def load_state_dict(self, state: StateReader) -> None:
        self._levels.load_state_dict(state.part("levels"))
        self._known = state.array("known", np.int64, range(self.channels + 1)).tolist()
        self._sides = state.array("separate", np.int64, range(1, self.channels + 1)).tolist()
        require(all(0 <= channel < self.channels for channel in self._known))
        require(all(0 <= side < max(len(self._known), 1) for side in self._sides))
        self._recent = state.rows("recent", self._recent, round(LEAD_IN_SECONDS * self._rate))
        self._open, self._own = state.like("open", self._open), state.like("own", self._own)
        self._since = state.like("since", self._since)

    def interrupt(self) -> None:
        """What follows is not continuous with what came before."""
        self._recent = self._recent[:0]

    @property
    def _heard(self) -> list[int]:
        """The channels of the sides."""
        return [self._known[side] for side in self._sides]

    def _separate_sides(self, leads: np.ndarray) -> list[int]:
        seconds = self._levels.seconds
        proved = np.minimum(seconds, seconds.T) >= PROOF_SECONDS
        spare = np.minimum(np.minimum(leads, leads.T) - LEAST_DB, (leads + leads.T - APART_DB) / 2)
        if not self._known:
            if not (pairs := proved & (spare >= 0)).any():
                return [0]
            self._known = [int((seconds * pairs).max(axis=1).argmax())]
        heard, kept = self._heard, self._known[:1]
        for channel in [*heard[1:], *np.argsort(-leads[:, kept[0]], kind="stable").tolist()]:
            room = channel in self._known or len(self._known) < MAX_SIDES
            if room and (proved[channel, kept] & (spare[channel, kept] >= -SLACK_DB * (channel in heard))).all():
                kept.append(channel)
                self._known += [channel] * (channel not in self._known)
        return sorted(self._known.index(channel) for channel in kept)

    def _own_frames(self, spectra: np.ndarray, envelopes: np.ndarray, leads: np.ndarray) -> np.ndarray:
        """Where each side has a sound that no other side's explains; (frames, sides)."""
        heard, count = self._heard, len(spectra)
        levels, spectra, envelopes = self._levels.levels[-count:, heard], spectra[:, heard], envelopes[:, heard]
        bleed = envelopes[:, :, None] + np.minimum(MARGIN_DB - leads[np.ix_(heard, heard)], 0)  # (frames, from, into)
        units = spectra / (np.linalg.norm(spectra, axis=2, keepdims=True) + 1e-20)
        order = np.sign(np.subtract.outer(self._sides, self._sides))  # a sound in the centre is the earlier side's
        copied = (units @ units.transpose(0, 2, 1) > ALIKE) & (levels[:, :, None] - levels[:, None] > CENTRE_DB * order)
        explained = ((levels[:, None] < bleed) | copied) & (order != 0)
        return self._levels.sounding[-count:, heard] & ~explained.any(axis=1)

    def _gates(self, own: np.ndarray) -> np.ndarray:
        """Before the hop and after each frame. A gate opens for its side's sound, and shuts only for another's."""
        sides = self._sides
        lasting = own & np.concatenate([self._own[None, sides], own[:-1]])
        gates, since = [self._open[sides]], self._since[sides]
        for frame, now in enumerate(lasting):
            since = np.where(lasting[frame : frame + ATTACK + 1].any(axis=0), 0, since + 1)
            gates.append((since == 0) | gates[-1] & ((since <= HANGOVER) | ~now.any()))
        self._open[sides], self._own[sides], self._since[sides] = gates[-1], own[-1], since
        return np.array(gates)

    def _stray(self, envelopes: np.ndarray) -> bool:
        """Whether a channel that is no side has a sound that the sides hardly hear."""
        far = envelopes > envelopes[:, self._heard].max(axis=1, keepdims=True) + APART_DB / 2
        return bool((far & self._levels.sounding[-len(far) :]).sum(axis=0).max() * FRAME_SECONDS > PROOF_SECONDS / 2)

    def _lead_in(self, side: int, length: int) -> np.ndarray:
        """The mix from where a new side took the floor, up to the hop of `length` samples."""
        levels, sounding = self._levels.levels[:, self._heard], self._levels.sounding[:, self._heard]
        loudest = np.where(sounding, levels, -np.inf).argmax(axis=1) == self._sides.index(side)
        votes = np.where(loudest, 1, -1) * sounding.any(axis=1) - 0.25  # a silence of any length is not worth crossing
        frames = int(votes[::-1].cumsum().argmax()) + 1 + ATTACK
        return self._recent[max(len(self._recent) + length - frames * self._levels.frame, 0) :]
