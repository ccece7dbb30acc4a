"""The log-odds that two clusters are one person. Creating, splitting and merging speakers all ask this."""

import numpy as np

from online_indexer.embedding import traits
from online_indexer.embedding.xvectors import HALF_NOISE
from online_indexer.roster.channel_prior import ChannelPrior
from online_indexer.roster.clustering import Clustering
from online_indexer.roster.decisions import PairStatistics
from online_indexer.roster.totals import TRAIT_VALUES, Totals

NOISE_EXPONENT = 0.75  # of the seconds; fixed here, so that the weights hold whatever else is tuned
OTHERS_SECONDS = 5.0  # of other speakers, at which they count half
TYPICAL_SECONDS, TYPICAL_COHERENCE, TYPICAL_HARMONICITY = 20.0, -0.5, 0.25  # which centre the statistics


def merge_log_odds(clustering: Clustering, members: np.ndarray, totals: Totals, pairs: np.ndarray) -> np.ndarray:
    """For (2, pairs) of the clusters that hold these shares of the rows, (rows, clusters), and have these totals.

    The classifier is calibrated, but a mistake costs more in some places than in others. The tuning allows for that.
    """
    tuning, statistics = clustering.tuning, pair_statistics(clustering, members, totals, pairs)
    inputs = np.array(statistics)
    if clustering.on_comparison:
        clustering.on_comparison(members, pairs, inputs.T)
    together = totals.seconds[pairs].sum(axis=0)
    log_odds = tuning.merge_weights @ inputs + tuning.size_log_odds * np.log((together + 1) / TYPICAL_SECONDS)
    log_odds += tuning.others_log_odds * (statistics.has_others - 1)
    if clustering.has_channels:
        log_odds += ChannelPrior(totals.seconds_by_channel, clustering.isolation_db).merge_log_odds(pairs)
    return log_odds


def pair_statistics(clustering: Clustering, members: np.ndarray, totals: Totals, pairs: np.ndarray) -> PairStatistics:
    plda, seconds = clustering.plda, totals.seconds + 0.05
    a, b = pairs = np.where(seconds[pairs[0]] > seconds[pairs[1]], pairs[::-1], pairs)  # the shorter, and the longer

    # The products of the clusters' means, and of the mean c of all speech, each (views, pairs):
    everything = Totals(np.concatenate([totals.sums, clustering.voices.totals.sums.sum(axis=0, keepdims=True)]))
    means = everything.mean_embeddings(plda.in_view)
    products = (means * plda.in_view[:, None]) @ means.T
    c = np.full(len(a), -1)
    aa, bb, ab, ac, bc, cc = products[:, [a, b, a, a, b, c], [a, b, b, c, c, c]].transpose(1, 0, 2)
    coherence = np.log(aa / (1 + HALF_NOISE / seconds[a]) + 0.01) - TYPICAL_COHERENCE
    distance, cosine = np.maximum(aa + bb - 2 * ab, 1e-4), ab / np.sqrt(aa * bb + 1e-6)
    noise = ((totals.seconds_by_view.T + 0.05) ** -NOISE_EXPONENT)[:, pairs].sum(axis=1)
    excess, log_noise = np.arcsinh(4 * (distance - noise * plda.scales[:, None])), np.log(noise[0])

    # The same products as seen from c. The others' mean lies on the far side of c from the pair's.
    aa, bb, ab = np.maximum(aa - 2 * ac + cc, 0), np.maximum(bb - 2 * bc + cc, 0), ab - ac - bc + cc
    speech, together = float(everything.seconds[-1]), seconds[a] + seconds[b]
    others, share = np.maximum(speech - together, 0), seconds[a] / together
    from_centre = share**2 * aa[0] + (1 - share) ** 2 * bb[0] + 2 * share * (1 - share) * ab[0]
    to_others, has_others = from_centre * ((speech + 1) / (others + 0.1)) ** 2, others / (others + OTHERS_SECONDS)
    distance_to_others, same_side = has_others * np.log(to_others.clip(0.1, 3)), ab[1] / np.sqrt(aa[1] * bb[1] + 1e-6)

    transitions = clustering.transitions
    earlier, later = members[transitions.ends]
    kinds = np.array([np.ones(len(earlier)), transitions.pauses == 0, transitions.changes], np.float32)
    links = (earlier.T * kinds[:, None]) @ later
    alternations, unbroken, changes = links[:, a, b] + links[:, b, a]

    mean_traits = totals.sums[:, TRAIT_VALUES] / np.maximum(totals.seconds, 1e-6)[:, None]
    shorter = mean_traits[a].T
    gaps = shorter - mean_traits[b].T
    clarity_gap, brevity, apartness = (
        np.minimum(np.abs(gaps[traits.CLARITY]), 2),
        1 / (seconds[a] + 1),
        1 / (alternations + 1),
    )
    excess_by_noise = excess[0] * log_noise
    return PairStatistics(
        bias=np.ones(len(a)),
        log_distance=np.log(distance[0]),
        cosine=cosine[0],
        excess=excess[0],
        second_view_cosine=cosine[1],
        second_view_excess=excess[1],
        pitch_gap=np.minimum(np.abs(gaps[traits.PITCH]), 0.6),
        log_noise=log_noise,
        brevity=brevity,
        log_scatter=np.full(len(a), np.log(plda.scales[0])),
        log_speech=np.full(len(a), np.log((min(speech, 600) + 1) / TYPICAL_SECONDS)),
        has_others=has_others,
        log_distance_to_others=distance_to_others,
        same_side=same_side,
        unbroken_alternation=unbroken / (members.sum(axis=0)[pairs].min(axis=0) + 2),
        apartness=apartness,
        change_strength=(changes + 0.3) * apartness,
        coherence=coherence[0],
        second_view_coherence=coherence[1],
        harmonicity=shorter[traits.HARMONICITY] - TYPICAL_HARMONICITY,
        harmonicity_lead=gaps[traits.HARMONICITY],
        clarity_gap=clarity_gap,
        modulation_gap=np.abs(gaps[traits.MODULATION]),
        log_spectral_gap=np.log(np.square(gaps[traits.SPECTRUM]).sum(axis=0) + 0.01),
        excess_by_noise=excess_by_noise,
        excess_by_noise_by_coherence=excess_by_noise * coherence[0],
        excess_by_noise_by_clarity_gap=excess_by_noise * clarity_gap,
        second_view_excess_by_distance_to_others=excess[1] * distance_to_others,
        same_side_by_brevity=same_side * brevity,
        same_side_by_apartness=same_side * apartness,
    )
