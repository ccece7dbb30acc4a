import base64
import io
import re

import numpy as np
import pytest
import soundfile
import soxr
from playwright.sync_api import expect
from scipy.signal import correlate

from online_indexer.events import End, Gap
from online_indexer.runtime.bundled import bundled
from tests.support.meetings import AWKWARD_NAMES, START, assert_refused, long_meeting, named, turn
from tests.support.recordings import recording_of
from tests.support.speech import command

DEMO = bundled("demos/discussion.opus")
MEETING = [
    START,
    turn(1, 0, 4, "S1"),
    turn(2, 4, 9, "S1"),
    turn(3, 10, 11, "S2", "Ada"),
    turn(4, 12, 15, "S1"),
    turn(5, 16, 21, "S3"),
    Gap(21, 22, "paused"),
    turn(6, 22, 24, "S2", "Ada"),
    End(25, 20, 3, 5),
]


def rows(page, table):
    return [" ".join(row.split()) for row in page.locator(f"#{table} tbody tr").all_inner_texts()]


def embedded(path):
    mp3 = base64.b64decode(re.search('id="soundtrack">(.*)</script>', path.read_text(encoding="utf-8"))[1])
    return soundfile.read(io.BytesIO(mp3))


def test_the_figures(show):
    page = show(MEETING, "--read-only")
    assert page.locator("#figures dd").all_inner_texts() == ["25.0 s", "20.0 s", "3", "5"]
    assert rows(page, "shares") == ["S1 60% 12.0 s 2 6.0 s", "S3 25% 5.0 s 1 5.0 s", "Ada 15% 3.0 s 2 1.5 s"]
    assert rows(page, "longest")[:2] == ["S1 9.0 s 0:00", "S3 5.0 s 0:16"]
    assert rows(page, "successions") == ["S1 – 1 1", "S3 0 – 1", "Ada 1 0 –"]
    expect(page.locator(".notice")).to_have_text(re.compile("1.0 s of audio was lost.*0:21 to 0:22: paused"))
    expect(page.locator("#play")).to_be_hidden()
    assert "planning.flac" in page.content()
    assert page.locator("#log").count() == 0


def test_a_turn_is_drawn_at_its_time_beside_its_speaker(show):
    page = show(MEETING)
    track, drawn = page.locator("#track").bounding_box(), page.locator("#turn-5").bounding_box()
    name = page.locator("#names div", has_text="S3").bounding_box()
    assert (drawn["x"] - track["x"]) / track["width"] == pytest.approx(16 / 25, abs=0.002)
    assert drawn["width"] / track["width"] == pytest.approx(5 / 25, abs=0.002)
    assert name["y"] < drawn["y"] < drawn["y"] + drawn["height"] < name["y"] + name["height"]


def test_everything_by_keyboard(show):
    page = show(MEETING)
    page.focus("#merge")
    steps = ["Tab", "Tab", "Tab", "ArrowRight", "ArrowUp", "End", "ArrowDown", "ArrowDown", "ArrowLeft", "Home"]
    visited = []
    for key in steps:
        page.keyboard.press(key)
        visited.append(page.evaluate("document.activeElement.id").removeprefix("turn-"))
    assert visited == ["zoom-out", "zoom-in", "1", "3", "4", "6", "5", "5", "4", "1"]
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#chosen")).to_have_text("S3, 0:16 to 0:21 (5.0 s)")


def test_three_hours_can_be_zoomed_down_to_a_turn(show):
    events = long_meeting(3 * 3600, speakers=14, mean_turn=2)
    page = show(events)
    assert page.locator(".turn").count() == events[-1].turns > 4000
    assert len(rows(page, "successions")) == 12
    for key in ["ArrowRight", "End", *"+" * 10]:
        page.keyboard.press(key)
    last = page.locator(f"#turn-{events[-2].id}")
    expect(last).to_be_in_viewport()
    assert last.bounding_box()["width"] > 20
    expect(page.locator("#axis .tick").last).to_have_text(re.compile(r"^(2:59:5|3:00:0)"))


def test_names_stay_text(show):
    names = [*AWKWARD_NAMES, '"><img src=x>', "</script>"]
    page = show([*named(names)[:-1], Gap(1, 2, '"><img src=y>')])
    assert page.locator("#names div").all_inner_texts() == names
    assert page.locator("#shares .who").all_inner_texts() == names
    page.locator(".turn").nth(len(names) - 2).click()
    expect(page.locator("#chosen")).to_contain_text(names[-2])
    assert page.locator("img").count() == 0


