"""`push` with bytes of 16-bit PCM."""

from itertools import cycle

import numpy as np

from online_indexer import Indexer
from tests.support.engines import demo_samples, index


def test_bytes_give_the_events_of_their_samples_wherever_they_are_cut():
    samples = (demo_samples(6) * 2**15).astype(np.int16)
    pcm, indexer, events, start = samples.astype("<i2").tobytes(), Indexer(), [], 0
    for size, kind in zip(cycle([1, 0, 4095, 1, 1, 640, 33_333]), cycle([bytes, bytearray, memoryview])):
        events += indexer.push(kind(pcm[start : start + size]))
        if (start := start + size) >= len(pcm):
            break
        if start == 4097:  # in the middle of a sample
            indexer = Indexer.restore(indexer.snapshot())
    assert any(event.type == "label" for event in events)
    assert events + indexer.finish() == index(samples)
