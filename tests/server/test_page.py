import json
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from online_indexer.events import Label, Speaker, Turn, Unrecognised, Word
from online_indexer.output.log import read_log, to_line
from online_indexer.output.names import distinct_names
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
    asked = next(place for place, frame in enumerate(before) if isinstance(frame, str))
    heard = b"".join(frame for frame in before[:asked] + after if isinstance(frame, bytes))
    start, *events, _ = events_in(log)
    assert events == [each for each in indexed(heard, start["settings"]["sample_rate"]) if each["type"] != "label"]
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
        status(page, "The server is lost")
        page.get_by_role("button", name="Stop").click()
        assert turns_in(events_in(downloaded(page, "log", tmp_path)))
        page.get_by_role("button", name="Download the report").click()
        status(page, "cannot be reached")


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
def scripted(server, sound):
    """The page, and a function that says events to it in the server's place."""
    with live_page(server, sound) as page:
        sockets = []

        def connect(socket):
            sockets.append(socket)
            socket.on_message(lambda message: message == '{"type":"finish"}' and socket.close(code=1000))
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
