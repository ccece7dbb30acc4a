import io
from itertools import pairwise

import numpy as np
import pytest
import soundfile
import soxr

from online_indexer.frontend.resampling import Resampler
from online_indexer.frontend.routing import ChannelRouter, mixed
from online_indexer.runtime.clock import RATE
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.state import from_bytes, to_bytes

RATES = [8000, 8001, 11025, 15999, 22050, 32000, 44100, 44101, 48000, 96000, 383999, 384000]


def noise(shape, level=1.0, seed=0):
    return np.random.default_rng(seed).normal(0, level, shape).astype(np.float32)


def heard(samples, rate=RATE):
    return np.concatenate(list(mixed([samples], rate, hop_seconds=0.25)))


def error_db(ours, theirs):
    return 10 * np.log10(np.sum((ours - theirs) ** 2) / np.sum(theirs**2) + 1e-20)


def resampled(samples, rate, cuts=()):
    resampler = Resampler(rate)
    return np.concatenate([*(resampler.push(samples[a:b]) for a, b in pairwise([0, *cuts, None])), resampler.flush()])


@pytest.fixture(scope="module", params=["voxconverse_aepyx", "voxconverse_nctdh"])
def speech(shared, request):
    samples, rate = soundfile.read(shared / f"audio/discussions/{request.param}.flac", 30 * RATE, dtype="float32")
    assert rate == RATE
    return samples


@pytest.mark.parametrize("rate", RATES)
def test_resampling_agrees_with_soxr_however_it_is_cut(rate):
    narrow = int(0.85 * min(rate, RATE))
    samples = soxr.resample(noise(narrow // 2) * np.hanning(narrow // 2).astype(np.float32), narrow, rate)
    ours, theirs = resampled(samples, rate, cuts=[0, 1, 2, 70, 1000, 1001, 3333]), soxr.resample(samples, rate, RATE)
    assert (len(ours), ours.dtype) == (len(theirs), np.float32)
    assert error_db(ours, theirs) < -60
    np.testing.assert_allclose(ours, resampled(samples, rate), atol=1e-5)


@pytest.mark.parametrize("rate", RATES)
def test_resampling_holds_back_at_most_4_ms(rate):
    assert RATE - 65 <= len(Resampler(rate).push(noise(rate))) <= RATE


@pytest.mark.parametrize("rate", [22050, 44101, 48000])
def test_what_is_too_high_does_not_alias(rate):
    tone = np.sin(2 * np.pi * 8400 / rate * np.arange(rate)).astype(np.float32)
    assert np.abs(resampled(tone, rate)[100:-100]).max() < 1e-3


@pytest.mark.parametrize("rate", [8000, 44101, 48000])
def test_the_state_is_small_and_plain_and_a_copy_goes_on_to_the_bit(rate):
    samples = noise((5 * rate, 2), 0.1) * np.sin(np.arange(5 * rate) * 5 / rate)[:, None]
    first = ChannelRouter(rate, 0.25, "mix")
    before = list(first.push(samples[: 3 * rate + 77]))
    assert sum(array.nbytes for array in np.load(io.BytesIO(to_bytes(first.state_dict()))).values()) < 10_000
    second = ChannelRouter(rate, 0.25, "mix")
    second.load_state_dict(from_bytes(to_bytes(first.state_dict())))
    after = [*second.push(samples[3 * rate + 77 :]), second.flush()]
    assert np.array_equal(np.concatenate([hop.mix for hop in before + after]), heard(samples, rate))


def hum(like, buzz):
    phase = 2 * np.pi * 50 / RATE * np.arange(len(like))
    return (np.sin(phase) + buzz * (np.sin(3 * phase) + np.sin(5 * phase))) * like.std()


@pytest.mark.parametrize(
    "channels",
    [
        pytest.param(lambda x: [x, x], id="twice"),
        pytest.param(lambda x: [x, -x], id="inverted"),
        pytest.param(lambda x: [0 * x, x], id="beside silence"),
        pytest.param(lambda x: [x, noise(len(x), x.std())], id="beside hiss"),
        pytest.param(lambda x: [noise(len(x), 5 * x.std()), x], id="beside loud hiss"),
        pytest.param(lambda x: [x, -x, hum(x, 0)], id="inverted, beside hum"),
        pytest.param(lambda x: [hum(x, 0.3), x], id="beside buzz"),
    ],
)
def test_channels_give_the_mono_samples(speech, channels):
    assert error_db(heard(np.stack(channels(speech), axis=1))[RATE:], heard(speech)[RATE:]) < -35


@pytest.mark.parametrize("rate", [16000, 48000])
def test_an_array_gives_one_of_its_microphones(speech, rate):
    speech = soxr.resample(speech, RATE, rate)
    copies = [np.roll(speech, 3 * number) for number in range(8)]
    mixed = heard(np.stack(copies, axis=1), rate)[3 * RATE :]
    assert min(error_db(mixed, heard(one, rate)[3 * RATE :]) for one in copies) < -35


def test_ordinary_stereo_gives_the_mean(speech):
    pan = np.where(np.arange(len(speech)) // (5 * RATE) % 2, 0.35, 0.65)
    mixed = heard(np.stack([speech * pan, speech * (1 - pan)], axis=1))
    assert np.corrcoef(mixed, heard(speech))[0, 1] > 0.999


@pytest.mark.parametrize(("gain", "hiss", "echo"), [(1, 0, 0), (0.03, 0, 0), (0.03, 1e-4, 0), (0.1, 1e-4, 0.2)])
def test_a_side_of_a_call_is_heard_from_its_first_word_after_minutes_of_silence(speech, gain, hiss, echo):
    reply = speech[12 * RATE : 17 * RATE] * gain
    near = np.concatenate([np.tile(speech, 4), 0 * reply, speech[: 10 * RATE]])
    far = np.concatenate([np.zeros(120 * RATE), reply, np.zeros(10 * RATE)])
    mixed = heard(np.stack([near, far + echo * np.roll(near, 40)], axis=1) + noise((len(near), 2), hiss))
    for side, start, end in [(far, 120, 120.5), (far, 120, 125), (near, 125, 135)]:
        span = slice(round(start * RATE), round(end * RATE))
        assert np.corrcoef(mixed[span], side[span])[0, 1] > 0.95
        assert mixed[span].std() > 0.7 * side[span].std()


@pytest.mark.parametrize("spike", [30, 9e5, -1e30, np.inf, np.nan])
def test_a_spike_costs_one_sample(speech, spike):
    spoiled, zeroed = speech.copy(), speech.copy()
    spoiled[[5, 99_999]], zeroed[[5, 99_999]] = spike, 0
    assert np.array_equal(heard(spoiled), heard(zeroed))


@pytest.mark.parametrize("scale", [2**15, 2**31])
def test_floats_in_the_range_of_integers_are_scaled(speech, scale):
    assert error_db(heard(speech * scale)[RATE:], heard(speech)[RATE:]) < -40


def test_floats_a_little_over_full_scale_are_sound(speech):
    gain = 3 / np.abs(speech).max()
    assert error_db(heard(speech * gain), heard(speech) * gain) < -40


def test_a_block_with_its_channels_first_is_refused_but_a_short_one_is_not():
    for shape in [(2, 64), (1, 32), (2, 16000)]:
        with pytest.raises(IndexerError, match="frames"):
            heard(noise(shape))
    assert len(heard(noise((1, 2)))) == 1
    assert sum(map(len, mixed([noise((64, 64)), noise((2, 64))], RATE))) == 66
