"""Sound cards with simulated clocks, and how well the aligner keeps them together."""

import heapq

import numpy as np

from online_indexer.audio.ring import Capture
from online_indexer.audio.source import Dropout, Loss
from online_indexer.live.capture.alignment import Aligner

RATE, ORIGIN = 1000, 1.8e9  # a low rate keeps two hours quick


def card(number, seconds, ppm=0, rate=RATE, start=0.0, block=0.1, missing=(0, 0), paused=(0, 0)):
    """A sound card that hears a click every ten seconds, from 5 s on. Yields (arrival, number, rate, capture)."""
    random, true_rate, frames, arrived = np.random.default_rng(number), rate * (1 + ppm / 1e6), round(block * rate), 0
    times = start + np.arange(round((seconds - start) * true_rate)) / true_rate
    sound = np.maximum(1 - np.abs(times % 10 - 5) / 0.01, 0).astype(np.float32)[:, None]
    for first in range(0, len(times) - frames, frames):
        end = times[first + frames]
        delay = random.exponential(0.008) + (0.4 if random.random() < 0.002 else 0)  # now and then a busy computer
        arrived = max(arrived, ORIGIN + end + delay)
        if not missing[0] < end <= missing[1]:
            capture = Capture(sound[first : first + frames], arrived, paused=paused[0] < end <= paused[1])
            yield arrived, number, rate, capture


def aligned(*cards):
    """What the aligner gives. A card is lost when it ends, or when it brings None."""
    aligner, given = Aligner(len(cards), RATE, ORIGIN), []
    for _, number, rate, capture in heapq.merge(*cards, key=lambda each: each[0]):
        aligner.tracks[number].add(capture, rate) if capture else aligner.tracks[number].lose()
        given += aligner.ready()
    for track in aligner.tracks:
        track.close()
    return [*given, *aligner.ready(), *aligner.end_dropouts()]


def clicks(given, channel):
    """The errors of a channel's clicks in seconds, for each ten seconds; NaN where there is none."""
    parts = [np.zeros(each.frames) if isinstance(each, Loss) else each[:, channel - 1] for each in without(given)]
    samples = np.concatenate(parts)
    periods = np.pad(samples, (0, -len(samples) % (10 * RATE))).reshape(-1, 10 * RATE)
    return np.where(periods.max(axis=1) > 0.5, periods.argmax(axis=1) / RATE - 5, np.nan)


def without(given):
    return [each for each in given if not isinstance(each, Dropout)]
