import json
import re
import signal
from contextlib import contextmanager
from dataclasses import replace

import pytest
import soundfile
from playwright.sync_api import expect

from online_indexer.events import Label, Speaker, Turn, Unrecognised, Word
from online_indexer.output.log import read_log, to_line
from online_indexer.output.names import distinct_names
from online_indexer.runtime.bundled import bundled
from tests.server.browsing import downloaded, listen, live_page, status
from tests.server.serving import TOKEN, indexed, serving, turns_in
from tests.support.meetings import START, turn
from tests.support.speech import discussion, events_in

NAME = "<img src=x onerror=alert(1)> Ada"


@pytest.fixture
def sound(shared, tmp_path):
    return discussion(shared, tmp_path / "talk.wav")


def reach(page, seconds):
    page.wait_for_selector(f"#clock:text-matches('^0:({'|'.join(f'{s:02}' for s in range(seconds, 60))})$')")


def test_a_meeting_outlives_its_server_and_is_named_and_downloaded(sound, tmp_path):
    with serving() as first, live_page(first, sound) as page:
        connections = []

        def record(socket):
            connections.append(frames := [])
            socket.on("framesent", lambda frame: frames.append(frame))

        page.on("websocket", record)
        listen(page)
        page.get_by_role("button", name="S1").click()
        page.keyboard.type(NAME)
        page.keyboard.press("Enter")
        reach(page, 13)  # past the first snapshot
        first.process.kill()
        status(page, "The server is lost")
        assert page.locator("#lanes bdi").first.inner_text() == NAME
        assert page.locator("#lanes .track i").count()

        with serving(port=first.port):
            status(page, "Listening")
            reach(page, 22)
            page.get_by_role("button", name="Stop").click()
            log = downloaded(page, "log", tmp_path)
            report = downloaded(page, "report", tmp_path)
        shares = [int(text.rstrip("%")) for text in page.locator(".share b").all_inner_texts()]

    before, after = [frames for frames in connections if frames]
    assert json.loads(after[0])["type"] == "resume"
    asked = before.index('{"type":"snapshot"}')
    audio = b"".join(frame for frame in before[:asked] + after if isinstance(frame, bytes))
    start, *events, _ = events_in(log)
    unbroken = indexed(audio, start["settings"]["sample_rate"])
    assert (turns_in(events), events[-1]) == (turns_in(unbroken), unbroken[-1])
    for frames in (before, after):
        assert json.dumps({"type": "name", "speaker": "S1", "name": NAME, "wait": True}, separators=",:") in frames
    timeline = read_log(log)
    assert timeline.name_of("S1") == NAME
    assert len(shares) == len(timeline.totals) > 1
    talk = [totals.seconds for totals in timeline.totals.values()]
    assert shares == pytest.approx([100 * seconds / sum(talk) for seconds in talk], abs=1)
    assert "Ada" in report.read_text() and "<img src=x" not in report.read_text()


def test_a_token_is_asked_for_and_the_log_needs_no_server(sound, tmp_path):
    with serving(ONLINE_INDEXER_TOKEN=TOKEN) as server, live_page(server, sound) as page:
        status(page, "needs its token")
        for token, answer in (("wrong", "does not accept"), (TOKEN, "is right")):
            page.get_by_label("Token").fill(token)
            page.keyboard.press("Enter")
            status(page, answer)
        listen(page)
        page.locator(".track i:not(.unsettled)").first.wait_for()
        server.process.terminate()
        server.process.wait()
        status(page, "The server is lost")
        page.get_by_role("button", name="Stop").click()
        assert turns_in(events_in(downloaded(page, "log", tmp_path)))
        page.get_by_role("button", name="Download the report").click()
        status(page, "cannot be reached")
        for _ in range(2):  # so that a whole attempt to reconnect has failed since
            page.wait_for_event("websocket")
        expect(page.get_by_role("status")).to_contain_text("cannot be reached")
        with serving(port=server.port, ONLINE_INDEXER_TOKEN=TOKEN):
            status(page, "Stopped.")
            downloaded(page, "report", tmp_path)
            expect(page.get_by_role("status")).to_have_text("Stopped.")


def asks_before_leaving(page):
    return not page.evaluate("dispatchEvent(new Event('beforeunload', {cancelable: true}))")


