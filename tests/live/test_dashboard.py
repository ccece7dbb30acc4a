import io
import os
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len
from rich.console import Console

from online_indexer.events import End, Gap, Label, Speaker, Status, Turn, Word
from online_indexer.live.dashboard.painter import Painter
from online_indexer.live.dashboard.screen import screen
from online_indexer.live.dashboard.state import State
from online_indexer.live.level import Level
from online_indexer.live.plain import PlainLines
from online_indexer.live.summary import summary

NAMES = ["=1+1", "<script>", "[bold]", "Zoë O'Neil", "李 雷"]


def meeting(speakers=3, turns=6, seconds=4):
    """Speakers who take turns in order."""
    state = State("meeting.flac", "gmm", latency=1.0, keys=True)
    for number in range(turns):
        start, speaker = number * seconds, f"S{number % speakers + 1}"
        state.apply([Label(start + step, start + step + 1, speaker, False) for step in range(seconds)])
        state.apply([Turn(number, start, start + seconds, speaker, None, 0.9)])
        state.observe(start + seconds, Status(start + seconds, 150 if number % 2 else 40, 120, (0.6,)))
    return state


def shown(state, width=80, height=24):
    return ["".join(segment.text for segment in line) for line in screen(state, width, height)]


def text(state, *size):
    return "\n".join(shown(state, *size))


def lane(state, name):
    (line,) = [line for line in shown(state) if line[4:].startswith(name + " ") and line.startswith("│")]
    return line


def test_a_glance_tells_everything_without_colour():
    state = meeting()
    state.levels = [Level(-23.4)]
    for fact in ("▶ S3 is speaking · 0:04", "-23 dB", "keeping up", "score 150, threshold 120", "60%", "q quit"):
        assert fact in text(state)
    assert lane(state, "S1").split()[-4:-1] == ["0:08", "33%", "2"]
    assert lane(state, "S1").index("▇") < lane(state, "S2").index("▇") < lane(state, "S3").index("▇")
    latest = shown(state)[[("Latest turns" in line) for line in shown(state)].index(True) + 1]
    assert latest.replace("━", "").split()[1:6] == ["0:20", "S3", "4.0", "s", "90%"]


def test_lanes_scroll_and_totals_stay():
    state = meeting()
    state.observe(100, Status())
    assert "▇" not in lane(state, "S1")
    assert "0:08" in lane(state, "S1")
    assert "nobody is speaking" in text(state)


def test_a_guess_looks_like_one():
    state = meeting()
    state.apply([Label(24, 27, "S4", True)])
    state.observe(28, Status())
    assert "S4? provisional" in text(state)
    assert "░" in lane(state, "S4?")
    assert "is speaking" not in text(state)
    state.apply([Turn(6, 24, 27, "S1", None, 0.7), Label(27, 28, "S1", False)])
    assert "S4" not in text(state)


def test_a_name_is_doubtful_everywhere_until_a_label_is_sure_of_it():
    state = State("meeting.flac", "gmm", latency=1.0, transcribing=True)
    lines = PlainLines(1.0, state)

    def says(start, provisional):
        label = Label(start, start + 2, "S1", provisional, name=None if provisional else "Ada")
        events = [label, Turn(start, start, start + 2, "S1", "Ada", 0.6), Word(start, start + 1, f" At {start}.")]
        state.apply(events)
        state.observe(start + 3)
        return [line[21:] for line in lines.after(events, start + 20).splitlines()]

    state.apply([Speaker("S1", "recognised", "Ada")])
    assert says(1, provisional=True) == ["S1 Ada?: At 1.", "S1 Ada?"]
    for place in ("Ada? provisional", "▶ Ada?", "0:01  Ada?", "Ada?  At 1."):
        assert place in text(state, 120, 30)
    assert says(10, provisional=False) == ["S1 Ada: At 10.", "S1 Ada"]
    for place in ("▶ Ada is speaking", "0:10  Ada ", "0:01  Ada?"):
        assert place in text(state, 120, 30)


@pytest.mark.parametrize("count", [2, 8])
def test_each_source_has_a_level_and_the_banner_says_which_one_speaks(count):
    state = meeting()
    state.levels = [Level(-10.0 * number, label=f"input {number}") for number in range(1, count + 1)]
    state.apply([Label(24, 25, "S1", False, channel=2)])
    lines = shown(state)
    assert all(f"input {row}" in lines[row + 1] and f"-{row}0 dB" in lines[row + 1] for row in range(1, count + 1))
    assert text(state).count("input 2") == 2
    assert "q quit" in lines[-1]


def test_two_people_can_speak_at_once():
    state = meeting()
    state.apply([Label(23, 24, "S1", False)])
    assert "▶ S1" in shown(state)[2]
    assert "▶ S3" in shown(state)[2]


def test_a_relabelled_turn_is_marked_for_a_while():
    state = meeting()
    state.apply([Turn(4, 16, 20, "S1", None, 0.8)])
    assert "▚" in lane(state, "S1")
    assert "was S2" in text(state)
    assert lane(state, "S2").count("▇") < lane(state, "S3").count("▇")
    state.observe(45, Status())
    assert "▚" not in lane(state, "S1")


