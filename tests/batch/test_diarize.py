"""The diarize command."""

import json
import os
import pty
import shutil
import struct
import subprocess
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import soundfile

from online_indexer import IndexerError, Library, diarize, read_log
from online_indexer.audio.file import TRUNCATED, AudioFile
from online_indexer.batch.diarizing import diarize_recording
from online_indexer.batch.recording import AudioInput
from online_indexer.batch.results import Places, places_in
from online_indexer.output import exports
from online_indexer.output.minutes import caveats
from online_indexer.runtime.clock import RATE
from tests.support.engines import demo_samples, loaded
from tests.support.speech import COMMAND, command, events_in, ffmpeg, refusal
from tests.support.whisper import whisper_folder


def save(path, start=7, end=19):
    """The demo's second speaker begins at 12.6 s."""
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, demo_samples()[start * RATE : end * RATE], RATE)
    return path


def files_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def test_the_log_and_the_rttm_hold_pythons_answer_and_name_no_folder(tmp_path):
    talk, log, rttm = save(tmp_path / "Zoë talks.wav"), tmp_path / "a.jsonl", tmp_path / "a.rttm"
    tuning = shutil.copy(Path(__file__).parents[2] / "models" / "tuning-gmm.json", tmp_path)
    done = command("diarize", talk, "--log", log, "--rttm", rttm, "--tuning", tuning, "--speakers", 2)
    assert (done.returncode, done.stderr) == (0, "")
    assert "2 speakers" in done.stdout
    timeline = read_log(log)
    assert timeline.turns == diarize(talk, loaded("gmm"), speakers=2).turns
    assert rttm.read_text() == exports.rttm(timeline, talk.stem)
    assert (timeline.start.source, timeline.start.settings["source_duration"]) == (talk.name, 12)
    assert timeline.end.duration == 12
    assert tmp_path.name not in log.read_text()
    assert log.stat().st_mode & 0o777 == 0o600
    assert command("report", log, tmp_path / "a.html").returncode == 0
    assert "already exists" in refusal("diarize", talk, "--log", tmp_path / "new.jsonl", "--rttm", rttm)
    assert not (tmp_path / "new.jsonl").exists()


def test_the_turns_of_one_channel_are_printed_with_the_librarys_names(tmp_path):
    john = demo_samples()[13 * RATE : 26 * RATE]
    Library().enroll("John", john)
    soundfile.write(path := tmp_path / "call.wav", np.stack([0 * john, john], axis=1), RATE)
    start, _, *who = command("diarize", path, "--channel", 2).stdout.splitlines()[0].split()
    assert (float(start) < 1, who) == (True, ["S1", "John"])
    assert command("diarize", path, "--anonymous").stdout.splitlines()[0].endswith("  S1")
    silent = command("diarize", path, "--channel", 1)
    assert (silent.returncode, silent.stdout, "holds no speech" in silent.stderr) == (0, "", True)


def test_a_folder_is_resumed_past_a_bad_file_and_nothing_is_overwritten(tmp_path):
    audio, out = tmp_path / "audio", tmp_path / "out"
    first, _ = save(audio / "a.v2.wav", 1, 4), save(audio / "old" / "b.flac", 13, 16)
    (audio / "bad.wav").write_text("no audio")
    done = command("diarize", audio, first, "--out", out)
    assert (done.returncode, done.stdout) == (1, f"Diarized 2 recordings into {out}; 0 done before, 1 failed\n")
    assert "bad.wav" in done.stderr
    assert files_in(out) == ["a.v2.jsonl", "a.v2.rttm", "old/b.jsonl", "old/b.rttm"]

    (audio / "bad.wav").unlink()
    log, rttm = (out / "a.v2.jsonl").read_text(), (out / "a.v2.rttm").read_text()
    (out / "a.v2.rttm").unlink()  # as after a kill between the two
    (out / "old" / "b.jsonl").unlink()
    done = command("diarize", audio, "--out", out)
    assert (done.returncode, done.stdout) == (0, f"Diarized 1 recording into {out}; 1 done before, 0 failed\n")
    assert (out / "a.v2.rttm").read_text() == rttm

    save(first, 5, 8)
    done = command("diarize", audio, "--out", out, "--speakers", 2)
    changed, chosen = done.stderr.splitlines()
    assert (done.returncode, "as it is now" in changed, "another choice of --speakers" in chosen) == (1, True, True)
    assert (out / "a.v2.jsonl").read_text() == log


