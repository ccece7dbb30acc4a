"""`--engine classic`, in the commands that run it and in those that refuse it."""

import shutil
import signal
import sys
from pathlib import Path

import pytest

from online_indexer.cli import main
from online_indexer.events import Status
from online_indexer.live.dashboard.screen import screen
from online_indexer.live.dashboard.state import State
from online_indexer.output.log import read_log
from online_indexer.runtime.bundled import bundled
from tests.conftest import require
from tests.support.pulse import Room
from tests.support.speech import COMMAND, command, events_in, excerpt, final_turns, until
from tests.support.tmux import Terminal

DEMO = bundled("demos/discussion.opus")
CLASSIC = ("--engine", "classic")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_replay_writes_a_log_and_says_that_the_library_is_not_used():
    done = command("replay", excerpt(Path("talk.wav"), DEMO, seconds=26), *CLASSIC, "--speed", "max", "--log", "log")
    assert done.returncode == 0
    assert done.stderr == "online-indexer: nobody will be recognised: the classic engine does not use your library\n"
    timeline = read_log(Path("log"))
    assert (timeline.start.engine, timeline.start.settings["channel_mode"]) == ("classic", "mix")
    assert list(timeline.totals) == ["S1", "S2"]


def test_listen_resumes_from_a_checkpoint_and_knows_the_voice_again():
    log, runs = Path("log"), [(1, [*CLASSIC, "--log", "log", "--checkpoint"]), (49, ["--resume", "log"])]
    with Room() as room:
        for start, options in runs:
            (folder := Path(str(start))).mkdir()
            process = room.listen(folder, *options)
            until(lambda folder=folder: Path("log.checkpoint").exists() and events_in(folder / "events.jsonl"))
            room.play(excerpt(folder / "talk.wav", DEMO, start, seconds=7)).wait()
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 0
            assert "nobody will be recognised" in (folder / "err").read_text()
    timeline = read_log(log)
    resumed = timeline.gaps[-1].end
    assert timeline.start.engine == "classic"
    assert {turn.speaker for turn in timeline.turns} == {"S1"}
    assert timeline.turns[0].start < resumed < timeline.turns[-1].end


def test_the_dashboard_shows_the_method_and_takes_a_name(tmp_path_factory):
    require(shutil.which("tmux"), "needs tmux")
    log = Path("log").absolute()
    with Terminal(tmp_path_factory.mktemp("t")) as terminal:
        terminal.start(COMMAND, "demo", *CLASSIC, "--speed", "6", "--log", log)
        terminal.wait_for(lambda shown: "threshold 0.10" in shown and "score 0." in shown and "classic" in shown)
        terminal.wait_for(lambda _: events_in(log, "speaker"))
        terminal.type("pnAda")
        terminal.press("Enter")
        terminal.wait_for(" is Ada")
        terminal.type("q")
        terminal.wait_for("exit 0")
    assert "Ada" in {turn["name"] for turn in final_turns(log)}


def test_the_dashboard_shows_the_newest_clusters_of_the_pool():
    state = State("talk", "classic", latency=1.0)
    state.observe(5, Status(5, 0.3, 0.1, (0.25, 0.75, *[0.1] * 14)))
    lines = ["".join(part.text for part in line) for line in screen(state, 120, 40)]
    (pool,) = [line for line in lines if "pool" in line]
    assert pool.index("25%") < pool.index("75%")
    assert {len(line) for line in lines if line.startswith("│")} == {120}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["diarize", DEMO], "cannot diarize"),
        (["diarize", DEMO, "--out", "results"], "cannot diarize"),
        (["evaluate", ".", "--offline"], "cannot diarize"),
        (["tune", "."], "cannot be tuned"),
        (["serve"], "cannot serve"),
        (["index", DEMO], "cannot work with a library"),
        (["enroll", "Ada", DEMO], "cannot work with a library"),
        (["find", "Ada"], "cannot work with a library"),
        (["recurring"], "cannot work with a library"),
        (["voices", "refresh"], "cannot work with a library"),
        (["replay", DEMO, "--enroll", "--library", "new.sqlite"], "cannot enrol"),
        (["demo", "--library", "people.sqlite", "--log", "log"], "cannot recognise"),
        (["demo", "--speakers", "3"], "only keep to a maximum"),
        (["demo", "--tuning", "own.json"], "not classic"),
        (["demo", "--segmenter", "own.onnx"], "not classic"),
    ],
)
def test_what_it_cannot_do_is_refused_in_one_line(words, message, monkeypatch, capfd):
    monkeypatch.setattr(sys, "argv", ["online-indexer", *map(str, words), *CLASSIC])
    with pytest.raises(SystemExit) as stopped:
        main()
    out, error = capfd.readouterr()
    (line,) = error.splitlines()
    assert stopped.value.code and not out
    assert message in line and "classic" in line
    assert not list(Path().iterdir())
