"""Whisper tiny on real and synthetic speech."""

import json
import re
import threading
from difflib import SequenceMatcher
from functools import partial
from itertools import groupby, pairwise

import numpy as np
import onnxruntime
import pytest
import soundfile

from online_indexer import Indexer
from online_indexer.batch.diarizing import transcribe_recording
from online_indexer.batch.recording import AudioInput
from online_indexer.evaluation.rttm import read_rttm
from online_indexer.events import End, Gap, Unrecognised, Word
from online_indexer.live.summary import languages_remark
from online_indexer.output import exports
from online_indexer.output.log import read_log
from online_indexer.output.timeline import Timeline
from online_indexer.output.transcript import spoken_words, text_of
from online_indexer.runtime.clock import RATE
from online_indexer.runtime.errors import IndexerError
from online_indexer.streaming import Stream
from online_indexer.words import WordOptions
from online_indexer.words.recogniser import Recogniser
from online_indexer.words.recording import transcribe_blocks
from online_indexer.words.streaming import STEP_SECONDS
from tests.support import scenes
from tests.support.meetings import START, assert_refused, turn, write_log
from tests.support.scenes import DEMO, SENTENCES, missing, speech, spelt
from tests.support.speech import command, ffmpeg, until
from tests.support.whisper import whisper_folder


def tiny(language=None, vocabulary=None):
    return Recogniser(WordOptions(str(whisper_folder()), language, vocabulary))


@pytest.fixture(scope="module")
def recogniser():
    return tiny("en")


def transcribed(samples, timeline, recogniser):
    return Timeline([*timeline.turns, *transcribe_blocks([samples], RATE, timeline, timeline.turns, recogniser)])


def likeness(words, start, end):
    """From 0 to 1, to the demo's script between two times."""
    script = " ".join(each["text"] for each in SENTENCES if start <= each["start"] and each["end"] <= end)
    return SequenceMatcher(None, spelt(script), spelt(text_of(words)), autojunk=False).ratio()


def assert_says(text, script):
    """Whisper tiny mishears a few words, but no phrase may be missing or added."""
    assert abs(len(spelt(text)) - len(spelt(script))) <= 1, text
    assert missing(text, script) <= len(spelt(script)) / 5, text


def voice(shared, name, seconds):
    (folder,) = (shared / "audio" / "voices").glob(f"*/{name}")
    samples = np.concatenate([soundfile.read(path, dtype="float32")[0] for path in sorted(folder.glob("*.opus"))])
    return samples[: round(seconds * RATE)]


def test_transcribe_puts_the_words_under_their_speakers(tmp_path):
    spans = read_rttm(DEMO.with_suffix(".rttm"))[:6]
    end = spans[-1].end + 0.2
    log = write_log(tmp_path / "a.jsonl", [START, *(turn(id, *s) for id, s in enumerate(spans)), End(end, 0, 3, 6)])
    assert command("transcribe", log, DEMO, "--asr-model", whisper_folder()).stderr == ""
    words = spoken_words(read_log(log))
    assert likeness(words, 0, end) > 0.88
    assert [speaker for speaker, _ in groupby(word.speaker for word in words)] == [span.speaker for span in spans]


def test_transcribe_refuses_what_it_cannot_use(recogniser, tmp_path):
    log = write_log(tmp_path / "a.jsonl", [START, End(600, 0, 0, 0)])
    assert_refused(command("transcribe", log, DEMO), "ends at 1:25 but the log at 10:00")
    with pytest.raises(IndexerError, match="not a faster-whisper model"):
        Recogniser(WordOptions(str(tmp_path)))
    with pytest.raises(IndexerError, match="there is no model"):
        Recogniser(WordOptions(str(tmp_path / "missing")))
    for language in ("English", "yue"):
        with pytest.raises(IndexerError, match=f"does not know the language {language}"):
            tiny(language)
    with pytest.raises(IndexerError, match="--vocabulary is too long"):
        tiny(vocabulary="Ada Lovelace, " * 100)


def test_telemetry_is_turned_off_in_the_way_that_windows_needs(monkeypatch):
    calls = []
    monkeypatch.setattr(onnxruntime, "disable_telemetry_events", lambda: calls.append(True))
    tiny()
    assert calls


@pytest.mark.parametrize("name", ["music-piano", "music-jazz_guitar", "music-vibe-ace", "traffic-hum"])
def test_music_and_hum_give_no_words_even_under_a_turn(recogniser, shared, name):
    recording = AudioInput(shared / "audio" / "noise" / f"{name}.opus")
    timeline = Timeline(transcribe_recording(recording, Timeline([turn(1, 0, 28, "S1")]), recogniser).events)
    assert timeline.words == []
    assert sum(mark.end - mark.start for mark in timeline.unrecognised) == pytest.approx(28, abs=0.1)


def test_transcribe_says_how_much_speech_it_did_not_recognise(tmp_path):
    soundfile.write(audio := tmp_path / "a.wav", np.random.default_rng(0).normal(0, 0.01, 4 * RATE), RATE)
    log = write_log(tmp_path / "a.jsonl", [START, turn(1, 1, 3, "S1"), End(4, 2, 1, 1)])
    done = command("transcribe", log, audio, "--force", "--asr-model", whisper_folder(), "--language", "en")
    assert done.stdout == f"Added 0 words to {log}\n2.0 s of speech were not recognised, in 1 place\n"
    assert read_log(log).unrecognised == [Unrecognised(1, 3)]