def test_a_merge_removes_a_lane_and_says_so():
    state = meeting()
    state.apply([Speaker("S3", "merged", into="S1"), Turn(2, 8, 12, "S1", None, 1), Turn(5, 20, 24, "S1", None, 1)])
    assert "S3 and S1 are one voice" in text(state)
    assert "▶ S1 is speaking" in text(state)
    assert "67%" in lane(state, "S1")
    assert not any(line[4:].startswith("S3") for line in shown(state))


def test_a_gap_in_one_channel_is_not_drawn_for_the_other():
    state = meeting()
    state.apply([Label(24, 25, "S1", False, channel=1), Label(24, 25, "S2", False, channel=2), Gap(26, 30, "lost", 2)])
    state.observe(30)
    assert ("╳" in lane(state, "S1"), "╳" in lane(state, "S2")) == (False, True)


def test_faults_are_visible():
    state = meeting()
    state.apply([Gap(24, 30, "paused")])
    state.observe(30, Status())
    state.backlog, state.trouble = 2.5, "Lost the device"
    assert "╳" in lane(state, "S1")
    assert "2.5 s behind" in text(state)
    assert "! Lost the device" in shown(state)[-1]


@pytest.mark.parametrize("name", NAMES)
def test_names_stay_text(name):
    state = meeting()
    state.apply([Speaker("S3", "named", name)])
    assert f"▶ {name} is speaking" in text(state)
    assert {cell_len(line) for line in shown(state)} == {80}
    console = Console(file=io.StringIO())
    console.print(summary(state.timeline, []))
    assert f"S3 {name}" in console.file.getvalue()


def test_a_name_or_a_file_cannot_command_the_terminal():
    state = meeting()
    state.source = "a\x1b[2J.wav"
    state.apply([named := Speaker("S3", "named", "\x1b]0;x\x07\nb")])
    assert "".join(shown(state)).isprintable()
    assert PlainLines(1).after([named], 0).removesuffix("\n").isprintable()


def test_twelve_speakers_fit_a_standard_terminal():
    state = meeting(speakers=12, turns=12)
    assert all("▇" in lane(state, f"S{number}") for number in range(1, 13))
    assert "Latest turns" in text(state)
    assert "pool" in text(state)


def test_of_too_many_speakers_the_latest_are_shown():
    state = meeting(speakers=50, turns=50)
    assert "latest 12 of 50" in text(state)
    assert "▶" in lane(state, "S50")


@settings(derandomize=True, max_examples=150, deadline=None)
@given(width=st.integers(1, 250), height=st.integers(1, 70), speakers=st.integers(1, 14), turns=st.integers(0, 20))
def test_any_size_is_filled_exactly(width, height, speakers, turns):
    state = meeting(speakers, turns)
    state.apply([Speaker("S1", "named", "李 雷" * 15)])
    assert [cell_len(line) for line in shown(state, width, height)] == [width] * height


def test_beside_the_timeline_the_state_does_not_grow():
    def size(state):
        return len(pickle.dumps({key: part for key, part in vars(state).items() if key not in ("lock", "timeline")}))

    assert size(meeting(turns=6000)) < 1.05 * size(meeting(turns=600))


def test_plain_lines_say_when_a_name_is_withdrawn():
    news = [Speaker("S1", "recognised", "Ada"), Speaker("S1", "recognised")]
    assert PlainLines(1).after(news, 0) == "S1 is Ada\nS1's name is withdrawn\n"


def test_plain_lines_say_a_turn_once_and_again_if_it_is_relabelled():
    lines = PlainLines(latency=1)
    assert lines.after([Turn(0, 0, 3, "S1", None, 1)], 4) == ""
    assert lines.after([Turn(0, 0, 6, "S1", None, 1)], 7) == ""
    assert lines.after([Turn(1, 6, 9, "S2", "Ada", 1)], 10).split() == ["0.00", "6.00", "S1"]
    assert lines.after([], 30).split() == ["6.00", "9.00", "S2", "Ada"]
    assert lines.after([Turn(0, 0, 6, "S1", None, 0.5)], 31) == ""
    assert lines.after([Turn(0, 0, 6, "S3", None, 1)], 32).strip().endswith("S3  corrected, was S1")
    assert lines.after([Turn(2, 31, 33, "S1", None, 1), End(33, 11, 3, 3)], 33).split() == ["31.00", "33.00", "S1"]


def test_a_part_of_a_printed_turn_that_goes_to_someone_else_is_marked_as_corrected():
    lines = PlainLines(latency=1)
    assert lines.after([Turn(0, 0, 12, "S1", None, 1)], 30).split() == ["0.00", "12.00", "S1"]
    split = [Turn(0, 0, 8, "S1", None, 1), Turn(1, 8, 12, "S2", None, 1)]
    assert lines.after(split, 31).strip() == "8.00     12.00  S2  corrected, was S1"
    overlap = Turn(2, 2, 4, "S3", None, 1)
    assert lines.after([overlap], 32).split() == ["2.00", "4.00", "S3"]


def test_it_is_drawn_where_only_the_standard_descriptors_tell_their_size(tmp_path, monkeypatch):
    def as_on_windows(descriptor):
        if descriptor > 2:
            raise ValueError("bad file descriptor")
        return os.terminal_size((100, 30))

    monkeypatch.setattr(os, "get_terminal_size", as_on_windows)
    with (tmp_path / "screen").open("w", encoding="utf-8") as file, Painter(meeting(), Console(file=file)):
        pass
    assert "meeting.flac" in (tmp_path / "screen").read_text(encoding="utf-8")
