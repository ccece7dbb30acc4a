"""Puts the names of enrolled people to the speakers of a stream, and unites speakers who are one person."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from online_indexer.embedding.voiceprints import EMBEDDING_SIZE, Statistics, together, voiceprint, voiceprint_scores
from online_indexer.events import Speaker
from online_indexer.roster.clustering import MOST_ROWS
from online_indexer.roster.known_voices import LEAD, UNEVEN
from online_indexer.roster.known_voices import KnownVoices as KnownVoices
from online_indexer.roster.merging import merge_log_odds
from online_indexer.roster.observation import EmbeddedSegment
from online_indexer.roster.roster import Roster, SpeakerCluster
from online_indexer.roster.splitting import splits
from online_indexer.runtime.settings import MAX_SPEAKERS
from online_indexer.runtime.state import StateDict, StateReader

LEAST_SECONDS = 3.0  # of speech before a speaker, or what they hold of a stranger's, is compared with anyone
PART_SECONDS = 4.0  # in each of two parts of a speaker, for their purity to be tested
ONE_PERSON_LOG_ODDS = 2.0  # from which two parts need no such test
LARGE_PART = 0.2  # of a speaker; a smaller part that matches worse is more often noise than a person
UNITING_SECONDS = 20.0  # that each of two speakers needs before they are united in a stream that goes on
TWO_PEOPLE_LOG_ODDS = -2.0  # below which two speakers on one channel are not united, however well both match a person
GROWTH = 0.1  # the share by which a speaker's speech must change for their voiceprint to be made again


class _Voiceprints(NamedTuple):
    seconds: float  # that the speaker had when they were made
    parts: np.ndarray  # (parts, dimensions); none with too little speech, and several if it may be several people's


class SpeakerIdentifier:
    """It gives and withdraws only its own names: one that the user typed stays, and goes to nobody else.

    No two speakers ever have the same recognised name. They are united or, until that is safe, one has no name.
    """

    def __init__(self, known: KnownVoices, roster: Roster, fewest_speakers: int = 1) -> None:
        self._known, self._voices, self._roster, self._fewest = known, known.voices, roster, fewest_speakers
        self._segments: dict[int, Statistics] = {}  # those that are revisable, by id
        self._retired: dict[str, Statistics] = {}  # this and the next two by label
        self._prints: dict[str, _Voiceprints] = {}
        self._crowded_in: dict[str, np.ndarray] = {}  # of strangers for whom the user's limit left no label

    def add(self, segments: Sequence[EmbeddedSegment]) -> None:
        for segment in segments:
            if segment.statistics is not None and not segment.impure:
                embedding = (segment.embedding[:EMBEDDING_SIZE] * segment.seconds).astype(np.float32)
                self._segments[segment.id] = Statistics(
                    segment.statistics.astype(np.float16), segment.seconds, embedding
                )

    def retire(self, count: int) -> None:
        """Add the first rows' statistics to their speakers' for good."""
        clustering = self._roster.clustering
        for column, speaker in enumerate(self._roster.speakers):
            self._keep(speaker.label, self._summed(clustering.responsibilities[:count, column] > 0.5))
        self._segments = {id: own for id, own in self._segments.items() if id >= clustering.first_id + count}

    def review(self, news: Sequence[Speaker], final: bool = False) -> list[Speaker]:
        """Name, rename, unname or unite speakers by what has been heard of them so far."""
        self._follow(news)
        if final:
            self._prints.clear()
        claimants = self._claimants()
        united = [item for speakers in claimants.values() for item in self._unite(speakers, final)]
        self._follow(united)
        names, changed = {speakers[0]: name for name, speakers in claimants.items()}, []
        for speaker in dict.fromkeys(self._roster.speakers):
            if not speaker.typed and speaker.name != names.get(speaker):
                speaker.name = names.get(speaker)
                changed.append(Speaker(speaker.label, "recognised", speaker.name))
        return united + changed

    def state_dict(self) -> StateDict:
        """It holds nothing of the library."""
        segments = self._segments.values()
        return {
            "segment_ids": np.array(list(self._segments), np.int64),
            "sums": np.array([each.sums for each in segments], np.float16).reshape(-1, *self._voices.statistics_shape),
            "seconds": np.array([each.seconds for each in segments], float),
            "embeddings": np.array([each.embedding for each in segments], np.float32).reshape(-1, EMBEDDING_SIZE),
            "retired": [{"label": label, **own._asdict()} for label, own in self._retired.items()],
            "voiceprints": [{"label": label, **own._asdict()} for label, own in self._prints.items()],
            "crowded_in": [{"label": label, "voiceprint": own} for label, own in self._crowded_in.items()],
        }

    def load_state_dict(self, state: StateReader) -> None:
        shape, size = self._voices.statistics_shape, self._known.voiceprints.shape[1]
        ids = state.array("segment_ids", np.int64, range(MOST_ROWS)).tolist()
        segments = map(
            Statistics,
            state.array("sums", np.float16, len(ids), *shape),
            state.array("seconds", float, len(ids)).tolist(),
            state.array("embeddings", np.float32, len(ids), EMBEDDING_SIZE),
        )
        self._segments = dict(zip(ids, segments, strict=True))
        for saved in state.parts("retired", MAX_SPEAKERS):
            sums, embedding = (
                saved.array("sums", np.float32, *shape),
                saved.array("embedding", np.float32, EMBEDDING_SIZE),
            )
            self._retired[saved.text("label")] = Statistics(sums, saved.number("seconds"), embedding)
        for saved in state.parts("voiceprints", MAX_SPEAKERS):
            parts = saved.array("parts", np.float32, range(4), size)
            self._prints[saved.text("label")] = _Voiceprints(saved.number("seconds"), parts)
        for saved in state.parts("crowded_in", MAX_SPEAKERS):
            self._crowded_in[saved.text("label")] = saved.array("voiceprint", np.float32, size)

    def _follow(self, news: Sequence[Speaker]) -> None:
        for merged in (item for item in news if item.into):
            if retired := self._retired.pop(merged.speaker, None):
                self._keep(str(merged.into), retired)
            self._crowded_in.pop(merged.speaker, None)
        if news:
            self._prints.clear()

    def _claimants(self) -> dict[str, list[SpeakerCluster]]:
        """The speakers who are recognised as each person. The best match is first; having the name adds LEAD."""
        everyone = list(dict.fromkeys(self._roster.speakers))
        heard = {speaker: parts for speaker in everyone if len(parts := self._voiceprints(speaker))}
        found = dict(zip(heard, self._known.identify([*heard.values()], [each.name for each in heard]), strict=True))
        typed = {(speaker.name or "").casefold() for speaker in everyone if speaker.typed}
        claimants: dict[str, list[SpeakerCluster]] = {}
        for speaker in sorted(found, key=lambda each: -found[each].score - LEAD * (each.name == found[each].name)):
            if (name := found[speaker].name) and not speaker.typed and name.casefold() not in typed:
                claimants.setdefault(name, []).append(speaker)
        return claimants

    def _unite(self, claimants: list[SpeakerCluster], final: bool) -> list[Speaker]:
        """This cannot be undone, so it waits for enough speech. It leaves as many speakers as the user said."""
        staying, *others = claimants
        news = []
        for leaving in others:
            seconds = min(self._prints[speaker.label].seconds for speaker in (staying, leaving))
            may_unite = (final or seconds >= UNITING_SECONDS) and len(set(self._roster.speakers)) > self._fewest
            if may_unite and not self._are_two_people(staying, leaving):
                news += self._roster.unite(staying, leaving)
        return news

    def _are_two_people(self, *pair: SpeakerCluster) -> bool:
        """Whether the recording itself has shown it. A change of channel shows little, as the voice changes with it."""
        clustering, columns = self._roster.clustering, [self._roster.speakers.index(speaker) for speaker in pair]
        if len(set(map(clustering.main_channel, columns))) > 1:
            return False
        log_odds = merge_log_odds(clustering, clustering.responsibilities, clustering.voices.totals, np.c_[columns])
        return log_odds.item() < TWO_PEOPLE_LOG_ODDS

    def _voiceprints(self, speaker: SpeakerCluster) -> np.ndarray:
        clustering, column = self._roster.clustering, self._roster.speakers.index(speaker)
        answered = self._roster.by_label(clustering.responsibilities).argmax(axis=1) == column
        seconds = float(clustering.weights @ answered + clustering.retired.seconds[column])
        known = self._prints.get(speaker.label)
        if not known or abs(seconds - known.seconds) > min(GROWTH * known.seconds, LEAST_SECONDS):
            parts = np.array(self._parts(column, speaker.label, answered), np.float32)
            known = _Voiceprints(seconds, parts.reshape(-1, self._known.voiceprints.shape[1]))
            self._prints[speaker.label] = known
        return known.parts

    def _parts(self, column: int, label: str, answered: np.ndarray) -> list[np.ndarray]:
        """The speaker's voiceprint or, if they would get a name and may be several people, one for each of those."""
        clustering, voices = self._roster.clustering, self._voices
        own = self._roster.by_label(clustering.responsibilities)[:, column] > 0.5
        retired = self._retired.get(label, Statistics.of_silence(voices))
        whole = together([self._summed(own), retired])
        if whole.seconds < LEAST_SECONDS:
            return []
        prints = [voiceprint(voices, whole)]
        if not self._known.might_name(prints[0]):
            return prints
        for split in splits(clustering, column, PART_SECONDS)[:1]:
            if split.merge_log_odds > ONE_PERSON_LOG_ODDS:
                break
            halves = self._summed(split.leaving), together([self._summed(own & ~split.leaving), retired])
            if min(half.seconds for half in halves) >= PART_SECONDS:
                parts = [voiceprint(voices, half) for half in halves]
                large = min(half.seconds for half in halves) >= LARGE_PART * whole.seconds
                prints = parts if self._differ(*parts) or (large and self._match_unevenly(parts)) else prints
        if not self._roster.has_room:
            stray = self._summed(answered & (clustering.responsibilities.sum(axis=1) < 0.5))
            if stray.seconds >= LEAST_SECONDS and self._differ(stranger := voiceprint(voices, stray), prints[0]):
                self._crowded_in[label] = stranger
        return [*prints, self._crowded_in[label]] if label in self._crowded_in else prints

    def _differ(self, one: np.ndarray, other: np.ndarray) -> bool:
        return voiceprint_scores(self._voices, one[None], other[None]).item() < self._voices.threshold

    def _match_unevenly(self, parts: list[np.ndarray]) -> bool:
        """Two people in one room match each other well, but a voice that was enrolled elsewhere tells them apart."""
        scores = voiceprint_scores(self._voices, np.array(parts), self._known.voiceprints)
        return np.ptp(scores[:, scores.max(axis=0).argmax()]) > UNEVEN

    def _summed(self, rows: np.ndarray) -> Statistics:
        """Of the rows in a mask."""
        ids = (self._roster.clustering.first_id + np.flatnonzero(rows)).tolist()
        return together([Statistics.of_silence(self._voices), *filter(None, map(self._segments.get, ids))])

    def _keep(self, label: str, statistics: Statistics) -> None:
        if statistics.seconds:
            self._retired[label] = together([statistics, self._retired.get(label, Statistics.of_silence(self._voices))])
