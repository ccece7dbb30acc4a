from contextlib import ExitStack

import pytest

from online_indexer.server.capacity import Capacity, Cost
from online_indexer.server.metrics import Metrics
from online_indexer.server.options import Options


def admitted(work_per_second):
    """How many streams get in, one after another, if 1% of a core is expected of each."""
    capacity = Capacity(Options(max_load=0.905), Metrics(1), speech_load=0.01)
    with ExitStack() as stack:
        for count in range(1000):
            if capacity.refusal():
                return count
            cost = stack.enter_context(capacity.place())
            for _ in range(200):
                cost.add(work_per_second, 1.0, messages=0)
    return None


@pytest.mark.parametrize(("work", "count"), [(0.01, 90), (0.03, 30), (0.0001, 90)])
def test_capacity_follows_the_measured_cost_but_counts_silence_as_speech(work, count):
    assert admitted(work) == count


def test_a_wide_stream_counts_for_what_it_costs_and_is_refused_beforehand():
    capacity = Capacity(Options(max_load=0.7), Metrics(1), speech_load=0.01)
    with capacity.place(0.3) as cost:
        assert capacity.refusal(0.3) is None and "full" in capacity.refusal(0.5)
        for _ in range(1000):
            cost.add(0.2, 0.25, messages=0)
        assert cost.load == pytest.approx(0.8, abs=0.01)
        assert "full" in capacity.refusal()


def test_one_odd_stream_does_not_shut_the_others_out():
    capacity = Capacity(Options(max_load=0.9), Metrics(1), speech_load=0.01)
    with ExitStack() as stack:
        odd = stack.enter_context(capacity.place())
        for _ in range(1000):
            odd.add(0.02, 0.0, messages=2)  # snapshots, and no audio
        for _ in range(60):
            assert capacity.refusal() is None
            stack.enter_context(capacity.place())


def test_a_suspended_process_does_not_make_a_stream_seem_costly():
    cost = Cost(0.01)
    cost.add(3600, 0.1, messages=1)
    assert cost.load < 0.1


def test_lasting_lag_refuses_and_one_hiccup_does_not():
    capacity = Capacity(Options(), Metrics(1), speech_load=0.01)
    with capacity.place():
        capacity.observe(5.0)
        assert capacity.refusal() is None
        for _ in range(6):
            capacity.observe(0.3)
        assert "late" in capacity.refusal()
