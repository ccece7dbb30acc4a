"""Checkpoints, and going on with a log after a crash or a break."""

import json
import lzma
import signal
import time
from contextlib import suppress
from dataclasses import asdict
from datetime import datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from online_indexer.events import INTERRUPTED, Transcript
from online_indexer.indexer import Indexer
from online_indexer.live.checkpoint import Checkpoint
from online_indexer.live.controls import Controls
from online_indexer.live.dashboard.state import State
from online_indexer.live.outputs import Destinations, Outputs
from online_indexer.live.session import Session
from online_indexer.output import edits
from online_indexer.output.log import append_to_log, read_log
from online_indexer.output.transcript import spoken_words
from online_indexer.runtime.bundled import bundled
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.settings import Settings
from online_indexer.streaming import Stream
from tests.support.meetings import said
from tests.support.pulse import Room, main_speaker, place_of
from tests.support.speech import command, discussion, events_in, excerpt, final_turns, refusal, until

DEMO = bundled("demos/discussion.opus")  # one voice until 12 s, a second until 26 s, and a third from 34 to 46 s
DATA = Path(__file__).parents[1] / "data"
LOG, CHECKPOINT = Path("log"), Path("log.checkpoint")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(start, end, *, resume=False, crash=False, keys="", stale_from=None, record=None):
    """Hear a part of the demo, and then press some keys. Returns the time in the log at which the part began."""
    samples, rate = soundfile.read(DEMO, dtype="float32", always_2d=True, start=start * 16_000, stop=end * 16_000)
    stale = []

    def stream():
        for second in range(end - start):
            if start + second == stale_from:
                kept.save(state.timeline.start.started_at, last=True)
                stale.append(CHECKPOINT.read_bytes())
            yield samples[second * rate : (second + 1) * rate]
        for key in keys:
            controls.press(key)
        if crash:
            raise SystemExit

    facts = {"name": "room", "kind": "device", "sample_rate": rate, "channels": 1, "duration": None, "backlog": 0}
    source = SimpleNamespace(**facts, paused=False, stopped=False, trouble=None, parts=(), stream=stream)
    state = State("room", "gmm", 1.0)
    with Checkpoint(LOG) as kept:
        indexer = kept.restore(Settings(), None) if resume else kept.begin(Indexer())
        state.timeline = indexer.logged
        with (
            Outputs(Destinations(LOG, record=record), source, None, state.timeline.start) as outputs,
            suppress(SystemExit),
        ):
            session = Session(Stream(indexer), source, outputs, state, print, checkpoint=kept)
            controls = Controls(session, state)
            assert session.run() is None
    for content in stale:
        CHECKPOINT.write_bytes(content)
    return state.timeline.gaps[-1].end if resume else 0


def who(start, end):
    return main_speaker([asdict(turn) for turn in read_log(LOG).turns], start, end)


def assert_nothing_lost(before):
    """The old lines and turns stand, the last line of each turn is the machine's answer, and the end counts it."""
    assert LOG.read_bytes().startswith(before.content)
    timeline = read_log(LOG)
    turns = {turn.id: turn for turn in timeline.unedited().turns}
    assert all((turns[old.id].start, turns[old.id].end) == (old.start, old.end) for old in before.turns)
    assert all(
        turn.start >= before.turns[-1].end for turn in turns.values() if turn.id > max(t.id for t in before.turns)
    )
    lines = [json.loads(line) for line in LOG.read_text().splitlines() if line.endswith("}")]
    assert {line["id"]: line["speaker"] for line in lines if line["type"] == "turn"} == {
        turn.id: turn.speaker for turn in turns.values()
    }
    assert (timeline.end.turns, timeline.end.speakers) == (len(turns), len(timeline.unedited().totals))


def so_far():
    return SimpleNamespace(content=LOG.read_bytes(), turns=read_log(LOG).unedited().turns)


def test_a_checkpoint_changes_no_event():
    run(0, 30)
    command("replay", excerpt(Path("a.wav"), DEMO, seconds=30), "--speed", "max", "--log", "plain")
    assert [turn["speaker"] for turn in final_turns(LOG)] == [turn["speaker"] for turn in final_turns(Path("plain"))]
    assert CHECKPOINT.stat().st_mode & 0o777 == 0o600
    assert sorted(path.name for path in Path().iterdir()) == ["a.wav", "log", "log.checkpoint", "plain"]


