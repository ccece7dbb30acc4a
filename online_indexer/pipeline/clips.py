"""The statistics of voices, from audio whose speakers are already known, or are one."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from online_indexer.embedding.voice_model import VoiceModel
from online_indexer.embedding.voiceprints import Statistics, together
from online_indexer.embedding.xvectors import network_embedding
from online_indexer.frontend.frame_buffer import LENGTH, RUN_OUT
from online_indexer.runtime.clock import FRAME, RATE, to_frames, to_seconds
from online_indexer.segmentation.vad import VoiceActivityDetector

PIECE = to_frames(5)  # of speech that a voice model is given at once
HOP = 2 * RATE  # samples of a clip that are analysed at once
NOBODY = -1


class Speech(NamedTuple):
    """16 kHz samples without their long pauses, and how many seconds of them are speech."""

    samples: np.ndarray
    seconds: float
    fault: str | None = None  # which file could not be read whole, and why


def sole_speakers(turns: Sequence[tuple[float, float, int]] | np.ndarray) -> np.ndarray:
    """For each frame up to the last turn's end, the number of the speaker who has it alone, or NOBODY."""
    owners = np.full(to_frames(max((end for _, end, _ in turns), default=0)), NOBODY, np.int32)
    shared = np.zeros(len(owners), bool)
    for start, end, speaker in turns:
        frames = slice(to_frames(start), to_frames(end))
        shared[frames] |= (owners[frames] != NOBODY) & (owners[frames] != speaker)
        owners[frames] = speaker
    return np.where(shared, NOBODY, owners)


def statistics_by_speaker(model: VoiceModel, hops: Iterable[np.ndarray], owners: np.ndarray) -> dict[int, Statistics]:
    """The statistics of each owner's speech in a stream of conditioned audio."""
    totals: dict[int, Statistics] = {}
    vad = VoiceActivityDetector()
    for owner, frames in _pieces(vad, hops, owners):
        embedding, voiced_seconds = network_embedding(vad.buffer, frames)
        piece = Statistics(model.statistics(vad.buffer, frames), to_seconds(len(frames)), embedding * voiced_seconds)
        totals[owner] = together([totals[owner], piece]) if owner in totals else piece
    return totals


def clip_statistics(model: VoiceModel, samples: np.ndarray) -> Statistics:
    """The statistics of a clip of one person. With no speech in it, they are zero."""
    hops = (samples[start : start + HOP] for start in range(0, len(samples), HOP))
    totals = statistics_by_speaker(model, hops, np.zeros(len(samples) // FRAME, int))
    return totals[0] if totals else Statistics.of_silence(model)


def _pieces(
    vad: VoiceActivityDetector, hops: Iterable[np.ndarray], owners: np.ndarray
) -> Iterator[tuple[int, np.ndarray]]:
    """Record the audio, and give each owner's frames of speech a piece at a time, while the buffer still has them."""
    waiting: dict[int, list[int]] = {}
    for hop in chain(hops, [RUN_OUT]):
        frames = vad.judged + vad.push(hop).nonzero()[0]
        frames = frames[frames < len(owners)]
        for frame, owner in zip(frames.tolist(), owners[frames].tolist(), strict=True):
            if owner != NOBODY:
                waiting.setdefault(owner, []).append(frame)
        stale = vad.judged - LENGTH * 2 // 3
        for owner in [owner for owner, own in waiting.items() if len(own) >= PIECE or own[0] < stale]:
            yield owner, np.array(waiting.pop(owner))
    yield from ((owner, np.array(own)) for owner, own in waiting.items())
