"""Words and voices together: logs that are linked to their recordings, and `index --transcribe`."""

import json
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile

from online_indexer import Engine, Library, read_log
from online_indexer.batch.diarizing import diarize_recording
from online_indexer.batch.recording import AudioInput
from online_indexer.events import End, Speaker, Turn, Word
from online_indexer.library import playback
from online_indexer.library.indexing import words_of
from online_indexer.library.moves import moved_recordings
from online_indexer.output import edits
from online_indexer.output.log import append_to_log
from online_indexer.output.timeline import Timeline
from online_indexer.runtime.bundled import bundled
from online_indexer.runtime.clock import RATE
from online_indexer.store.recordings import Archive
from online_indexer.store.stamps import Stamp
from online_indexer.store.transcripts import Transcripts
from tests.support.engines import demo_samples, loaded
from tests.support.meetings import said, turn, write_log
from tests.support.pulse import Room
from tests.support.speech import COMMAND, command, ffmpeg
from tests.support.whisper import whisper_folder

SCRIPT = json.loads(bundled("demos/discussion.json").read_text("utf-8"))["segments"]
SECONDS = 26  # of the demo: the chair speaks until 12 s, and then John


def demo(start, end):
    return demo_samples()[start * RATE : end * RATE]


@pytest.fixture(scope="module")
def indexed(tmp_path_factory):
    """A library that holds the recording, and the events of its log."""
    folder = tmp_path_factory.mktemp("meeting")
    soundfile.write(audio := folder / "meeting.wav", demo(0, SECONDS), RATE)
    Library(folder / "library").index(audio)
    words = [
        word
        for each in SCRIPT
        if each["end"] < SECONDS + 0.5
        for word in said(each["start"], each["end"], each["text"])
    ]
    return audio, [*diarize_recording(AudioInput(audio), engine := loaded("gmm"), engine.settings), *words]


@pytest.fixture
def library(indexed, tmp_path):
    return Library(shutil.copy(indexed[0].with_name("library"), tmp_path))


def speakers(library, text, **options):
    return [hit.speaker for hit in library.search(text, **options).hits]


def test_a_voice_that_is_enrolled_later_is_named_and_found_with_its_words(indexed, library, tmp_path):
    audio, events = indexed
    library.index(log := write_log(tmp_path / "notes.jsonl", events))
    assert [(hit.recording, hit.log, hit.speaker) for hit in library.search("walked").hits] == [
        (str(audio), str(log), "S2")
    ]
    library.enroll("John", demo(66, 73))
    assert (speakers(library, "walked", speaker="john"), speakers(library, "council")) == (["John"], ["S1"])
    hits = sorted(library.find("John").hits)
    assert " ".join(hit.text for hit in hits) == " ".join(each["text"] for each in SCRIPT if 12 < each["start"] < 25)
    assert f"{audio}: I walked over" in command("find", "John", "--library", library.path).stdout
    library.rename("John", "Jon")
    assert speakers(library, "walked") == ["Jon"]
    library.forget("Jon")
    assert (speakers(library, "walked"), b"Jon" in library.path.read_bytes()) == (["S2"], False)

    library.enroll("John", demo(66, 73))
    append_to_log(log, [edits.name(read_log(log), "S1", "John")])  # the user knows better
    library.index()
    assert (speakers(library, "council"), speakers(library, "walked")) == (["John"], ["S2"])
    assert (library.remove(audio), library.transcripts(), b"council" in library.path.read_bytes()) == (2, [], False)


def without_digest(events, source):
    return [replace(events[0], source=source, settings={}), *events[1:]]


def test_a_live_log_is_linked_by_its_name_and_pauses_and_a_namesake_is_not(indexed, library, tmp_path):
    audio, events = indexed
    (tmp_path / "other").mkdir()
    soundfile.write(other := tmp_path / "other" / "meeting.wav", demo(28, 28 + SECONDS), RATE)
    others = diarize_recording(AudioInput(other), loaded("gmm"), loaded("gmm").settings)
    logs = {
        write_log(tmp_path / "replayed.jsonl", without_digest(events, "meeting.wav")): audio,
        write_log(tmp_path / "meeting.jsonl", without_digest(events, "Built-in microphone")): audio,
        write_log(tmp_path / "unrelated.jsonl", without_digest(events, "interview.wav")): None,
        write_log(other.with_suffix(".jsonl"), others): None,
    }
    library.index(*logs)
    assert {each.path: each.recording for each in library.transcripts()} == logs
    library.index(other)
    assert {each.path: each.recording for each in library.transcripts()} == logs | {other.with_suffix(".jsonl"): other}


def test_a_search_says_when_names_wait_for_another_model(indexed, library, tmp_path):
    library.index(write_log(tmp_path / "notes.jsonl", indexed[1]))
    Library(library, model=bundled("tests/data/0.2.0/model.npz")).enroll("John", demo(66, 73), force=True)
    assert (speakers(library, "walked"), library.search("walked").unnamed) == (["S2"], 1)
    library.refresh()
    assert (speakers(library, "walked"), library.search("walked").unnamed) == (["John"], 0)


