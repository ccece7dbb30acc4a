"""Cutting decoded audio into blocks, and joining several sources as the channels of one."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, zip_longest
from typing import NamedTuple

import numpy as np

from online_indexer.audio.converter import Converter
from online_indexer.audio.source import Block


class Track(NamedTuple):
    """Audio that plays at the same time as other audio."""

    chunks: Iterable[Block]
    sample_rate: int
    channels: int


def in_blocks(chunks: Iterable[Block], size: int) -> Iterator[Block]:
    """Blocks of `size` frames. Only the last may be shorter."""
    held: list[Block] = []
    frames = 0
    for chunk in chunks:
        held.append(chunk)
        frames += len(chunk)
        if frames >= size:
            joined = np.concatenate(held)
            whole = frames - frames % size
            yield from (joined[start : start + size] for start in range(0, whole, size))
            held, frames = [joined[whole:]], frames - whole
    if frames:
        yield np.concatenate(held)


def side_by_side(tracks: Sequence[Track], sample_rate: int, seconds: float) -> Iterator[Block]:
    """Blocks of so many `seconds` with the channels of all the tracks. A track that ends early goes on as silence."""
    size = max(1, round(seconds * sample_rate))
    blocks = [in_blocks(_resampled(track, sample_rate), size) for track in tracks]
    if len(blocks) == 1:
        yield from blocks[0]
        return
    edges = np.cumsum([0, *(track.channels for track in tracks)])
    for parts in zip_longest(*blocks):
        joined = np.zeros((max(len(part) for part in parts if part is not None), edges[-1]), np.float32)
        for part, (first, stop) in zip(parts, pairwise(edges), strict=True):
            if part is not None:
                joined[: len(part), first:stop] = part
        yield joined


def _resampled(track: Track, sample_rate: int) -> Iterator[Block]:
    converter = Converter(sample_rate, track.channels)
    for chunk in track.chunks:
        yield converter.convert(chunk, track.sample_rate)
    yield converter.flush()
