from dataclasses import replace

import numpy as np
import pytest
import soundfile

from online_indexer import diarize
from online_indexer.batch.matching import checked_recording
from online_indexer.evaluation.rttm import read_rttm
from online_indexer.events import Edit, End, Gap
from online_indexer.output.timeline import Timeline
from online_indexer.runtime.clock import RATE
from online_indexer.runtime.errors import IndexerError
from tests.support.engines import demo_samples
from tests.support.meetings import START, turn
from tests.support.speech import excerpt, ffmpeg

SECONDS = 90


@pytest.fixture
def talk(shared):
    return shared / "audio" / "discussions" / "voxconverse_aepyx.flac"


def log_of(recording, seconds=SECONDS, clean=True):
    spans = [span for span in read_rttm(recording.with_suffix(".rttm")) if span.start < seconds]
    turns = [turn(id, span.start, min(span.end, seconds), span.speaker) for id, span in enumerate(spans)]
    return Timeline([replace(START, format=1), *turns, *[End(seconds, 0, 0, 0)] * clean])


@pytest.mark.parametrize("encoding", ["-ar 8000 -b:a 16k a.mp3", "-ac 2 -ar 44100 -af volume=0.02 a.m4a"])
def test_a_re_encoded_copy_is_accepted(talk, tmp_path, encoding):
    *options, name = encoding.split()
    ffmpeg("-i", talk, "-t", SECONDS, *options, tmp_path / name)
    checked_recording([tmp_path / name], log_of(talk))


def test_a_run_that_was_stopped_or_killed_is_accepted(talk, tmp_path):
    checked_recording([talk], log_of(talk, 60))
    checked_recording([talk], log_of(talk, 8, clean=False))
    checked_recording([excerpt(tmp_path / "a.flac", talk, seconds=57)], log_of(talk, 60, clean=False))


def test_what_happens_in_a_gap_does_not_count(talk):
    timeline = Timeline([START, Gap(0, 20, "paused"), turn(1, 20, 24, "S1"), Gap(24, 40, "paused")])
    checked_recording([talk], timeline)


def test_other_recordings_are_refused_with_the_cause(talk, tmp_path):
    other = talk.with_stem("ami_ES2002a_0120")
    soundfile.write(tmp_path / "hiss.wav", np.random.default_rng(0).normal(0, 0.1, SECONDS * 16_000), 16_000)
    soundfile.write(tmp_path / "silence.wav", np.zeros(SECONDS * 16_000), 16_000)
    for recording, cause in {
        excerpt(tmp_path / "short.wav", talk, seconds=30): "ends at 0:30 but the log at 1:30",
        excerpt(tmp_path / "other.wav", other, seconds=SECONDS): "wav does not pause where",
        excerpt(tmp_path / "late.wav", talk, start=7, seconds=SECONDS): "wav does not pause where",
        other: "is longer than the log",
        tmp_path / "hiss.wav": "steady noise",
        tmp_path / "silence.wav": "only silence",
    }.items():
        with pytest.raises(IndexerError, match=cause):
            checked_recording([recording], log_of(talk))


def test_a_stopped_runs_recording_is_known_by_its_whole_length_under_any_name(talk):
    start = replace(START, settings={"source_duration": soundfile.info(talk).duration})
    unsure = [turn(1, 0, 15, "S1"), End(15, 15, 1, 1)]  # it has no pause to go by
    checked_recording([talk], Timeline([start, *unsure]))
    with pytest.raises(IndexerError, match="is longer than the log"):
        checked_recording([talk.with_stem("ami_ES2002a_0120")], Timeline([start, unsure[0]]))
    with pytest.raises(IndexerError, match=r"is longer than the log.*insist with --force"):
        checked_recording([talk], Timeline([START, *unsure]), force=False)


@pytest.mark.parametrize("rest", ["another recording", "silence"])
def test_a_recording_that_fits_only_at_first_is_refused(shared, tmp_path, rest):
    talk = shared / "audio" / "discussions" / "ami_ES2002a_0120.flac"
    samples, rate = soundfile.read(talk, frames=300 * 16_000)
    other, _ = soundfile.read(talk.with_stem("voxconverse_ikgcq"), frames=100 * rate)
    checked_recording([excerpt(tmp_path / "whole.wav", talk, seconds=300)], log_of(talk, 300))
    samples[200 * rate :] = 0 if rest == "silence" else other
    soundfile.write(tmp_path / "a.wav", samples, rate)
    cause = "only silence or a steady noise at 3:" if rest == "silence" else "only in part.* from about 3:.. to [45]:"
    with pytest.raises(IndexerError, match=cause):
        checked_recording([tmp_path / "a.wav"], log_of(talk, 300))


@pytest.fixture(scope="module")
def without_pauses(shared):
    """Two minutes of a real debate, and a log of it whose turns follow each other without a pause."""
    samples, _ = soundfile.read(shared / "audio" / "discussions" / "voxconverse_nctdh.flac", frames=120 * RATE)
    turns = diarize(samples).turns
    ends = [*(each.start for each in turns[1:]), 120]
    return samples, [*(replace(each, end=end) for each, end in zip(turns, ends, strict=True)), End(120, 120, 0, 0)]


@pytest.mark.parametrize("part", [slice(60 * RATE, None), slice(60 * RATE)], ids=["end", "beginning"])
def test_without_pauses_other_sound_is_known_by_its_voices(without_pauses, tmp_path, part):
    samples, events = without_pauses[0].copy(), without_pauses[1]
    samples[part] = demo_samples(60)
    soundfile.write(tmp_path / "a.wav", samples, RATE)
    with pytest.raises(IndexerError, match="only in part"):
        checked_recording([tmp_path / "a.wav"], Timeline([START, *events]))


def test_a_copy_so_poor_that_the_voices_blur_is_accepted(without_pauses, tmp_path):
    samples, events = without_pauses
    soundfile.write(tmp_path / "a.wav", samples, RATE)
    ffmpeg("-i", tmp_path / "a.wav", "-ar", 8000, "-b:a", "8k", tmp_path / "a.mp3")
    checked_recording([tmp_path / "a.mp3"], Timeline([START, *events]))


def test_two_people_whom_the_user_made_one_are_no_sign_of_other_sound(tmp_path):
    soundfile.write(tmp_path / "a.wav", demo_samples(26), RATE)
    two = [turn(1, 0.7, 12.5, "S1"), turn(2, 12.5, 26, "S2"), End(26, 25, 2, 2)]
    one = [turn(1, 0.7, 26, "S1"), End(26, 25, 1, 1)]
    for events in ([START, *two, Edit("merge", "S2", "S1")], [replace(START, settings={"speakers": 1}), *one]):
        checked_recording([tmp_path / "a.wav"], Timeline(events))