def test_sound_that_no_server_takes_is_not_lost_in_silence(sound, tmp_path):
    """The server hangs, and then comes back with another tuning, which cannot resume."""
    tuning = json.loads(bundled("models/tuning-gmm.json").read_text())
    (other := tmp_path / "tuning.json").write_text(
        re.sub(r'("bridge_seconds": )[\d.]+', r"\g<1>0.77", json.dumps(tuning))
    )
    with serving() as first, live_page(first, sound) as page:
        frames = []
        page.on("websocket", lambda socket: socket.on("framesent", lambda frame: frames.append(frame)))
        with page.expect_websocket() as opened:
            listen(page)
        opened.value.wait_for_event("framereceived", lambda frame: frame.startswith('{"type": "snapshot"'))
        first.process.send_signal(signal.SIGSTOP)
        status(page, "The server is not answering")
        page.get_by_role("button", name="Stop").click()
        assert turns_in(events_in(downloaded(page, "log", tmp_path)))
        assert asks_before_leaving(page)
        unprocessed = b"".join(
            each for each in frames[frames.index('{"type":"snapshot"}') :] if isinstance(each, bytes)
        )
        first.process.kill()
        first.process.wait()
        with serving("--tuning", other, port=first.port):
            status(page, "The server ended the stream")
        status(page, "The sound from 0:10 on is not fully processed")
        assert asks_before_leaving(page)
        saved, _ = soundfile.read(downloaded(page, "unprocessed sound", tmp_path), dtype="int16")
        assert saved.tobytes() == unprocessed
        assert not asks_before_leaving(page)


def test_a_stream_that_begins_again_on_another_engine_says_so_in_its_log(server, sound, tmp_path):
    with live_page(server, sound) as page:
        starts = [START, replace(START, engine="hybrid", started_at="2031-01-01T00:00:00+00:00")]

        def connect(socket):
            socket.send(to_line(starts.pop(0)))
            if starts:
                socket.close(code=1012)
            socket.on_message(lambda frame: frame == '{"type":"finish"}' and socket.close(code=1000))

        page.route_web_socket("**/v1/listen*", connect)
        page.reload()
        page.get_by_role("button", name="Use the microphone").click()
        page.get_by_role("button", name="Stop").click()
        page.get_by_role("status").filter(has_text=re.compile(r"^Stopped\.$")).wait_for()
        start = events_in(downloaded(page, "log", tmp_path))[0]
        assert (start["engine"], start["started_at"]) == ("hybrid", START.started_at)


def test_the_microphone_and_the_tab_are_two_channels_and_one_outlives_the_other(server, tmp_path, sound):
    silent_tab = """
        navigator.mediaDevices.getDisplayMedia = async () => new AudioContext().createMediaStreamDestination().stream;
        const source = AudioContext.prototype.createMediaStreamSource;
        AudioContext.prototype.createMediaStreamSource = function (stream) {
          window.lastTrack = stream.getAudioTracks()[0];
          return source.call(this, stream);
        };"""
    with live_page(server, sound) as page:
        page.evaluate(f"() => {{ {silent_tab} }}")
        page.get_by_role("button", name="Share a tab").click()
        page.get_by_role("button", name="S1").wait_for()
        page.evaluate("lastTrack.stop(), lastTrack.dispatchEvent(new Event('ended'))")
        status(page, "The sound of the tab went away, and the other source goes on. Listening.")
        page.get_by_role("button", name="Stop").click()
        start, *events = events_in(downloaded(page, "log", tmp_path))
    assert (start["settings"]["channels"], start["settings"]["channel_mode"]) == (2, "separate")
    assert {turn["channel"] for turn in turns_in(events)} == {1}


def test_a_tab_is_not_offered_where_the_browser_shares_no_sound(server):
    with live_page(server) as page:
        expect(page.get_by_role("button", name="Share a tab")).to_be_visible()
        page.add_init_script("MediaDevices.prototype.getSupportedConstraints = () => ({ echoCancellation: true })")
        page.reload()
        expect(page.get_by_role("button", name="Share a tab")).to_be_hidden()


def test_a_tab_can_be_shared(server, sound):
    """Chromium stands a fake in for the tab, which plays the same file."""
    with live_page(server, sound, flags=["--use-fake-ui-for-media-stream"]) as page:
        page.get_by_label("with my microphone").uncheck()
        page.get_by_role("button", name="Share a tab").click()
        page.get_by_role("button", name="S1").wait_for()
        page.get_by_role("button", name="Stop").click()
        status(page, "Stopped")


def test_a_refused_microphone_is_explained_and_the_api_page_needs_no_network(server):
    with live_page(server) as page:
        page.get_by_role("button", name="Use the microphone").click()
        status(page, "The microphone was refused")
        page.get_by_role("link", name="The API").click()
        page.get_by_text("Whether the server is up").click()
        page.get_by_role("button", name="Try it out").click()
        page.get_by_role("button", name="Execute").click()
        page.locator(".live-responses-table", has_text='"ok"').wait_for()


@contextmanager
def scripted(server, sound, told=None):
    """The page, and a function that says events to it in the server's place."""
    with live_page(server, sound) as page:
        sockets = []

        def answer(socket, message):
            if message["type"] == "finish":
                socket.close(code=1000)
            elif message["type"] != "name":
                socket.send('{"type": "pong"}')
            elif told is not None:
                told.append((message["speaker"], message["name"]))

        def connect(socket):
            sockets.append(socket)
            socket.on_message(lambda frame: isinstance(frame, str) and answer(socket, json.loads(frame)))
            socket.send(to_line(START))

        page.route_web_socket("**/v1/listen*", connect)
        page.route("**/v1/status", lambda route: route.fulfill(json={"words": True, "accepting": True}))
        page.reload()
        listen(page)
        yield page, lambda *events: [sockets[-1].send(to_line(event)) for event in events]


