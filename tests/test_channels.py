"""Recordings with several channels: separate sides, microphones in one room, and ordinary stereo."""

from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
import soundfile
import soxr
from scipy.signal import fftconvolve

from online_indexer import Indexer, diarize
from online_indexer.events import Label
from online_indexer.frontend.routing import ChannelRouter
from online_indexer.frontend.separation import Separator
from online_indexer.runtime.clock import RATE
from online_indexer.runtime.settings import ENGINES
from tests.support.engines import demo_samples, final_turns, index, loaded, main_speaker, seconds_by_speaker
from tests.support.speech import command, events_in

SECONDS = 15
TURNS = [(0, 0.5, 4.5), (1, 5.0, 9.0), (0, 9.5, 13.0), (1, 11.5, 14.5)]  # side, start, end
ALONE = [(1.0, 4.0), (6.0, 8.5), (10.0, 11.0), (13.5, 14.3)]  # a part of each turn


@cache
def call():
    """One and the same voice is on both sides, so that only the channel can part them."""
    channels, voice = np.zeros((SECONDS * RATE, 2), np.float32), demo_samples()[RATE : 12 * RATE]
    for side, start, end in TURNS:
        during = channels[round(start * RATE) : round(end * RATE), side]
        during[:] = np.resize(np.roll(voice, -round((start + 4 * side) * RATE)), len(during))
    return channels + hiss(1e-4, channels.shape)


def hiss(level, shape):
    return np.random.default_rng(0).normal(0, level, shape).astype(np.float32)


def reverberated(voice, seconds=0.4, seed=0):
    """With no direct sound, in a room where the level falls by 60 dB in so many seconds."""
    time = np.arange(round(seconds * RATE)) / RATE
    tail = np.random.default_rng(seed).normal(size=len(time)) * 10 ** (-3 * time / seconds)
    return fftconvolve(voice, tail / np.linalg.norm(tail))[: len(voice)].astype(np.float32)


def room(bleed_db):
    return call() + 10 ** (bleed_db / 20) * np.roll(call()[:, ::-1], 80, axis=0)


def assert_a_speaker_per_side(spans):
    first, second, third, fourth = (main_speaker(spans, *part) for part in ALONE)
    assert first == third != second == fourth


def sides_in(samples):
    separator = Separator(RATE, samples.shape[1])
    return {
        side
        for hop in np.split(samples, 4 * SECONDS)
        for side in separator.split(separator.measure(hop, hop.mean(axis=1)))
    }


@pytest.mark.parametrize("engine", ENGINES)
def test_each_side_of_a_call_is_a_speaker_and_their_overlap_is_found(engine):
    samples = soxr.resample(call(), RATE, 8000)
    events = index(samples, 8000, engine=loaded(engine))
    labels = [event for event in events if isinstance(event, Label)]
    for spans in labels, final_turns(events), diarize(samples, loaded(engine), sample_rate=8000).turns:
        assert_a_speaker_per_side(spans)
        assert seconds_by_speaker(spans, 11.7, 12.8).total() > 1.6


def test_microphones_that_hear_each_other_double_neither_the_speakers_nor_the_speech():
    turns = final_turns(index(room(-15)))
    assert_a_speaker_per_side(turns)
    assert len(seconds_by_speaker(turns)) == 2
    assert seconds_by_speaker(turns, 0, 11).total() < 10.5


def test_a_side_may_hold_several_people():
    left = np.concatenate([np.zeros(5 * RATE, np.float32), demo_samples(25)])
    right = np.pad(demo_samples(5), (0, 25 * RATE))
    turns = diarize(np.column_stack([left, right]), speakers=3).turns
    assert len({main_speaker(turns, *part) for part in [(1, 5), (7, 16), (19, 26)]}) == 3


@pytest.mark.parametrize(
    "channels",
    [
        lambda voice: [voice, voice],
        lambda voice: [voice, -0.1 * voice],
        lambda voice: [voice, np.roll(voice, 40)],
        lambda voice: [voice, 0 * voice],
        lambda voice: [hiss(0.02, voice.shape), voice],
        lambda voice: [voice, 0.1 * np.sign(np.sin(np.arange(len(voice)) * 100 * np.pi / RATE))],
        lambda voice: room(-5).T,
        lambda voice: [reverberated(voice, seconds=1.5, seed=seed) + hiss(1e-4, voice.shape) for seed in (1, 2)],
    ],
    ids=["copies", "inverted", "delayed", "silence", "hiss", "hum", "panned", "hall"],
)
def test_channels_that_are_not_separate_are_one_side(channels):
    assert sides_in(np.column_stack(channels(demo_samples(SECONDS)))) == {0}


def test_sides_are_found_among_unused_channels_and_whatever_their_gains():
    unused = hiss(1e-3, (SECONDS * RATE, 2))
    assert sides_in(np.column_stack([unused, room(-20) * [1, 0.3]])) == {0, 1}


def test_two_copies_give_the_mono_answer():
    voice = demo_samples(SECONDS)
    assert final_turns(index(np.column_stack([voice, voice]))) == final_turns(index(voice))


