"""What a model needs to tell voices across recordings: the anchors and the compensation."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from sklearn.utils.extmath import randomized_svd

from online_indexer.embedding.gmm import Ubm
from online_indexer.embedding.model import Bank
from online_indexer.embedding.supervectors import Compensation, offset_and_detail
from online_indexer.frontend.features import features
from online_indexer.runtime.clock import FRAME, to_frames
from online_indexer.training.simulator import Talker
from online_indexer.training.trainer import Progress, Room, quietly

PIECE = to_frames(4)
LEVEL = 0.03
NUISANCE = 160  # directions


def fit_bank(ubm: Ubm, talkers: list[Talker], rooms: list[Room], seed: int, progress: Progress = quietly) -> Bank:
    """Every talker is an anchor. Only those who sat in the rooms shape the compensation."""
    people: dict[tuple[str, float], list[np.ndarray]] = defaultdict(list)
    for room in rooms:
        for who, frames in room.items():
            pieces = np.array_split(frames.astype(np.float32), max(len(frames) // PIECE, 1))
            people[who] += map(ubm.statistics, pieces)
    anchors = []
    for talker in progress(talkers, "Making anchors"):
        clips = _as_recorded(ubm, talker)
        anchors.append(np.sum(clips, axis=0))
        if (talker.name, 1.0) in people:
            people[talker.name, 1.0] += clips
    compensation = fit_compensation(ubm, [np.array(pieces) for pieces in people.values()], seed)
    return Bank(np.array(anchors), compensation)


def fit_compensation(ubm: Ubm, people: Sequence[np.ndarray], seed: int) -> Compensation:
    """`people` holds the statistics of each person's pieces of speech."""
    total = np.sum([pieces.sum(axis=0) for pieces in people], axis=0)
    centre = total[:, 1:] / (total[:, :1] + 1e-6)
    views = (offset_and_detail(ubm, centre, pieces) for pieces in people if len(pieces) > 1)
    offsets, details = map(np.concatenate, zip(*([v - v.mean(axis=0) for v in view] for view in views), strict=True))
    whitener = _whitener(details.reshape(-1, details.shape[2]), floor=0.1)
    details = (details @ whitener).reshape(len(details), -1)
    _, spreads, axes = randomized_svd(details, min(NUISANCE, len(details) // 8 + 1), n_iter=2, random_state=seed)
    nuisance = axes * np.sqrt(1 - spreads[-1] / spreads)[:, None]
    return Compensation(centre, _whitener(offsets, floor=0.02), whitener, nuisance)


def _as_recorded(ubm: Ubm, talker: Talker) -> list[np.ndarray]:
    """The statistics of each piece of a talker's speech, heard as a clip of its own."""
    count = max(len(talker.speech) // PIECE, 1)
    clips = np.array_split(talker.samples.reshape(-1, FRAME).astype(np.float32) * LEVEL, count)
    speech = np.array_split(talker.speech, count)
    return [ubm.statistics(features(clip.ravel())[own]) for clip, own in zip(clips, speech, strict=True)]


def _whitener(residuals: np.ndarray, floor: float) -> np.ndarray:
    variances, axes = np.linalg.eigh(residuals.T @ residuals / len(residuals))
    return (axes / np.sqrt(variances + floor * variances.mean())) @ axes.T