def test_a_log_that_ended_and_was_corrected_goes_on_twice_with_its_words_and_edits():
    run(0, 26)
    append_to_log(LOG, [Transcript("a.json"), *said(1, 3, "Good morning.")])
    append_to_log(LOG, [edits.name(read_log(LOG), who(0, 11), "Ada")])
    append_to_log(LOG, [edits.assign(read_log(LOG), 13, 14, "Guest", new=True)])
    before = so_far()
    second = run(0, 12, resume=True, keys="nAda Lee\r")
    third = run(13, 46, resume=True)
    assert_nothing_lost(before)
    timeline = read_log(LOG)
    assert who(0, 11) == who(second, second + 11)
    assert who(15, 25) == who(third, third + 12)
    assert len({who(0, 11), who(13, 14), who(15, 25), who(third + 22, third + 33)}) == 4
    assert [timeline.name_of(word.speaker) for word in spoken_words(timeline)] == ["Ada Lee"] * 2
    assert [gap.reason for gap in timeline.gaps] == [INTERRUPTED] * 2


def test_a_log_that_is_ahead_of_its_checkpoint_and_torn_keeps_its_later_speaker():
    run(0, 26, crash=True, stale_from=11, keys="nBo\r")
    with LOG.open("a") as log:
        log.write('{"type": "turn", "id": 9, "sta')
    before = so_far()
    began = run(34, 46, resume=True)
    assert_nothing_lost(before)
    timeline = read_log(LOG)
    assert timeline.name_of(who(13, 22)) == "Bo"
    assert timeline.name_of(who(began + 1, began + 11)) is None
    assert timeline.gaps[0].start >= before.turns[-1].end


def test_a_merge_that_the_checkpoint_missed_still_holds():
    run(0, 26, crash=True, stale_from=25, keys="mS1\r")
    began = run(13, 26, resume=True)
    assert who(began, began + 12) == who(13, 22) == "S1"


def test_a_later_name_and_merge_rewrite_the_logged_turns():
    run(0, 26)
    before = so_far()
    run(13, 26, resume=True, keys="nBo\rmS1\r")
    assert_nothing_lost(before)
    assert {(turn["speaker"], turn["name"]) for turn in final_turns(LOG)} == {("S1", "Bo")}


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda content: content[:20], "cut short"),
        (lambda content: content[:-100], "cut short"),
        (lambda content: content.replace(b'"started_at": "', b'"started_at": "1'), "another log"),
    ],
)
def test_a_bad_checkpoint_is_refused_and_the_log_left_alone(damage, cause):
    run(0, 2)
    CHECKPOINT.write_bytes(damage(CHECKPOINT.read_bytes()))
    content = LOG.read_bytes()
    with pytest.raises(IndexerError, match=cause):
        run(0, 2, resume=True)
    assert LOG.read_bytes() == content


@pytest.mark.parametrize("version", ["0.2.0", "a later one"])
def test_a_checkpoint_of_another_version_continues_the_log_and_learns_the_voices_again(version, capsys):
    """The stored run heard the demo's first 26 s, and its first speaker was named Ada."""
    LOG.write_bytes((DATA / "0.2.0" / "run.jsonl").read_bytes())
    content = lzma.decompress((DATA / "0.2.0" / "run.jsonl.checkpoint.xz").read_bytes())
    CHECKPOINT.write_bytes(content if version == "0.2.0" else b'{"format": 99}\nanything')
    before = so_far()
    began = run(0, 12, resume=True, keys="nAda\r")
    assert "voices are learnt again" in capsys.readouterr().out
    assert_nothing_lost(before)
    started_at = datetime.fromisoformat(read_log(LOG).start.started_at)
    assert began == pytest.approx(max(time.time() - started_at.timestamp(), 26), abs=60)
    assert who(0, 11) == who(began, began + 11) != who(13, 22)
    assert read_log(LOG).name_of(who(0, 11)) == "Ada"
    again = run(0, 12, resume=True)
    assert "learnt again" not in capsys.readouterr().out
    assert who(again, again + 11) == who(0, 11)