def rename(page, speaker, name):
    page.get_by_title(f"Name {speaker}").click()
    page.get_by_role("textbox").fill(name)
    page.keyboard.press("Enter")


def test_no_name_is_lost_and_the_log_has_those_on_the_screen(server, sound, tmp_path):
    with scripted(server, sound) as (page, say):
        names = page.locator("#lanes bdi")
        say(turn(1, 0, 2, "S1", "Ada"), Speaker("S2", "recognised", "Bo"), Speaker("S2", "established"))
        say(turn(2, 2, 4, "S2"), turn(3, 4, 6, "S3"), turn(4, 6, 8, "S4"))
        expect(names).to_have_text(["Ada", "Bo", "S3", "S4"])
        rename(page, "S3", "ada")
        expect(names).to_have_text(["Ada", "Bo", "S4"])
        rename(page, "S1", "")
        expect(names).to_have_text(["Ada", "Bo", "S3", "S4"])
        rename(page, "S4", "C\u202ey")
        say(Speaker("S4", "merged", into="S3"), Speaker("S4", "established"), turn(5, 8, 9, "S4"))
        expect(names).to_have_text(["Ada", "Bo", "Cy", "S4"])
        rename(page, "S4", "Bo")
        page.get_by_role("button", name="Stop").click()
        log = downloaded(page, "log", tmp_path)
        assert names.all_inner_texts() == ["Ada", "Bo", "Cy"]
    assert distinct_names(read_log(log)) == {"S1": "Ada", "S2": "Bo", "S3": "Cy"}


def test_the_server_keeps_named_speakers_apart_and_a_name_can_still_be_taken_back(server, sound):
    with scripted(server, sound, told := []) as (page, say):
        names = page.locator("#lanes bdi")
        say(turn(1, 0, 2, "S1"), turn(2, 2, 4, "S2"), turn(3, 4, 6, "S3"))
        for speaker, name in (("S1", "Ada"), ("S2", "Bob"), ("S3", "ada")):
            rename(page, speaker, name)
        say(Speaker("S1", "named", "Ada"), turn(1, 0, 2, "S1", "Ada"), Speaker("S3", "named", "S3"))
        expect(names).to_have_text(["Ada", "Bob"])
        rename(page, "S1", "")
        expect(names).to_have_text(["S1", "Bob", "S3"])
    assert told == [("S1", "Ada"), ("S2", "Bob"), ("S3", "S3")]


def test_every_caption_can_be_read_the_newest_is_in_view_and_a_report_shows_progress(server, sound):
    with scripted(server, sound) as (page, say):
        page.set_viewport_size({"width": 900, "height": 600})
        for number in range(40):
            say(turn(number + 1, 10 * number, 10 * number + 10, f"S{number % 8 + 1}"))
            say(*(Word(second, second + 0.5, f" w{second}.") for second in range(10 * number, 10 * number + 10)))
        paragraphs = page.locator("#captions p")
        expect(paragraphs.last).to_contain_text("w399.")
        expect(paragraphs.last).to_be_in_viewport(ratio=0.99)
        paragraphs.first.scroll_into_view_if_needed()
        say(turn(41, 400, 410, "S1"), *(Word(400 + step / 9, 400.1 + step / 9, " furthermore") for step in range(60)))
        expect(paragraphs).to_have_count(41)
        expect(paragraphs.first).to_contain_text("w0.")
        expect(paragraphs.first).to_be_in_viewport(ratio=0.9)

        page.route("**/v1/report", lambda route: None)  # which never answers
        page.get_by_role("button", name="Stop").click()
        page.get_by_role("button", name="Download the report").click()
        expect(page.get_by_role("progressbar")).to_be_visible()
        expect(page.locator("#making")).to_contain_text("Making the report: 0:01")


def test_channels_doubts_and_unrecognised_speech_are_shown(server, sound):
    with scripted(server, sound) as (page, say):
        say(Label(0, 50, "S2", False, 0.99, "Bo", channel=2), Turn(1, 0, 55, "S1", "Ada", 0.9, channel=1))
        say(Word(1, 2, " Hello.", 1, "en"), Word(1.5, 2, " Salut.", 2, "fr"), Unrecognised(5, 9, channel=2))
        expect(page.locator("#captions p")).to_have_text(["Ada Hello.", "Bo Salut.", "Bo[not recognised]"])
        expect(page.locator(".doubtful")).to_have_count(0)
        say(Label(55, 56, "S1", True, 0.4, channel=1), Word(55, 56, " Maybe.", 1))
        expect(page.locator(".doubtful bdi")).to_have_text(["Ada", "Ada"])  # in the lanes and in the captions
        assert (
            page.locator(".doubtful bdi").first.evaluate("(name) => getComputedStyle(name, ':after').content") == '"?"'
        )
