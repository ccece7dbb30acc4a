"""`serve --transcribe`, on the demo's discussion."""

import json
import re
from pathlib import Path

import pytest
import soundfile

from online_indexer.runtime.bundled import bundled
from tests.server.browsing import listen, live_page
from tests.server.serving import encoded, of_type, packets, read, say, send, send_media, serving, start_call
from tests.support.whisper import whisper_folder

SPEECH, RATE = soundfile.read(bundled("demos/discussion.opus"), frames=12 * 16000, dtype="float32")
LIBRARY_ENDS = 7.13  # the second sentence ends with that word
SCRIPT = json.loads((Path(__file__).parents[2] / "demos" / "discussion.json").read_text())["segments"]


def spelled(texts):
    return re.findall("[a-z']+", " ".join(texts).lower())


@pytest.fixture(scope="module")
def transcribing():
    with serving("--transcribe", "--asr-model", whisper_folder(), "--language", "en") as running:
        yield running


def end_of(word, events):
    (end,) = [each["end"] for each in of_type(events, "word") if word in each["text"].lower()]
    return end


def test_words_come_and_keep_their_clock_after_a_resume(transcribing):
    path, cut = f"/v1/listen?rate={RATE}", round(3.1 * RATE)
    with transcribing.socket(path) as socket:
        send(socket, encoded(SPEECH[:cut]))
        say(socket, "snapshot")
        snapshot = read(socket, "snapshot")[-1]
        say(socket, "finish")
        assert end_of("morning", read(socket)) < 2
    with transcribing.socket(path) as socket:
        say(socket, "resume", data=snapshot["data"])
        send(socket, encoded(SPEECH[cut : round(7.3 * RATE)]))
        say(socket, "finish")
        events = read(socket)
    assert end_of("library", events) == pytest.approx(LIBRARY_ENDS, abs=0.5)
    assert events[-1]["type"] == "end"


def test_a_resumed_stream_gives_each_word_once(transcribing):
    """The first cut is within a word. At the second, words have been given and others are pending."""
    path, events, position, data = f"/v1/listen?rate={RATE}&flush_after=inf", [], 0, None
    for cut in (3.9, 6.2, 7.3):
        with transcribing.socket(path) as socket:
            if data:
                say(socket, "resume", data=data)
            send(socket, encoded(SPEECH[position : (position := round(cut * RATE))]))
            if cut == 6.2:
                events += read(socket, "word")
            say(socket, "snapshot" if cut < 7 else "finish")
            events += read(socket, "snapshot")
            data = events[-1].get("data")
    said = spelled(word["text"] for word in of_type(events, "word"))
    script = spelled(segment["text"] for segment in SCRIPT if segment["end"] < 7.3)
    misheard = [pair for pair in zip(said, script, strict=True) if pair[0] != pair[1]]
    assert len(misheard) <= 1, misheard  # the tiny model takes "lot" for "lock"


def test_the_last_words_come_with_a_flush_or_when_the_client_falls_silent(transcribing):
    with transcribing.socket(f"/v1/listen?rate={RATE}") as socket:
        send(socket, encoded(SPEECH[: round(3.1 * RATE)]))
        say(socket, "flush", id=1)
        assert end_of("morning", read(socket, "flushed")) < 2
        send(socket, encoded(SPEECH[round(3.1 * RATE) : round(7.3 * RATE)]))
        while "library" not in read(socket, "word")[-1]["text"].lower():
            pass


def test_a_calls_words_keep_their_clock_over_a_gap(transcribing):
    narrow = SPEECH[::2]
    media = packets("inbound", narrow[:24_800], at=1) + packets("inbound", narrow[24_800:58_400], at=13.1)
    with transcribing.socket("/v1/streams/CA1/events") as subscriber, transcribing.socket("/v1/twilio") as twilio:
        start_call(twilio, "1")
        send_media(twilio, media)
        events = read(subscriber)
    assert 2 < end_of("morning", events) < 3
    assert end_of("library", events) == pytest.approx(10 + LIBRARY_ENDS, abs=0.5)


def test_an_upload_gets_its_words(transcribing, tmp_path):
    soundfile.write(path := tmp_path / "talk.wav", SPEECH[: round(7.3 * RATE)], RATE)
    last = json.loads(transcribing.request("/v1/diarize", path.read_bytes()).text)["segments"][-1]
    assert ("library" in last["text"], last["speaker"]) == (True, "S1")


def test_the_page_shows_captions(transcribing, tmp_path):
    soundfile.write(path := tmp_path / "talk.wav", SPEECH, RATE)
    with live_page(transcribing, path) as page:
        listen(page)
        page.locator("#captions p", has_text="S1").filter(has_text="thank you").first.wait_for()
