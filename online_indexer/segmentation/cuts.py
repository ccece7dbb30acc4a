"""Where to cut running speech, by the speaker network's frame embeddings."""

import numpy as np

from online_indexer.frontend.frame_buffer import FrameBuffer

CONTRAST = 12  # steps on each side that are compared


def likeliest_change(buffer: FrameBuffer, start: int, end: int, shortest: int, longest: int) -> int:
    """The step, `shortest` to `longest` after `start`, where the mean embeddings on its two sides differ most."""
    length = min(end - start, longest + CONTRAST)
    sums = buffer.embeddings(np.arange(start - 1, start + length)).cumsum(axis=0)
    cuts = np.arange(shortest, min(longest, end - start - shortest) + 1)
    before, after = np.minimum(cuts, CONTRAST), np.minimum(length - cuts, CONTRAST)
    left, right = sums[cuts] - sums[cuts - before], sums[cuts + after] - sums[cuts]
    cosines = np.vecdot(left, right) / np.sqrt(np.vecdot(left, left) * np.vecdot(right, right) + 1e-12)
    return start + int(cuts[((1 - cosines) * np.sqrt(before * after / (before + after))).argmax()])
