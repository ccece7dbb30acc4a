"""Names in a live stream."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
from scipy import signal

from online_indexer import Engine, Indexer, IndexerError, Library, diarize
from online_indexer.audio.source import Loss
from online_indexer.evaluation.rttm import read_rttm
from online_indexer.events import End, Speaker, Turn
from online_indexer.live.enrolment_buffer import RECALL, EnrolmentBuffer
from online_indexer.output.timeline import Timeline
from online_indexer.runtime.bundled import bundled
from online_indexer.runtime.clock import RATE
from online_indexer.store.database import library_path
from online_indexer.store.people import People
from online_indexer.training.corpus import read_samples
from tests.conftest import require
from tests.support.engines import loaded
from tests.support.speech import COMMAND, command, events_in, final_turns, refusal
from tests.support.tmux import Terminal
from tests.support.voices import ADA, BO, CY, clip, enrol, recording, talk


@pytest.fixture(scope="module")
def library(shared, tmp_path_factory):
    return enrol(shared, tmp_path_factory.mktemp("library") / "known", Ada=ADA, Cy=CY)


@pytest.fixture(scope="module")
def meeting(shared):
    """Ada, a stranger, and Ada again."""
    return np.concatenate([clip(shared, ADA, 15), clip(shared, BO, 15), clip(shared, ADA, 10, start=15)])


def names_at(events, *times):
    turns = Timeline(events).turns
    return [min(turns, key=lambda turn: max(turn.start - time, time - turn.end)).name for time in times]


@pytest.mark.parametrize("engine", ["gmm", "hybrid", "neural"])
def test_the_enrolled_are_named_from_their_first_turn_and_a_stranger_is_not(shared, library, meeting, engine):
    before = library.read_bytes()
    indexer = Indexer(library=library, engine=loaded(engine))
    early = indexer.push(meeting[: 20 * RATE])
    assert Speaker("S1", "recognised", "Ada") in early
    assert names_at(early + indexer.push(meeting[20 * RATE :]) + indexer.finish(), 2, 23, 36) == ["Ada", None, "Ada"]
    assert library.read_bytes() == before


def test_a_voice_that_two_people_match_equally_gets_neither_name(shared, tmp_path, meeting):
    indexer = Indexer(library=enrol(shared, tmp_path / "twins", Ada=ADA, Twin=ADA))
    assert names_at(indexer.push(meeting) + indexer.finish(), 2, 36) == [None, None]


def test_a_name_is_withdrawn_when_its_speaker_proves_to_be_two_people(library, meeting):
    indexer = Indexer(library=library, max_speakers=1)
    events = indexer.push(meeting) + indexer.finish()
    assert [event.name for event in events if isinstance(event, Speaker) and event.state == "recognised"] == [
        "Ada",
        None,
    ]
    assert {turn.name for turn in Timeline(events).turns} == {None}


@pytest.mark.parametrize("order", [(ADA, CY, BO), (BO, ADA, CY), (ADA, BO, CY)], ids=["last", "first", "between"])
def test_with_too_few_labels_no_turn_carries_a_name_that_its_speech_did_not_earn(shared, library, order):
    """Two enrolled people and a stranger must share two labels."""
    indexer = Indexer(library=library, max_speakers=2)
    events = indexer.push(np.concatenate([clip(shared, person, 15) for person in order])) + indexer.finish()
    turns = Timeline(events).turns
    for place, person in enumerate(order):
        own = [turn for turn in turns if turn.end > 15 * place + 1 and turn.start < 15 * place + 14]
        assert own
        assert {turn.name for turn in own} <= {None, {ADA: "Ada", CY: "Cy"}.get(person)}


def test_two_people_whom_a_room_makes_alike_do_not_share_the_name_of_one(shared, tmp_path):
    require(shutil.which("ffmpeg"), "needs ffmpeg")
    build = f"from reports import *; enrolled_elsewhere(Scene(Path('../audio'), 15), Path({str(tmp_path)!r}, 'talk'))"
    subprocess.run([sys.executable, "-B", "-c", build], cwd=shared / "cases", check=True)
    for enrolment in tmp_path.glob("talk-*.wav"):
        Library(tmp_path / "known").enroll(enrolment.stem.removeprefix("talk-"), enrolment)
    turns = diarize(tmp_path / "talk.flac", library=tmp_path / "known").turns
    for start, end, person in read_rttm(tmp_path / "talk.rttm"):
        assert {turn.name for turn in turns if turn.start < end - 1 and turn.end > start + 1} <= {None, person}


def test_a_name_stays_when_it_fits_both_of_a_speakers_unlike_halves(shared, tmp_path):
    sittings = read_samples([recording(shared, "commonvoice-041", number) for number in (2, 3, 4)])
    indexer = Indexer(library=enrol(shared, tmp_path / "known", Di="commonvoice-041", Cy=CY), max_speakers=1)
    assert {turn.name for turn in Timeline(indexer.push(sittings) + indexer.finish()).turns} == {"Di"}


@pytest.mark.parametrize(("speaker", "typed", "names"), [("S1", "Cy", ["Cy", None]), ("S2", "Ada", [None, "Ada"])])
def test_a_typed_name_outranks_recognition(library, meeting, speaker, typed, names):
    indexer = Indexer(library=library)
    events = indexer.push(meeting[: 30 * RATE]) + indexer.name(speaker, typed)
    assert names_at(events + indexer.push(meeting[30 * RATE :]) + indexer.finish(), 36, 23) == names


@pytest.fixture(scope="module")
def two_microphones(shared, tmp_path_factory):
    """Ada speaks on one channel, and then by phone on the other. She is enrolled with both."""
    band = signal.butter(4, (300, 3400), "bandpass", fs=RATE, output="sos")
    library = Library(tmp_path_factory.mktemp("library") / "known")
    enrolment = read_samples([recording(shared, ADA, 1)], 30)
    library.enroll("Ada", enrolment[: 15 * RATE], signal.sosfilt(band, enrolment[15 * RATE :]), force=True)
    samples = np.zeros((28 * RATE, 2))
    samples[: 14 * RATE, 0] = clip(shared, ADA, 14)
    samples[14 * RATE :, 1] = signal.sosfilt(band, clip(shared, ADA, 14, start=14))
    return samples, library


def live(samples, **options):
    indexer = Indexer(**options)
    return Timeline(indexer.push(samples) + indexer.finish())


@pytest.mark.parametrize("run", [live, diarize])
def test_two_speakers_who_are_recognised_as_one_person_become_one(two_microphones, run):
    samples, library = two_microphones
    assert len(run(samples, channel_mode="separate").totals) == 2
    timeline = run(samples, channel_mode="separate", library=library)
    assert ({(turn.speaker, turn.name) for turn in timeline.turns}, timeline.end.speakers) in [
        ({(label, "Ada")}, 1) for label in ("S1", "S2")
    ]
    assert set(timeline.embeddings) <= set(timeline.totals)


@pytest.mark.parametrize("run", [live, diarize])
def test_someone_who_was_enrolled_in_this_room_does_not_swallow_her_colleagues(shared, tmp_path, run):
    earlier, later = (shared / "audio" / "discussions" / f"ami_ES2004a_{start}.flac" for start in ("0750", "0948"))
    heard, turns = read_samples([earlier]), read_rttm(earlier.with_suffix(".rttm"))
    hers = [heard[round(start * RATE) : round(end * RATE)] for start, end, person in turns if person == "FEE013"]
    Library(library := tmp_path / "known").enroll("Di", np.concatenate(hers), force=True)
    samples = read_samples([later])
    timeline = run(samples, library=library)
    assert len(timeline.totals) == len(run(samples).totals) > 2
    assert [timeline.name_of(speaker) for speaker in timeline.totals].count("Di") == 1


def test_a_given_number_of_speakers_is_kept_and_only_one_gets_the_name(two_microphones):
    samples, library = two_microphones
    timeline = diarize(samples, channel_mode="separate", library=library, speakers=2)
    assert sorted(str(timeline.name_of(speaker)) for speaker in timeline.totals) == ["Ada", "None"]


def test_only_the_models_that_were_calibrated_use_the_speaker_network():
    assert Engine().voices.calibration
    assert not Engine(model=bundled("tests/data/0.2.0/model.npz")).voices.calibration


def test_the_api_uses_no_library_unless_it_is_given_one(library, meeting, tmp_path):
    shutil.copy(library, library_path())
    indexer = Indexer()
    assert names_at(indexer.push(meeting) + indexer.finish(), 2) == [None]
    with pytest.raises(IndexerError, match="no library at"):
        Indexer(library=tmp_path / "mistyped")


def test_replay_recognises_from_the_users_library(shared, tmp_path):
    enrol(shared, library_path(), **{"Zoë O'Neil": ADA})
    audio = talk(shared, tmp_path / "talk.wav", (ADA, 12), (BO, 12))
    done = command("replay", audio, "--speed", "max", "--log", tmp_path / "log", "--rttm", tmp_path / "rttm")
    assert "S1 Zoë O'Neil" in done.stdout
    assert {turn["name"] for turn in final_turns(tmp_path / "log")} == {"Zoë O'Neil", None}
    assert {line.split()[7] for line in (tmp_path / "rttm").read_text("utf-8").splitlines()} == {"Zoë_O'Neil", "S2"}
    assert "Zoë" not in command("replay", audio, "--speed", "max", "--anonymous").stdout
    assert "no library at" in refusal("replay", audio, "--library", tmp_path / "mistyped")


@pytest.mark.parametrize("asked", [False, True])
def test_a_speaker_named_in_a_meeting_is_enrolled_only_on_request(shared, tmp_path, tmp_path_factory, asked):
    require(shutil.which("tmux"), "needs tmux")
    audio, log, library = talk(shared, tmp_path / "talk.wav", (ADA, 50)), tmp_path / "log", tmp_path / "library"
    replay = [COMMAND, "replay", audio, "--speed", 8, "--log", log]
    with Terminal(tmp_path_factory.mktemp("t")) as terminal:
        terminal.start("env", f"ONLINE_INDEXER_LIBRARY={library}", *replay, *["--enroll"] * asked)
        terminal.wait_for("A new voice: S1")
        terminal.type("n[bold]李")
        terminal.press("Enter")
        screen = terminal.wait_for("exit 0")
        assert [event["name"] for event in events_in(log, "speaker") if event["state"] == "named"] == ["[bold]李"]
        assert ("Enrolled [bold]李" in screen) == library.exists() == asked
        if asked:
            assert People(library).listed()[0].seconds > 25
            terminal.start(*replay[:-2], "--library", library)
            terminal.wait_for(lambda screen: "╭" in screen and "[bold]李" in screen)


def test_the_enrolment_buffer_keeps_the_right_speech_through_gaps_and_long_meetings(shared):
    enrolment_buffer, timeline, hers = EnrolmentBuffer(RATE), Timeline(), clip(shared, ADA, 10)

    def publish(*events):
        for event in events:
            timeline.apply(event)
        enrolment_buffer.follow(events, timeline)

    for audio in (clip(shared, BO, 10)[:, None], Loss(1000 * RATE, "paused"), hers[:, None]):
        enrolment_buffer.record(audio)
    publish(Turn(1, 0, 10, "S1", None, 1), Turn(2, 1010, 1020, "S2", None, 1), Speaker("S2", "named", "Ad"))
    enrolment_buffer.record(np.zeros((2 * RECALL * RATE, 1), np.float32))
    publish(Speaker("S2", "named", "Ada"), Speaker("S1", "named", "Bo"), End(1620, 20, 2, 2))
    speech = dict(enrolment_buffer.named())
    assert (list(speech), speech["Bo"].seconds) == (["Ada", "Bo"], 0)
    assert speech["Ada"].seconds > 6
    assert np.abs(speech["Ada"].samples).max() == pytest.approx(np.abs(hers).max(), rel=0.02)