def test_a_result_appears_whole_or_not_at_all(tmp_path, monkeypatch):
    places, events = Places.named(Path("a.wav"), tmp_path / "a"), diarize(demo_samples(4), loaded("gmm")).turns
    places.rttm.write_text("someone's reference")
    with pytest.raises(IndexerError, match="already exists"):
        places.write(events)
    assert (files_in(tmp_path), places.rttm.read_text()) == (["a.rttm"], "someone's reference")
    places.rttm.unlink()

    def full_disk(_):
        assert not places.log.exists()
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(IndexerError, match=r"a\.jsonl \(No space"):
        places.write(events)
    assert list(tmp_path.iterdir()) == []


def test_recordings_of_one_name_get_results_of_their_own(tmp_path):
    for name in ("mon/take.wav", "tue/Take.wav", "mon/b.wav", "mon/b.mp3", "tue/c.wav"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    logs = [places.log.as_posix() for places in places_in(Path(), [tmp_path / "mon", tmp_path / "tue"])]
    assert logs == ["b.mp3.jsonl", "b.wav.jsonl", "mon/take.jsonl", "tue/Take.jsonl", "c.jsonl"]


def test_a_finished_log_keeps_its_name_when_a_namesake_comes_or_goes(tmp_path):
    audio, out = tmp_path / "audio", tmp_path / "out"
    first = save(audio / "t.wav", 1, 3)
    command("diarize", audio, "--out", out)
    save(audio / "t.flac", 13, 15)
    assert "1 done before, 0 failed" in command("diarize", audio, "--out", out).stdout
    assert files_in(out) == ["t.flac.jsonl", "t.flac.rttm", "t.jsonl", "t.rttm"]
    first.unlink()
    assert [places.log for places in places_in(out, [audio])] == [out / "t.flac.jsonl"]


def test_a_folders_videos_are_taken_and_its_pipes_and_strangers_are_named(tmp_path):
    talk = save(tmp_path / "talk.wav", 1, 2)
    (audio := tmp_path / "audio").mkdir()
    for suffix in ("avi", "ts", "m4v", "wmv"):
        ffmpeg("-i", talk, *["-f", "mp4"] * (suffix == "m4v"), audio / f"{suffix}.{suffix}")
    os.mkfifo(audio / "pipe.wav")
    for name in ("take.xyz", "notes.txt", ".DS_Store"):
        (audio / name).touch()
    done = command("diarize", audio, "--out", tmp_path / "out")
    assert "Diarized 4 recordings" in done.stdout
    stranger, pipe = done.stderr.splitlines()
    assert (f"passed over {audio / 'take.xyz'}, as" in stranger, "pipe.wav is a pipe" in pipe) == (True, True)


def test_any_change_of_the_audio_the_tuning_or_the_mixing_outdates_a_log(tmp_path):
    samples = np.zeros((4 * 96_000, 2))  # so large that its start lies outside the middle megabyte
    samples[:100] = 0.1
    soundfile.write(talk := tmp_path / "talk.wav", samples, 96_000)
    tuning = Path(shutil.copy(Path(__file__).parents[2] / "models" / "tuning-gmm.json", tmp_path))
    words = "diarize", talk, "--out", tmp_path / "out", "--tuning", tuning
    assert command(*words, "--mono").returncode == 0
    assert "another choice of --mono" in command(*words).stderr
    tuning.write_text(json.dumps(json.loads(tuning.read_text())))
    assert "the file of --tuning has changed" in command(*words, "--mono").stderr
    soundfile.write(talk, 0 * samples, 96_000)
    assert "as it is now" in command(*words, "--mono").stderr


def test_a_wav_of_25_hours_is_refused_from_its_header(tmp_path, monkeypatch):
    size = 25 * 3600 * 8000
    with (path := tmp_path / "long.wav").open("wb") as file:
        layout = "<4sI4s4sIHHIIHH4sI"
        file.write(struct.pack(layout, b"RIFF", size + 36, b"WAVE", b"fmt ", 16, 1, 1, 8000, 8000, 1, 8, b"data", size))
        file.truncate(44 + size)  # a hole, which takes no room
    monkeypatch.setattr(AudioFile, "blocks", lambda *_, **__: pytest.fail("the audio was read"))
    with pytest.raises(IndexerError, match="over 24 hours"):
        diarize(path, engine := loaded("gmm"))
    with pytest.raises(IndexerError, match="over 24 hours"):
        diarize_recording(AudioInput(path), engine, engine.settings)


def test_local_cores_and_a_dask_cluster_give_identical_results(tmp_path):
    from distributed import LocalCluster

    talks = [save(tmp_path / "audio" / f"{start}.wav", start, start + 6) for start in (1, 10)]
    assert command("diarize", "audio", "--out", "jobs", "--jobs", 2, cwd=tmp_path).returncode == 0
    with LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        done = command("diarize", "audio", "--out", "dask", "--scheduler", cluster.scheduler_address, cwd=tmp_path)
        assert (done.returncode, done.stderr) == (0, "")
        assert cluster.scheduler.n_tasks >= 2
    for talk in talks:
        jobs, dask = (read_log(tmp_path / out / f"{talk.stem}.jsonl").turns for out in ("jobs", "dask"))
        assert jobs == dask == diarize(talk, loaded("gmm")).turns


def test_words_are_logged_and_printed(tmp_path):
    talk, words = save(tmp_path / "talk.wav", 0, 6), ("--transcribe", "--asr-model", whisper_folder(), "--language")
    assert "does not know the language" in refusal("diarize", talk, *words, "elvish")
    assert command("diarize", talk, "--out", tmp_path, *words, "en").returncode == 0
    said = "".join(word["text"] for word in events_in(tmp_path / "talk.jsonl", "word")).split()
    assert len(said) > 8
    assert events_in(tmp_path / "talk.jsonl", "transcript")[0]["source"] == "whisper-tiny"
    assert f"S1: {said[0]}" in command("diarize", talk, *words, "en").stdout


def test_truncated_audio_is_reported_in_the_log_and_by_transcribe(tmp_path):
    talk, log = save(tmp_path / "talk.wav", 0, 12), tmp_path / "talk.jsonl"
    talk.write_bytes(talk.read_bytes()[: talk.stat().st_size // 4])
    assert TRUNCATED in command("diarize", talk, "--log", log).stderr
    assert events_in(log, "end")[0]["cut_short"] == diarize(talk).end.cut_short == TRUNCATED
    assert f"Not all of the recording could be read: {TRUNCATED}." in caveats(read_log(log))
    assert TRUNCATED in command("transcribe", log, talk, "--asr-model", whisper_folder(), "--language", "en").stderr


def test_a_terminal_shows_progress_and_a_file_that_is_cut_short(tmp_path):
    talk = save(tmp_path / "talk.flac")
    talk.write_bytes(talk.read_bytes()[:-40_000])
    screen, errors = pty.openpty()
    shown, words = b"", [COMMAND, "diarize", talk]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=errors, env=os.environ | {"TERM": "xterm"}) as run:
        os.close(errors)
        with suppress(OSError):  # how Linux says that the other end has closed
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert (run.returncode, b"Diarizing" in shown, b"100%" in shown, b"short" in shown) == (0, True, True, True)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["absent.wav", "--log", "a.jsonl"], "cannot read absent.wav"),
        (["a.wav", "b.wav"], "add --out FOLDER"),
        (["a.wav", "--out", "out", "--log", "a.jsonl"], "leave out --log"),
        (["a.wav", "b.wav", "--together", "--out", "out"], "--together is for one recording"),
        (["a.wav", "./a.wav", "--together"], "given twice"),
        ([".", "--together"], "takes the tracks themselves"),
        (["a.wav", "--log", "a", "--rttm", "./a"], "the same file"),
        (["a.wav", "--language", "en"], "go with --transcribe"),
        ([".", "--out", "out"], "nothing to diarize"),
        (["a.wav", "--library", "nowhere"], "no library at"),
    ],
)
def test_a_refusal_leaves_nothing(tmp_path, words, cause):
    assert cause in refusal("diarize", *words, cwd=tmp_path)
    assert list(tmp_path.iterdir()) == []
