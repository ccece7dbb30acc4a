"""Words in a live run."""

import re
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile

from online_indexer.audio.file import AudioFile
from online_indexer.audio.replay import Replay
from online_indexer.audio.source import PAUSED, Loss
from online_indexer.events import End, Label, Speaker, Status, Turn, Unrecognised, Word
from online_indexer.indexer import Indexer
from online_indexer.live.dashboard.screen import screen
from online_indexer.live.dashboard.state import State
from online_indexer.live.outputs import Destinations, Outputs
from online_indexer.live.plain import PlainLines
from online_indexer.live.session import Session
from online_indexer.live.summary import summary
from online_indexer.output.log import read_log
from online_indexer.runtime.bundled import bundled
from online_indexer.streaming import Stream
from online_indexer.words.recogniser import Recognised
from tests.conftest import require_extra
from tests.support.meetings import said, turn
from tests.support.speech import command, events_in, excerpt, refusal
from tests.support.whisper import whisper_folder

DEMO = bundled("demos/discussion.opus")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_replay_logs_words_and_says_them_under_their_speaker():
    samples, rate = soundfile.read(DEMO, frames=12 * 16_000)
    sides = np.stack([samples, np.roll(samples, 5 * rate) / 20], axis=1)
    soundfile.write("loud.wav", (4 * sides / np.abs(samples).max()).clip(-1, 1), rate)
    words = "--transcribe", "--asr-model", whisper_folder(), "--language", "en"
    done = command("replay", "loud.wav", "--speed", "max", "--log", "log", *words)
    assert done.returncode == 0, done.stderr
    captions = re.findall(r"(?m)^ +[\d.]+ +[\d.]+  S\d: (.*)", done.stdout)
    logged = "".join(word["text"] for word in events_in(Path("log"), "word"))
    assert sorted(" ".join(captions).split()) == sorted(logged.split())  # the two channels' lines alternate
    assert any("behind the library" in caption for caption in captions)
    assert events_in(Path("log"))[-1]["type"] == "end"


def test_bad_word_options_leave_no_files():
    require_extra("words")
    assert "go with --transcribe" in refusal("replay", DEMO, "--language", "en", "--log", "log")
    assert "no model" in refusal("replay", DEMO, "--transcribe", "--asr-model", "./none", "--log", "log")
    assert not Path("log").exists()


class Gated:
    """A recogniser that hears one word in each window, once it is let."""

    languages = ("en",)

    def __init__(self, error=None):
        self.let, self._error = threading.Event(), error

    def speech(self, samples):
        return [(0, len(samples) / 16_000)]

    def recognise(self, samples, *_):
        assert self.let.wait(30)
        if self._error:
            raise self._error
        return Recognised([Word(0.1, len(samples) / 16_000, " word.")], True, False, 0.0, 0.0)


def run_with(recogniser, audio, patient=True):
    """Everything is heard before any word may be. Returns the failure, the warnings and the labels by then."""
    state, warnings = State("talk", "gmm", 1.0), []
    with AudioFile(excerpt(Path("empty.wav"), DEMO, seconds=0.1)) as file:
        source = Replay(file, None)
        with Outputs(Destinations(Path("log")), source) as outputs, Stream(Indexer(), recogniser) as stream:
            session = Session(stream, source, outputs, state, warnings.append)
            for each in audio:
                session.step(each)
            labels = list(state.labels)
            if patient:
                recogniser.let.set()
            failure = session.run(lambda: setattr(source, "stopped", not patient))
            recogniser.let.set()
    return failure, warnings, labels


def speech(seconds):
    return soundfile.read(DEMO, frames=seconds * 16_000, dtype="float32", always_2d=True)[0]


def unrecognised_seconds():
    return sum(mark.end - mark.start for mark in read_log("log").unrecognised)


