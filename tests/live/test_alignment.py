"""Inputs with simulated clocks: they drift, arrive unevenly, lose audio and go away."""

import numpy as np
import pytest

from online_indexer.audio.ring import Capture
from online_indexer.audio.source import DEVICE_LOST, PAUSED, Dropout, Loss
from online_indexer.live.capture.alignment import Aligner
from tests.support.clocks import ORIGIN, RATE, aligned, card, clicks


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
