"""Sounds that are not speech, of unit power: the recorded noises and music at other speeds, and synthetic ones."""

import numpy as np
import soxr

from online_indexer.runtime.clock import RATE
from online_indexer.training.acoustics import Surroundings, equaliser, filtered, rms


def any_sound(rng: np.random.Generator, length: int, surroundings: Surroundings) -> np.ndarray:
    kind = rng.random()
    if kind < 0.6 and surroundings.noises:
        sound = sum(_recorded(rng, length, surroundings) for _ in range(rng.choice([1, 1, 2])))
    else:
        sound = _notes(rng, length) if kind < 0.78 else _tones(rng, length) if kind < 0.86 else _bursts(rng, length)
    sound = filtered(np.asarray(sound, np.float32), equaliser(rng, depth=5))
    return sound / rms(sound)


def _recorded(rng: np.random.Generator, length: int, surroundings: Surroundings) -> np.ndarray:
    loop, speed = surroundings.noises[rng.integers(len(surroundings.noises))], np.exp(rng.normal(0, 0.25))
    cut = loop[(rng.integers(len(loop)) + np.arange(int(length * speed) + 8)) % len(loop)]
    return soxr.resample(cut, RATE * speed, RATE, "LQ")[:length] / rms(loop)


def _notes(rng: np.random.Generator, length: int) -> np.ndarray:
    """A few instruments of random timbre, which play notes of the tempered scale in time."""
    sound, beat, phases = np.zeros(length), int(RATE * rng.uniform(0.1, 0.35)), np.arange(512) * 2 * np.pi / 512
    for _ in range(rng.integers(1, 5)):
        harmonics = np.arange(1, rng.integers(3, 24))
        wave = (rng.random(len(harmonics)) / harmonics ** rng.uniform(0.3, 1.8)) @ np.sin(harmonics[:, None] * phases)
        samples, lowest = beat * rng.choice([1, 2, 4, 8]), rng.uniform(45, 400)
        pitches = lowest * 2 ** (rng.integers(18, size=length // samples + 1).repeat(samples)[:length] / 12)
        pitches *= 1 + rng.choice([0, 0.008]) * np.sin(np.arange(length) * 2 * np.pi * rng.uniform(4, 7) / RATE)
        since = np.arange(length) % samples / RATE
        envelope = np.exp(-since * rng.exponential(4)) * np.minimum(since / rng.uniform(0.003, 0.08), 1)
        sound += wave[(pitches.cumsum() * 512 / RATE).astype(int) % 512] * envelope
    return sound


def _tones(rng: np.random.Generator, length: int) -> np.ndarray:
    """Ringing, dialling and beeps; or mains hum."""
    time = np.arange(length, dtype=np.float32) / RATE
    hum = rng.random() < 0.3
    hertz = rng.choice([50, 60, 100, 120]) * np.arange(1, 12) if hum else rng.uniform(300, 2000, rng.integers(1, 4))
    sound = sum(rng.uniform(0.1, 1) * np.sin(2 * np.pi * float(each) * time) for each in hertz)
    return sound * (hum | (time / np.exp(rng.uniform(-1.5, 1.5)) % 1 < rng.uniform(0.3, 1)))


def _bursts(rng: np.random.Generator, length: int) -> np.ndarray:
    """Knocks, rustles and breaths."""
    sound = np.zeros(length)
    for start in rng.integers(length, size=1 + rng.poisson(length / RATE * rng.uniform(0.3, 3))):
        samples = min(int(RATE * np.exp(rng.uniform(-4, -0.3))), length - start)
        envelope = np.hanning(samples) if rng.random() < 0.4 else np.exp(-np.linspace(0, 6, samples))
        burst = filtered(rng.normal(size=samples), equaliser(rng, depth=10))
        sound[start : start + samples] += burst / rms(burst) * envelope * rng.lognormal(0, 0.7)
    return sound