def test_a_run_killed_before_anyone_spoke(show):
    page = show([START], "--audio", DEMO)
    page.keyboard.press("ArrowRight")
    page.keyboard.press("+")
    expect(page.locator(".notice")).to_contain_text(
        [re.compile("cannot tell whether"), re.compile("without a clean end")]
    )


def test_a_click_plays_the_turn_and_no_more(show, tmp_path):
    page = show(MEETING, "--audio", recording_of(MEETING, tmp_path / "a.wav"))
    audio = page.locator("audio")
    audio.evaluate("(audio) => { audio.onplaying = () => { audio.began = audio.currentTime; }; }")
    page.click("#turn-3")
    expect(page.locator("#playhead")).to_be_visible()
    expect(audio).to_have_js_property("paused", True, timeout=20_000)
    start, end = audio.evaluate("(audio) => [audio.began, audio.currentTime]")
    assert 10 <= start < 11 <= end < 14

    page.keyboard.press("Home")
    page.keyboard.press("Enter")
    expect(page.locator("#play")).to_have_text("Pause")
    page.keyboard.press("Escape")
    expect(page.locator("#play")).to_have_text("Play")
    assert audio.evaluate("(audio) => audio.currentTime") < 9


def test_the_page_holds_the_sound_of_the_logged_part_only(make, tmp_path):
    speech, rate = soundfile.read(recording_of(MEETING, tmp_path / "a.wav", seconds=30))
    left = soxr.resample(speech, rate, 44_100)
    soundfile.write(tmp_path / "inverted.wav", np.stack([left, -left], axis=1), 44_100)
    assert make(MEETING, "--audio", tmp_path / "inverted.wav").stderr == ""

    heard, heard_rate = embedded(tmp_path / "a.html")
    assert len(heard) / heard_rate == pytest.approx(25, abs=0.2)
    said = speech[16 * rate : 19 * rate]
    likeness = np.abs(correlate(heard, said, "valid")) / (said @ said)
    assert likeness.max() > 0.8
    assert likeness.argmax() / rate == pytest.approx(16, abs=0.1)


def test_the_page_is_private(make, tmp_path):
    make(MEETING)
    assert (tmp_path / "a.html").stat().st_mode & 0o777 == 0o600


def test_refusals_leave_no_page(make, tmp_path):
    assert_refused(make(MEETING, "--audio", tmp_path / "missing.wav"), "missing.wav")
    assert_refused(make([START, End(600, 0, 0, 0)], "--audio", DEMO), "ends at 1:25 but the log at 10:00")
    assert_refused(make([START, End(13 * 3600, 0, 0, 0)], "--audio", DEMO), "at most 12 hours")
    assert_refused(command("report", tmp_path / "monday.jsonl", tmp_path / "a.wav"), ".html")
    assert [path.name for path in tmp_path.iterdir()] == ["monday.jsonl"]
    (tmp_path / "a.html").write_text("mine")
    assert_refused(make(MEETING), "already exists")
    assert (tmp_path / "a.html").read_text() == "mine"


def test_a_log_without_turns_claims_no_more_than_it_knows(show):
    for events, notice in [
        ([Gap(0, 30, "paused"), End(30, 0, 0, 0)], "No audio was heard"),
        ([Gap(0, 10, "paused"), End(30, 0, 0, 0)], "No speech was found in the 0:20 that was heard"),
    ]:
        expect(show([START, *events]).locator(".notice").first).to_contain_text(notice)


def test_a_run_that_was_cut_short_says_so(show, tmp_path):
    page = show([*MEETING[:-1], End(25, 20, 3, 5, "the disk is full")])
    expect(page.locator(".notice").first).to_have_text("The run was cut short at 0:25: the disk is full.")
    expect(page.locator("dt").first).to_have_text("Length, cut short")
    page = show(MEETING, "--audio", recording_of(MEETING, tmp_path / "a.wav", seconds=40))
    expect(page.locator(".notice").first).to_contain_text("The recording goes on after 0:25")


def test_a_turn_after_the_recording_s_end_plays_nothing(show, tmp_path):
    page = show(MEETING, "--audio", recording_of(MEETING, tmp_path / "a.wav", seconds=21))
    page.click("#turn-6")
    expect(page.locator("#chosen")).to_have_text("The recording ends at 0:21, before this.")
    expect(page.locator("audio")).to_have_js_property("paused", True)


