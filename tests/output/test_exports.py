import csv
import io
from dataclasses import replace

import pytest
from praatio import textgrid
from pyannote.database.util import load_rttm
from pympi import Elan

from online_indexer.evaluation.rttm import read_rttm
from online_indexer.events import End, Gap, Speaker, Unrecognised, Word
from online_indexer.output import annotations, edits, exports
from online_indexer.output.formats import FORMATS, Export
from online_indexer.output.timeline import Timeline
from tests.support.browser import chromium
from tests.support.meetings import AWKWARD_NAMES, SAMPLE_LOG, START, TALK, assert_refused, named, said, turn, write_log
from tests.support.speech import command

EXPECTED = {
    "out.rttm": "SPEAKER planning 1 0.500 6.750 <NA> <NA> S1 <NA> <NA>\n"
    "SPEAKER planning 1 7.800 7.200 <NA> <NA> Zoë_O'Neil <NA> <NA>\n",
    "out.CSV": "\ufeffid,start,end,duration,speaker,name,confidence\r\n"
    "1,0.500,7.250,6.750,S1,,0.930\r\n2,7.800,15.000,7.200,S2,Zoë O'Neil,0.880\r\n",
    "out.vtt": "WEBVTT\n\n00:00:00.500 --> 00:00:07.250\n<v S1>S1</v>\n\n",
    "out.txt": "0.500000\t7.250000\tS1\n7.800000\t15.000000\tZoë O'Neil\n",
}


@pytest.mark.parametrize("name", EXPECTED)
def test_the_suffix_chooses_the_format(tmp_path, name):
    result = command("export", SAMPLE_LOG, tmp_path / name)
    assert (result.returncode, result.stderr) == (0, "")
    assert (tmp_path / name).read_bytes().decode().startswith(EXPECTED[name])


def test_a_killed_run_is_exported_with_a_remark(tmp_path):
    (tmp_path / "a.jsonl").write_text(SAMPLE_LOG.read_text()[:-120])
    result = command("export", tmp_path / "a.jsonl", tmp_path / "a.rttm")
    assert result.returncode == 0
    assert "without a clean end" in result.stderr
    assert len(read_rttm(tmp_path / "a.rttm")) == 3


def test_refusals_leave_the_files_as_they_were(tmp_path):
    (tmp_path / "a.csv").write_text("mine")
    assert_refused(command("export", SAMPLE_LOG, tmp_path / "a.csv"), "already exists")
    assert_refused(
        command("export", SAMPLE_LOG, tmp_path / "a.pdf"), ".md, .docx, .srt, .vtt, .json, .rttm, .csv, .txt"
    )
    assert_refused(command("export", tmp_path / "a.csv", tmp_path / "b.csv"), "a.csv, line 1")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.csv", "mine")]


def test_pyannote_reads_every_speaker_of_the_rttm_apart(tmp_path):
    alike = ["A B", "A_B", "A\tB", "A\N{NO-BREAK SPACE}B", "A_B_(S11)", "'Al", "NA_", "None", "<NA>", " ", "S21", None]
    names = AWKWARD_NAMES + alike
    (tmp_path / "a.rttm").write_text(exports.rttm(Timeline(named(names)), "my talk"), encoding="utf-8")

    tracks = list(load_rttm(tmp_path / "a.rttm")["my_talk"].itertracks(yield_label=True))
    labels = [label for _, _, label in tracks]
    assert [(segment.start, segment.end) for segment, _, _ in tracks] == [(3 * i, 3 * i + 2) for i in range(len(names))]
    assert labels[:5] == ["=1+1", "<script>", "[bold]", "Zoë_O'Neil", "李_雷"]
    assert len(set(labels)) == len(names)
    assert labels == [span.speaker for span in read_rttm(tmp_path / "a.rttm")]


def test_namesakes_stay_apart():
    assert exports.distinct_names(Timeline(named(["Al", "Al", "S4", None]))) == {
        "S1": "Al",
        "S2": "Al (S2)",
        "S3": "S4 (S3)",
        "S4": "S4",
    }


def test_no_csv_cell_is_a_formula():
    names = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "a;=1", 'b, "c"', "李 雷", "Anne-Marie"]
    rows = csv.DictReader(io.StringIO(exports.csv(Timeline(named(names)))))
    assert [row["name"] for row in rows] == ["'=1+1", "'+1", "'-1", "'@SUM(A1)", "'=1", "a;'=1", *names[-3:]]


def test_an_audacity_label_keeps_to_its_line_and_column():
    assert exports.txt(Timeline(named(["a\tb\nc"]))) == "0.000000\t2.000000\ta b c\n"


