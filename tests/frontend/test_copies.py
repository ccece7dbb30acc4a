"""Telling channels that carry one waveform from those that must be compared."""

import numpy as np
import pytest

from online_indexer.frontend.copies import are_copies, channel_products

ONE, OTHER = np.random.default_rng(0).normal(size=(2, 8000))


@pytest.mark.parametrize(
    ("channels", "expected"),
    [
        ([ONE, 0.5 * ONE, -ONE], True),
        ([ONE, ONE + 0.05 * OTHER], True),
        ([ONE, ONE + 0.2 * OTHER], False),
        ([ONE, ONE, OTHER], False),
        ([ONE, np.roll(ONE, 8)], False),
        ([ONE, 0 * ONE], False),
        ([0 * ONE, 0 * ONE], False),
    ],
)
def test_only_one_waveform_at_any_gain_is_a_copy(channels, expected):
    assert are_copies(channel_products(np.transpose(channels))) is expected
