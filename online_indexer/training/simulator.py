"""Seeded conversations made from single people's recordings, for training and for tuning."""

from dataclasses import dataclass

import numpy as np
import soxr
from scipy import signal

from online_indexer.runtime.clock import FRAME, RATE
from online_indexer.segmentation.vad import runs
from online_indexer.training.acoustics import Surroundings, decibels, filtered, record, rms

MEDIAN_TURN = 3.0  # seconds; with this spread, about one turn in seven is longer than 10 s
TURN_SPREAD = 1.1
LONGEST_PAUSE = 40  # frames kept of a pause within someone's speech
_BAND_EDGES = np.array([0, 250, 500, 1000, 2000, 3500, 5500, 8001])


@dataclass(frozen=True)
class Talker:
    """One person's speech at unit level, with long pauses shortened."""

    name: str
    samples: np.ndarray
    speech: np.ndarray  # per frame

    @classmethod
    def from_samples(cls, name: str, samples: np.ndarray, speech: np.ndarray) -> "Talker":
        keep = np.ones(len(speech), bool)
        for start, end in runs(~speech):
            keep[start + LONGEST_PAUSE // 2 : max(end - LONGEST_PAUSE // 2, 0)] = False
        kept = samples[: len(speech) * FRAME].reshape(-1, FRAME)[keep].ravel()
        return cls(name, (kept / rms(kept)).astype(np.float16) if len(kept) else kept, speech[keep])

    @property
    def seconds(self) -> float:
        return float(self.speech.sum() * FRAME / RATE)

    def at_speed(self, speed: float) -> "Talker":
        """Faster or slower, and so higher or lower: to a model, another person."""
        samples = soxr.resample(self.samples.astype(np.float32), RATE * speed, RATE, "LQ")
        source = (np.arange(len(samples) // FRAME) * speed).astype(int).clip(max=len(self.speech) - 1)
        return Talker(self.name, samples, self.speech[source])


@dataclass(frozen=True)
class Conversation:
    samples: np.ndarray
    turns: list[tuple[float, float, str]]
    speaking: np.ndarray  # (frames, talkers): who makes a sound in each frame


def on_one_microphone(talkers: list[Talker], strength: float) -> list[np.ndarray]:
    """Even out the broad frequency response of the talkers' own microphones, which would give them away."""
    voices = [talker.samples.astype(np.float32) for talker in talkers]
    hertz, centres = np.fft.rfftfreq(256, 1 / RATE), (_BAND_EDGES[:-1] + _BAND_EDGES[1:]) / 2
    frames = (voice[: len(voice) // 256 * 256].reshape(-1, 256) * np.hanning(256) for voice in voices)
    spectra = [np.mean(np.abs(np.fft.rfft(windows)) ** 2, axis=0) for windows in frames]
    levels = 10 * np.log10(np.add.reduceat(spectra, np.searchsorted(hertz, _BAND_EDGES[:-1]), axis=1) + 1e-9)
    gains = 10 ** ((strength * (levels.mean(axis=0) - levels)).clip(-15, 15) / 20)
    filters = [signal.firwin2(127, hertz, np.interp(hertz, centres, gain), fs=RATE) for gain in gains]
    return [filtered(voice, taps.astype(np.float32)) for voice, taps in zip(voices, filters, strict=True)]


def _script(rng: np.random.Generator, talkers: list[Talker], shares: np.ndarray) -> list[tuple[int, int, int]]:
    """Turns as (talker, first frame, last frame) of their speech. Nothing is said twice."""
    lengths = np.array([len(talker.speech) for talker in talkers])
    budgets, used = np.minimum(lengths, np.maximum(lengths * shares, 500)), np.zeros_like(lengths)
    script: list[tuple[int, int, int]] = []
    while (left := (budgets - used).clip(0) * (lengths - used > 50)).any():
        odds = left.astype(float)
        if script:
            odds[script[-1][0]] *= 0.05
        who = int(rng.choice(len(talkers), p=odds / odds.sum()))
        frames = 100 * MEDIAN_TURN * rng.lognormal(0, TURN_SPREAD) * np.sqrt(left[who] / left[left > 0].mean())
        end = min(used[who] + max(int(frames), 50), lengths[who])
        pauses = np.flatnonzero(~talkers[who].speech[end : end + 100])
        end += pauses[0] if len(pauses) else 0
        script.append((who, int(used[who]), int(end)))
        used[who] = end
    return script


def converse(
    rng: np.random.Generator, talkers: list[Talker], surroundings: Surroundings, *, uneven: bool = True
) -> Conversation:
    """Seat the talkers in one room. With `uneven`, the first says all they have and the others only part."""
    voices = on_one_microphone(talkers, strength=rng.uniform(0.3, 1))
    shares = np.r_[1, rng.uniform(0.15, 1, len(talkers) - 1)] if uneven else np.ones(len(talkers))
    script = _script(rng, talkers, shares)
    levels = [decibels(rng.normal(0, 2.5)) / rms(voice) for voice in voices]
    gaps = rng.normal(15, 35, len(script)).clip(-40).astype(int)  # below zero, a turn begins over the last one
    total = sum(end - start for _, start, end in script) + int(gaps.clip(0).sum()) + 100
    mix, speaking = np.zeros(total * FRAME, np.float32), np.zeros((total, len(talkers)), bool)
    turns, now = [], 50
    for (who, start, end), gap in zip(script, gaps, strict=True):
        speech = talkers[who].speech[start:end]
        loudness = levels[who] * decibels(rng.normal(0, 1.5))
        mix[now * FRAME : (now + len(speech)) * FRAME] += loudness * voices[who][start * FRAME : end * FRAME]
        speaking[now : now + len(speech), who] |= speech
        if spoken := runs(speech):
            turns.append(((now + spoken[0][0]) / 100, (now + spoken[-1][1]) / 100, talkers[who].name))
        now += len(speech) + gap
    return Conversation(record(rng, mix[: (now + 50) * FRAME], surroundings), turns, speaking[: now + 50])