def test_an_interjection_does_not_take_the_floor(show):
    page = show([START, turn(1, 0, 10, "S1"), turn(2, 3, 4, "S2"), turn(3, 11, 15, "S3"), End(15, 15, 3, 3)])
    assert rows(page, "successions") == ["S1 – 1 0", "S3 0 – 0", "S2 0 0 –"]


@pytest.mark.parametrize(("media", "width"), [("screen", 1280), ("screen", 360), ("print", 700)])
def test_nothing_is_cut_off(show, media, width):
    page = show(named([f"Maximiliane Featherstonehaugh-Cholmondeley {number}" for number in range(24)]))
    page.keyboard.press("+")
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(media=media)
    overflowing = """(all) => all.filter((each) => each.scrollWidth > each.clientWidth + 1).map((each) => each.id)"""
    assert page.locator("html, section, table, th, .who").evaluate_all(overflowing) == []
    ticks = page.locator(".tick:visible")
    assert ticks.count() >= 2
    if media == "print":
        assert (ticks.first.inner_text(), ticks.last.inner_text()) == ("0:00", "1:00")
        assert page.locator("#track").bounding_box()["width"] < width
    colours = page.locator(".turn").evaluate_all("(all) => all.map((each) => getComputedStyle(each).backgroundColor)")
    assert len(set(colours)) == 24


def test_play_keeps_to_the_chosen_turn_also_after_a_pause(show, tmp_path):
    page = show(MEETING, "--audio", recording_of(MEETING, tmp_path / "a.wav"))
    audio = page.locator("audio")
    for key in ["ArrowRight"] * 3:
        page.keyboard.press(key)
    audio.evaluate("(audio) => audio.addEventListener('playing', () => audio.pause(), { once: true })")
    page.click("#play")
    page.wait_for_function("() => { const a = document.querySelector('audio'); return a.paused && a.currentTime; }")
    assert 12 <= audio.evaluate("(audio) => audio.currentTime") < 14
    page.click("#play")
    expect(page.locator("#play")).to_have_text("Pause")
    expect(page.locator("#play")).to_have_text("Play", timeout=20_000)
    assert 15 <= audio.evaluate("(audio) => audio.currentTime") < 17


def test_going_to_a_time_and_following_the_playhead(show, tmp_path):
    events = long_meeting(60, speakers=3, mean_turn=3)
    page = show(events, "--audio", recording_of(events, tmp_path / "a.wav"))
    for key in ["+", "+", "t", *"9:99", "Enter"]:
        page.keyboard.press(key)
    expect(page.locator("#chosen")).to_contain_text("Give a time from 0:00 to 1:0")
    page.fill("#time", "0:14.5")
    page.keyboard.press("Enter")
    assert page.locator("#view").evaluate("(view) => view.scrollLeft") == 0
    page.keyboard.press("p")
    page.wait_for_function("() => document.getElementById('view').scrollLeft > 500")
    expect(page.locator("#playhead")).to_be_in_viewport()
    assert 14.5 < page.locator("audio").evaluate("(audio) => audio.currentTime") < 25


def test_a_page_with_the_wrong_recording_says_so(show, make, tmp_path):
    soundfile.write(silence := tmp_path / "silence.wav", np.zeros(25 * 16_000), 16_000)
    assert_refused(make(MEETING, "--audio", silence), "--force")
    page = show(MEETING, "--audio", silence, "--force")
    expect(page.locator(".notice").first).to_contain_text("may not be the one that this log was made of: it has only")
    page = show(MEETING, "--audio", recording_of(MEETING, tmp_path / "a.wav"), "--force")
    expect(page.get_by_text("may not be")).to_have_count(0)


def test_the_speed_holds_from_the_first_play_and_has_keys(show, tmp_path):
    page = show(MEETING, "--audio", recording_of(MEETING, tmp_path / "a.wav"))
    page.get_by_label("Playback speed").select_option("1.5")
    page.click("#turn-1")
    page.wait_for_function("() => document.querySelector('audio').currentTime > 0.2")
    expect(page.locator("audio")).to_have_js_property("playbackRate", 1.5)
    for key in ">>><":
        page.keyboard.press(key)
    expect(page.locator("audio")).to_have_js_property("playbackRate", 2)
    expect(page.locator("#chosen")).to_have_text("Speed: 2×")
