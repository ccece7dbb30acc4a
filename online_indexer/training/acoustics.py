"""What a room, its noise and a recording chain do to speech."""

from dataclasses import dataclass, field

import numpy as np
from scipy import fft, signal

from online_indexer.runtime.clock import RATE


def rms(samples: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(samples, dtype=np.float64)) + 1e-12))


def decibels(gain: float) -> float:
    return 10 ** (gain / 20)


def equaliser(rng: np.random.Generator, depth: float, top: float = RATE / 2) -> np.ndarray:
    """A filter with a smooth random response, about `depth` dB from flat, that passes nothing above `top` Hz."""
    hertz = np.linspace(0, RATE / 2, 257)
    gains = 10 ** (np.interp(np.sqrt(hertz / hertz[-1]), np.linspace(0, 1, 8), rng.normal(0, depth, 8)) / 20)
    gains[hertz > top] = 0
    if top < 3600:  # a telephone line also loses the bass
        gains *= np.clip(hertz / 300, 0, 1) ** 3
    return signal.firwin2(255, hertz, gains, fs=RATE).astype(np.float32)


def filtered(samples: np.ndarray, response: np.ndarray) -> np.ndarray:
    """Convolve, keeping the length and the timing of the response's main peak."""
    delay = int(np.argmax(np.abs(response)))
    return signal.oaconvolve(samples, response)[delay : delay + len(samples)]


@dataclass(frozen=True)
class Surroundings:
    """Measured impulse responses and recorded noises. Where there are none, synthetic ones serve."""

    rooms: list[np.ndarray] = field(default_factory=list)
    noises: list[np.ndarray] = field(default_factory=list)

    def reverberation(self, rng: np.random.Generator) -> np.ndarray:
        """The tail of an impulse response, of unit energy."""
        if self.rooms and rng.random() < 0.5:
            room = self.rooms[rng.integers(len(self.rooms))]
            tail = room[np.argmax(np.abs(room)) + 40 :][: RATE // 2]
        else:
            time = np.arange(RATE // 2) / RATE
            tail = rng.normal(size=len(time)) * 10 ** (-3 * time / rng.uniform(0.2, 0.7))
        return (tail / np.linalg.norm(tail)).astype(np.float32)

    def noise(self, rng: np.random.Generator, length: int) -> np.ndarray:
        """Noise of unit power."""
        if self.noises and rng.random() < 0.5:
            loop = self.noises[rng.integers(len(self.noises))]
        else:
            spectrum = fft.rfft(rng.normal(size=2**17))
            loop = fft.irfft(spectrum / (np.arange(len(spectrum)) + 400) ** rng.uniform(0, 1))
        return np.resize(np.roll(loop, rng.integers(len(loop))) / rms(loop), length).astype(np.float32)


def wandering(rng: np.random.Generator, length: int, seconds: float, depth: float) -> np.ndarray:
    """A gain per sample that strays about `depth` dB from 1, taking a new course every few `seconds`."""
    knots = np.arange(0, length + seconds * RATE, seconds * RATE)
    return np.interp(np.arange(length), knots, 10 ** (rng.normal(0, depth, len(knots)) / 20)).astype(np.float32)


def record(rng: np.random.Generator, speech: np.ndarray, surroundings: Surroundings) -> np.ndarray:
    """What one microphone in one room makes of speech at unit level.

    People raise and drop their voices and move about, and noises come and go. A model that never met this takes
    everyone's mumbling for one more person.
    """
    length = len(speech)
    speech = speech * wandering(rng, length, 1.5, depth=5)
    tail = np.pad(surroundings.reverberation(rng), (40, 0)) * decibels(rng.uniform(-25, 0))
    heard = speech + signal.oaconvolve(speech, tail)[:length] * wandering(rng, length, 6, depth=4)
    noise = sum(surroundings.noise(rng, length) * wandering(rng, length, 6, depth) for depth in (2, 8))
    chain = equaliser(rng, depth=3, top=rng.choice([8000, 6000, 3900, 3400], p=[0.65, 0.1, 0.15, 0.1]))
    return 0.03 * filtered(heard + decibels(-rng.uniform(16, 42)) * noise, chain)
