"""tune, on two excerpts of the demo that stand for two corpora."""

import json
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import psutil
import pytest
import soundfile

from online_indexer.evaluation.corpus import find_recordings
from online_indexer.evaluation.folder import evaluate_folder
from online_indexer.evaluation.regression import Examples, fit_logistic
from online_indexer.evaluation.rttm import read_rttm
from online_indexer.evaluation.score import Result
from online_indexer.evaluation.trials import CachedRecording
from online_indexer.evaluation.tuner import tune
from online_indexer.roster.tuning import read_tuning, tuning_text
from online_indexer.runtime.bundled import bundled
from online_indexer.runtime.clock import FRAME_RATE, RATE
from tests.support.engines import demo_samples, loaded
from tests.support.speech import COMMAND, command, final_turns, refusal, until

EXCERPTS = {"calls": (0, 25), "meetings": (25, 50)}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    for corpus, (start, end) in EXCERPTS.items():
        (folder / corpus).mkdir()
        soundfile.write(folder / corpus / f"{corpus}.wav", demo_samples(end)[start * RATE :], RATE)
        spans = [(max(a, start), min(b, end), who) for a, b, who in read_rttm(bundled("demos/discussion.rttm"))]
        lines = (f"SPEAKER {corpus} 1 {a - start:.3f} {b - a:.3f} <NA> <NA> {who}\n" for a, b, who in spans if b > a)
        (folder / corpus / f"{corpus}.rttm").write_text("".join(lines))
    (folder / "calls" / "calls.uem").write_text("calls 1 2 22\n")
    return folder


def test_tune_prints_the_left_out_errors_and_writes_a_tuning(folder, tmp_path):
    output = tmp_path / "tuning.json"
    done = command("tune", folder, "--trials", 4, "-o", output)
    assert done.returncode == 0, done.stderr
    rows = re.findall(r"^ *(\w+)((?: +\d+\.\d){4}) *$", done.stdout, re.MULTILINE)
    table = {name: [float(figure) for figure in figures.split()] for name, figures in rows}
    assert list(table) == [*EXCERPTS, "Pooled"]
    start = sum(evaluate_folder(folder, engine=loaded("gmm")).values(), Result())
    assert table["Pooled"][:2] == pytest.approx([start.live.der, start.final.der], abs=0.5)
    assert (read_tuning(output, "gmm") == loaded("gmm").tuning) == ("the start is kept" in done.stdout)
    assert "S1" in command("replay", folder / "calls" / "calls.wav", "--speed", "max", "--tuning", output).stdout
    assert "already exists" in refusal("tune", folder, "-o", output)


def test_the_number_of_jobs_does_not_change_the_result(folder):
    recordings = find_recordings(folder)[0]
    alone, together = (tune(recordings, loaded("gmm"), latency=1.0, trials=2, jobs=jobs) for jobs in (1, 2))
    assert alone.tuning == together.tuning != loaded("gmm").tuning


def test_a_tuning_changes_the_answer(tmp_path):
    """One person pauses for a second, which only one of the tunings bridges."""
    samples = demo_samples(10).copy()
    samples[5 * RATE : 6 * RATE] = 0
    soundfile.write(tmp_path / "talk.wav", samples, RATE)

    def bridged(seconds):
        tuning, log = tmp_path / f"{seconds}.json", tmp_path / f"{seconds}.jsonl"
        tuning.write_text(tuning_text(replace(loaded("gmm").tuning, bridge_seconds=seconds), "gmm"))
        command("replay", tmp_path / "talk.wav", "--speed", "max", "--tuning", tuning, "--log", log)
        return any(turn["start"] < 5.5 < turn["end"] for turn in final_turns(log))

    assert (bridged(0.2), bridged(2)) == (False, True)


def test_one_recording_is_refused_and_leaves_no_file(folder, tmp_path):
    assert "two labelled recordings at least" in refusal("tune", folder / "calls", "-o", tmp_path / "tuning.json")
    assert not list(tmp_path.iterdir())


