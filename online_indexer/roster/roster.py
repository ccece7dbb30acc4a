"""The speakers so far: creating, splitting and merging them, and their labels."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations, count

import numpy as np

from online_indexer.embedding.space import EmbeddingSpace
from online_indexer.events import Speaker
from online_indexer.roster.clustering import Assignment, Clustering
from online_indexer.roster.merging import merge_log_odds
from online_indexer.roster.observation import EmbeddedSegment, public_channel
from online_indexer.roster.pool import is_pooled, pool_clusters
from online_indexer.roster.splitting import splits
from online_indexer.roster.tuning import Tuning
from online_indexer.runtime.settings import MAX_SPEAKERS, Settings
from online_indexer.runtime.state import StateDict, StateReader, require

LABEL = re.compile("S[0-9]{1,9}")
LEAST_SECONDS = 0.6  # of speech; a whole stream with less has no speaker, and a speaker left with less is merged

# While there are fewer speakers than the user said:
COUNT_LOG_ODDS = 2.0  # for a second one. Each further one gets less, as in a larger group some hardly speak
COUNT_SECONDS = 30.0  # of speech for each of the people, after which those hold in full before the end of the stream
TOKEN_SECONDS, TOKEN_SHARE = 5.0, 0.15  # of all speech; a candidate with less than both gets no help from the count

# These bound the work:
REVISION_SECONDS, REVISION_SHARE = 2.0, 0.04  # of new speech between two revisions, and of all that is revisable
REVISABLE, RETIRED_AT_ONCE = 512, 128  # segments: about six minutes of speech, and a quarter of that
PROMISE = 1.0  # log-odds by which a candidate may fall short before its updates
UPDATES = 2  # variational updates, after which a candidate must still be distinct


@dataclass(eq=False)
class SpeakerCluster:
    label: str
    name: str | None = None
    typed: bool = False  # whether the user gave the name
    unexamined: float = 0.0  # seconds gained since a split was last tried
    merge_log_odds: float = 0.0  # with the most similar other speaker, when that was last asked
    split_log_odds: float = 2.0  # the same between their own two most distinct parts

    def absorb(self, leaving: "SpeakerCluster") -> list[Speaker]:
        """Announce a merge. A name that the user typed is not lost in it."""
        news = [Speaker(leaving.label, "merged", into=self.label)]
        if leaving.typed and not self.typed:
            self.name, self.typed = leaving.name, True
            news.append(Speaker(self.label, "named", self.name))
        return news


class Roster:
    """Each segment is assigned as it comes, and pooled if it fits badly. Every few seconds all are assigned again.

    A pool cluster or a part of a speaker is a candidate. One log-odds decides: a candidate becomes a speaker if it is
    unlikely to be anyone else, and two speakers become one when they are likely to be.
    """

    def __init__(self, space: EmbeddingSpace, tuning: Tuning, settings: Settings) -> None:
        self.clustering = Clustering(space, tuning)
        self.speakers: list[SpeakerCluster] = []  # by column; one whom the user merged has several
        self.speech_since_newcomer = 0.0  # seconds
        self._tuning, self._expected = tuning, settings.speakers or 0
        self._limit, self._channel_limit = settings.speakers or settings.max_speakers, settings.max_speakers_per_channel
        self._unrevised = 0.0  # seconds
        self._labels_given = 0
        self._ended = False

    @property
    def pool(self) -> tuple[float, ...]:
        """How far each of the pool's clusters has come towards the length that a speaker needs, the newest first."""
        seconds = pool_clusters(self.clustering) @ self.clustering.weights if self.speakers else np.empty(0)
        return tuple(np.minimum(seconds / self._tuning.new_speaker_seconds, 1).tolist())

    @property
    def has_room(self) -> bool:
        return self._count < (self._limit or MAX_SPEAKERS) and len(self.speakers) < MAX_SPEAKERS

    def has_room_on(self, channel: int) -> bool:
        """Whether the user's limit for each channel allows one more speaker on this one."""
        if not self._channel_limit:
            return True
        present = {each for column, each in enumerate(self.speakers) if self.clustering.main_channel(column) == channel}
        return len(present) < self._channel_limit

    @property
    def next_label(self) -> str:
        """A merged speaker's label is not used again, unless the user has limited the labels."""
        taken = {speaker.label for speaker in self.speakers}
        numbers = count(1 if self._limit and self._labels_given >= self._limit else self._labels_given + 1)
        return next(label for number in numbers if (label := f"S{number}") not in taken)

    def extend(self, segments: Sequence[EmbeddedSegment]) -> None:
        """Take new segments, which are nobody's until they are assigned."""
        self.clustering.extend(segments)
        self._unrevised += (seconds := sum(segment.seconds for segment in segments))
        self.speech_since_newcomer += seconds

    def learn(self, new_rows: int) -> list[Speaker]:
        """Create, split or merge speakers, if the last rows or the time since the last revision call for it."""
        clustering = self.clustering
        if not self.speakers:
            if clustering.seconds.sum() < LEAST_SECONDS:
                return []
            clustering.add_speaker(np.ones(len(clustering)))
            return self._establish()
        gained = clustering.seconds[-new_rows:] @ clustering.responsibilities[-new_rows:]
        for speaker, seconds in zip(self.speakers, gained.tolist(), strict=True):
            speaker.unexamined += seconds
        news = self._try_pool(len(clustering) - new_rows)
        if self._unrevised >= max(REVISION_SECONDS, REVISION_SHARE * clustering.seconds.sum()):
            self._unrevised = 0.0
            clustering.learn_noise()
            clustering.assign()
            news += self.merge() + self._split(int(np.argmax([speaker.unexamined for speaker in self.speakers])))
        return news

    def finish(self) -> list[Speaker]:
        """The last pass. If the user said how many people there are, the likeliest splits then get their chance."""
        news = self.split_all()
        self._ended = True
        while 0 < len(self.speakers) < self._expected:
            least = self._tuning.new_speaker_seconds
            ways = [way for column in range(len(self.speakers)) for way in splits(self.clustering, column, least)]
            before = len(self.speakers)
            news += self._try_in_turn(sorted(ways, key=lambda split: split.merge_log_odds))
            if len(self.speakers) <= before:
                break
        return news

    def split_all(self) -> list[Speaker]:
        """Try each of the pool's clusters, and to split each of the present speakers, once."""
        news: list[Speaker] = []
        if self.speakers:
            self.clustering.assign()
            news += self.merge() + self._try_pool(0)
        for speaker in list(self.speakers):
            if speaker in self.speakers:
                news += self._split(self.speakers.index(speaker))
        return news

    def number_by_arrival(self) -> None:
        """Drop the speakers who have no segment, and label the others afresh. Nothing may have been announced."""
        clustering = self.clustering
        in_time = clustering.responsibilities[clustering.spans[:, 0].argsort(kind="stable")]
        columns, firsts = np.unique(in_time.argmax(axis=1), return_index=True)
        clustering.regroup(np.eye(clustering.speakers)[columns[firsts.argsort()]])
        self.speakers = [SpeakerCluster(f"S{number + 1}") for number in range(len(columns))]

    def unite(self, staying: SpeakerCluster, leaving: SpeakerCluster) -> list[Speaker]:
        """Put two speakers under one label. Their columns stay apart, so that each voice is still recognised."""
        self.speakers = [staying if speaker is leaving else speaker for speaker in self.speakers]
        return staying.absorb(leaving)

    def by_label(self, posteriors: np.ndarray) -> np.ndarray:
        """With the columns that share a label added up in the first of them."""
        for column, speaker in enumerate(self.speakers):
            if (first := self.speakers.index(speaker)) != column:
                posteriors = posteriors.copy()
                posteriors[:, first] += posteriors[:, column]
                posteriors[:, column] = 0
        return posteriors

    def merge(self) -> list[Speaker]:
        """Merge the likeliest two speakers for as long as they are likely enough to be one person."""
        news = []
        while (log_odds := self._merge_log_odds()).max() > self._bar(self._count) + self._tuning.hysteresis_log_odds:
            news += self._join(_likeliest(log_odds))
        for speaker, others in zip(self.speakers, log_odds.tolist(), strict=True):
            rivals = (value for value, other in zip(others, self.speakers, strict=True) if other is not speaker)
            speaker.merge_log_odds = max([-100.0, *rivals])
        return news

    def state_dict(self) -> StateDict:
        return {
            "clustering": self.clustering.state_dict(),
            "speakers": [asdict(speaker) for speaker in self.speakers],
            "speech_since_newcomer": self.speech_since_newcomer,
            "unrevised_seconds": self._unrevised,
            "labels_given": self._labels_given,
        }

    def load_state_dict(self, state: StateReader) -> None:
        self.clustering.load_state_dict(state.part("clustering"))
        by_label: dict[str, SpeakerCluster] = {}
        for saved in state.parts("speakers", MAX_SPEAKERS):
            require(LABEL.fullmatch(label := saved.text("label")))
            name = saved.text("name") if saved.has("name") else None
            speaker = SpeakerCluster(label, name, saved.flag("typed"))
            speaker.unexamined, speaker.merge_log_odds = saved.number("unexamined"), saved.number("merge_log_odds")
            speaker.split_log_odds = saved.number("split_log_odds")
            self.speakers.append(by_label.setdefault(label, speaker))
        require(len(self.speakers) == self.clustering.speakers)
        self.speech_since_newcomer = state.number("speech_since_newcomer", low=0)
        self._unrevised, self._labels_given = state.number("unrevised_seconds"), state.integer("labels_given")

    def _bar(self, speakers: int) -> float:
        """The log-odds of a merge below which two clusters are two people, if that makes so many speakers."""
        if speakers > self._expected:
            return -self._tuning.split_log_odds
        heard = 1 if self._ended else min(self.clustering.voices.totals.seconds.sum() / (COUNT_SECONDS * speakers), 1)
        return COUNT_LOG_ODDS * heard / max(speakers - 1, 1) - self._tuning.split_log_odds

    def _try_pool(self, first_new: int) -> list[Speaker]:
        """Try the pool's clusters that have just grown, if they are long enough."""
        clustering, news = self.clustering, list[Speaker]()
        if is_pooled(clustering)[first_new:].any():
            for members in pool_clusters(clustering):
                if members[first_new:].any() and clustering.weights @ members >= self._least_seconds(members):
                    news += self._try(members)
        return news

    def _least_seconds(self, members: np.ndarray) -> float:
        """That a candidate needs. The first person on a separate channel is known from far less."""
        channel = int(self.clustering.channels[members.argmax()])
        occupied = map(self.clustering.main_channel, range(len(self.speakers)))
        return (
            LEAST_SECONDS if public_channel(channel) and channel not in occupied else self._tuning.new_speaker_seconds
        )

    def _split(self, column: int) -> list[Speaker]:
        speaker, ways = self.speakers[column], splits(self.clustering, column, self._tuning.new_speaker_seconds)
        news, speaker.unexamined = self._try_in_turn(ways[:2]), 0.0
        speaker.split_log_odds = ways[0].merge_log_odds if ways and not news else SpeakerCluster.split_log_odds
        return news

    def _try_in_turn(self, ways: Iterable[tuple[float, np.ndarray]]) -> list[Speaker]:
        """Until one succeeds."""
        for log_odds, leaving in ways:
            if log_odds < self._bar(self._count + 1) + PROMISE and (news := self._try(leaving, promising=True)):
                return news
        return []

    def _try(self, members: np.ndarray, promising: bool = False) -> list[Speaker]:
        """Make a speaker of the rows, if they stay distinct with the speech that they attract."""
        clustering, before, bar = self.clustering, self.clustering.assignment, self._bar(self._count + 1)
        if not self.has_room_on(int(clustering.channels[members.argmax()])):
            return []
        least = self._least_seconds(members)
        clustering.add_speaker(members)
        if promising or self._candidate_log_odds(least) < bar + PROMISE:
            for _ in range(UPDATES):
                clustering.assign()
            seconds = clustering.voices.totals.seconds
            is_token = seconds[-1] < min(TOKEN_SECONDS, TOKEN_SHARE * seconds.sum())
            if self._candidate_log_odds(least) < (-self._tuning.split_log_odds if is_token else bar):
                self._keep_labels(before.responsibilities)
                return self._establish() + self.merge() if self.has_room else self._make_room(before)
        clustering.restore(before)
        return []

    def _candidate_log_odds(self, least_seconds: float) -> float:
        """That the last column is the same person as the most similar other one."""
        clustering, last = self.clustering, self.clustering.speakers - 1
        totals = clustering.voices.totals
        if totals.seconds[last] < least_seconds or totals.seconds.min() < LEAST_SECONDS:
            return np.inf
        pairs = np.array([range(last), [last] * last])
        return float(merge_log_odds(clustering, clustering.responsibilities, totals, pairs).max())

    def _keep_labels(self, before: np.ndarray) -> None:
        """A candidate that holds most of what people have seen under a label is that speaker: the two change places.

        A label's first speech counts most, as that is whom people know by it.
        """
        clustering = self.clustering
        shown = before.T * clustering.weights
        held = (shown / (shown.cumsum(axis=1) + self._tuning.new_speaker_seconds)) @ clustering.responsibilities
        lead = np.where(clustering.retired.seconds[:-1] > 0, 0, held[:, -1] - held.diagonal())
        if lead.max() > 0:
            order, known = list(range(clustering.speakers)), int(lead.argmax())
            order[known], order[-1] = order[-1], known
            clustering.set(clustering.responsibilities[:, order], clustering.retired)

    def _make_room(self, before: Assignment) -> list[Speaker]:
        """At the limit, the candidate gets a label only if two others are more alike than it is to anyone."""
        log_odds, names = self._merge_log_odds(), np.array([speaker.name or "" for speaker in self.speakers])
        log_odds[:-1, :-1][names[:, None] != names] = -np.inf  # a forced merge earns nobody a name
        pair = _likeliest(log_odds)
        if len(self.speakers) in pair or self.speakers[pair[0]] is self.speakers[pair[1]]:
            self.clustering.restore(before)
            return []
        return self._join(pair) + self._establish()

    def _join(self, pair: Iterable[int]) -> list[Speaker]:
        """Merge two columns. The label that was heard longer stays."""
        gone, kept = sorted(pair, key=lambda column: self.clustering.voices.totals.seconds[column])
        staying, leaving = self.speakers[kept], self.speakers[gone]
        news = [] if staying is leaving else self.unite(staying, leaving)
        self.clustering.merge(kept, gone)
        del self.speakers[gone]
        return news

    def _merge_log_odds(self) -> np.ndarray:
        """For each two columns. Two people with different names are never one."""
        clustering = self.clustering
        log_odds = np.full((clustering.speakers, clustering.speakers), -np.inf)
        if clustering.speakers > 1:
            totals, pairs = clustering.voices.totals, np.array(list(combinations(range(clustering.speakers), 2))).T
            emptied = totals.seconds[pairs].min(axis=0) < LEAST_SECONDS
            values = merge_log_odds(clustering, clustering.responsibilities, totals, pairs) + 50 * emptied
            log_odds[*pairs] = log_odds[*pairs[::-1]] = values
        named = [(column, speaker.name) for column, speaker in enumerate(self.speakers) if speaker.name]
        for column, name in named:
            log_odds[column, [other for other, other_name in named if other_name != name]] = -np.inf
        return log_odds

    @property
    def _count(self) -> int:
        return len(set(self.speakers))

    def _establish(self) -> list[Speaker]:
        self.speakers.append(SpeakerCluster(self.next_label))
        self._labels_given, self.speech_since_newcomer = self._labels_given + 1, 0.0
        return [Speaker(self.speakers[-1].label, "established")]


def _likeliest(log_odds: np.ndarray) -> tuple[int, int]:
    return divmod(int(log_odds.argmax()), len(log_odds))
