import random
from itertools import pairwise

import numpy as np
import pytest

from online_indexer.events import Edit, End, Gap, Label, Speaker
from online_indexer.output.log import read_log
from online_indexer.output.timeline import Timeline
from online_indexer.output.turns import TurnSet, joined
from tests.support.meetings import turn, write_log


def test_a_later_turn_replaces_the_one_with_its_id():
    timeline = Timeline([turn(1, 5, 6, "S1"), turn(2, 0, 2, "S2"), turn(1, 5, 9, "S2")])
    assert timeline.turns == [turn(2, 0, 2, "S2"), turn(1, 5, 9, "S2")]
    assert timeline.totals == {"S2": (6, 2)}


def test_abutting_turns_of_one_speaker_count_once():
    timeline = Timeline([turn(1, 0, 2, "S1"), turn(2, 2, 3, "S2"), turn(3, 3, 5, "S1")])
    assert timeline.totals == {"S1": (4, 2), "S2": (1, 1)}
    timeline.apply(turn(2, 2, 3, "S1"))
    assert timeline.totals == {"S1": (5, 1)}


def test_speakers_are_in_order_of_arrival():
    assert list(Timeline([turn(1, 0, 1, "S10"), turn(2, 1, 2, "S2")]).totals) == ["S2", "S10"]


def test_the_latest_name_holds():
    timeline = Timeline([turn(1, 0, 1, "S1"), turn(2, 1, 2, "S2", "Bo"), Speaker("S1", "recognised", "Al")])
    timeline.apply(Speaker("S1", "named", "Ada"))
    timeline.apply(Speaker("S1", "established"))
    assert [timeline.name_of(speaker) for speaker in ("S1", "S2", "S3")] == ["Ada", "Bo", None]


@pytest.mark.parametrize("event", [Label(8, 9, "S1", True), Gap(8, 9, "paused"), End(9, 1, 1, 1), turn(2, 8, 9, "S1")])
def test_duration_is_the_latest_time_heard_of(event):
    assert Timeline([event, turn(1, 0, 1, "S1")]).duration == 9


def test_running_answers_equal_a_recount_after_any_revisions():
    chance = random.Random(0)
    timeline, last = Timeline(), {}
    for _ in range(600):
        slot = chance.randrange(30)
        start, end = 4 * slot + chance.choice([0, 0, 1]), 4 * slot + chance.choice([3, 4])
        last[slot] = turn(slot, start, end, chance.choice(["S1", "S1", "S2", "S3"]))
        timeline.apply(last[slot])

        turns = [last[slot] for slot in sorted(last)]
        lanes = {each.speaker: [other for other in turns if other.speaker == each.speaker] for each in turns}
        assert timeline.turns == turns
        assert timeline.totals == {
            speaker: (sum(each.end - each.start for each in own), 1 + sum(a.end < b.start for a, b in pairwise(own)))
            for speaker, own in lanes.items()
        }
        start = chance.randrange(120)
        assert timeline.between(start, start + 9) == [t for t in turns if t.end > start and t.start < start + 9]
        assert timeline.latest(5) == turns[-5:]
    assert timeline.latest(0) == []


def test_a_long_turn_is_found_under_the_short_ones_that_overlap_it():
    long, short = turn(1, 0, 100, "S1"), turn(2, 50, 51, "S2")
    timeline = Timeline([long, short])
    assert timeline.between(10, 20) == timeline.latest(1) == [long]
    assert timeline.between(50, 60) == [long, short]


def test_a_merge_moves_the_turns_and_frees_the_label_of_its_name():
    timeline = Timeline([turn(1, 0, 1, "S1"), turn(2, 2, 3, "S2", "Bo"), Speaker("S2", "merged", into="S1")])
    assert timeline.totals == {"S1": (2, 2)}
    timeline.apply(turn(3, 4, 5, "S2"))
    assert [timeline.name_of("S1"), timeline.name_of("S2")] == [None, None]


def test_edits_hold_over_what_the_machine_says_later():
    timeline = Timeline([turn(1, 0, 1, "S1"), turn(2, 2, 3, "S2"), Edit("merge", "S2", "S1"), turn(3, 4, 5, "S2")])
    assert timeline.totals == {"S1": (3, 3)}
    timeline.apply(Edit("undo"))
    assert timeline.totals == {"S1": (1, 1), "S2": (2, 2)}


def test_embeddings_follow_a_merge_and_its_undoing():
    timeline = Timeline([turn(1, 0, 3, "S1"), turn(2, 4, 8, "S2")])
    assert timeline.embeddings == {}
    timeline.embeddings = {"S1": np.array([1.0, 0]), "S2": np.array([0, 1.0])}
    timeline.apply(Edit("merge", "S2", "S1"))
    assert list(timeline.embeddings) == ["S1"]
    assert timeline.embeddings["S1"] == pytest.approx([0.6, 0.8])
    timeline.apply(Edit("undo"))
    assert {speaker: list(vector) for speaker, vector in timeline.embeddings.items()} == {"S1": [1, 0], "S2": [0, 1]}


def test_to_and_from_an_annotation():
    annotation = Timeline([turn(1, 0, 2, "S1", "Ada"), turn(2, 0, 2, "S2"), turn(3, 5, 6, "S1")]).to_annotation("talk")
    assert (annotation.uri, annotation.chart()) == ("talk", [("Ada", 3), ("S2", 2)])
    timeline = Timeline.from_annotation(annotation)
    assert (timeline.totals, timeline.end) == ({"S2": (2, 1), "Ada": (3, 2)}, End(6, 5, 2, 3))
    assert timeline.to_annotation("talk") == annotation


def test_turns_are_joined_across_an_interjection():
    turns = [turn(1, 0, 4, "S1"), turn(2, 3, 4, "S2"), turn(3, 4, 6, "S1"), turn(4, 7, 8, "S1")]
    assert joined(turns) == [turn(1, 0, 6, "S1"), turns[1], turns[3]]


def test_the_edits_are_not_applied_again_for_each_turn_of_a_resumed_log(tmp_path, monkeypatch):
    applied, assign = [], TurnSet.assign
    monkeypatch.setattr(TurnSet, "assign", lambda *arguments: applied.append(assign(*arguments)))
    events = []
    for place in range(50):
        events += [turn(2 * place + half, 2 * place + half, 2 * place + half + 1, f"S{half + 1}") for half in (0, 1)]
        events.append(Edit("assign", into="S1", start=2 * place + 1, end=2 * place + 1.5))
    timeline = read_log(write_log(tmp_path / "a.jsonl", events))
    assert (timeline.totals["S1"].seconds, len(applied)) == (75, 50)