def record(**changes):
    return json.dumps({"format": 3, "engine": "gmm", "parameters": {}} | changes)


BROKEN = {
    "is not a tuning": record()[:-5],
    "newer format 4": record(format=4),
    "tunes the neural engine, not gmm": record(engine="neural"),
    "bridge_seconds must be a number from": tuning_text(
        replace(loaded("gmm").tuning, bridge_seconds=float("nan")), "gmm"
    ),
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_tuning_is_one_line(folder, tmp_path, cause):
    (tmp_path / "tuning.json").write_text(BROKEN[cause])
    assert cause in refusal("replay", folder / "calls" / "calls.wav", "--tuning", tmp_path / "tuning.json")


def test_the_tuners_frame_errors_are_those_of_score(folder):
    engine = loaded("gmm")
    results = evaluate_folder(folder, engine=engine)
    for recording in find_recordings(folder)[0]:
        outcome, result = CachedRecording(recording, engine, 1.0).outcome(engine.tuning), results[recording.name]
        errors = [side.missed + side.false_alarm + side.confusion for side in (result.live, result.final)]
        seconds = [frames / FRAME_RATE for frames in outcome[:3]]
        assert seconds == pytest.approx([result.final.speech, *errors], abs=0.05)
        assert outcome.miscounted == result.miscounted


def test_a_truncated_recording_is_not_tuned_on(folder, tmp_path):
    cut = shutil.copytree(folder, tmp_path / "cut") / "calls" / "calls.wav"
    cut.write_bytes(cut.read_bytes()[:50_000])
    assert "calls.wav, as the audio stops before" in refusal("tune", tmp_path / "cut", "-o", tmp_path / "tuning.json")


@pytest.mark.parametrize("name", ["tune", "evaluate"])
def test_a_failure_among_several_jobs_is_one_line(folder, tmp_path, name):
    broken = shutil.copytree(folder, tmp_path / "broken", ignore=shutil.ignore_patterns("*.uem"))
    (broken / "calls" / "calls.wav").write_text("This is not audio.")
    output = ["-o", tmp_path / "tuning.json"] if name == "tune" else []
    assert "calls.wav" in refusal(name, broken, "--jobs", 2, *output)


def test_a_recording_without_labelled_speech_is_not_tuned_on(folder, tmp_path):
    (shutil.copytree(folder, tmp_path / "empty") / "meetings" / "meetings.rttm").write_text("")
    assert "meetings.wav, as its labels hold no" in refusal("tune", tmp_path / "empty", "-o", tmp_path / "tuning.json")


def test_the_start_stays_if_only_the_left_out_recording_has_examples():
    some = Examples(np.array([[1.0, -1.0], [1.0, 1.0]]), np.array([0.0, 1.0]), np.ones(2))
    none = Examples(*(part[:0] for part in some))
    assert fit_logistic([some, none], np.array([0.0, 1.0]), (0.5, -0.5)) == (0.5, -0.5)
    assert fit_logistic([some, none], np.array([1.0, 0.0]), (0.5, -0.5))[1] > 0


@pytest.fixture
def running(folder, tmp_path):
    """A long run, and its two workers once they have started."""
    words = [COMMAND, "tune", folder, "--trials", "10000", "--jobs", "2", "-o", tmp_path / "tuning.json"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:

        def workers():
            busy = [child for child in psutil.Process(process.pid).children() if child.cpu_times().user > 1]
            return len(busy) == 2 and busy

        try:
            yield process, until(workers)
        finally:
            process.kill()


def test_sigterm_ends_the_workers_quietly(running, tmp_path):
    process, workers = running
    process.terminate()
    assert (process.communicate(timeout=60)[1], process.returncode) == ("", 143)
    assert not any(worker.is_running() for worker in workers)
    assert not list(tmp_path.iterdir())


def test_a_killed_worker_is_one_line(running):
    process, workers = running
    workers[0].kill()
    (line,) = process.communicate(timeout=60)[1].splitlines()
    assert ("give fewer --jobs" in line, process.returncode) == (True, 1)
