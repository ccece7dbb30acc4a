"""Inputs with simulated clocks: they drift, arrive unevenly, lose audio and go away."""

import heapq

import numpy as np
import pytest

from online_indexer.audio.ring import Capture
from online_indexer.audio.source import DEVICE_LOST, PAUSED, Dropout, Loss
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


def of_kind(given, kind):
    return [each for each in given if isinstance(each, kind)]


def test_two_clocks_that_drift_five_seconds_apart_stay_within_50_ms_for_two_hours():
    given = aligned(card(0, 7200, ppm=350, block=0.25), card(1, 7200, ppm=-350, rate=882, block=0.25))
    first, second = clicks(given, 1), clicks(given, 2)
    assert len(first) == 720
    assert np.abs(first - second).max() < 0.05
    assert max(np.abs(first).max(), np.abs(second).max()) < 0.05
    assert of_kind(given, (Loss, Dropout)) == []


def test_drift_is_taken_out_without_a_click():
    aligner, blocks = Aligner(1, 16_000, ORIGIN), []
    tone = np.sin(2 * np.pi * 1000 * np.arange(30 * 48_000) / 48_000).astype(np.float32)
    for number, samples in enumerate(tone.reshape(-1, 4800, 1), start=1):
        aligner.tracks[0].add(Capture(samples, ORIGIN + number * 0.1 * 1.0008), 48_000)
        blocks += aligner.ready()
    heard = np.concatenate(blocks)[1600:, 0]
    unforeseen = heard[2:] - 2 * np.cos(2 * np.pi / 16) * heard[1:-1] + heard[:-2]  # zero for a pure tone
    assert heard.std() > 0.7
    assert np.abs(unforeseen).max() < 0.005


@pytest.mark.parametrize("seconds", [0.1, 3])
def test_audio_that_one_card_loses_without_a_sign_does_not_shift_what_follows(seconds):
    given = aligned(card(0, 40), card(1, 40, missing=(11.05, 11.05 + seconds)))
    assert np.abs(clicks(given, 2)).max() < 0.03
    reported = [(each.channel, each.frames / RATE) for each in of_kind(given, Dropout)]
    assert reported == ([(2, pytest.approx(3, abs=0.2))] if seconds == 3 else [])


def test_a_lost_card_is_silent_until_it_returns_at_another_rate():
    second = [*card(1, 12), (ORIGIN + 13.5, 1, RATE, None), *card(1, 50, rate=2000, start=31)]
    given = aligned(card(0, 50), second)
    assert np.abs(clicks(given, 1)).max() < 0.03
    assert (np.abs(clicks(given, 2)) < 0.03).tolist() == [True, False, False, True, True]
    assert of_kind(given, Dropout) == [Dropout(2, pytest.approx(19 * RATE, abs=300), DEVICE_LOST)]


def test_time_that_every_card_missed_is_one_loss_and_not_silence():
    given = aligned(*(card(number, 40, missing=(10, 30)) for number in (0, 1)))
    assert sum(each.frames for each in of_kind(given, Loss)) == pytest.approx(20 * RATE, abs=200)
    assert np.abs(clicks(given, 2)[[0, 3]]).max() < 0.03


def test_nothing_of_a_pause_is_given():
    given = aligned(*(card(number, 30, paused=(10, 20)) for number in (0, 1)))
    assert {each.reason for each in of_kind(given, Loss)} == {PAUSED}
    assert np.isnan([clicks(given, channel) for channel in (1, 2)]).tolist() == [[False, True, False]] * 2
