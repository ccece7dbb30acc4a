"""Mixing channels down to mono without burying or cancelling speech."""

import numpy as np

from online_indexer.frontend.copies import are_copies, channel_products
from online_indexer.runtime.state import StateDict, StateReader

FRAME_SECONDS = 0.032
BAND_EDGES_HZ = (0, 150, 800, 2000, 3800)  # the lowest band counts towards loudness, but shows no speech
PHASE_BINS, PHASE_TOP_HZ = 48, 7000  # frequencies at which the channels' phases are compared
SLICE_FRAMES = 3  # over which a band's power is averaged
SWING_SLICES = 16  # about 2 s, in which a channel with speech rises or falls
SWING_RATIO = 5.0  # of power, in some band; steady noise stays under it
FAINT_RATIO = 1e-3  # of the speech's power, below which a steady channel does no harm
OPPOSED = 0.3  # correlation from which a channel's polarity follows another's
CLASH, CLASH_OVER = 0.12, 0.04  # coherent power out of phase at which a copy is left out, and taken back
OWN_RATIO = 4.0  # of power over the channel that it copies, at which a copy has a sound of its own
OWN_SECONDS = 30.0  # for which it is then kept
MEMORY_SECONDS = 10.0
FADE_SECONDS = 0.005
SILENT_POWER = 1e-20


