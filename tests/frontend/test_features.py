import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from online_indexer.frontend.features import CEPSTRA, HARMONICITY, PITCH, VOICED, FeatureStream, features
from online_indexer.runtime.clock import FRAME, RATE
from online_indexer.segmentation.vad import runs, speech_frames
from tests.support.engines import demo_samples


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 3 * RATE), max_size=12))
def test_streamed_features_equal_offline_ones(cuts):
    speech, stream = demo_samples()[RATE : 4 * RATE], FeatureStream()
    streamed = np.concatenate([stream.push(part)[0] for part in np.split(speech, sorted(cuts))])
    assert len(streamed) == 296  # the last 4 frames wait for what follows them
    np.testing.assert_allclose(streamed, features(speech)[:296], atol=1e-3)


def test_cepstra_follow_their_textbook_definition():
    frame, speech = 150, demo_samples(3)
    centre = frame * FRAME + FRAME // 2
    tapered = speech[centre - 256 : centre + 256] * np.hanning(514)[1:-1]
    power = np.abs(np.fft.rfft(np.convolve(tapered, [1, -0.97]), 1024)) ** 2
    mels = 2595 * np.log10(1 + np.fft.rfftfreq(1024, 1 / RATE) / 700)
    corners = np.linspace(*2595 * np.log10(1 + np.array([50, 7700]) / 700), 66)
    bands = np.array([np.interp(mels, corners[band : band + 3], [0, 1, 0]) @ power for band in range(64)])
    logs = np.log(bands + 1e-4 * bands.mean())
    expected = [np.sqrt(2 / 64) * logs @ np.cos(np.pi * order * (np.arange(64) + 0.5) / 64) for order in range(1, 24)]
    np.testing.assert_allclose(features(speech)[frame, CEPSTRA], expected, atol=1e-3)


@pytest.mark.parametrize("hertz", [100, 125, 210, 400])
def test_pitch_is_found_even_without_its_fundamental(hertz):
    time = np.arange(RATE) / RATE
    buzz = sum(np.sin(2 * np.pi * hertz * harmonic * time) / harmonic for harmonic in range(2, 12))
    middle = features(buzz)[10:-10]
    assert np.exp(np.median(middle[:, PITCH])) == pytest.approx(hertz, rel=0.02)
    assert np.median(middle[:, HARMONICITY]) > (0.3 if hertz > 100 else VOICED)  # a frame holds 3 periods


def test_features_of_speech_do_not_depend_on_its_level():
    speech = demo_samples(5)
    spoken = speech_frames(speech)
    assert np.median(np.abs(features(speech / 16) - features(speech))[spoken]) < 1e-3


def test_the_gate_finds_pauses_in_audio_with_an_empty_upper_band():
    speech = demo_samples(30) + np.random.default_rng(0).normal(0, 1e-3, 30 * RATE)
    spectrum = np.fft.rfft(speech)
    spectrum[len(spectrum) // 2 :] = 0
    wide, narrow = speech_frames(speech), speech_frames(np.fft.irfft(spectrum))
    assert (~wide).sum() > 150
    assert narrow[~wide].mean() < 0.4
    assert narrow[wide].mean() > 0.9


def test_runs():
    assert runs(np.array([1, 1, 0, 0, 1], bool)) == [(0, 2), (4, 5)]
    assert runs(np.zeros(3, bool)) == []
