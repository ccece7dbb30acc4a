"""The indexing loop (section 2.2 and figure 1 of the paper). The numbered steps are those of its algorithm."""

from typing import NamedTuple

import numpy as np

from online_indexer.classic.model import ClassicModel
from online_indexer.classic.segmenter import EM_ITERATIONS, Speech
from online_indexer.embedding.gmm import log_likelihood_ratio
from online_indexer.runtime.clock import to_seconds
from online_indexer.runtime.settings import MAX_SPEAKERS
from online_indexer.runtime.state import StateDict, StateReader, require
from online_indexer.segmentation.glr import equal_parameter_glr

MOST_CLUSTERS = 16  # in the pool; beyond that, the one that has not grown for longest is forgotten
OWN_PRIOR = 1 / 15  # precision of the prior on a segment's own weights, per frame, so that its length does not matter


class Decision(NamedTuple):
    """Whose some speech is. It replaces any earlier decision about the same frames."""

    times: np.ndarray
    owner: int  # the speaker's number, from 0
    margin: float  # by which their score exceeds both θ_id and every other speaker's score; below 0 for a guess


class IndexingLoop:
    """The speakers' GMMs λ_i, and the pool S of short segments that belong to none of them yet."""

    def __init__(self, model: ClassicModel, max_speakers: int | None = None) -> None:
        components, _, features = model.eigenspaces.eigenvoices.shape
        self.gmms = np.empty((0, components, features), np.float32)  # the means of each λ_i, as offsets from the UBM's
        self.owners: list[int] = []  # the speaker of each λ_i; this is i, unless the user has merged speakers
        self.pool: list[Speech] = []  # the clusters s_j
        self._counts = np.empty((0, components, 1), np.float32)  # how many frames each of the means stands for
        self._model, self._thresholds, self._max_speakers = model, model.thresholds, max_speakers or MAX_SPEAKERS

    def index(self, segment: Speech) -> list[Decision]:
        """Take s_new, a segment that the detector has just closed (step 1)."""
        # Steps 2 and 3: if the best λ_i scores above θ_id, the segment is that speaker's, and adapts λ_i.
        decisions = []
        if self.owners:
            scores = self.scores(segment)
            decisions = [self._decision(segment, scores)]
            if scores.max() > self._thresholds.identity:
                self._adapt(int(scores.argmax()), segment)
                return decisions
        if not self._has_room:
            return decisions

        # Step 4: otherwise it goes to the pool, where it joins the nearest cluster if d(s_new, s_j) < θ_GLR.
        distances = [glr_distance(segment, cluster) for cluster in self.pool]
        joins = distances and min(distances) < self._thresholds.cluster
        cluster = self.pool.pop(int(np.argmin(distances))) + segment if joins else segment
        self.pool = [*self.pool, cluster][-MOST_CLUSTERS:]

        # Step 5: a cluster that is longer than θ_RC-MES becomes a speaker. Until then, the best λ_i is a guess.
        if to_seconds(len(cluster)) > self._thresholds.bootstrap_seconds:
            return self.create_speaker(cluster)
        return decisions

    def create_speaker(self, cluster: Speech) -> list[Decision]:
        """The cluster leaves the pool, and RC-MES makes a new λ_i of it. The other clusters get a new guess."""
        self.pool.remove(cluster)
        self.owners.append(len(self.gmms))
        self.gmms = np.concatenate([self.gmms, [self._model.bootstrap(cluster.statistics)]], dtype=np.float32)
        self._counts = np.concatenate([self._counts, [cluster.statistics[:, :1] + self._thresholds.relevance]])
        decisions = [Decision(cluster.times, self.owners[-1], 0.0), *map(self.decide, self.pool)]
        if not self._has_room:
            self.pool = []
        return decisions

    def scores(self, speech: Speech) -> np.ndarray:
        """L(s | λ_i) for each i, per frame, and normalised so that one θ_id serves every recording.

        A room or a microphone moves all voices away from the UBM together, and so raises every λ_i's likelihood ratio
        against it. It raises the ratio under the GMM that RC-MES makes of the speech itself too, so that is taken off.
        """
        eigenspaces = self._model.eigenspaces
        own = eigenspaces.offsets(eigenspaces.weights(speech.statistics, OWN_PRIOR * len(speech)))
        ratios = log_likelihood_ratio(speech.statistics[None], np.concatenate([self.gmms, [own]]))[0]
        return ratios[:-1] - self._thresholds.own_weight * ratios[-1]

    def decide(self, speech: Speech) -> Decision:
        """The best speaker so far. Nothing is learnt."""
        return self._decision(speech, self.scores(speech))

    def unite(self, staying: int, leaving: int) -> None:
        """Give one speaker's GMMs to another. They stay apart, so that each voice is still recognised."""
        self.owners = [staying if owner == leaving else owner for owner in self.owners]

    def state_dict(self) -> StateDict:
        pool = [vars(cluster) for cluster in self.pool]
        return {"gmms": self.gmms, "counts": self._counts, "owners": np.array(self.owners, np.int64), "pool": pool}

    def load_state_dict(self, state: StateReader) -> None:
        self.gmms = state.rows("gmms", self.gmms, MAX_SPEAKERS)
        count, components, _ = self.gmms.shape
        self._counts = state.array("counts", np.float32, count, components, 1)
        self.owners = state.array("owners", np.int64, count).tolist()
        require(all(0 <= owner < count for owner in self.owners))
        self.pool = [Speech.from_state(saved, components) for saved in state.parts("pool", MOST_CLUSTERS)]

    @property
    def _has_room(self) -> bool:
        return len(set(self.owners)) < self._max_speakers and len(self.gmms) < MAX_SPEAKERS

    def _decision(self, speech: Speech, scores: np.ndarray) -> Decision:
        owner = self.owners[scores.argmax()]
        rival = scores[np.array(self.owners) != owner].max(initial=self._thresholds.identity)
        return Decision(speech.times, owner, float(scores.max() - rival))

    def _adapt(self, gmm: int, segment: Speech) -> None:
        """MAP adaptation of the means, with λ_i so far as the prior."""
        counts, sums = segment.statistics[:, :1], segment.statistics[:, 1:]
        self._counts[gmm] += counts
        self.gmms[gmm] += (sums - counts * self.gmms[gmm]) / self._counts[gmm]


def glr_distance(x: Speech, y: Speech) -> float:
    """d(X, Y), as in the change detector."""
    return equal_parameter_glr(np.concatenate([x.mfccs, y.mfccs]), len(x), EM_ITERATIONS)[0]
