import csv
import io

import pytest
from pyannote.database.util import load_rttm

from online_indexer.evaluation.rttm import read_rttm
from online_indexer.output import exports
from online_indexer.output.timeline import Timeline
from tests.support.browser import chromium
from tests.support.meetings import AWKWARD_NAMES, SAMPLE_LOG, assert_refused, named, turn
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