def test_quiet_speech_is_heard_but_silence_and_gaps_are_not(recogniser):
    timeline = Timeline([Gap(43.1, 47.2, "paused"), End(52.2, 0, 0, 0)])
    words = transcribed(np.concatenate([np.zeros(40 * RATE), speech(0, 20) / 100]), timeline, recogniser).words
    assert text_of(words).startswith("Good morning")
    assert "Friday" in words[-1].text
    assert words[0].start > 40.3
    assert not [word for word in words if 43.6 < word.start < 46.7]


@pytest.mark.parametrize(
    "build",
    [partial(scenes.roll_call, 4), scenes.quiet_talker, scenes.crosstalk],
    ids=["roll call", "quiet talker", "crosstalk"],
)
def test_each_speaker_keeps_their_words_in_a_hard_scene(recogniser, build):
    scene = build()
    words = spoken_words(transcribed(scene.samples, scene.timeline, recogniser))
    for speaker in ("S1", "S2"):
        assert_says(text_of(word for word in words if word.speaker == speaker), scene.script(speaker))


def test_a_french_guest_is_not_translated_and_keeps_whole_words(shared):
    samples = np.concatenate([speech(0, 12.4), voice(shared, "commonvoice-182", 15)])
    timeline = transcribed(samples, Timeline([turn(1, 0.7, 12.1, "S1"), turn(2, 12.4, 27.4, "S2")]), tiny())
    assert {(word.start > 12.2, word.language) for word in timeline.words} == {(False, "en"), (True, "fr")}
    assert any("'" in word.text[2:] for word in timeline.words if word.language == "fr")
    assert all(word.text.startswith(" ") for word in timeline.words)
    assert json.loads(exports.whisperx(timeline))["language"] == "en"
    assert re.fullmatch(r"Languages: en \(\d+ words\), fr \(\d+ words\)", languages_remark(timeline.words))


@pytest.mark.parametrize(("language", "name", "end"), [("th", "commonvoice-167", 19), ("ta", "commonvoice-330", 7.6)])
def test_scripts_that_take_many_tokens_keep_their_last_words(shared, language, name, end):
    words = transcribed(voice(shared, name, end), Timeline([End(end, 0, 0, 0)]), tiny(language)).words
    assert words[0].start < 1
    assert words[-1].end > end - 1
    assert not text_of(words).isascii()


def test_the_vocabulary_gives_names_and_terms_their_spelling(tmp_path):
    sentence = "flite=text='Yesterday Ada Lovelace asked Katherine about R C mess.':voice=slt"
    ffmpeg("-f", "lavfi", "-i", sentence, audio := tmp_path / "a.wav")
    words = "--transcribe", "--asr-model", whisper_folder(), "--vocabulary", "Ada Lovelace,RC-MES,  Kathryn"
    assert "Ada Lovelace asked Kathryn about RC-MES." in command("diarize", audio, *words).stdout


def test_a_monologue_s_words_come_once_and_soon_and_all_after_a_flush():
    words, waits = [], []
    with Stream(Indexer(), tiny()) as stream:
        for block in np.split(speech(0, 12.1), np.arange(1, 7) * round(STEP_SECONDS * RATE)):
            new = stream.push(block)
            until(lambda: stream.transcriber.backlog < 1)
            words += (new := [event for event in new + stream.poll() if isinstance(event, Word)])
            waits += [stream.indexer.received - word.end for word in new]
        assert len(waits) > 28
        assert max(waits) < 3.5  # seconds of audio, which leaves the rest of five for decoding
        assert words[-1].end <= stream.words_until < 11.5
        events = stream.flush()
        until(lambda: events.extend(stream.poll()) or stream.words_until == 12.1)
    words += [event for event in events if isinstance(event, Word)]
    assert likeness(words, 0, 12.1) > 0.9
    assert "Friday" in words[-1].text
    assert all(first.end <= second.start for first, second in pairwise(words))


def test_streams_share_a_model_fall_behind_without_blocking_and_catch_up(recogniser, monkeypatch):
    gate, recognise = threading.Event(), recogniser.recognise
    monkeypatch.setattr(recogniser, "recognise", lambda *arguments: gate.wait(60) and recognise(*arguments))
    with Stream(Indexer(), recogniser) as first, Stream(Indexer(), recogniser) as second:
        events = [event for block in np.array_split(speech(0, 12.4), 100) for event in first.push(block)]
        events += second.push(speech(0, 3.1)) + second.skip(96.9, "paused") + second.push(speech(12.4, 14.3))
        assert not [event for event in events + first.finish() + second.finish() if event.type == "word"]
        assert first.transcriber.behind
        assert (first.last_words(timeout=0), first.done) == ([], False)
        gate.set()
        assert likeness(first.last_words(60), 0, 12.4) > 0.9
        assert (first.transcriber.behind, first.done) == (False, True)
        words = second.last_words(60)
    later = [word for word in words if word.start > 3.1]
    assert likeness(later, 12.4, 14.3) > 0.75
    assert 100 <= later[0].start < later[-1].end < 102


def test_a_live_call_s_words_have_their_channels(recogniser):
    scene = scenes.scene([scenes.Line(0, "S1", 1), scenes.Line(3, "S2", 2), scenes.Line(6, "S1", 1)], pause=-0.4)
    with Stream(Indexer(channel_mode="separate"), recogniser) as stream:
        timeline = Timeline(stream.push(scene.samples) + stream.finish() + stream.last_words(60))
    for channel in (1, 2):
        text = text_of(word for word in timeline.words if word.channel == channel)
        assert_says(text, scene.script(f"S{channel}"))


def test_a_failure_in_the_thread_is_raised_at_the_end(recogniser, monkeypatch):
    monkeypatch.setattr(recogniser, "speech", lambda samples: 1 / 0)
    with Stream(Indexer(), recogniser) as stream:
        stream.push(speech(0, 3))
        with pytest.raises(ZeroDivisionError):
            stream.last_words(60)