def backdate(**age):
    """Make the run one that began so long ago."""
    began = read_log(LOG).start.started_at
    earlier = (datetime.fromisoformat(began) - timedelta(**age)).isoformat(timespec="milliseconds")
    for path in (LOG, CHECKPOINT):
        path.write_bytes(path.read_bytes().replace(began.encode(), earlier.encode(), 1))


def test_a_recorded_run_that_goes_on_the_next_day_leaves_the_night_out(capsys):
    run(0, 6)
    backdate(days=1)
    began = run(6, 12, resume=True, record=Path("second.wav"))
    assert began == pytest.approx(8)
    assert place_of(excerpt(Path("part.wav"), DEMO, start=6, seconds=6), "second.wav") == pytest.approx(began)
    assert soundfile.info("second.wav").duration == read_log(LOG).duration == 14
    assert who(0, 6) == who(8, 14)
    ended = datetime.fromisoformat(read_log(LOG).gaps[-1].reason.rpartition(" ")[2])
    assert ended.timestamp() == pytest.approx(time.time(), abs=60)
    assert "left out of the recording" in capsys.readouterr().out


def test_a_recording_that_would_begin_with_a_day_of_silence_is_refused():
    run(0, 2)
    backdate(days=1)
    assert run(0, 2, resume=True) > 86_400
    content = LOG.read_bytes()
    with pytest.raises(IndexerError, match=r"24\.0 hours of silence"):
        run(0, 2, resume=True, record=Path("third.flac"))
    assert (LOG.read_bytes(), Path("third.flac").exists()) == (content, False)


def test_options_that_cannot_work_are_refused():
    run(0, 2)
    assert "add --log" in refusal("listen", "--checkpoint")
    assert "leave out --latency" in refusal("listen", "--resume", LOG, "--latency", 2)
    CHECKPOINT.unlink()
    assert "only a run with --checkpoint" in refusal("listen", "--resume", LOG)


def test_listen_goes_on_after_kill_9_with_the_same_speakers_and_true_times(shared, tmp_path):
    audio = discussion(shared, Path("discussion.flac"), seconds=23)
    again = excerpt(Path("again.flac"), audio, start=12, seconds=8)
    for folder in ("first", "second"):
        Path(folder).mkdir()
    with Room() as room:
        process = room.listen(tmp_path / "first", "--log", LOG, "--checkpoint", "--record", "first.wav")
        assert "still writing" in until(
            lambda: CHECKPOINT.exists() and refusal("listen", "--resume", LOG, env=room.env)
        )
        room.play(audio).wait()
        process.kill()
        process.wait()
        before = so_far()
        process = room.listen(tmp_path / "second", "--resume", LOG, "--record", "second.wav", "--rttm", "rttm")
        until(lambda: read_log(LOG).gaps and read_log(LOG).gaps[-1].reason == INTERRUPTED)
        played = time.time() - datetime.fromisoformat(events_in(LOG, "start")[0]["started_at"]).timestamp()
        room.play(again).wait()
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
    assert_nothing_lost(before)
    first, second = place_of(audio, "first.wav"), place_of(again, "second.wav")
    assert second == pytest.approx(played, abs=1.5)
    assert who(first, first + 10) != who(first + 11, first + 20) == who(second, second + 8)
    assert len(Path("rttm").read_text().splitlines()) == len(read_log(LOG).turns)


def test_a_resumed_run_hears_only_the_channel_that_the_first_one_heard(tmp_path):
    speech, rate = soundfile.read(DEMO, start=16_000, stop=4 * 16_000)
    soundfile.write("left.wav", np.column_stack([speech, 0 * speech]), rate)
    with Room() as room:
        for name, options in {"a": ("--log", LOG, "--checkpoint", "--channel", 2), "b": ("--resume", LOG)}.items():
            (tmp_path / name).mkdir()
            process = room.listen(tmp_path / name, *options, "--record", f"{name}.wav")
            room.play("left.wav").wait()
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 0
    recorded, _ = soundfile.read("b.wav")
    assert (recorded.ndim, recorded.any(), read_log(LOG).turns) == (1, False, [])
    assert "leave out --channel" in refusal("listen", "--resume", LOG, "--channel", 1)
    assert "leave out --mono" in refusal("listen", "--resume", LOG, "--mono")
