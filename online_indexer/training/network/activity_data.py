"""Short scenes of talk, overlap, music and noise, with the number of speakers in each frame."""

import numpy as np
import soxr
from scipy import signal

from online_indexer.frontend.features import log_mel, mel_power
from online_indexer.frontend.tdnn import network_inputs
from online_indexer.runtime.clock import FRAME, RATE, to_frames
from online_indexer.training.acoustics import Surroundings, decibels, equaliser, filtered, rms, wandering
from online_indexer.training.codecs import transmitted
from online_indexer.training.network.sounds import any_sound
from online_indexer.training.simulator import Talker

SCENE = to_frames(20)
AUDIBLE = decibels(-15)  # under the other speaker, for speech to count as overlapped


def scene(rng: np.random.Generator, talkers: list[Talker], place: Surroundings) -> tuple[np.ndarray, np.ndarray]:
    """The network's inputs, (SCENE, ACTIVITY_INPUTS); and how many speak in each frame, up to two."""
    gains = 10 ** ((rng.normal(0, 3, 3) - [0, rng.choice([0, 0, 0, rng.uniform(8, 28)]), 0]) / 20)
    samples, levels = _talk(rng, [talkers[seat] for seat in rng.integers(len(talkers), size=3)], gains)
    speakers = (levels > AUDIBLE * levels.max(axis=0)).sum(axis=0).clip(max=2)
    for _ in range(rng.poisson(1.2)):  # a sound that comes and goes, under the talk or in its place
        first, last = np.sort(rng.integers(-SCENE // 4, SCENE * 5 // 4, 2).clip(0, SCENE))
        if last - first > 10:
            span, alone = slice(first * FRAME, last * FRAME), rng.random() < 0.4
            if alone:
                samples[span], speakers[first:last] = 0, 0
            gain = decibels(rng.uniform(-25, 6)) if alone else gains.min() * decibels(rng.uniform(-28, -1))
            samples[span] += gain * any_sound(rng, (last - first) * FRAME, place)
    if rng.random() < 0.6:
        tail = np.pad(place.reverberation(rng), (40, 0)) * np.float32(decibels(rng.uniform(-22, 4)))
        samples += signal.fftconvolve(samples, tail)[: len(samples)]
    if rng.random() < 0.92:
        samples += gains.min() * decibels(-rng.uniform(4, 45)) * place.noise(rng, len(samples))
    bands = log_mel(mel_power(_recorded(rng, samples)))
    return network_inputs(bands, -np.inf, -np.inf)[0].astype(np.float16), speakers.astype(np.int8)


def _talk(rng: np.random.Generator, party: list[Talker], gains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Samples, and each talker's gain in the frames where they speak; (talkers, SCENE)."""
    samples, levels = np.zeros(SCENE * FRAME, np.float32), np.zeros((len(party), SCENE))
    speeds, eagerness = np.exp(rng.normal(0, 0.12, len(party))), rng.uniform(0, 0.7)
    now, free = int(rng.choice([0, int(rng.integers(300))])), np.zeros(len(party), int)
    while now < SCENE - 20 and (free <= now).any():
        who = rng.choice(np.flatnonzero(free <= now))
        talker, speed = party[who], speeds[who] * np.exp(rng.normal(0, 0.05))
        frames = int(np.clip(rng.lognormal(np.log(150), 1), 20, SCENE - now))
        first = rng.choice(np.flatnonzero(talker.speech))
        source = talker.samples.reshape(-1, FRAME)[
            np.arange(first, first + int(frames * speed) + 2) % len(talker.speech)
        ]
        piece = soxr.resample(source.ravel().astype(np.float32), RATE * speed, RATE, "LQ")[: frames * FRAME]
        edge = np.minimum(np.arange(len(piece)), np.arange(len(piece))[::-1])
        gain = gains[who] * decibels(rng.normal(0, 3))
        piece *= np.minimum(edge / rng.uniform(100, 700), 1) * wandering(rng, len(piece), 0.8, depth=3)
        samples[now * FRAME : (now + frames) * FRAME] += gain * piece
        speech = talker.speech[(first + np.arange(frames) * speed).astype(int) % len(talker.speech)]
        levels[who, now : now + frames], free[who] = gain * speech, now + frames
        if rng.random() < eagerness and (free <= free.max() - 20).any():
            now = max(int(free.max() - rng.uniform(20, 200)), now + 10, int(free.min()))
        else:
            now = int(free.max() + rng.choice([0, rng.exponential(50), rng.exponential(200)], p=[0.2, 0.6, 0.2]))
    return samples, levels


def _recorded(rng: np.random.Generator, samples: np.ndarray) -> np.ndarray:
    """Through a microphone, and perhaps a codec, an overdriven amplifier or too few bits."""
    top = rng.choice([8000, rng.uniform(4500, 7500), 3900, 3400], p=[0.55, 0.2, 0.15, 0.1])
    samples, fault = filtered(samples, equaliser(rng, depth=4, top=top)), rng.random()
    samples *= 0.03 / rms(samples)
    if fault < 0.2:
        return transmitted(rng, samples)
    if fault < 0.27:
        return np.tanh(samples * rng.uniform(10, 80))
    if fault < 0.35:
        step = 0.03 * decibels(rng.uniform(-25, 5))
        return np.floor(samples / step + rng.choice([0, 0.5])) * step
    return samples