def test_a_browser_reads_the_webvtt():
    timeline = Timeline(named([*AWKWARD_NAMES, "two\n\nlines"]))
    timeline.apply(turn(99, 3599.9996, 36000.25, "S99"))
    with chromium() as browser:
        cues = browser.new_page().evaluate(
            """async (text) => {
                const track = document.createElement("video").appendChild(document.createElement("track"));
                track.src = URL.createObjectURL(new Blob([text], {type: "text/vtt"}));
                track.track.mode = "hidden";
                await new Promise((resolve, reject) => { track.onload = resolve; track.onerror = reject; });
                return [...track.track.cues].map((cue) => [cue.startTime, cue.endTime, cue.getCueAsHTML().textContent]);
            }""",
            exports.vtt(timeline),
        )
    names = [*AWKWARD_NAMES, "two lines"]
    assert cues == [*([3 * i, 3 * i + 2, name] for i, name in enumerate(names)), [3600, 36000.25, "S99"]]


def read_textgrid(path, timeline):
    path.write_text(annotations.textgrid(timeline), encoding="utf-8")
    grid = textgrid.openTextgrid(str(path), includeEmptyIntervals=False, reportingMode="error")
    return {tier.name: [tuple(interval) for interval in tier.entries] for tier in grid.tiers}


def read_eaf(path, timeline):
    path.write_text(annotations.eaf(timeline), encoding="utf-8")
    document = Elan.Eaf(str(path))
    return {
        name: sorted(
            (start / 1000, end / 1000, text) for start, end, text in document.get_annotation_data_for_tier(name)
        )
        for name in document.get_tier_names()
    }


@pytest.fixture(params=[read_textgrid, read_eaf], ids=["TextGrid", "EAF"])
def tiers_of(request, tmp_path):
    return lambda timeline: request.param(tmp_path / "exported", timeline)


def test_each_speaker_has_a_tier_of_turns_and_one_of_corrected_words(tiers_of):
    timeline = Timeline(TALK)
    timeline.apply(edits.name(timeline, "S2", "Zoë"))
    timeline.apply(edits.text(timeline, 23, 24, '"run" <&>'))
    tiers = tiers_of(timeline)
    assert list(tiers) == ["S1", "S1 - words", "Zoë", "Zoë - words", "S3", "S3 - words"]
    assert tiers["Zoë"] == [(10, 11, "Which one?"), (22, 24, 'Then "run" <&>')]
    assert tiers["Zoë - words"][:3] == [(10, 10.5, "Which"), (10.5, 11, "one?"), (22, 23, "Then")]


def test_any_name_makes_a_tier_of_its_own(tiers_of):
    names = [*AWKWARD_NAMES, "default", "Al", "Al", "Al - words"]
    tiers = tiers_of(Timeline([*named(names), Word(30, 31, " Hello")]))
    assert list(tiers)[: len(names) - 3] == names[:-3]
    assert len(tiers) == len(names) + 1
    assert tiers["Al - words"] == [(36, 38, "[speech]")]


def test_no_word_is_lost_to_overlap_to_having_no_length_or_to_having_no_speaker(tiers_of):
    words = [Word(1, 1, " a"), Word(1, 1, " b"), Word(1, 2.5, " c"), Word(2, 3, " d"), Word(70, 71, " far")]
    tiers = tiers_of(Timeline([START, turn(1, 1, 3, "S1"), turn(2, 2.9, 4, "S1"), End(60, 3, 1, 2), *words]))
    assert tiers["S1"] == [(1, 2.9, "a b c d"), (2.9, 4, "[speech]")]
    assert tiers["S1 - words"] == [(1, 1.001, "a"), (1.001, 1.002, "b"), (1.002, 2, "c"), (2, 3, "d")]
    assert tiers["Unknown"] == tiers["Unknown - words"] == [(70, 71, "far")]


def test_a_log_without_speech_gives_one_empty_tier(tiers_of):
    assert tiers_of(Timeline([START, End(0, 0, 0, 0)])) == {"speech": []}


def test_an_eaf_names_its_recording_and_its_participants(tmp_path):
    assert command("export", write_log(tmp_path / "talk", TALK), tmp_path / "talk.eaf").returncode == 0
    document = Elan.Eaf(str(tmp_path / "talk.eaf"))
    assert [each["RELATIVE_MEDIA_URL"] for each in document.get_linked_files()] == ["./planning.flac"]
    assert document.get_parameters_for_tier("S3 - words")["PARTICIPANT"] == "S3"


@pytest.mark.parametrize(
    ("source", "settings", "media", "rttm_name"),
    [
        ("Al.wav + Bo.WAV", {"source_files": [{"name": "Al.wav"}, {"name": "Bo.WAV"}]}, ["Al.wav", "Bo.WAV"], "Al"),
        ("alsa_output.monitor", {"source_kind": "device"}, [], "out"),
    ],
)
def test_only_files_are_named_as_the_recording(tmp_path, source, settings, media, rttm_name):
    timeline = Timeline([replace(START, source=source, settings=settings), *TALK[1:]])
    (tmp_path / "eaf").write_text(annotations.eaf(timeline), "utf-8")
    linked = [
        (each["RELATIVE_MEDIA_URL"], each["MIME_TYPE"]) for each in Elan.Eaf(str(tmp_path / "eaf")).get_linked_files()
    ]
    assert linked == [(f"./{name}", "audio/x-wav") for name in media]
    assert FORMATS["rttm"].write(Export(timeline, "talk", "out")).split()[1] == rttm_name


