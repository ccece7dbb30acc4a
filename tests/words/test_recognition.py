import json
import re
import threading
from difflib import SequenceMatcher
from itertools import groupby, pairwise
from pathlib import Path

import numpy as np
import pytest
import soundfile

from online_indexer import Indexer
from online_indexer.batch.diarizing import AudioInput, transcribe_recording
from online_indexer.evaluation.rttm import read_rttm
from online_indexer.events import End, Gap
from online_indexer.output.log import read_log
from online_indexer.output.timeline import Timeline
from online_indexer.output.transcript import spoken_words
from online_indexer.runtime.clock import RATE
from online_indexer.runtime.errors import IndexerError
from online_indexer.streaming import Stream
from online_indexer.words import WordOptions
from online_indexer.words.decoder import Decoder
from online_indexer.words.recogniser import Recogniser
from online_indexer.words.recording import transcribe_blocks
from online_indexer.words.streaming import STEP_SECONDS
from tests.support.meetings import START, assert_refused, turn, write_log
from tests.support.speech import command
from tests.support.whisper import whisper_folder

DEMO = Path(__file__).parents[2] / "demos" / "discussion.opus"
SENTENCES = json.loads(DEMO.with_suffix(".json").read_text())["segments"]


@pytest.fixture(scope="module")
def recogniser():
    return Recogniser(WordOptions(str(whisper_folder())))


def speech(start, end):
    return soundfile.read(DEMO, dtype="float32", start=round(start * RATE), stop=round(end * RATE))[0]


def likeness(words, start, end):
    """From 0 to 1, to the demo's script between two times."""
    script = " ".join(each["text"] for each in SENTENCES if start <= each["start"] and each["end"] <= end)
    texts = (script, "".join(word.text for word in words))
    return SequenceMatcher(None, *(re.findall(r"\w+", text.lower()) for text in texts), autojunk=False).ratio()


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
    with pytest.raises(IndexerError, match="does not know the language English"):
        Recogniser(WordOptions(str(whisper_folder()), "English"))


@pytest.mark.parametrize("name", ["music-piano", "music-jazz_guitar", "music-vibe-ace", "traffic-hum"])
def test_music_and_hum_give_no_words_even_under_a_turn(recogniser, shared, name):
    timeline = Timeline([turn(1, 0, 30, "S1")])
    assert (
        transcribe_recording(AudioInput(shared / "audio" / "noise" / f"{name}.opus"), timeline, recogniser).events[1:]
        == []
    )


def test_quiet_speech_is_heard_but_silence_and_gaps_are_not(recogniser):
    timeline = Timeline([Gap(43.1, 47.2, "paused"), End(52.2, 0, 0, 0)])
    words = transcribe_blocks([np.zeros(40 * RATE, np.float32), speech(0, 20) / 100], RATE, timeline, recogniser)
    assert "".join(word.text for word in words).startswith(" Good morning")
    assert "Friday" in words[-1].text
    assert words[0].start > 40.3
    assert not [word for word in words if 43.6 < word.start < 46.7]


def test_a_monologue_s_words_come_once_and_soon(recogniser):
    decoder, words, waits = Decoder(recogniser, None, beam=1), [], []
    for block in np.split(speech(0, 12.4), np.arange(1, 7) * round(STEP_SECONDS * RATE)):
        decoder.add(block)
        new = decoder.decode()
        decoder.settle_language()
        words += new
        waits += [decoder.end - word.end for word in new]
    assert len(waits) > 30
    assert max(waits) < 3.5  # seconds of audio, which leaves the rest of five for decoding
    words += decoder.flush()
    assert likeness(words, 0, 12.4) > 0.9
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


def test_a_failure_in_the_thread_is_raised_at_the_end(recogniser, monkeypatch):
    monkeypatch.setattr(recogniser, "speech", lambda samples: 1 / 0)
    with Stream(Indexer(), recogniser) as stream:
        stream.push(speech(0, 3))
        with pytest.raises(ZeroDivisionError):
            stream.last_words(60)
