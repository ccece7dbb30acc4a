"""Turns from segments whose speakers are given."""

from itertools import pairwise

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from online_indexer.events import Speaker
from online_indexer.roster.roster import SpeakerCluster
from online_indexer.roster.turn_tracker import TurnTracker

CAST = [SpeakerCluster(f"S{number}") for number in (1, 2, 3)]


def relabel(tracker, labels, spans=None, cut=0):
    """`labels` has a digit for each segment. Those last 1.5 s each, unless `spans` says otherwise."""
    spans = np.array([(*span, 0, 0) for span in spans or [(150 * n, 150 * n + 150) for n in range(len(labels))]])
    turns = tracker.update(spans, np.eye(3)[[int(label) - 1 for label in labels]], CAST, running=False, cut=cut)
    return [(turn.id, turn.start, turn.end, turn.speaker) for turn in turns]


def test_turns_are_trimmed_split_and_relabelled_under_their_ids():
    tracker = TurnTracker(0.8)
    assert relabel(tracker, "111222") == [(1, 0, 4.5, "S1"), (2, 4.5, 9, "S2")]
    assert relabel(tracker, "111222") == []
    assert relabel(tracker, "111122") == [(1, 0, 6, "S1"), (2, 6, 9, "S2")]
    assert relabel(tracker, "111322") == [(1, 0, 4.5, "S1"), (3, 4.5, 6, "S3")]
    assert relabel(tracker, "111122") == [(3, 4.5, 6, "S1")]


def test_only_a_short_silence_is_bridged():
    turns = relabel(TurnTracker(0.8), "11121", [(0, 100), (170, 300), (390, 500), (500, 530), (530, 600)])
    assert turns == [(1, 0, 3, "S1"), (2, 3.9, 5, "S1"), (3, 5, 5.3, "S2"), (4, 5.3, 6, "S1")]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text("123", min_size=8, max_size=8), min_size=1, max_size=6))
def test_the_last_version_of_every_turn_is_the_whole_answer(revisions):
    tracker, last = TurnTracker(0.8), {}
    for labels in revisions:
        last |= {number: turn for number, *turn in relabel(tracker, labels)}
    turns = sorted(last.values())
    assert all(before[1] == after[0] for before, after in pairwise(turns))
    assert "".join(speaker[1] * round((end - start) / 1.5) for start, end, speaker in turns) == revisions[-1]


def test_a_monologue_is_cut_where_it_is_retired_and_still_follows_a_merge():
    tracker = TurnTracker(0.8)
    relabel(tracker, "222222")
    assert sorted(relabel(tracker, "222222", cut=2)) == [(1, 3, 9, "S2"), (2, 0, 3, "S2")]
    tracker.retire(2)
    assert relabel(tracker, "22222", [(150 * n, 150 * n + 150) for n in range(2, 7)]) == [(1, 3, 10.5, "S2")]
    moved = tracker.follow(Speaker("S2", "merged", into="S1"), "Ada")
    assert [(turn.id, turn.speaker, turn.name) for turn in moved] == [(1, "S1", "Ada"), (2, "S1", "Ada")]
