"""The live labels, each with the probability that it is right."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from online_indexer.events import Label
from online_indexer.roster.decisions import LabelStatistics
from online_indexer.roster.observation import EmbeddedSegment, public_channel
from online_indexer.roster.roster import Roster
from online_indexer.roster.totals import CHANNELS
from online_indexer.roster.turn_tracker import Span, chains
from online_indexer.runtime.clock import to_frames, to_seconds
from online_indexer.runtime.state import StateDict, StateReader

SURE = 0.9  # the confidence below which a label is provisional
CONTEXT = 2  # rows before the speech that is due
SOFT_NATS = 5.0  # beyond which a log-likelihood ratio counts by its logarithm


class Recent(NamedTuple):
    """The last rows of the clustering, followed by the open segments."""

    first: int  # row
    spans: list[Span]
    fits: np.ndarray  # (speakers, spans): log-likelihood ratios against a stranger
    posteriors: np.ndarray  # (speakers + 1, spans); the last is a newcomer's


class _Turn(NamedTuple):
    speaker: str
    start: int  # the frame since which a channel's labels have been this speaker's


class LiveLabeller:
    """Labels each moment once, when it falls due, with all that has been heard since to go by."""

    def __init__(self, roster: Roster) -> None:
        self._roster, self._tuning = roster, roster.clustering.tuning
        self._bridge = to_frames(self._tuning.bridge_seconds)
        self._done = 0
        self._turns: dict[int, _Turn] = {}  # by channel
        self.on_label: Callable[[LabelStatistics], None] | None = None  # is how the tuner gets its examples

    def survey(self, due: int, unclosed: Sequence[EmbeddedSegment], new_rows: int = 0) -> Recent | None:
        """Score the newest speech, if there are new rows or some of it is to be labelled before the frame `due`."""
        roster, clustering, since = self._roster, self._roster.clustering, self._done - self._bridge
        reaching = int(np.argmax(np.append(clustering.spans[:, 1] > since, True)))
        first = max(min(reaching, len(clustering) - new_rows) - CONTEXT, 0)
        spans = [*clustering.spans[first:].tolist(), *(segment.span for segment in unclosed)]
        if not new_rows and not any(begin < due and end > since for begin, end, *_ in spans):
            return None
        if not clustering.speakers:
            return Recent(first, spans, np.empty((0, len(spans))), np.ones((1, len(spans))))
        fits, transitions = clustering.log_likelihoods(first, unclosed), clustering.transitions
        if unclosed:
            transitions = transitions.joined(clustering.transitions_to(unclosed))
        channels, has_room = [span[3] for span in spans], roster.has_room
        newcomer = self._tuning.newcomer_log_odds - self._tuning.settling_log_odds * self._log_speech_since_newcomer
        log_odds = [newcomer if has_room and roster.has_room_on(channel) else -math.inf for channel in channels]
        return Recent(
            first, spans, fits, clustering.posteriors(fits, transitions.since(first), np.array(channels), log_odds)
        )

    def label(self, due: int, recent: Recent | None) -> list[Label]:
        """Label the speech before the frame `due`. Nothing is learnt."""
        start, self._done = self._done, max(due, self._done)
        if not recent or due <= start:
            return []
        spans, fits, posteriors = recent.spans, recent.fits.tolist(), self._roster.by_label(recent.posteriors.T)
        found = []
        for column, rows in chains(spans, posteriors.argmax(axis=1).tolist(), self._bridge):
            begin, end = max(spans[rows[0]][0], start), min(max(spans[row][1] for row in rows), due)
            if begin < end:
                row = [row for row in rows if spans[row][0] < end][-1]
                speaker = self._roster.speakers[column] if column < len(fits) else None
                label, channel = speaker.label if speaker else self._roster.next_label, spans[row][3]
                if channel not in self._turns or self._turns[channel].speaker != label:
                    self._turns[channel] = _Turn(label, begin)
                statistics = LabelStatistics(newcomer=1.0)
                if speaker:
                    statistics = self._statistics(column, row, end, spans, fits, float(posteriors[row, column]))
                confidence = self._confidence(statistics)
                sure = speaker is not None and confidence >= SURE
                name = speaker.name if speaker and sure else None
                found.append(
                    Label(
                        to_seconds(begin), to_seconds(end), label, not sure, confidence, name, public_channel(channel)
                    )
                )
        return found

    @property
    def _log_speech_since_newcomer(self) -> float:
        return math.log1p(min(self._roster.speech_since_newcomer, 300) / 10)

    def _statistics(
        self, column: int, row: int, end: int, spans: list[Span], fits: list[list[float]], posterior: float
    ) -> LabelStatistics:
        """Of a label that ends at the frame `end`, within the segment of this row."""
        roster, (start, stop, _, channel) = self._roster, spans[row]
        speaker, seconds = roster.speakers[column], roster.clustering.voices.totals.seconds.tolist()
        own = _highest([each for each, other in zip(fits, roster.speakers, strict=True) if other is speaker])
        rivals = _highest([each for each, other in zip(fits, roster.speakers, strict=True) if other is not speaker])
        before = [other for other in range(row) if spans[other][3] == channel][-CONTEXT:]
        after = [other for other in range(row + 1, len(spans)) if spans[other][3] == channel]
        pause = to_seconds(max(start - spans[before[-1]][1], 0)) if before else math.inf
        posterior = min(max(posterior, 1e-4), 1 - 1e-4)
        return LabelStatistics(
            posterior_log_odds=math.log(posterior / (1 - posterior)),
            fit=_softened(own[row]),
            fit_before=_softened(sum(own[other] for other in before)),
            fit_after=_softened(sum(own[other] for other in after)),
            worst_fit=_softened(min(own[other] for other in (*before, row, *after))),
            lead=_softened(own[row] - rivals[row]) if rivals else 0.0,
            lead_after=_softened(sum(own[other] - rivals[other] for other in after)) if rivals else 0.0,
            alone=float(not rivals),
            log_segment_seconds=math.log(to_seconds(stop - start) + 0.1),
            log_pause=math.log1p(min(pause, 2) / 0.3),
            log_turn_seconds=math.log(min(to_seconds(end - self._turns[channel].start), 30) + 0.5),
            log_speaker_seconds=math.log1p(min(seconds[column], 100)),
            log_speech=math.log1p(min(sum(seconds), 300)),
            log_speech_since_newcomer=self._log_speech_since_newcomer,
            merge_log_odds=max(speaker.merge_log_odds, -6) if rivals else 0.0,
        )

    def _confidence(self, statistics: LabelStatistics) -> float:
        if self.on_label:
            self.on_label(statistics)
        log_odds = sum(
            weight * value for weight, value in zip(self._tuning.confidence_weights, statistics, strict=True)
        )
        return round(0.5 + 0.5 * math.tanh(log_odds / 2), 2)

    def state_dict(self) -> StateDict:
        turns = [{"channel": channel, **turn._asdict()} for channel, turn in self._turns.items()]
        return {"labelled_until": self._done, "turns": turns}

    def load_state_dict(self, state: StateReader) -> None:
        self._done = state.integer("labelled_until")
        for saved in state.parts("turns", CHANNELS):
            self._turns[saved.integer("channel")] = _Turn(
                saved.text("speaker"), saved.integer("start", high=self._done)
            )


def _highest(fits: list[list[float]]) -> list[float]:
    """For each row, among some speakers."""
    return [max(column) for column in zip(*fits, strict=True)]


def _softened(nats: float) -> float:
    return math.asinh(nats / SOFT_NATS)
