"""The words of a finished recording."""

from collections.abc import Iterable

import numpy as np

from online_indexer.events import Word
from online_indexer.frontend.routing import mixed
from online_indexer.output.timeline import Timeline
from online_indexer.runtime.clock import RATE
from online_indexer.words.decoder import Decoder
from online_indexer.words.recogniser import Recogniser

BEAM = 5


def transcribe_blocks(
    blocks: Iterable[np.ndarray], sample_rate: int, timeline: Timeline, recogniser: Recogniser
) -> list[Word]:
    """The words of the speech that the timeline covers. Nothing in its gaps or after its end is decoded."""
    decoder = Decoder(recogniser, recogniser.options.language, BEAM)
    words: list[Word] = []
    position, wanted = 0, round(timeline.duration * RATE)
    for block in mixed(blocks, sample_rate):
        samples = block[: max(wanted - position, 0)].copy()
        for gap in timeline.gaps:
            first, last = (max(0, round(time * RATE) - position) for time in (gap.start, gap.end))
            samples[first:last] = 0
        decoder.add(samples)
        while decoder.full:
            words += decoder.decode()
            decoder.settle_language()
        if (position := position + len(block)) > wanted + RATE:  # a file that ends here is read to its end
            break
    return words + decoder.flush()
