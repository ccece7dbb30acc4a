"""The roster on made-up voices, whose truth is known: each is a point, and its speech scatters around it."""

from functools import partial
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from online_indexer.events import Speaker
from online_indexer.roster.roster import Roster
from online_indexer.roster.ties import Ties
from online_indexer.roster.tuning import Tuning
from online_indexer.roster.turn_tracker import REVISABLE, TurnTracker
from online_indexer.roster.voice import Utterance, Voice
from online_indexer.segmentation.segment import Segment

SIZE = 64


tuning = partial(Tuning, resemblance=0, calm=0)  # made-up points have no room to be judged by


class Points:
    def embed(self, evidence):
        return evidence[:-1] / evidence[-1]

    def direction(self, evidence):
        return evidence[:-1] / np.linalg.norm(evidence[:-1])


def utterance(number, point=None, ties=None, start=None, end=None):
    start = 150 * number if start is None else start
    end, point = end or start + 150, np.zeros(SIZE) if point is None else point
    segment = Segment(number, start, end, np.arange(start, end), {number - 1: 1.0} if ties is None else ties)
    return Utterance(segment, np.append(point, 1) * 1.5, point, 1.5, start, end)


def hear(roster, places):
    """One utterance around each of the places."""
    rng, first = np.random.default_rng(len(roster.utterances)), len(roster.utterances)
    heard = (utterance(first + n, place + rng.normal(0, SIZE**-0.5, SIZE)) for n, place in enumerate(places))
    return [news for each in heard for news in roster.add(each)]


def person(number, size=1.5):
    return size * np.eye(SIZE)[number]


def answers(roster):
    return [each.speaker.label for each in roster.utterances]


def test_beliefs_on_a_chain_are_the_exact_marginals():
    ties, log_odds = [2.0, -1.0, 3.0], np.random.default_rng(0).uniform(-3, 0, (4, 3))
    chain = [utterance(n, ties={n - 1: ties[n - 1]} if n else {}) for n in range(4)]
    exact = np.zeros((4, 3))
    for path in product(range(3), repeat=4):
        bonus = sum(tie for tie, (a, b) in zip(ties, pairwise(path), strict=True) if a == b)
        exact[range(4), path] += np.exp(log_odds[range(4), path].sum() + bonus)
    np.testing.assert_allclose(Ties(chain).beliefs(log_odds), exact / exact.sum(axis=1, keepdims=True))


def test_a_short_stranger_waits_in_the_pool_until_there_is_enough():
    roster = Roster(Points(), tuning(founding=4))
    hear(roster, [person(0)] * 10)
    assert hear(roster, [person(1)]) == []
    assert roster.pool == (1.5 / 4,)
    assert roster.guess(roster.utterances[-1:]) == [("S2", True)]
    assert hear(roster, [person(0)] * 3 + [person(1)] * 2) == [Speaker("S2", "established")]
    assert roster.pool == ()
    assert answers(roster) == ["S1"] * 10 + ["S2"] + ["S1"] * 3 + ["S2"] * 2


def test_a_label_that_holds_two_people_is_split():
    roster = Roster(Points(), tuning(stranger=100))  # nobody is ever a stranger, so only a split can tell them apart
    news = hear(roster, ([person(0)] * 8 + [person(1)] * 6) * 2)
    assert news == [Speaker("S1", "established"), Speaker("S2", "established")]
    assert answers(roster) == (["S1"] * 8 + ["S2"] * 6) * 2


def test_two_labels_of_one_person_are_merged():
    roster = Roster(Points(), tuning())
    hear(roster, [person(0, 0)] * 12 + [person(1, 1.6)] * 4)
    assert len(roster.speakers) == 2
    news = hear(roster, [person(1, size) for size in np.random.default_rng(0).uniform(0.35, 0.9, 200)])
    assert [item.state for item in news] == ["merged"]
    assert set(answers(roster)) == {news[0].into}


def test_fifty_speakers_are_told_apart():
    roster = Roster(Points(), tuning())
    hear(roster, [person(number, 2) for number in range(50) for _ in range(6)])
    roster.finish()
    assert answers(roster) == [f"S{number + 1}" for number in range(50) for _ in range(6)]


@pytest.mark.parametrize(("options", "labels"), [({"most": 2}, 2), ({"most": 9}, 3), ({"speakers": 4}, 4)])
def test_the_users_count_is_kept(options, labels):
    roster = Roster(Points(), tuning(), **options)
    news = hear(roster, [person(number) for number in (0, 1, 2, 0, 1, 2) for _ in range(8)]) + roster.finish()
    assert set(answers(roster)) == {item.speaker for item in news} == {f"S{n + 1}" for n in range(labels)}


@pytest.fixture(scope="module")
def cast():
    voices = {label: Voice(Points()) for label in "ABC"}
    for label, voice in voices.items():
        voice.label = label
    return voices


def relabel(ledger, utterances, cast, labels):
    for each, label in zip(utterances, labels, strict=True):
        each.speaker = cast[label]
    return [(turn.id, turn.start, turn.end, turn.speaker) for turn in ledger.update(utterances, running=False)]


def test_turns_are_trimmed_split_and_relabelled_under_their_ids(cast):
    ledger, utterances = TurnTracker(bridge=0.8), [utterance(n) for n in range(6)]
    assert relabel(ledger, utterances, cast, "AAABBB") == [(1, 0, 4.5, "A"), (2, 4.5, 9, "B")]
    assert relabel(ledger, utterances, cast, "AAABBB") == []
    assert relabel(ledger, utterances, cast, "AAAABB") == [(1, 0, 6, "A"), (2, 6, 9, "B")]
    assert relabel(ledger, utterances, cast, "AAACBB") == [(1, 0, 4.5, "A"), (3, 4.5, 6, "C")]
    assert relabel(ledger, utterances, cast, "AAAABB") == [(3, 4.5, 6, "A")]


def test_only_a_short_silence_is_bridged(cast):
    spans = [(0, 100), (170, 300), (390, 500), (500, 530), (530, 600)]
    utterances = [utterance(n, start=start, end=end) for n, (start, end) in enumerate(spans)]
    turns = relabel(TurnTracker(bridge=0.8), utterances, cast, "AAABA")
    assert turns == [(1, 0, 3, "A"), (2, 3.9, 5, "A"), (3, 5, 5.3, "B"), (4, 5.3, 6, "A")]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text("ABC", min_size=8, max_size=8), min_size=1, max_size=6))
def test_the_last_version_of_every_turn_is_the_whole_answer(cast, revisions):
    ledger, utterances, last = TurnTracker(bridge=0.8), [utterance(n) for n in range(8)], {}
    for labels in revisions:
        last |= {number: turn for number, *turn in relabel(ledger, utterances, cast, labels)}
    turns = sorted(last.values())
    assert all(before[1] == after[0] for before, after in pairwise(turns))
    assert "".join(speaker * round((end - start) / 1.5) for start, end, speaker in turns) == revisions[-1]


def test_an_endless_monologue_is_retired_and_still_follows_a_merge(cast):
    ledger, kept = TurnTracker(bridge=0.8), []
    for number in range(2 * REVISABLE):
        kept.append(utterance(number))
        relabel(ledger, kept, cast, "B" * len(kept))
        for old in ledger.retire(kept):
            kept.remove(old)
    assert len(kept) < 1.5 * REVISABLE
    moved = ledger.follow(Speaker("B", "merged", into="A"), "Ada")
    assert {(turn.speaker, turn.name) for turn in moved} == {("A", "Ada")}
    assert sum(turn.end - turn.start for turn in moved) == 2 * REVISABLE * 1.5
