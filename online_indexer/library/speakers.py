"""From a recording's turns to the speakers that the archive keeps."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from online_indexer.embedding.voice_model import VoiceModel
from online_indexer.embedding.voiceprints import Statistics
from online_indexer.events import Turn
from online_indexer.pipeline.clips import sole_speakers, statistics_by_speaker
from online_indexer.runtime.clock import to_frames

LEAST = 1.0  # seconds of speech; a speaker with less cannot be told from anyone


class Voiced(NamedTuple):
    statistics: Statistics
    turns: np.ndarray  # (turns, 2), in frames


def speakers_of(model: VoiceModel, turns: Sequence[Turn], hops: Iterable[np.ndarray]) -> Iterator[Voiced]:
    """Each speaker of the turns, heard as a whole."""
    labels = list(dict.fromkeys(turn.speaker for turn in turns))
    heard = statistics_by_speaker(
        model, hops, sole_speakers([(turn.start, turn.end, labels.index(turn.speaker)) for turn in turns])
    )
    for number, label in enumerate(labels):
        if number in heard and heard[number].seconds >= LEAST:
            own = [(to_frames(turn.start), to_frames(turn.end)) for turn in turns if turn.speaker == label]
            yield Voiced(heard[number], np.array(own))
