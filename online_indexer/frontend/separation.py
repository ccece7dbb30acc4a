"""Finding the channels that are separate sources, as of a call, and giving each its own signal."""

from typing import NamedTuple

import numpy as np

from online_indexer.frontend.coupling import PROOF_SECONDS, Coupling, coupling
from online_indexer.frontend.gating import ATTACK, Gates
from online_indexer.frontend.levels import FRAME_SECONDS, MOST_DB, Frames, Levels
from online_indexer.runtime.settings import MAX_CHANNELS
from online_indexer.runtime.state import StateDict, StateReader, require

MAX_SEPARATE = 8  # channels that are found; more may be declared
LEAST_DB, APART_DB = 5, 18  # of each of two channels' leads, and of their sum, which the gains do not change
SLACK_DB = 1  # by which a channel's leads may each fall short of that, and it stays separate
PANNED_DB = 10  # less isolation for a panned sound, which a hand can move, than for a person at a microphone
LEAD_IN_SECONDS = 1.0  # before it is proved separate, in which a channel may have begun to speak
LINGER_SECONDS = 2.0  # for which the path between the channels runs on after its last sound

BETWEEN = MAX_CHANNELS + 1  # the number of the path, and of the channel, for sound that is no one channel's
DECLARED_DB = 100.0  # the isolation of channels that are declared separate


class Measured(NamedTuple):
    samples: np.ndarray  # (samples, channels)
    mix: np.ndarray | None  # None if the channels are declared separate
    frames: Frames | None  # None if the hop is shorter than a frame, or shows no sign of separate channels
    coupling: Coupling | None = None  # as it was known after this hop