class Mixer:
    """Adds the channels up, hop by hop, at the level of one: copies are averaged and separate sounds summed.

    An inverted channel is turned back. Two kinds are left out for as long as they would do harm: steady noise beside
    a channel with speech, and a delayed copy of another channel, which would act as a comb filter.
    """

    def __init__(self, sample_rate: int, channels: int) -> None:
        self._rate = sample_rate
        self._covariance = np.zeros((channels, channels))
        self._powers = np.empty((0, channels, len(BAND_EDGES_HZ) - 1))  # (slices, channels, bands)
        self._cross = np.zeros((PHASE_BINS, channels, channels), np.complex64)  # sums of unit cross-spectra
        self._frames = 0.0  # in those sums
        self._own = np.zeros(channels)  # seconds left
        self._signs = np.ones(channels)
        self._begun = False  # whether any channel has swung as speech does
        self._harmless = np.ones(channels, bool)
        self._kept = np.ones(channels, bool)
        self._weights = np.empty(0, np.float32)

    def mix(self, hop: np.ndarray) -> np.ndarray:
        """(frames, channels) to (frames,). The hop is judged before it is mixed, so no first word is lost."""
        seconds = len(hop) / self._rate
        memory = float(np.exp(-seconds / MEMORY_SECONDS))
        channels = np.ascontiguousarray(hop.T)
        products = channel_products(channels.T)
        self._covariance = memory * self._covariance + products
        self._own -= seconds
        self._follow_polarity()
        nothing_to_choose = self._begun and self._kept.all() and are_copies(products)
        if seconds >= SLICE_FRAMES * FRAME_SECONDS and not nothing_to_choose:
            self._choose(self._spectra(channels - channels.mean(axis=1, keepdims=True)), memory)
        signs = self._signs * self._kept * self._signs[self._kept.argmax()]  # the first one kept is never turned
        before, self._weights = self._weights, self._levelled(signs)
        mono = self._weights @ channels
        if len(before):
            fade = np.linspace(1, 0, round(FADE_SECONDS * self._rate), dtype=np.float32)[: len(hop)]
            mono[: len(fade)] += fade * (hop[: len(fade)] @ (before - self._weights))
        return mono

    def state_dict(self) -> StateDict:
        return {
            "covariance": self._covariance,
            "band_powers": self._powers,
            "cross_spectra": self._cross,
            "frames": self._frames,
            "own_seconds": self._own,
            "signs": self._signs,
            "begun": self._begun,
            "harmless": self._harmless,
            "kept": self._kept,
            "weights": self._weights,
        }

    def load_state_dict(self, state: StateReader) -> None:
        self._covariance = state.like("covariance", self._covariance)
        self._powers = state.rows("band_powers", self._powers, SWING_SLICES)
        self._cross = state.like("cross_spectra", self._cross)
        self._frames = state.number("frames", low=0)
        self._own = state.like("own_seconds", self._own)
        self._signs = state.like("signs", self._signs)
        self._begun = state.flag("begun")
        self._harmless = state.like("harmless", self._harmless)
        self._kept = state.like("kept", self._kept)
        self._weights = state.rows("weights", self._weights, len(self._signs))

    def _follow_polarity(self) -> None:
        """Each channel takes the polarity of the earlier one that it most resembles."""
        spreads = np.sqrt(self._covariance.diagonal() + SILENT_POWER)
        correlations = self._covariance / np.outer(spreads, spreads)
        for channel in range(1, len(spreads)):
            like = np.abs(correlations[channel, :channel]).argmax()
            if abs(correlations[channel, like]) > OPPOSED:
                self._signs[channel] = self._signs[like] * np.sign(correlations[channel, like])

    def _spectra(self, channels: np.ndarray) -> np.ndarray:
        """Of whole frames up to the hop's end; (channels, frames, bins)."""
        size = round(FRAME_SECONDS * self._rate)
        frames = channels[:, channels.shape[1] % size :].reshape(len(channels), -1, size)
        return np.fft.rfft(frames * (np.hanning(size) * size).astype(np.float32), norm="forward")  # stays float32

    def _choose(self, spectra: np.ndarray, memory: float) -> None:
        """Set which channels are kept. Before any speech, the steadiest count as noise; a pause changes nothing."""
        edges = [round(hertz * FRAME_SECONDS) for hertz in BAND_EDGES_HZ]
        bands = np.add.reduceat(np.abs(spectra[..., : edges[-1]]) ** 2, edges[:-1], axis=2) + SILENT_POWER
        slices = np.array_split(bands, max(1, bands.shape[1] // SLICE_FRAMES), axis=1)
        self._powers = np.concatenate([self._powers, [part.mean(axis=1) for part in slices]])[-SWING_SLICES:]
        highs, lows = self._powers.max(axis=0), self._powers.min(axis=0)
        audible = highs > FAINT_RATIO * highs.max(axis=1, keepdims=True)
        swings = np.where(audible, highs / lows, 1)[:, 1:].max(axis=1)
        swinging = swings > SWING_RATIO
        peaks, now = highs.sum(axis=1), bands.mean(axis=1).sum(axis=1)
        self._begun |= bool(swinging.any())
        lively = swinging if self._begun else swings**2 >= swings.max()
        if lively.any():
            self._harmless = lively | (peaks < FAINT_RATIO * peaks[lively].min())
        clashing = self._clashes(spectra, memory) > np.where(self._kept, CLASH, CLASH_OVER)[:, None]
        kept = np.zeros_like(self._kept)
        weak = peaks < peaks.max() / OWN_RATIO
        for channel in np.lexsort((weak, ~self._kept)):  # whichever is in the mix stays in it
            originals = kept & clashing[channel]
            if originals.any() and swinging[channel] and now[channel] > OWN_RATIO * now[originals].max():
                self._own[channel] = OWN_SECONDS
            kept[channel] = self._harmless[channel] and (not originals.any() or self._own[channel] > 0)
        self._kept = kept

    def _clashes(self, spectra: np.ndarray, memory: float) -> np.ndarray:
        """Mean over frequency of coherence² × (1 − cos phase): 0 if in phase or unrelated; (channels, channels)."""
        top = min(PHASE_TOP_HZ, 0.45 * self._rate)
        bins = (np.linspace(BAND_EDGES_HZ[1], top, PHASE_BINS) * FRAME_SECONDS).astype(int)
        chosen = spectra[..., bins].transpose(2, 0, 1)
        units = chosen / (np.abs(chosen) + SILENT_POWER)
        self._cross = memory * self._cross + units @ units.conj().transpose(0, 2, 1)
        self._frames = memory * self._frames + spectra.shape[1]
        coherence = self._cross * np.outer(self._signs, self._signs) / self._frames
        sizes = np.abs(coherence)
        return (sizes * (sizes - coherence.real)).mean(axis=0) - 1 / self._frames  # less what chance gives

    def _levelled(self, signs: np.ndarray) -> np.ndarray:
        """Scaled by 1 / n for n copies, by 1 for unrelated channels, and smoothly in between."""
        apart, together = signs**2 @ self._covariance.diagonal(), signs @ self._covariance @ signs
        least = 1 / np.count_nonzero(signs)
        return (signs * (min(max(apart / together, least), 1) if together > 0 else least)).astype(np.float32)