def test_slow_words_delay_no_label_and_keep_their_times_over_a_gap():
    failure, warnings, labels = run_with(Gated(), [speech(8), Loss(20 * 16_000, PAUSED), speech(8)])
    words = read_log("log").words
    assert failure is None
    assert labels[-1].end > 33
    assert sum("falling behind" in warning for warning in warnings) == 1
    assert all(word.end <= 8.01 or word.start >= 28 for word in words)
    assert words[-1].end == pytest.approx(36.1, abs=0.02)


def test_stopping_again_gives_up_the_wait_for_words_and_keeps_the_turns():
    failure, warnings, _ = run_with(Gated(), [speech(8)], patient=False)
    assert "Ctrl-C gives them up" in warnings[-1]
    assert "the last words are missing, as asked" in str(failure)
    assert unrecognised_seconds() == pytest.approx(read_log("log").end.speech, abs=0.05)
    assert read_log("log").end.turns


def test_failed_recognition_costs_no_turn():
    failure, _, _ = run_with(Gated(RuntimeError("out of memory")), [speech(8)])
    assert "recognition failed (out of memory)" in str(failure)
    assert unrecognised_seconds() == pytest.approx(read_log("log").end.speech, abs=0.05)
    assert read_log("log").end.turns


def test_a_sentence_is_said_once_it_is_over_by_the_labels_if_it_has_no_turn_yet():
    state = State("talk", "gmm", 1.0)
    plain = PlainLines(1.0, state)

    def after(time, *events):
        state.apply(events)
        return [line[21:] for line in plain.after(events, time).splitlines() if ":" in line]

    assert after(4, turn(1, 0, 3, "S1", "Ada"), *said(0, 3, "Good morning. Shall we")) == ["S1 Ada: Good morning."]
    assert after(5.5, Label(3.5, 4.5, "S2", False), *said(3, 3.4, "start?"), *said(3.6, 4.4, "Yes. And")) == [
        "S1 Ada: Shall we start?",
        "S2: Yes.",
    ]
    assert after(8) == ["S2: And"]
    assert after(9, *said(8, 9, "so"), End(9, 3, 1, 1)) == ["Unknown: so"]


def test_each_channel_s_sentences_are_said_whole_and_so_is_what_has_no_words():
    state = State("talk", "gmm", 1.0, transcribing=True)
    plain = PlainLines(1.0, state)

    def after(time, channel, words, *events):
        state.apply(events := [*events, *(replace(word, channel=channel) for word in words)])
        return [line[21:] for line in plain.after(events, time).splitlines()]

    turns = Turn(1, 0, 9, "S1", None, 1, 1), Turn(2, 0, 9, "S2", None, 1, 2)
    state.apply(turns)
    assert after(4, 1, said(0, 2, "Shall we")) + after(4, 2, said(1, 3, "Not yet.")) == ["S2: Not yet."]
    assert after(5, 1, said(2, 2.5, "start?"), Unrecognised(4, 9, 2)) == ["[not recognised]", "S1: Shall we start?"]
    pane = "".join(part.text for line in screen(state, 120, 40) for part in line)
    assert re.search(r"S2  [^│]*\[not recognised\]", pane)
    assert "5.0 s of speech were not recognised" in str(summary(state.timeline, []).renderables[-1])


@pytest.mark.parametrize("size", [(80, 24), (120, 40), (40, 14)])
def test_the_dashboard_keeps_the_latest_words_under_their_name(size):
    state = State("talk", "gmm", 1.0, transcribing=True)
    state.apply([turn(1, 0, 40, "S1"), *said(0, 40, "on and " * 120 + "[b]done."), Speaker("S1", "named", "Ada")])
    state.apply([turn(2, 41, 43, "S2"), *(Word(41 + n / 2, 41.5 + n / 2, text) for n, text in enumerate("你好吗"))])
    state.observe(43, Status())
    state.observe_words(12)
    pane = "\n".join("".join(part.text for part in line) for line in screen(state, *size)).partition("─ Words")[2]
    assert re.search(r"(?s)12 s behind.*Ada  [^\n]*(on|done).*S2   你好吗", pane)
    assert "[b]done." in pane