class Separator:
    """Two channels are separate if each is far louder than the other at times, or one is a loudspeaker's feed.

    Each separate channel has a path, which keeps its number. Path 0 is the mix while there is no other. It then goes
    on as the channel that had led until then, so that what was said before stays with its channel.
    """

    def __init__(self, sample_rate: int, channels: int, declared: bool = False) -> None:
        """If the channels are `declared` separate, each has a path from the start, and keeps it."""
        self.channels = channels
        self.isolation_db = DECLARED_DB if declared else 0.0  # the mean lead of the two that hear most of each other
        self._rate, self._declared = sample_rate, declared
        self._levels, self._gates = Levels(sample_rate, channels), Gates(channels)
        self._known = list(range(channels if declared else 0))  # the channel of each path that there has been
        self._paths = list(range(channels if declared else 1))  # those that there are
        self._recent = np.empty(0, np.float32)  # of the mix
        self._between_left = 0.0  # seconds
        self._hindsight = Levels(sample_rate, channels)  # measures the hops that were passed over and prove to matter
        self._latest: Coupling | None = None  # of the last hop that was measured

    def measure(self, hop: np.ndarray, mix: np.ndarray | None) -> Measured:
        """Learn from a hop. `split` may follow at once, or after later hops, and then knows what those have shown."""
        worthless = len(hop) < self._levels.frame or (not self._known and self._levels.pass_over_centred(hop))
        frames = None if worthless else self._levels.measure(hop)
        if frames or not self._latest:
            self._latest = coupling(self._levels, self._declared)
        return Measured(hop, mix, frames, self._latest)

    def split(self, measured: Measured, lead_in: bool = True) -> dict[int, np.ndarray]:
        """Each path's samples up to the end of the hop. With `lead_in`, a new path's may begin before the hop."""
        (hop, mix, frames, known_then), before = measured, self._paths
        assert self._latest and known_then
        coupled = self._latest.with_echoes_of(known_then)
        overtaken = known_then is not self._latest and len(hop) >= self._levels.frame  # by a hop that was measured
        if (frames or overtaken) and not self._declared:
            self._paths = self._separate_paths(coupled)
            if len(self._paths) > 1:
                frames = frames or self._hindsight.measure(hop)
        signals = {} if mix is None else {0: mix}
        if len(self._paths) > 1:
            signals = self._gated(hop, frames, coupled)
            for path in set(self._paths) - set(before) if lead_in else ():
                signals[path] = np.concatenate([self._lead_in(path, len(hop)), signals[path]])
            if mix is not None and frames and self._stray(frames):
                signals[0] = mix
        if mix is not None:
            self._recent = np.concatenate([self._recent, mix])[-round(LEAD_IN_SECONDS * self._rate) :]
        return signals

    def channel_of(self, path: int) -> int | None:
        """Counted from 1; None while the channels are mixed."""
        if path == BETWEEN:
            return BETWEEN
        return self._known[path] + 1 if len(self._paths) > 1 else None

    def interrupt(self) -> None:
        """What follows is not continuous with what came before."""
        self._recent = self._recent[:0]

    def state_dict(self) -> StateDict:
        return {
            "channels": self.channels,
            "isolation_db": self.isolation_db,
            "levels": self._levels.state_dict(),
            "gates": self._gates.state_dict(),
            "known": np.array(self._known, np.int64),
            "paths": np.array(self._paths, np.int64),
            "recent": self._recent,
            "between_left": self._between_left,
        }

    def load_state_dict(self, state: StateReader) -> None:
        self.isolation_db, self._between_left = state.number("isolation_db"), state.number("between_left")
        self._levels.load_state_dict(state.part("levels"))
        self._gates.load_state_dict(state.part("gates"))
        self._known = state.array("known", np.int64, range(self.channels + 1)).tolist()
        self._paths = state.array("paths", np.int64, range(1, self.channels + 1)).tolist()
        require(all(0 <= channel < self.channels for channel in self._known))
        require(all(0 <= path < max(len(self._known), 1) for path in self._paths))
        self._recent = state.rows("recent", self._recent, round(LEAD_IN_SECONDS * self._rate))

    @property
    def _separate(self) -> list[int]:
        """The channels of the paths."""
        return [self._known[path] for path in self._paths]

    def _separate_paths(self, coupled: Coupling) -> list[int]:
        leads, echo = coupled.leads, coupled.echoed | coupled.echoed.T
        proved = coupled.proved & coupled.proved.T
        spare = np.where(echo, 0, np.minimum(np.minimum(leads, leads.T) - LEAST_DB, (leads + leads.T - APART_DB) / 2))
        if not self._known:
            if not (pairs := proved & (spare >= 0)).any():
                return [0]
            seconds = self._levels.while_leading.sum(axis=2) + 1e-3
            self._known = [int((seconds * pairs).max(axis=1).argmax())]
        before, kept = self._separate, self._known[:1]
        for channel in [*before[1:], *np.argsort(-leads[:, kept[0]], kind="stable").tolist()]:
            room = channel in self._known or len(self._known) < MAX_SEPARATE
            if room and (proved[channel, kept] & (spare[channel, kept] >= -SLACK_DB * (channel in before))).all():
                kept.append(channel)
                self._known += [channel] * (channel not in self._known)
        if len(kept) > 1:
            panned = self._levels.correlations.panned
            isolations = np.where(echo, MOST_DB, (leads + leads.T) / 2 - PANNED_DB * panned)[kept][:, kept]
            self.isolation_db = max(float(isolations[np.triu_indices(len(kept), 1)].min()), LEAST_DB)
        return sorted(self._known.index(channel) for channel in kept)

    def _gated(self, hop: np.ndarray, frames: Frames | None, coupled: Coupling) -> dict[int, np.ndarray]:
        channels = self._separate
        if frames:
            gates = self._gates.step(frames, coupled, channels)
        else:
            gates = np.tile(self._gates.open[[*channels, -1]], (2, 1))
        self._between_left = LINGER_SECONDS if gates[:, -1].any() else self._between_left - len(hop) / self._rate
        sources = {path: hop[:, channel] for path, channel in zip(self._paths, channels, strict=True)}
        if self._between_left > 0:
            sources[BETWEEN] = hop[:, channels[int(np.square(hop[:, channels]).sum(axis=0).argmax())]]
        signals = {}
        for (path, samples), gate in zip(sources.items(), gates.T, strict=False):
            gain = gate[0]
            if (gate != gain).any():
                gain = np.interp(np.linspace(0, len(gate) - 1, len(hop)), np.arange(len(gate)), gate).astype(np.float32)
            signals[path] = (samples - samples.mean()) * gain
        return signals

    def _stray(self, frames: Frames) -> bool:
        """Whether a channel without a path has a sound that the separate ones hardly hear."""
        far = frames.envelopes > frames.envelopes[:, self._separate].max(axis=1, keepdims=True) + APART_DB / 2
        return bool((far & frames.sounding).sum(axis=0).max() * FRAME_SECONDS > PROOF_SECONDS / 2)

    def _lead_in(self, path: int, length: int) -> np.ndarray:
        """The mix from where a new path's channel took the floor, up to the hop of `length` samples."""
        levels, sounding = self._levels.levels[:, self._separate], self._levels.sounding[:, self._separate]
        loudest = np.where(sounding, levels, -np.inf).argmax(axis=1) == self._paths.index(path)
        votes = np.where(loudest, 1, -1) * sounding.any(axis=1) - 0.25  # a silence of any length is not worth crossing
        frames = int(votes[::-1].cumsum().argmax()) + 1 + ATTACK
        return self._recent[max(len(self._recent) + length - frames * self._levels.frame, 0) :]