def test_index_transcribes_a_folder_once_and_a_log_takes_the_place_of_its_words(tmp_path):
    (folder := tmp_path / "audio").mkdir()
    soundfile.write(audio := folder / "john.flac", demo(12, 20), RATE)
    library, options = Library(tmp_path / "library"), {"transcribe": True, "asr_model": whisper_folder()}
    library.enroll("John", demo(20, 26), demo(66, 73))
    done = command("index", folder, "--transcribe", "--asr-model", whisper_folder(), "--library", library.path)
    assert (done.stdout, done.stderr) == (
        "Indexed 1 recording, and transcribed 1 recording; 0 unchanged, 0 failed\n",
        "",
    )
    assert [(hit.recording, hit.log, hit.speaker) for hit in library.search("yesterday").hits] == [
        (str(audio), None, "John")
    ]
    assert (library.index(folder, **options).transcribed, list(folder.iterdir())) == ([], [audio])

    events = diarize_recording(AudioInput(audio), engine := Engine(), engine.settings)
    log = write_log(folder / "john.jsonl", [*events, *said(1, 2, "Corrected yesterday.")])
    assert library.index(folder, **options).transcribed == []
    assert [(hit.log, hit.speaker) for hit in library.search("yesterday").hits] == [(str(log), "John")]


def transcribed(library, audio, events):
    """Store what `index --transcribe` would, without the cost of recognising it."""
    Transcripts(library.path).add(words_of(Timeline(events), audio, Stamp.of(audio, "a recogniser")))
    library.index(audio)


@pytest.fixture
def own(indexed, library, tmp_path):
    """The library's recording, at a path from which a test can move it."""
    (folder := tmp_path / "interviews").mkdir()
    Archive(library.path).move({indexed[0]: (audio := Path(shutil.copy(indexed[0], folder)))})
    return audio


def test_a_moved_or_renamed_recording_keeps_its_voices_and_its_words(indexed, library, own, tmp_path):
    transcribed(library, own, indexed[1])
    copy = shutil.copytree(own.parent, tmp_path / "other disk", copy_function=shutil.copy) / own.name
    own.unlink()
    assert [str(error) for error in library.index().failed] == [
        f"{own} is missing: if it has moved, index its new place, and otherwise drop it with `recordings remove`"
    ]
    outcome = library.index(copy.parent)
    assert (outcome.moved, outcome.indexed) == ({own: copy}, [])
    outcome = library.index(renamed := copy.rename(tmp_path / "John.wav"))
    assert (outcome.moved, outcome.indexed) == ({copy: renamed}, [])
    assert [(each.path, each.file) for each in library.recordings()] == [(renamed, "unchanged")]
    assert [(hit.recording, hit.file) for hit in library.search("walked").hits] == [(str(renamed), "unchanged")]

    renamed.unlink()
    soundfile.write(namesake := own.with_name("John.wav"), demo(28, 28 + SECONDS), RATE)
    assert moved_recordings([namesake], library.recordings()) == {}


def test_a_log_is_linked_anew_when_its_recording_was_converted(indexed, library, own, tmp_path):
    library.index(write_log(tmp_path / "notes.jsonl", indexed[1]))
    soundfile.write(converted := own.with_suffix(".flac"), demo(0, SECONDS), RATE)
    own.unlink()
    library.index(converted)
    assert library.remove(own) == 1
    assert [hit.recording for hit in library.search("walked").hits] == [str(converted)]


def test_recognised_words_get_the_names_of_a_log_without_words(indexed, library, own, tmp_path):
    transcribed(library, own, indexed[1])
    log = write_log(tmp_path / "notes.jsonl", [event for event in indexed[1] if event.type != "word"])
    for name in ("Lovelace", "Babbage"):
        append_to_log(log, [edits.name(read_log(log), "S2", name)])
        library.index(log)
        assert (speakers(library, "walked", speaker=name), speakers(library, "council")) == ([name], ["S1"])
    library.remove(log)
    assert speakers(library, "walked") == ["S2"]
    assert not re.search(b"ovelace|abbage", library.path.read_bytes())


def test_a_name_that_the_run_recognised_follows_a_renamed_person(indexed, library, tmp_path):
    library.enroll("John", demo(66, 73))
    start, *events = indexed[1]
    library.index(write_log(tmp_path / "notes.jsonl", [start, Speaker("S2", "recognised", "John"), *events]))
    library.rename("John", "Jon")
    assert speakers(library, "walked", speaker="Jon") == ["Jon"]


