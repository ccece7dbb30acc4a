"""Where a log and a second diarization of its recording part ways.

A log has few pauses, so they alone cannot show that a minute of sound is another's. It also says where the speaker
changes, and who comes back later. A stretch of other sound contradicts all three at once.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from online_indexer.batch.pauses import Edges, edge_frames
from online_indexer.events import Turn
from online_indexer.runtime.clock import FRAME_RATE, to_frames

NOBODY = -1
CELL_FRAMES = 300  # stretches begin and end at multiples of this
SAME_EDGE_FRAMES = 25  # two diarizations put the edge of a pause this close together
SAME_CHANGE_FRAMES = 50  # and a change of speaker
USUAL_SHARE_MET, USUAL_WEIGHT = 0.6, 3  # the prior share of boundaries that meet, and how many boundaries it counts as
LEAST_CHANCE, MOST_MET = 0.05, 0.8  # bounds on that share
CONFIRMED_SHARE = 0.2  # of the speech that a log gives to returning speakers; below this, it counts against the sound
LOG_ODDS_PER_SECOND, MOST_VOICE_SECONDS = -0.5, 20.0  # of that speech, if none of it is confirmed
INNER_LOG_ODDS = 4.0  # for a stretch that touches neither end, as there are so many of those


class Stretch(NamedTuple):
    first: int  # frames
    stop: int
    log_odds: float  # that it is the log's own sound


def speaker_frames(turns: Iterable[Turn], frames: int) -> np.ndarray:
    """A number for the speaker of each frame, or NOBODY. Of two at once, it is the one who began later."""
    speakers, numbers = np.full(frames, NOBODY, np.int32), dict[str, int]()
    for turn in turns:
        speakers[to_frames(turn.start) : to_frames(turn.end)] = numbers.setdefault(turn.speaker, len(numbers))
    return speakers


def least_likely_stretch(
    logged: np.ndarray, found: np.ndarray, usable: np.ndarray, edges: Edges, trust_voices: bool
) -> Stretch:
    """`logged` and `found` are the `speaker_frames` of the two diarizations. They are compared where `usable`."""
    cuts = np.append(np.arange(0, len(logged), CELL_FRAMES), len(logged))
    stretches = _Stretches(cuts, *np.triu_indices(len(cuts), 1))
    log_odds = stretches.sums(edges.frames, edges.log_odds)
    for kind, reach in ((_starts, SAME_EDGE_FRAMES), (_stops, SAME_EDGE_FRAMES), (_changes, SAME_CHANGE_FRAMES)):
        log_odds += _boundary_log_odds(stretches, kind(logged, usable), kind(found, usable), reach)
    if trust_voices:
        log_odds += _voice_log_odds(stretches, logged, found, usable)
    log_odds += INNER_LOG_ODDS * ((stretches.firsts > 0) & (stretches.stops < len(cuts) - 1))
    worst = int(log_odds.argmin())
    return Stretch(int(cuts[stretches.firsts[worst]]), int(cuts[stretches.stops[worst]]), float(log_odds[worst]))


class _Stretches(NamedTuple):
    """Every run of cells. `firsts` and `stops` are places among the `cuts`, which are frames."""

    cuts: np.ndarray
    firsts: np.ndarray
    stops: np.ndarray

    def sums(self, frames: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
        """For each stretch, the sum of the values at those of the frames that are in it; by default, their number."""
        cells = np.bincount(frames // CELL_FRAMES, values, len(self.cuts) - 1)
        totals = np.concatenate([[0.0], cells.cumsum()])
        return totals[self.stops] - totals[self.firsts]


def _starts(speakers: np.ndarray, usable: np.ndarray) -> np.ndarray:
    edges = edge_frames(speakers != NOBODY, usable)
    return edges[speakers[edges] != NOBODY]


def _stops(speakers: np.ndarray, usable: np.ndarray) -> np.ndarray:
    edges = edge_frames(speakers != NOBODY, usable)
    return edges[speakers[edges] == NOBODY]


def _changes(speakers: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """The frames at which one speaker takes over from another."""
    spoken = np.flatnonzero(speakers != NOBODY)
    changes = spoken[1:][np.diff(speakers[spoken]) != 0]
    return changes[usable[changes]]


def _boundary_log_odds(stretches: _Stretches, logged: np.ndarray, found: np.ndarray, reach: int) -> np.ndarray:
    """In the log's own sound, the two diarizations' boundaries meet as often as in the rest. In another, by chance.

    Only as many could meet as the one with fewer has. So nothing is held against a stretch in which a poor copy hides
    the pauses or blurs two voices. Nor does a coarse log tell much, as its boundaries meet seldom anywhere.
    """
    near = np.zeros(stretches.cuts[-1], bool)
    for frame in found:
        near[max(frame - reach, 0) : frame + reach + 1] = True
    hits, logged_inside, found_inside = logged[near[logged]], stretches.sums(logged), stretches.sums(found)
    possible = np.minimum(logged_inside, found_inside)
    met = np.minimum(stretches.sums(hits), possible)
    possible_outside = np.minimum(len(logged) - logged_inside, len(found) - found_inside)
    own = (len(hits) - met + USUAL_SHARE_MET * USUAL_WEIGHT) / (possible_outside + USUAL_WEIGHT)
    own = own.clip(LEAST_CHANCE, MOST_MET)
    lengths = stretches.cuts[stretches.stops] - stretches.cuts[stretches.firsts]
    chance = (np.maximum(logged_inside, found_inside) * 2 * reach / lengths).clip(LEAST_CHANCE, own)
    return met * np.log(own / chance) + (possible - met) * np.log((1 - own) / (1 - chance))


def _voice_log_odds(stretches: _Stretches, logged: np.ndarray, found: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """A speaker whom the log has both inside a stretch and outside it must have one voice in both."""

    def returning_seconds(spoken: np.ndarray) -> np.ndarray:
        inside = stretches.sums(np.flatnonzero(spoken))
        return np.minimum(inside, spoken.sum() - inside) / FRAME_RATE

    both = usable & (logged != NOBODY) & (found != NOBODY)
    claimed, confirmed = np.zeros((2, len(stretches.firsts)))
    for speaker in np.unique(logged[both]):
        own = both & (logged == speaker)
        claimed += returning_seconds(own)
        confirmed += sum(returning_seconds(own & (found == voice)) for voice in np.unique(found[own]))
    doubt = (1 - confirmed / (CONFIRMED_SHARE * claimed + 1e-9)).clip(0)
    return LOG_ODDS_PER_SECOND * np.minimum(claimed, MOST_VOICE_SECONDS) * doubt
