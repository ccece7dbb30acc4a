"""From a recording's turns to the speakers that the archive keeps."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from online_indexer.events import Turn
from online_indexer.library.hearing import Heard, hear, sole_speakers, together
from online_indexer.roster.purity import second_person
from online_indexer.runtime.clock import to_frames, to_seconds
from online_indexer.voices.voice_model import VoiceModel

CELL = to_frames(1.5)  # turns are heard in cells of about this length, so that they can be dealt out again
LEAST = 1.0  # seconds of speech; a speaker with less cannot be told from anyone


class Voiced(NamedTuple):
    heard: Heard
    turns: np.ndarray  # (turns, 2), in frames


def speakers_of(model: VoiceModel, turns: Sequence[Turn], hops: Iterable[np.ndarray]) -> Iterator[Voiced]:
    """Each speaker of the turns, heard as a whole; or in parts, if they prove to be several people."""
    labelled = [(cell, turn.speaker) for turn in turns for cell in _cells(turn)]
    cells = np.array([cell for cell, _ in labelled])
    heard = hear(model, hops, sole_speakers([(to_seconds(a), to_seconds(b), n) for n, (a, b) in enumerate(cells)]))
    for speaker in dict.fromkeys(turn.speaker for turn in turns):
        own = np.array([number for number, (_, label) in enumerate(labelled) if label == speaker])
        audible = [number for number in own.tolist() if number in heard]
        pieces = [heard[number] for number in audible]
        if sum(piece.seconds for piece in pieces) >= LEAST:
            follows = np.searchsorted(audible, own, side="right").clip(1) - 1  # an unheard cell, the one before it
            for places in _people(model, pieces):
                yield Voiced(together(pieces[place] for place in places), _joined(cells[own[np.isin(follows, places)]]))


def _cells(turn: Turn) -> Iterable[tuple[int, int]]:
    start, end = to_frames(turn.start), to_frames(turn.end)
    return pairwise(np.linspace(start, end, max(round((end - start) / CELL), 1) + 1, dtype=int).tolist())


def _people(model: VoiceModel, pieces: list[Heard]) -> Iterator[np.ndarray]:
    points, waiting = np.array([model.embed(piece.evidence) for piece in pieces]), [np.arange(len(pieces))]
    while waiting:
        places = waiting.pop()
        if double := second_person(model, [pieces[place] for place in places], points[places]):
            waiting += places[double.side], places[~double.side]
        else:
            yield places


def _joined(cells: np.ndarray) -> np.ndarray:
    apart = cells[1:, 0] > cells[:-1, 1]
    return np.column_stack([cells[np.r_[True, apart], 0], cells[np.r_[apart, True], 1]])