def test_find_leaves_out_the_words_of_someone_who_talks_at_the_same_time(indexed, library, tmp_path):
    library.enroll("John", demo(66, 73))
    start, *events = indexed[1]
    events = [replace(event, channel=1) if event.type in ("turn", "word") else event for event in events]
    aside = [Turn(99, 16, 17, "S3", None, 1, 2), Word(16, 17, " Mm-hm.", 2)]
    library.index(write_log(tmp_path / "both.jsonl", [start, *aside, *events]))
    library.index(write_log(tmp_path / "one channel.jsonl", [start, *aside]))
    text = " ".join(hit.text for hit in library.find("John").hits)
    assert ("I walked over" in text, "Mm-hm" in text) == (True, False)


def test_a_log_of_several_files_is_linked_to_each(tmp_path):
    tracks, talk = [tmp_path / f"track{n}.wav" for n in (1, 2, 3)], [(0, 7), (12, 20), (34, 40)]
    for path, (start, end), place in zip(tracks, talk, (0, 7, 15), strict=True):
        samples = np.zeros(21 * RATE)
        samples[place * RATE : (place + end - start) * RATE] = demo(start, end)
        soundfile.write(path, samples, RATE)
    (log := tmp_path / "logs" / "episode.jsonl").parent.mkdir()
    assert command("diarize", *tracks, "--together", "--log", log).returncode == 0
    append_to_log(log, [Word(1, 2, " Good morning.", 1), Word(8, 9, " I walked.", 2)])
    (library := Library()).index(log, *tracks[:2])
    assert command("recordings").stdout.splitlines()[-1].split()[2:5] == ["2", "of", "3"]
    library.enroll("John", demo(20, 26), demo(66, 73))
    hits = [*library.search("morning").hits, *library.search("walked").hits]
    assert [(hit.recording, hit.speaker) for hit in hits] == [(str(tracks[0]), "track1"), (str(tracks[1]), "John")]
    assert " ".join(hit.text for hit in library.find("John").hits).strip() == "I walked."
    assert playback.recording_of(library.path, hits[1]).paths == (tracks[1],)
    library.index(tracks[2])
    assert playback.recording_of(library.path, hits[1]).paths == tuple(tracks)
    assert (library.remove(tracks[1]), library.transcripts(), b"walked" in library.path.read_bytes()) == (2, [], False)


def test_a_log_is_not_linked_to_another_track_with_the_same_digest(indexed, library, tmp_path):
    """In older logs, tracks of one length that are silent in the middle share their digest."""
    start = replace(indexed[1][0], source="guest.wav")
    library.index(write_log(tmp_path / "guest.jsonl", [start, turn(1, 0, 0.5, "S1"), End(SECONDS, 0.5, 1, 1)]))
    assert [each.recordings for each in library.transcripts()] == [[]]


def test_a_live_log_is_played_from_the_recording_of_its_own_name(indexed, tmp_path):
    audio = Path(shutil.copy(indexed[0], tmp_path))
    (library := Library()).index(write_log(audio.with_suffix(".jsonl"), without_digest(indexed[1], "Microphone")))
    assert playback.recording_of(library.path, library.search("walked").hits[0]).paths == (audio,)


def test_truncated_and_damaged_audio_is_reported(tmp_path):
    soundfile.write(whole := tmp_path / "whole.flac", demo(0, 8), RATE)
    soundfile.write(cut := tmp_path / "cut.wav", demo(0, 8), RATE)
    cut.write_bytes(cut.read_bytes()[: 2 * 5 * RATE])
    ffmpeg("-i", whole, damaged := tmp_path / "damaged.m4a")
    content = bytearray(damaged.read_bytes())
    content[20_000:24_000] = np.random.default_rng(0).bytes(4000)
    damaged.write_bytes(content)
    assert [line.split(": ")[1] for line in command("index", tmp_path).stderr.splitlines()] == [
        f"{cut} is cut short",
        f"{damaged} is damaged in places",
    ]


@pytest.mark.parametrize("suffix", [".flac", ".mka"])
def test_the_stretch_to_play_is_the_same_with_and_without_seeking(indexed, tmp_path, suffix):
    ffmpeg("-i", indexed[0], "-c:a", "flac", path := tmp_path / f"meeting{suffix}")
    with AudioInput(path).open() as audio:
        assert playback._stretch(audio, 9, 12)[:, 0] == pytest.approx(demo(9, 12), abs=1e-4)


def test_a_hit_is_played_from_the_recording_beside_its_log(indexed, tmp_path):
    shutil.copy(indexed[0], tmp_path)
    Library().index(write_log(tmp_path / "notes.jsonl", indexed[1]))
    with Room() as room:
        recorder = room.start(
            "parec", "-d", "room.monitor", "--rate=16000", "--channels=1", "--latency-msec=50", stdout=subprocess.PIPE
        )
        recorder.stdout.read(2)
        assert room.start(COMMAND, "search", "walked", "--play").wait(60) == 0
        recorder.terminate()
        heard = np.frombuffer(recorder.stdout.read(), "<i2") / 2**15
    sentence = demo_samples()[round(12.56 * RATE) : round(14.11 * RATE)]
    assert np.sum(heard**2) == pytest.approx(np.sum(sentence**2), rel=0.25)
