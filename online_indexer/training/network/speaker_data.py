"""Mel spectra of the training voices at several speeds, in rooms and through codecs, made once and kept in memory."""

import numpy as np
import soxr
from scipy import signal

from online_indexer.frontend.features import BANDS, COSINES, MEL_EDGES, mel_power
from online_indexer.runtime.clock import FRAME, RATE, to_frames
from online_indexer.training.acoustics import Surroundings, decibels, rms
from online_indexer.training.codecs import transmitted
from online_indexer.training.simulator import Talker

SPEEDS = (0.84, 0.92, 1.0, 1.09, 1.18)  # each makes another voice of a talker
TAKE = to_frames(7)  # that share a room, a pitch and a codec
TAKES = 12  # of each voice
REVERBERANT, CODED = 0.6, 0.3  # shares of the takes
PITCH_SPREAD = 0.06  # people in talk move their pitch more than readers do
ENVELOPE = COSINES[:, :16] @ COSINES[:, :16].T


def takes(rng: np.random.Generator, talker: Talker, speed: float, surroundings: Surroundings) -> np.ndarray:
    """One voice's log mel power, of unit mean power in each take; (TAKES, TAKE, BANDS)."""
    spoken = talker.samples.reshape(-1, FRAME)[talker.speech]
    starts = np.linspace(0, 3 * len(spoken), TAKES, endpoint=False) + rng.uniform(0, len(spoken) / 4, TAKES)
    return np.array([_take(rng, spoken, int(start), speed, surroundings) for start in starts], np.float16)


def _take(rng: np.random.Generator, spoken: np.ndarray, start: int, speed: float, place: Surroundings) -> np.ndarray:
    pitch = np.exp(rng.normal(0, PITCH_SPREAD))
    frames = np.arange(start, start + TAKE * speed * pitch + 1, dtype=int) % len(spoken)
    samples = soxr.resample(spoken[frames].ravel().astype(np.float32), RATE * speed * pitch, RATE, "MQ")[: TAKE * FRAME]
    if rng.random() < REVERBERANT:
        tail = np.pad(place.reverberation(rng), (40, 0)) * np.float32(decibels(rng.uniform(-18, 4)))
        samples = samples + signal.fftconvolve(samples, tail)[: len(samples)]
    if rng.random() < CODED:
        noise = place.noise(rng, len(samples)) * rms(samples) * decibels(-rng.uniform(15, 45))
        samples = transmitted(rng, samples + noise)
    power = mel_power(samples)
    logs = np.log(power / (power.mean() + 1e-20) + 1e-7)
    return logs + logs @ _formant_shift(1 / pitch)


def _formant_shift(factor: float) -> np.ndarray:
    """What to add to a log mel spectrum to move its envelope by a factor and leave its harmonics; (BANDS, BANDS)."""
    mels = MEL_EDGES[1:-1]
    sources = np.interp(np.log1p(np.expm1(mels) / factor), mels, np.arange(BANDS))
    warp = (1 - np.abs(np.arange(BANDS)[:, None] - sources)).clip(0)
    return (ENVELOPE @ (warp - np.eye(BANDS))).astype(np.float32)


def noise_spectra(rng: np.random.Generator, surroundings: Surroundings, count: int = 400) -> np.ndarray:
    """Mel power of unit mean; (count, TAKE, BANDS)."""
    speeds = np.exp(rng.normal(0, 0.2, count))
    noises = (soxr.resample(surroundings.noise(rng, int(TAKE * FRAME * s) + FRAME), RATE * s, RATE) for s in speeds)
    return np.array([power[:TAKE] / (power.mean() + 1e-20) for power in map(mel_power, noises)])
