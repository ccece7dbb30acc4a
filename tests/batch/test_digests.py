"""Tracks of one length that are silent in the middle are told apart, and the logs that could not do so still work."""

import hashlib
import shutil
from datetime import datetime

import numpy as np
import pytest
import soundfile

from online_indexer import IndexerError
from online_indexer.batch.digests import SAMPLED, source_digest
from online_indexer.batch.recording import AudioInput
from online_indexer.batch.results import Places, places_in
from online_indexer.events import End
from online_indexer.library.channels import LoggedChannels
from online_indexer.output.origin import start_event
from online_indexer.runtime.clock import RATE
from online_indexer.runtime.settings import Settings
from tests.support.meetings import write_log
from tests.support.speech import ffmpeg


def track(path, second):
    """A minute that is silent but for one second."""
    samples = np.zeros(60 * RATE)
    samples[second * RATE :][:RATE] = np.random.default_rng(second).normal(0, 0.1, RATE)
    path.parent.mkdir(exist_ok=True)
    soundfile.write(path, samples, RATE)
    return path


def released_digest(path):
    """As version 0.2.0 made it."""
    content = path.read_bytes()
    middle = content[max(len(content) - SAMPLED, 0) // 2 :][:SAMPLED]
    return hashlib.sha256(b"%d " % len(content) + middle).hexdigest()[:16]


def start(source="", **facts):
    return start_event(datetime.now(), source, Settings(), latency=None, **facts)


def log_of(audio, path, digest=source_digest, **facts):
    path.parent.mkdir(exist_ok=True)
    return write_log(path, [start(audio.name, source_digest=digest(audio), **facts), End(60, 0, 0, 0)])


def together(tracks, digest=source_digest):
    return start(source_files=[{"name": each.name, "digest": digest(each)} for each in tracks])


@pytest.fixture
def tracks(tmp_path):
    return track(tmp_path / "Ada.wav", 1), track(tmp_path / "Bob.wav", 2)


def test_silent_middles_have_different_digests_in_any_format(tracks):
    for each in tracks:
        ffmpeg("-i", each, "-ar", 32000, "-c:a", "pcm_mulaw", each.with_suffix(".au"))
    for pair in (tracks, [each.with_suffix(".au") for each in tracks]):
        assert len(set(map(released_digest, pair))) == 1
        assert len(set(map(source_digest, pair))) == 2


def test_renamed_tracks_are_known_in_any_order_and_their_mix_is_none_of_them(tracks, tmp_path):
    renamed = tuple(shutil.copy(each, tmp_path / f"{number}.wav") for number, each in enumerate(tracks))
    assert AudioInput.of_log(together(tracks), renamed[::-1]).paths == renamed
    assert AudioInput.of_log(together(tracks), [mix := track(tmp_path / "mix.wav", 3)]).source == mix


def test_one_track_may_be_renamed_while_another_is_converted(tracks, tmp_path):
    ffmpeg("-i", tracks[1], converted := tmp_path / "Bob.flac")
    files = shutil.copy(tracks[0], tmp_path / "host.wav"), converted
    assert AudioInput.of_log(together(tracks), files[::-1]).paths == files


def test_the_index_hears_the_channel_of_each_files_own_log(tracks):
    for channel, each in enumerate(tracks, start=1):
        log_of(each, each.with_suffix(".jsonl"), channel=channel)
    assert list(map(LoggedChannels([], tracks, []).of, tracks)) == [1, 2]


def test_a_new_recording_does_not_take_the_log_of_a_namesake(tmp_path):
    log_of(track(tmp_path / "one" / "Ada.wav", 1), tmp_path / "out" / "Ada.jsonl")
    track(tmp_path / "a" / "Ada.wav", 2)
    logs = [places.log for places in places_in(tmp_path / "out", [tmp_path / "a", tmp_path / "one"])]
    assert logs == [tmp_path / "out" / "a" / "Ada.jsonl", tmp_path / "out" / "Ada.jsonl"]


def test_older_logs_still_know_their_files(tracks, tmp_path):
    log = log_of(tracks[0], tmp_path / "Ada.jsonl", released_digest, channel=1)
    assert Places(tracks[0], log).earlier("gmm", {}, {})
    with pytest.raises(IndexerError, match="as it is now"):
        Places(track(tmp_path / "other.wav", 30), log).earlier("gmm", {}, {})
    assert LoggedChannels([log], [], []).of(tracks[0]) == 1
    assert AudioInput.of_log(together(tracks, released_digest), tracks[::-1]).paths == tracks
