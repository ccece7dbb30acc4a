"""The words of a finished recording."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from online_indexer.events import Turn, Unrecognised, Word
from online_indexer.output.timeline import Timeline
from online_indexer.words.accounting import Ledger
from online_indexer.words.recogniser import Effort, Recogniser
from online_indexer.words.selection import OVERLAP_REACH
from online_indexer.words.signals import ChannelSignals
from online_indexer.words.transcriber import Transcriber

EFFORT = Effort(beam=3, brief=False, resample_seconds=15.0)
STEP_SECONDS = 10.0  # of audio that is selected at a time
OVERRUN_SECONDS = 1.0  # read past the log's end, so that a file that ends there too is seen to its end


def transcribe_blocks(
    blocks: Iterable[np.ndarray], sample_rate: int, timeline: Timeline, turns: Sequence[Turn], recogniser: Recogniser
) -> list[Word | Unrecognised]:
    """The words, and the speech that has none, by start. Nothing in the timeline's gaps or after its end is decoded.

    The `turns` are by start, and their channels are those of the blocks.
    """
    signals, transcriber = ChannelSignals(sample_rate, history=0), Transcriber(recogniser, EFFORT)
    signals.follow(turn.channel for turn in turns)
    coming, decoded = deque(turns), 0.0
    found: list[Word | Unrecognised] = []
    for block in _logged(blocks, sample_rate, timeline):
        transcriber.add(signals.push(block))
        while coming and coming[0].start < signals.received + OVERLAP_REACH:
            transcriber.add((), [coming.popleft()])
        if signals.received >= decoded + STEP_SECONDS:
            found += transcriber.decode()
            decoded = signals.received
    end = signals.received
    transcriber.add(signals.flush(end))
    found += transcriber.flush(end)
    ledger = Ledger()
    ledger.apply([*turns, *found])
    return sorted([*found, *ledger.close(end)], key=lambda event: event.start)


def _logged(blocks: Iterable[np.ndarray], sample_rate: int, timeline: Timeline) -> Iterator[np.ndarray]:
    """The blocks up to the timeline's end, with silence in its gaps."""
    position, wanted = 0, round(timeline.duration * sample_rate)
    for block in blocks:
        samples = block[: max(wanted - position, 0)].copy()
        for gap in timeline.gaps:
            first, last = (max(0, round(time * sample_rate) - position) for time in (gap.start, gap.end))
            samples[first:last] = 0
        yield samples
        if (position := position + len(block)) > wanted + OVERRUN_SECONDS * sample_rate:
            return