def test_neither_the_cutting_nor_a_snapshot_changes_the_answer():
    samples = soxr.resample(room(-20), RATE, 44100)
    before, after = np.split(samples, [7 * 44100 + 123])
    whole, indexer = Indexer(44100), Indexer(44100)
    expected = whole.push(before) + whole.skip(2, "paused") + whole.push(after) + whole.finish()
    events = []
    for part in before, after:
        for block in np.split(part, np.sort(np.random.default_rng(0).integers(len(part), size=12))):
            data = indexer.snapshot()
            assert len(data) < 5e6
            indexer = Indexer.restore(data, indexer.engine)
            events += indexer.push(block)
        events += indexer.skip(2, "paused") if part is before else indexer.finish()
    assert events == expected
    assert main_speaker(final_turns(events), 1, 4) != main_speaker(final_turns(events), 15.5, 16.3)


def test_a_call_may_go_on_in_mono_and_come_back():
    indexer = Indexer()
    events = indexer.push(call()) + indexer.push(demo_samples(5)) + indexer.push(call()) + indexer.finish()
    turns = final_turns(events)
    assert seconds_by_speaker(turns, 16, 20).total() > 3
    assert main_speaker(turns, 21, 24) != main_speaker(turns, 26, 28.5)


def test_a_call_after_an_announcement_on_both_channels_has_its_sides():
    announcement = np.outer(demo_samples(70)[60 * RATE :], [1, 0.9])
    samples, indexer = np.concatenate([announcement, call()]), Indexer()
    early = indexer.push(samples[: 8 * RATE])
    indexer = Indexer.restore(indexer.snapshot(), indexer.engine)
    events = early + indexer.push(samples[8 * RATE :]) + indexer.finish()
    assert events == index(samples)
    for turns in final_turns(events), diarize(samples).turns:
        assert_a_speaker_per_side([replace(turn, start=turn.start - 10, end=turn.end - 10) for turn in turns])


def test_a_speaker_s_embedding_does_not_tell_their_channel():
    first, second = diarize(call()).embeddings.values()
    assert first @ second > 0.6


def demo_turns(*pieces):
    """The demo's (start, end) pieces, one after the other, and the middle of each."""
    parts = [demo_samples()[round(start * RATE) : round(end * RATE)] for start, end in pieces]
    edges = np.cumsum([0, *map(len, parts)]) / RATE
    return parts, [(start + 1, end - 1) for start, end in pairwise(edges)]


ADA, BOB, CY = (0.5, 12.2), (12.4, 24), (34, 46)  # in the demo


def speakers_of(samples, middles, **options):
    answers = final_turns(index(samples, **options)), diarize(samples, **options).turns
    return [([main_speaker(turns, *part) for part in middles], len(seconds_by_speaker(turns))) for turns in answers]


@pytest.mark.parametrize("apart_db", [12, 20])
def test_someone_whose_sound_moves_between_the_channels_stays_one_speaker(apart_db):
    parts, middles = demo_turns(ADA, BOB)
    voice = np.concatenate(parts)
    on_right = np.arange(len(voice)) // (6 * RATE) % 2
    gains = 10 ** (-apart_db / 20 * np.column_stack([on_right, 1 - on_right]))
    samples = voice[:, None] * gains + hiss(1e-4, gains.shape)
    assert [(len(set(labels)), count) for labels, count in speakers_of(samples, middles)] == [(2, 2)] * 2


def test_a_person_in_the_centre_has_a_label_of_their_own_and_no_channel():
    parts, middles = demo_turns(ADA, BOB, CY)
    samples = np.concatenate(
        [np.outer(part, gains) for part, gains in zip(parts, [(1, 0), (0, 1), (0.7, 0.7)], strict=True)]
    )
    samples += hiss(1e-4, samples.shape)
    assert speakers_of(samples, middles) == [(["S1", "S2", "S3"], 3)] * 2
    assert {turn.channel for turn in diarize(samples).between(*middles[2])} == {None}


def test_diarize_knows_the_centre_before_anyone_has_spoken_on_a_side():
    parts, middles = demo_turns((34, 40), (0.5, 6), (12.4, 18), (40, 46))
    seats = [(0.7, 0.7), (1, 0), (0, 1), (0.7, 0.7)]
    samples = np.concatenate([np.outer(part, gains) for part, gains in zip(parts, seats, strict=True)])
    timeline = diarize(samples + hiss(1e-4, samples.shape))
    assert [main_speaker(timeline.turns, *part) for part in middles] == ["S1", "S2", "S3", "S1"]
    assert {turn.channel for turn in timeline.between(*middles[0])} == {None}