def test_the_pieces_of_a_word_are_one_interval(tiers_of):
    tiers = tiers_of(
        Timeline([START, turn(1, 0, 3, "S1"), Word(0, 1, " l"), Word(1, 2, "'avion"), Word(2, 3, " part")])
    )
    assert tiers["S1 - words"] == [(0, 2, "l'avion"), (2, 3, "part")]


def test_csv_has_the_text_of_each_turn_and_of_words_outside_all():
    events = [*TALK, *said(9.1, 9.3, "Well?"), *said(60, 61, "=1+1")]
    rows = csv.DictReader(io.StringIO(exports.csv(Timeline(events)).removeprefix("\ufeff")))
    assert [(row["id"], row["speaker"], row["text"]) for row in rows] == [
        ("1", "S1", "Good morning. We must decide about the empty lock. Well?"),
        ("2", "S2", "Which one?"),
        ("3", "S1", "Behind the library."),
        ("4", "S3", "The café wants it too."),
        ("5", "S2", "Then hurry."),
        ("", "", "'=1+1"),
    ]


def test_csv_has_the_words_that_were_typed_into_a_log_without_any():
    timeline = Timeline([turn(1, 0, 2, "S1")])
    timeline.apply(edits.text(timeline, 0, 2, "Good morning."))
    assert [row["text"] for row in csv.DictReader(io.StringIO(exports.csv(timeline)))] == ["Good morning."]


def test_a_plain_transcript_goes_to_standard_output_and_says_what_is_missing(tmp_path):
    events = [*TALK[:-1], Speaker("S3", "named", "Zoë"), Gap(25, 65, "paused"), Unrecognised(66, 70), End(70, 20, 3, 5)]
    done = command("export", write_log(tmp_path / "talk", events), "-", "--format", "text", cwd=tmp_path)
    assert (done.returncode, done.stderr, len(list(tmp_path.iterdir()))) == (0, "", 1)
    assert done.stdout.split("\n\n")[2:] == [
        "[0:12] S1: Behind the library.",
        "[0:16] Zoë: The café wants it too.",
        "[0:22] S2: Then hurry.",
        "[0:25] (not heard until 1:05: paused)",
        "[1:06] Unknown: [not recognised]\n",
    ]
    assert exports.text(Timeline(named(["Al"]))) == "[0:00] Al, until 0:02\n"
    assert_refused(command("export", tmp_path / "talk", "-"), "--format")
    assert_refused(command("export", tmp_path / "talk", "-", "--format", "pdf"), *FORMATS)


def test_a_folder_is_exported_past_a_bad_log_and_nothing_is_replaced(tmp_path):
    (logs := tmp_path / "logs" / "2026").mkdir(parents=True)
    for name in ("a.v1", "b"):
        write_log(logs / f"{name}.jsonl", TALK)
    (logs / "bad.jsonl").write_text("no log")
    (logs / "another program's.jsonl").write_text('{"prompt": "hello"}\n')
    words = "export", logs.parent, (out := tmp_path / "out"), "--format", "TextGrid"
    done = command(*words)
    assert (done.returncode, done.stdout) == (1, f"Exported 2 logs into {out}; 0 unchanged, 1 failed\n")
    assert (out / "2026" / "a.v1.TextGrid").read_text("utf-8") == annotations.textgrid(Timeline(TALK))
    (out / "2026" / "b.TextGrid").write_text("my own work")
    assert "0 logs" in (done := command(*words)).stdout
    assert ("1 unchanged, 2 failed" in done.stdout, "b.TextGrid already exists" in done.stderr) == (True, True)
    assert (out / "2026" / "b.TextGrid").read_text() == "my own work"


def test_one_log_goes_into_a_folder_and_a_txt_file_says_that_it_has_no_words(tmp_path):
    log = write_log(tmp_path / "talk.jsonl", TALK)
    assert command("export", log, tmp_path, "--format", "text").stderr == ""
    assert (tmp_path / "talk.txt").read_text("utf-8") == exports.text(Timeline(TALK))
    assert "--format text" in command("export", log, tmp_path / "labels.txt").stderr


def test_word_documents_are_the_same_export_whenever_they_were_made():
    docx = pytest.importorskip("docx")
    chosen = FORMATS["docx"]
    content = chosen.write(Export(Timeline(TALK), "talk", "talk"))
    document = docx.Document(io.BytesIO(content))
    document.core_properties.created = document.core_properties.created.replace(year=2001)
    document.save(older := io.BytesIO())
    document.add_paragraph("My own note")
    document.save(edited := io.BytesIO())
    assert [chosen.same(content, each) for each in (older.getvalue(), edited.getvalue(), b"")] == [True, False, False]
