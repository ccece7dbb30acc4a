"""Under a ceiling on speakers, a merged label goes to the next newcomer."""

import numpy as np
import pytest

from online_indexer.events import Edit, End, Label, Speaker, Status
from online_indexer.live.dashboard.state import State
from online_indexer.live.enrolment_buffer import EnrolmentBuffer
from online_indexer.output.names import distinct_names
from online_indexer.output.timeline import Timeline
from online_indexer.output.transcript import spoken_words
from tests.support.meetings import START, said, turn

BEFORE = [START, turn(1, 0, 4, "S1"), turn(2, 5, 9, "S2"), *said(5, 9, "Early.")]
MERGED = Speaker("S2", "merged", into="S1")
AFTER = [Speaker("S2", "established"), turn(3, 15, 19, "S2"), *said(15, 19, "Late."), End(20, 12, 2, 3)]
ADA = Edit("name", "S2", name="Ada")


@pytest.mark.parametrize(
    ("news", "first"),
    [
        ([Speaker("S2", "named", "Ada")], "S1"),
        ([ADA], "Ada"),
        ([Edit("name", "S1", name="Bo"), ADA], "Bo"),
        ([Edit("name", "S1", name="Bo"), Edit("merge", "S2", "S1")], "Bo"),
        ([ADA, Edit("merge", "S1", "S2")], "Ada"),
        ([Edit("assign", into="S2", start=0, end=4)], "S1"),
    ],
)
def test_the_newcomer_inherits_no_name_edit_or_word(news, first):
    timeline = Timeline([*BEFORE, *news, MERGED, *AFTER])
    assert distinct_names(timeline) == {"S1": first, "S2": "S2"}
    assert [each.speaker for each in timeline.turns] == ["S1", "S1", "S2"]
    assert [word.speaker for word in spoken_words(timeline)] == ["S1", "S2"]


def test_someone_whom_an_edit_added_to_a_running_log_stays_apart_from_the_next_newcomer():
    added = Edit("assign", into="S3", name="Cy", start=5, end=7)
    timeline = Timeline([*BEFORE, added, Speaker("S3", "established"), turn(3, 15, 19, "S3")])
    assert distinct_names(timeline) == {"S1": "S1", "S2": "S2", "S3": "S3", "S4": "Cy"}


def test_the_dashboard_shows_the_newcomer_from_their_first_guess():
    state = State("talk", "gmm", 1.0)
    state.apply([*BEFORE, Label(5, 9, "S2", False), Speaker("S2", "named", "Ada"), MERGED, Label(15, 16, "S2", True)])
    state.observe(16, Status())
    assert [label.speaker for label in state.labels] == ["S1", "S2"]
    assert [state.call(speaker) for speaker in state.speaking()] == ["S2"]


def test_the_newcomer_is_not_enrolled_under_the_old_name():
    buffer, timeline = EnrolmentBuffer(16_000), Timeline()
    buffer.record(np.zeros((20 * 16_000, 1), np.float32))
    for event in [*BEFORE, Speaker("S1", "named", "Bo"), Speaker("S2", "named", "Ada"), MERGED, *AFTER]:
        timeline.apply(event)
        buffer.follow([event], timeline)
    assert [name for name, _ in buffer.named()] == ["Bo"]