@pytest.mark.parametrize(("mode", "echo_db"), [("auto", -3), ("separate", -3), ("separate", 4)])
def test_a_loudspeaker_in_the_microphone_is_neither_a_speaker_nor_heard_twice(mode, echo_db):
    (far, near), middles = demo_turns(BOB, ADA)
    system = np.pad(far, (0, len(near)))
    echo = np.roll(reverberated(system), 400) * 10 ** (echo_db / 20)
    samples = np.column_stack([np.pad(near, (len(far), 0)) + echo + hiss(1e-4, len(system)), system])
    assert speakers_of(samples, middles, channel_mode=mode) == [(["S1", "S2"], 2)] * 2
    turns = diarize(samples, channel_mode=mode)
    assert [{turn.channel for turn in turns.between(*middle)} for middle in middles] == [{2}, {1}]


def test_a_person_between_two_microphones_is_not_given_another_s_label_while_they_are_new():
    parts, _ = demo_turns((0.5, 5.5), (12.6, 17.6), (0.5, 5.5))  # the third sounds just like the first
    seats = [(1, 0.15), (0.15, 1), (0.4, 0.4)]
    samples = np.concatenate([np.outer(part, gains) for part, gains in zip(parts, seats, strict=True)])
    samples[:, 1] = np.roll(samples[:, 1], 30)
    labels = [event for event in index(samples + hiss(1e-4, samples.shape)) if isinstance(event, Label)]
    assert main_speaker(labels, 10.3, 12.3) == "S3"


def heard_seconds(samples, mode="separate", lookahead=0):
    """For each of two channels, the start of every tenth of a second in which it is let through with some level."""
    router, heard = ChannelRouter(RATE, 0.5, mode, lookahead), np.zeros((2, len(samples) + RATE))
    for hop in [*router.push(samples.astype(np.float32)), *router.drain()]:
        for signal in hop.signals.values():
            if signal.channel in (1, 2):
                heard[signal.channel - 1, round(signal.start * RATE) :][: len(signal.samples)] = signal.samples
    tenths = heard[:, : len(samples) // 1600 * 1600].reshape(2, -1, 1600)
    return [np.flatnonzero(levels > 2e-3) / 10 for levels in tenths.std(axis=2)]


def loudspeaker(voice, echo_db, delay):
    sound = (voice + reverberated(voice)) * 10 ** ((echo_db - 3) / 20)
    return np.pad(sound, (round(delay * RATE), 0))[: len(voice)]


@pytest.mark.parametrize("start", [0.1, 0.3, 0.4])
@pytest.mark.parametrize(("echo_db", "delay"), [(-13, 0.05), (-3, 0.02), (12, 0.05), (-10, 0.3)])
def test_no_sliver_of_echo_gets_through_when_the_far_end_speaks_first(start, echo_db, delay):
    far = np.pad(demo_turns((12.6, 18))[0][0], (round(start * RATE), 0))
    microphone, computer = heard_seconds(
        np.column_stack([loudspeaker(far, echo_db, delay) + hiss(1e-4, len(far)), far])
    )
    assert len(microphone) <= 1
    assert len(computer) > 40


@pytest.mark.parametrize(("echo_from", "echo_until", "lookahead"), [(12, 30, 0), (0, 12, 20)])
def test_headphones_may_be_taken_off_or_put_on_during_a_call(echo_from, echo_until, lookahead):
    far = np.concatenate(demo_turns(BOB, CY)[0])
    echo = loudspeaker(far, -8, 0.05)
    echo[: echo_from * RATE] = echo[echo_until * RATE :] = 0
    echo[RATE : 3 * RATE] += demo_samples(3)[RATE:]  # an interruption, which is no echo
    microphone, _ = heard_seconds(np.column_stack([echo + hiss(1e-4, len(far)), far]), lookahead=lookahead)
    assert np.count_nonzero(microphone > 3.5) <= 5


@pytest.mark.parametrize("mode", ["separate", "auto"])
def test_two_people_who_speak_at_once_from_the_start_are_not_taken_for_an_echo(mode):
    samples = np.column_stack(demo_turns((1, 11), (13, 23))[0]) + hiss(1e-4, (10 * RATE, 2))
    spoken = (samples.T.reshape(2, -1, 1600).std(axis=2) > 2e-3).sum(axis=1)
    assert [len(heard) for heard in heard_seconds(samples, mode, lookahead=20)] == pytest.approx(spoken, rel=0.05)
    assert [len(heard) for heard in heard_seconds(samples, mode)] == pytest.approx(spoken, rel=0.15)


def test_diarize_finds_a_channel_s_first_speech_under_another_s():
    (first, second), _ = demo_turns((0.5, 9), (12.6, 20))
    samples = np.zeros((13 * RATE, 2))
    samples[: len(first), 0], samples[5 * RATE :][: len(second), 1] = first, second
    turns = diarize(samples + hiss(1e-4, samples.shape)).turns
    assert min(turn.start for turn in turns if turn.channel == 2) == pytest.approx(5, abs=0.4)


def test_replay_hears_the_sides(tmp_path):
    soundfile.write(tmp_path / "call.wav", call(), RATE)
    done = command("replay", tmp_path / "call.wav", "--speed", "max", "--log", tmp_path / "call.jsonl")
    assert done.returncode == 0, done.stderr
    assert len({turn["speaker"] for turn in events_in(tmp_path / "call.jsonl", "turn")}) == 2
