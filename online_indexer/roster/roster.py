"""The speakers so far: creating, splitting and merging them, and their labels."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from itertools import count

import numpy as np

from online_indexer.events import Speaker
from online_indexer.roster.clustering import Clustering, Totals
from online_indexer.roster.hmm import ROUNDS
from online_indexer.roster.observation import EmbeddedSegment
from online_indexer.roster.pool import pool_cluster
from online_indexer.roster.splitting import splits
from online_indexer.roster.tuning import Tuning
from online_indexer.runtime.settings import MAX_SPEAKERS, Settings
from online_indexer.runtime.state import StateDict, StateReader, require

LABEL = re.compile("S[0-9]{1,9}")
LEAST_SECONDS = 0.6  # of speech; a whole stream with less has no speaker

# These bound the work:
REVISION_SECONDS, REVISION_SHARE = 1.5, 0.02  # of new speech between two revisions, and of all that is revisable
REVISABLE, RETIRED_AT_ONCE = 512, 128  # segments: about six minutes of speech, and a quarter of that
PROMISE = 20.0  # log-odds by which a candidate may fall short before its first update
ITERATIONS = 3  # variational updates in which a candidate must stay distinct


@dataclass(eq=False)
class SpeakerCluster:
    label: str
    name: str | None = None
    typed: bool = False  # whether the user gave the name
    unexamined: float = 0.0  # seconds gained since a split was last tried


class Roster:
    """Each segment is assigned or pooled as it comes. Every few seconds all recent ones are assigned again.

    A pool cluster or a part of a speaker is a candidate. One log-odds decides: a candidate becomes a speaker if it is
    unlikely to be anyone else, and two speakers become one when they are likely to be.
    """

    def __init__(self, views: tuple[int, ...], tuning: Tuning, settings: Settings) -> None:
        self.clustering = Clustering(views, tuning)
        self.speakers: list[SpeakerCluster] = []  # by column; one whom the user merged has several
        self._pooled = 0.0  # seconds in the pool's newest cluster
        self._tuning, self._fewest, self._limit = (
            tuning,
            settings.speakers or 1,
            settings.speakers or settings.max_speakers,
        )
        self._channel_limit = settings.max_speakers_per_channel
        self._bar = -tuning.hysteresis_log_odds  # of a merge, below which a candidate is a speaker
        self._unrevised = 0.0
        self._labels_given = 0

    @property
    def pool(self) -> tuple[float, ...]:
        """How far the pool's newest cluster has come towards creating a speaker, if there is one."""
        return (min(self._pooled / self._tuning.founding_seconds, 1.0),) if self._pooled else ()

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

    def add(self, segments: Sequence[EmbeddedSegment]) -> list[Speaker]:
        clustering, known = self.clustering, len(self.clustering)
        clustering.extend(segments)
        if not self.speakers:
            if clustering.seconds.sum() < LEAST_SECONDS:
                return []
            clustering.add_speaker(np.ones(len(clustering)))
            return self._establish()
        clustering.assign(max(known - ROUNDS // 2, 0), context=ROUNDS)
        gained = clustering.seconds[known:] @ clustering.responsibilities[known:]
        for speaker, seconds in zip(self.speakers, gained.tolist(), strict=True):
            speaker.unexamined += seconds
        self._unrevised += sum(segment.seconds for segment in segments)
        members = pool_cluster(clustering)
        self._pooled = float(clustering.weights @ members)
        news = self._try(members) if self._pooled >= self._tuning.founding_seconds else []
        if self._unrevised >= max(REVISION_SECONDS, REVISION_SHARE * clustering.seconds.sum()):
            self._unrevised = 0.0
            clustering.assign()
            news += self.merge() + self._split(int(np.argmax([speaker.unexamined for speaker in self.speakers])))
        return news

    def finish(self) -> list[Speaker]:
        """Try every speaker once more; then add some until there are as many as the user said, if speech is left."""
        news: list[Speaker] = []
        for speaker in list(self.speakers):
            if speaker in self.speakers:
                self.clustering.assign()
                news += self._split(self.speakers.index(speaker)) + self.merge()
        while 0 < len(self.speakers) < self._fewest and (members := self._likeliest_unheard()).any():
            self.clustering.add_speaker(members)
            news += self._establish()
        return news

    def _likeliest_unheard(self) -> np.ndarray:
        """The rows of someone who is known to be there: a short but distinct part, or else the oddest row.

        Cutting up a speaker who sounds like one person would do far more harm than missing one who said little.
        """
        clustering = self.clustering
        ways = [way for column in range(len(self.speakers)) for way in splits(clustering, column, 0.1)]
        ways = [way for way in ways if clustering.weights @ way.leaving < self._tuning.founding_seconds]
        if ways and (best := min(ways, key=lambda split: split.merge_gain)).merge_gain < self._bar:
            return best.leaving
        columns = clustering.responsibilities.argmax(axis=1)
        spare = np.bincount(columns)[columns] > 1
        fits = np.where(spare, clustering.row_log_likelihoods(0).max(axis=1), np.inf)
        return spare & (np.arange(len(fits)) == fits.argmin())

    def number_by_arrival(self) -> None:
        """Drop the speakers who have no segment, and label the others afresh. Nothing may have been announced."""
        clustering = self.clustering
        columns, firsts = np.unique(clustering.responsibilities.argmax(axis=1), return_index=True)
        order = columns[firsts.argsort()]
        clustering.set(
            clustering.responsibilities[:, order], clustering.retired.mixed(np.eye(clustering.speakers)[order])
        )
        self.speakers = [SpeakerCluster(f"S{number + 1}") for number in range(len(order))]

    def unite(self, staying: SpeakerCluster, leaving: SpeakerCluster) -> list[Speaker]:
        """Put two speakers under one label. Their columns stay apart, so that each voice is still recognised."""
        self.speakers = [staying if speaker is leaving else speaker for speaker in self.speakers]
        news = [Speaker(leaving.label, "merged", into=staying.label)]
        if leaving.typed and not staying.typed:
            staying.name, staying.typed = leaving.name, True
            news.append(Speaker(staying.label, "named", staying.name))
        return news

    def by_label(self, posteriors: np.ndarray) -> np.ndarray:
        """With the columns that share a label added up in the first of them."""
        for column, speaker in enumerate(self.speakers):
            if (first := self.speakers.index(speaker)) != column:
                posteriors = posteriors.copy()
                posteriors[:, first] += posteriors[:, column]
                posteriors[:, column] = 0
        return posteriors

    def state_dict(self) -> StateDict:
        return {
            "clustering": self.clustering.state_dict(),
            "speakers": [asdict(speaker) for speaker in self.speakers],
            "pooled_seconds": self._pooled,
            "unrevised_seconds": self._unrevised,
            "labels_given": self._labels_given,
        }

    def load_state_dict(self, state: StateReader) -> None:
        self.clustering.load_state_dict(state.part("clustering"))
        by_label: dict[str, SpeakerCluster] = {}
        for saved in state.parts("speakers", MAX_SPEAKERS):
            require(LABEL.fullmatch(label := saved.text("label")))
            name = saved.text("name") if saved.has("name") else None
            speaker = SpeakerCluster(label, name, saved.flag("typed"), saved.number("unexamined"))
            self.speakers.append(by_label.setdefault(label, speaker))
        require(len(self.speakers) == self.clustering.speakers)
        self._pooled, self._unrevised = state.number("pooled_seconds"), state.number("unrevised_seconds")
        self._labels_given = state.integer("labels_given")

    def _split(self, column: int) -> list[Speaker]:
        self.speakers[column].unexamined = 0.0
        for gain, leaving in splits(self.clustering, column, self._tuning.founding_seconds):
            if gain < self._bar + PROMISE and (news := self._try(leaving)):
                return news
        return []

    def _try(self, members: np.ndarray) -> list[Speaker]:
        """Make a speaker of the rows, if they stay distinct with the speech that they attract."""
        clustering = self.clustering
        before = clustering.responsibilities, clustering.retired
        if not self.has_room_on(int(clustering.channels[members.argmax()])):
            return []
        clustering.add_speaker(members)
        for iteration in range(ITERATIONS + 1):
            if iteration:
                clustering.assign()
            if self._gains()[-1].max() >= self._bar + PROMISE * (1 - iteration / ITERATIONS):
                clustering.set(*before)
                return []
        self._keep_labels(before[0])
        if not self.has_room:
            return self._make_room(before)
        return self._establish() + self.merge()

    def _keep_labels(self, before: np.ndarray) -> None:
        """A candidate that holds most of what people have seen under a label is that speaker: the two change places.

        A label's first speech counts most, as that is whom people know by it.
        """
        clustering = self.clustering
        shown = before.T * clustering.weights
        held = (shown / (shown.cumsum(axis=1) + self._tuning.founding_seconds)) @ clustering.responsibilities
        lead = np.where(clustering.retired.seconds[:-1] > 0, 0, held[:, -1] - held.diagonal())
        if lead.max() > 0:
            order, known = list(range(clustering.speakers)), int(lead.argmax())
            order[known], order[-1] = order[-1], known
            clustering.set(clustering.responsibilities[:, order], clustering.retired)

    def _make_room(self, before: tuple[np.ndarray, Totals]) -> list[Speaker]:
        """At the limit, the candidate gets a label only if two others are more alike than it is to anyone."""
        gains, names = self._gains(), np.array([speaker.name or "" for speaker in self.speakers])
        gains[:-1, :-1][names[:, None] != names] = -np.inf  # a forced merge earns nobody a name
        pair = _likeliest(gains)
        if len(self.speakers) in pair or self.speakers[pair[0]] is self.speakers[pair[1]]:
            self.clustering.set(*before)
            return []
        return self._join(pair) + self._establish()

    def merge(self) -> list[Speaker]:
        """Merge the likeliest two speakers for as long as they are likelier one person than two."""
        news = []
        while (gains := self._gains()).max() > self._tuning.hysteresis_log_odds * (len(self.speakers) <= self._fewest):
            news += self._join(_likeliest(gains))
        return news

    def _join(self, pair: Iterable[int]) -> list[Speaker]:
        """Merge two columns. The label that was heard longer stays."""
        gone, kept = sorted(pair, key=lambda column: self.clustering.centroids.seconds[column])
        staying, leaving = self.speakers[kept], self.speakers[gone]
        news = [] if staying is leaving else self.unite(staying, leaving)
        self.clustering.merge(kept, gone)
        del self.speakers[gone]
        return news

    def _gains(self) -> np.ndarray:
        """The log-odds of each merge. Two people with different names are never one."""
        clustering = self.clustering
        gains = clustering.merge_gains(clustering.centroids, clustering.responsibilities, clustering.retired)
        named = [(column, speaker.name) for column, speaker in enumerate(self.speakers) if speaker.name]
        for column, name in named:
            gains[column, [other for other, other_name in named if other_name != name]] = -np.inf
        return gains

    @property
    def _count(self) -> int:
        return len(set(self.speakers))

    def _establish(self) -> list[Speaker]:
        self.speakers.append(SpeakerCluster(self.next_label))
        self._labels_given, self._pooled = self._labels_given + 1, 0.0
        return [Speaker(self.speakers[-1].label, "established")]


def _likeliest(gains: np.ndarray) -> tuple[int, int]:
    return divmod(int(gains.argmax()), len(gains))
