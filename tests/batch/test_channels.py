"""Files as channels, and later commands that hear what the log heard."""

import base64
import io
import re
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
import soxr

from online_indexer import IndexerError, Library, read_log
from online_indexer.batch.diarizing import diarize_recording, transcribe_recording
from online_indexer.batch.file_names import named_after_files
from online_indexer.batch.matching import checked_recording
from online_indexer.batch.recording import AudioInput
from online_indexer.batch.speaker_audio import write_tracks
from online_indexer.events import Turn
from online_indexer.library.playback import _stretch
from online_indexer.library.speech import logged_speech
from online_indexer.output.minutes import markdown
from online_indexer.output.timeline import Timeline
from online_indexer.runtime.clock import RATE
from tests.support.engines import demo_samples, loaded
from tests.support.meetings import write_log
from tests.support.speech import command, ffmpeg, refusal
from tests.support.tones import Talk, ToneRecogniser, numbers


def sides():
    """Zoë talks from 0 to 9 s, and Bo from 8 to 18 s."""
    samples = np.zeros((18 * RATE, 2), np.float32)
    samples[: 9 * RATE, 0] = demo_samples()[1 * RATE : 10 * RATE] / 2
    samples[8 * RATE :, 1] = demo_samples()[13 * RATE : 23 * RATE] / 2
    return samples


def logged(recording):
    return diarize_recording(recording, engine := loaded("gmm"), engine.settings)


@pytest.fixture(scope="module")
def podcast(tmp_path_factory):
    """A short mono track, and a longer stereo one at another rate."""
    folder, (zoe, bo) = tmp_path_factory.mktemp("podcast"), sides().T
    files = [folder / "Zoë.wav", folder / "Bo.flac"]
    soundfile.write(files[0], zoe[: 10 * RATE], RATE)
    soundfile.write(files[1], np.column_stack([soxr.resample(bo, RATE, 44_100)] * 2), 44_100)
    done = command("diarize", *files, "--together", "--log", log := folder / "talk.jsonl")
    assert (done.returncode, done.stderr) == (0, "")
    return SimpleNamespace(files=files, log=log, timeline=read_log(log))


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    """A stereo call, and the log of its second channel."""
    folder = tmp_path_factory.mktemp("call")
    soundfile.write(audio := folder / "call.wav", sides(), RATE)
    log = write_log(folder / "bo.jsonl", logged(AudioInput(audio, 2)))
    return SimpleNamespace(audio=audio, log=log, timeline=read_log(log))


def test_each_file_is_a_channel_and_names_its_speaker(podcast):
    timeline = podcast.timeline
    assert {(turn.speaker, turn.name, turn.channel) for turn in timeline.turns} == {("S1", "Zoë", 1), ("S2", "Bo", 2)}
    assert {turn.name for turn in timeline.between(8.5, 8.6)} == {"Zoë", "Bo"}
    assert (timeline.start.source, timeline.end.duration, timeline.end.cut_short) == ("Zoë.wav + Bo.flac", 18, None)
    assert podcast.log.parent.name not in podcast.log.read_text()


@pytest.mark.parametrize(
    ("stems", "known", "names"),
    [
        (["Ada", "Room"], None, ["Ada", None, None]),
        (["track 1", "Room"], "Ada", ["Ada", None, None]),
        (["audio", "Audio"], None, [None, None, None]),
        (["S2", "Room"], None, [None, None, None]),
    ],
)
def test_a_file_gives_no_name_that_would_mislead(stems, known, names):
    turns = [Turn(1, 0, 5, "S1", known, 1, 1), Turn(2, 5, 9, "S2", None, 1, 2), Turn(3, 9, 12, "S3", None, 1, 2)]
    assert list(map(Timeline(named_after_files(turns, stems)).name_of, ["S1", "S2", "S3"])) == names


def test_the_files_are_known_in_any_order_also_renamed_or_converted(podcast, tmp_path):
    zoe, bo = podcast.files
    renamed = (shutil.copy(zoe, tmp_path / "b.wav"), shutil.copy(bo, tmp_path / "a.flac"))
    ffmpeg("-i", zoe, converted := tmp_path / "Zoë.mp3")
    for files in ((zoe, bo), renamed, (converted, bo)):
        assert checked_recording(files[::-1], podcast.timeline).paths == files
    for files in ([zoe], [zoe, bo, converted], [bo, bo]):
        with pytest.raises(IndexerError, match=r"give all of Zoë\.wav, Bo\.flac"):
            checked_recording(files, podcast.timeline)
    soundfile.write(mix := tmp_path / "mix.wav", sides().sum(axis=1), RATE)
    assert checked_recording([mix], podcast.timeline).source == mix


def test_a_track_holds_its_speakers_own_channel_where_both_talk(podcast, tmp_path):
    done = command("tracks", podcast.log, *podcast.files[::-1], tmp_path)
    assert done.stdout.splitlines() == [str(tmp_path / "S1-Zoë.flac"), str(tmp_path / "S2-Bo.flac")]
    for path, own in zip(done.stdout.splitlines(), sides().T, strict=True):
        track, rate = soundfile.read(path)
        assert (track.shape, rate) == ((18 * 44_100,), 44_100)
        both = slice(round(8.3 * RATE), round(8.7 * RATE))
        assert np.corrcoef(soxr.resample(track, rate, RATE)[both], own[both])[0, 1] > 0.99


