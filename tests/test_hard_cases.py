"""What users of other diarizers report, on real voices that no model was trained on, for both voice models."""

import numpy as np
import pytest
import soundfile

from online_indexer.audio.file import audio_files
from online_indexer.evaluation.rttm import read_rttm
from online_indexer.runtime.clock import RATE
from online_indexer.training.acoustics import decibels, rms
from online_indexer.training.corpus import read_samples
from tests.support.engines import engine_options, final_turns, index, main_speaker, seconds_by_speaker

pytestmark = pytest.mark.parametrize("engine", ["gmm", "neural"])  # hybrid is a part of each

WOMEN = ["1088", "1737", "1898", "19", "1970"]  # the first five of each sex among LibriSpeech's, by name
MEN = ["163", "1867", "2136", "26", "27"]


@pytest.fixture(scope="module")
def converse(shared):
    def converse(script):
        """From (reader, seconds) to audio in one faint hiss, and each turn's (reader, start, end)."""
        folder = shared / "audio" / "voices" / "test"
        speech = {who: read_samples(audio_files(folder / f"librispeech-{who}")) for who, _ in script}
        parts, turns, now = [], [], 0.0
        for who, seconds in script:
            said = np.resize(speech[who], seconds * RATE) * 0.05 / rms(speech[who])
            speech[who] = np.roll(speech[who], -len(said))
            parts += [said, np.zeros(RATE // 2)]
            turns.append((who, now, now + seconds))
            now += seconds + 0.5
        samples = np.concatenate(parts)
        return samples + np.random.default_rng(0).normal(0, 5e-4, len(samples)), turns

    return converse


def labels_of(events, turns, who):
    final = final_turns(events)
    return {main_speaker(final, start, end) for reader, start, end in turns if reader == who}


def test_three_minutes_of_one_person_in_a_real_meeting_are_one_speaker(shared, engine):
    """All that the chair says while nobody else speaks, each word once."""
    meeting = shared / "audio" / "discussions" / "ami_ES2002a_0120.flac"
    samples, spans = soundfile.read(meeting, dtype="float32")[0], read_rttm(meeting.with_suffix(".rttm"))
    ((chair, _),) = seconds_by_speaker(spans).most_common(1)
    alone = np.zeros(len(samples), bool)
    for start, end, who in sorted(spans, key=lambda span: span.speaker != chair):
        alone[round(start * RATE) : round(end * RATE)] = who == chair
    monologue = samples[alone][: 180 * RATE]
    assert len(monologue) == 180 * RATE
    assert list(seconds_by_speaker(final_turns(index(monologue, **engine_options(engine))))) == ["S1"]


@pytest.mark.parametrize("music", [False, True])
def test_two_minutes_of_reading_are_one_speaker(shared, converse, engine, music, request):
    if (engine, music) == ("gmm", False):
        request.applymarker(
            pytest.mark.xfail(reason="gmm takes a part of this reading for a second person", strict=True)
        )
    samples, _ = converse([(WOMEN[0] if music else MEN[0], 119)])  # all that there is, each word once
    if music:
        tune = np.resize(read_samples([shared / "audio" / "noise" / "music-vibe-ace.opus"]), len(samples))
        samples += tune * rms(samples) / rms(tune) * decibels(-18)
    heard = seconds_by_speaker(final_turns(index(samples, **engine_options(engine))))
    assert list(heard) == ["S1"]
    assert heard["S1"] > 100


def test_eight_seconds_are_remembered_for_five_minutes(converse, engine):
    samples, turns = converse([(WOMEN[1], 8), *[(who, 20) for who in (MEN[1], WOMEN[2], MEN[2])] * 5, (WOMEN[1], 8)])
    events = index(samples, **engine_options(engine))
    assert labels_of(events, turns, WOMEN[1]) == {"S1"}
    assert main_speaker([event for event in events if event.type == "label"], *turns[-1][1:]) == "S1"
    assert seconds_by_speaker(final_turns(events))["S1"] < 20


def test_a_late_voice_of_the_same_sex_gets_its_own_label(converse, engine):
    samples, turns = converse([*[(MEN[3], 12), (WOMEN[3], 12)] * 4, (MEN[4], 12), (MEN[3], 6), (MEN[4], 6)])
    events = index(samples, **engine_options(engine))
    labels = [labels_of(events, turns, who) for who in (MEN[3], WOMEN[3], MEN[4])]
    assert [len(own) for own in labels] == [1, 1, 1]
    assert len(set.union(*labels)) == events[-1].speakers == 3


@pytest.mark.parametrize("count", [6, 10])
def test_many_speakers_are_not_collapsed(converse, engine, count):
    readers = WOMEN[: count // 2] + MEN[: count // 2]
    samples, turns = converse([(who, 8) for who in readers + readers[::2] + readers[1::2]])
    events = index(samples, **engine_options(engine))
    assert abs(events[-1].speakers - count) <= 1
    assert len(set.union(*(labels_of(events, turns, who) for who in readers))) >= count - 1


@pytest.mark.parametrize("sound", ["silence", "hiss", "traffic-hum", "nature-rain", "room-running_tap", "music-brahms"])
def test_silence_noise_and_music_create_no_speaker(shared, engine, sound):
    if sound in ("silence", "hiss"):
        samples = np.random.default_rng(0).normal(0, 0.05 * (sound == "hiss"), 40 * RATE)
    else:
        samples = read_samples([shared / "audio" / "noise" / f"{sound}.opus"], seconds=40)
    with np.errstate(invalid="raise", divide="raise"):
        events = index(samples, **engine_options(engine))
    assert [event for event in events if event.type in ("speaker", "turn")] == []


def test_a_second_of_speech_is_a_turn(converse, engine):
    samples, _ = converse([(WOMEN[2], 2)])
    (turn,) = final_turns(index(np.pad(samples[RATE // 2 : 3 * RATE // 2], RATE), **engine_options(engine)))
    assert turn.start == pytest.approx(1, abs=0.3)
    assert turn.end == pytest.approx(2, abs=0.3)


def test_a_quiet_talker_is_heard(converse, engine):
    samples, turns = converse([(MEN[1], 6), (WOMEN[2], 6)] * 3)
    for _, start, end in turns[1::2]:
        samples[int(start * RATE) : int(end * RATE)] *= decibels(-25)
    events = index(samples, **engine_options(engine))
    (own,) = labels_of(events, turns, WOMEN[2])
    assert labels_of(events, turns, MEN[1]) != {own}
    assert seconds_by_speaker(final_turns(events))[own] > 0.75 * 18
