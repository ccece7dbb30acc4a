import pytest
from rich.console import Console

from online_indexer.evaluation.rttm import Span, read_rttm, read_uem
from online_indexer.evaluation.score import Changes, Errors, Result, change_points, score, score_changes, score_events
from online_indexer.evaluation.scoreboard import as_record, as_table
from online_indexer.events import Label
from tests.support.meetings import turn

REFERENCE = [Span(0, 10, "a"), Span(8, 18, "b")]
# Live, all is one voice. The final answer has two, the second a little late.
EVENTS = [Label(0, 18, "S1", False), turn(1, 0, 18, "S1"), turn(1, 0, 8.5, "S1"), turn(2, 8.5, 18, "S2")]


def test_each_part_of_the_error():
    errors = score(REFERENCE, [Span(1, 13, "S1"), Span(13, 22, "S2")])
    assert errors == Errors(speech=20, missed=1 + 2, false_alarm=4, confusion=3)
    assert errors.der == 50


def test_only_the_uem_is_scored():
    assert score(REFERENCE, [Span(1, 13, "S1"), Span(13, 22, "S2")], [(0, 5), (14, 19)]) == Errors(9, 1, 1, 0)


def test_saying_one_speaker_twice_is_no_false_alarm():
    assert score([Span(0, 4, "a")], [Span(0, 3, "S1"), Span(2, 4, "S1"), Span(4, 4, "S2")]).der == 0


def test_pooling_weighs_by_duration():
    assert (Errors(90, 0, 0, 0) + Errors(10, 1, 2, 2)).der == 5


def test_silence():
    assert score_events([], []) == Result(recordings=1)
    assert score([], [Span(0, 1, "S1")]).der == score(REFERENCE, []).der == 100


def test_a_change_is_someone_else_taking_the_floor():
    speech = [Span(0, 5, "a"), Span(2, 3, "b"), Span(6, 9, "a"), Span(8, 12, "b"), Span(14, 15, "a")]
    assert change_points(speech) == [8, 14]
    assert change_points(speech, [(0, 13)]) == [8]


def test_changes_match_one_to_one_within_a_second():
    changes = score_changes([0, 10, 20, 30], [0.5, 9.5, 10.4, 21.5, 40])
    assert changes == Changes(true=4, found=5, matched=2)
    assert (changes.precision, changes.recall) == (40, 50)


def test_labels_are_the_live_answer_and_the_last_turns_the_final_one():
    result = score_events(EVENTS, REFERENCE)
    assert (result.live, result.final) == (Errors(20, 2, 0, 8), Errors(20, 2, 0, 0))
    assert result.changes == Changes(1, 1, 1)
    assert (result.true_speakers, result.found_speakers, result.count_error) == (2, 2, 0)


def test_too_many_and_too_few_speakers_do_not_cancel():
    pooled = score_events(EVENTS[:2], REFERENCE) + score_events(EVENTS, REFERENCE[:1])
    assert pooled.count_error == 1


def test_the_scoreboard():
    results = {"[bold]a.wav": score_events(EVENTS, REFERENCE), "b.wav": score_events([], REFERENCE)}
    console = Console(width=80, record=True)
    console.print(as_table(results))
    rows = [" ".join(line.split()) for line in console.export_text().splitlines()]
    assert "[bold]a.wav live 50.0 10.0 0.0 40.0 72.2" in rows
    assert "final 10.0 10.0 0.0 0.0 10.0 2 of 2 100.0 100.0" in rows
    assert "final 55.0 55.0 0.0 0.0 55.0 1.00 off 100.0 50.0" in rows
    assert as_record(results)["pooled"]["live"] == pytest.approx(
        {"der": 75, "missed": 55, "false_alarm": 0, "confusion": 20, "jer": (8 / 18 + 3) / 4 * 100}
    )


def test_diarts_output_scores_as_it_was_measured_elsewhere(shared):
    pooled = Result()
    for rttm in (shared / "audio" / "discussions").glob("*.rttm"):
        found = read_rttm(shared / "peers" / "diart" / "latency-1s" / rttm.name)
        uem = read_uem(rttm.with_suffix(".uem")) if rttm.with_suffix(".uem").exists() else None
        pooled += score_events([turn(id, *span) for id, span in enumerate(found)], read_rttm(rttm), uem)
    measures = as_record({"all": pooled})["pooled"]
    assert [round(part, 1) for part in measures["final"].values()][:4] == [18.2, 8.2, 2.6, 7.4]
    assert round(pooled.count_error, 2) == 1.57