def soundtrack_of(page):
    return soundfile.read(io.BytesIO(base64.b64decode(re.search(r'id="soundtrack">(.*?)<', page.read_text())[1])))[0]


def test_the_report_and_enroll_take_the_same_files(podcast, tmp_path):
    assert command("report", podcast.log, page := tmp_path / "a.html", "--audio", *podcast.files).returncode == 0
    assert min(soundtrack_of(page)[: 7 * RATE].std(), soundtrack_of(page)[11 * RATE :].std()) > 0.01
    log = shutil.copy(podcast.log, tmp_path)
    assert command("enroll", "Bo Li", *podcast.files, "--log", log, "--speaker", "bo").returncode == 0
    assert Library().identify(demo_samples()[20 * RATE : 26 * RATE]).name == "Bo Li"


def test_words_come_from_the_channels_that_the_log_heard(tmp_path):
    talk = Talk(8, channels=2)
    talk.say(0.5, range(10, 14), "S1", 1)
    talk.say(0.5, range(20, 24), "S2", 2)
    soundfile.write(stereo := tmp_path / "call.wav", talk.samples, RATE)
    files = (tmp_path / "a.wav", tmp_path / "b.wav")
    for path, samples in zip(files, talk.samples.T, strict=True):
        soundfile.write(path, samples, RATE)

    def words(recording, given, turns):
        timeline = Timeline([logged(recording)[0], *turns, talk.timeline.end])
        return transcribe_recording(checked_recording(given, timeline, force=True), timeline, ToneRecogniser()).events

    both = words(AudioInput(files), files[::-1], talk.timeline.turns)
    assert (numbers(both, 1), numbers(both, 2)) == ([10, 11, 12, 13], [20, 21, 22, 23])
    assert numbers(words(AudioInput(stereo, 2), [stereo], [Turn(1, 0.5, 2.5, "S1", None, 1)])) == [20, 21, 22, 23]


def test_a_channel_that_was_left_out_stays_out(call, tmp_path):
    both = slice(round(8.3 * RATE), round(8.7 * RATE))
    (track,) = write_tracks(call.timeline, call.audio, tmp_path).values()
    assert soundfile.read(track)[0][both] == pytest.approx(sides()[both, 1], abs=1e-4)
    assert command("report", call.log, page := tmp_path / "a.html", "--audio", call.audio).returncode == 0
    assert soundtrack_of(page)[: 7 * RATE].std() < 1e-4
    assert "Only channel 2 was heard." in page.read_text()
    soundfile.write(alone := tmp_path / "recorded.wav", sides()[:, 1], RATE)  # as --record keeps it
    speech, wanted = (logged_speech(call.log, "S1", [path], 0, 18).samples for path in (call.audio, alone))
    assert np.array_equal(speech, wanted)
    with AudioInput.of_log(call.timeline.start, [call.audio]).open() as audio:
        assert not _stretch(audio, 1, 3).any()
    assert "did not hear channel 1" in refusal("transcribe", call.log, call.audio, "--channel", 1)


def test_the_index_follows_a_log_that_comes_later_and_outlasts_it(call, tmp_path):
    library, log = Library(), shutil.copy(call.log, tmp_path)
    library.index(call.audio)
    assert [entry.speakers for entry in library.recordings()] == [2]
    assert "only channel 2" in library.index(log).left_out[call.audio][0]
    assert [entry.speakers for entry in library.recordings()] == [1]
    library.remove(log)
    assert library.index(call.audio).unchanged == [call.audio]


def test_replay_states_its_channel_and_mono_mixes(call, tmp_path):
    command("replay", call.audio, "--speed", "max", "--channel", 2, "--log", log := tmp_path / "a.jsonl")
    assert checked_recording([call.audio], read_log(log)).heard == (2,)
    for name, words in {"replayed": ("replay", "--speed", "max"), "diarized": ("diarize",)}.items():
        assert command(*words, call.audio, "--mono", "--log", tmp_path / name).returncode == 0
        timeline = read_log(tmp_path / name)
        assert ({turn.channel for turn in timeline.turns}, timeline.start.settings["channel_mode"]) == ({None}, "mix")
        assert timeline.turns[0].start < 1 < 17 < timeline.turns[-1].end


def test_a_dub_is_named_by_the_run_and_stays_out_afterwards(call, tmp_path):
    split = "[0]pan=mono|c0=c0[a];[0]pan=mono|c0=c1[b]"
    tags = "-metadata:s:a:0", "language=eng", "-metadata:s:a:1", "language=deu"
    film, log = tmp_path / "film.mka", tmp_path / "film.jsonl"
    ffmpeg("-i", call.audio, "-filter_complex", split, "-map", "[a]", "-map", "[b]", *tags, "-c:a", "flac", film)
    assert "audio stream 2 (channel 2) is left out" in command("diarize", film, "--log", log).stderr
    assert "Audio stream 2 (channel 2) is left out" in markdown(read_log(log), "film")
    assert checked_recording([film], read_log(log)).heard == (1,)
    assert checked_recording([call.audio], read_log(log)).heard == (1,)  # a copy that has lost the tags


def test_a_track_that_is_cut_short_is_named(podcast, tmp_path):
    (cut := tmp_path / "cut.wav").write_bytes(podcast.files[0].read_bytes()[:40_000])
    soundfile.write(other := tmp_path / "other.wav", np.zeros(RATE), RATE)
    assert logged(AudioInput((other, cut)))[-1].cut_short.startswith("in cut.wav, the audio stops")
