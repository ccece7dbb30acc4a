"""From people's speech to the two networks."""

import numpy as np
import torch

from online_indexer.frontend.networks import Networks
from online_indexer.training.acoustics import Surroundings
from online_indexer.training.network.activity import activity_network, fit_activity_network
from online_indexer.training.network.activity_data import scene
from online_indexer.training.network.speaker import fit_speaker_network, speaker_network
from online_indexer.training.network.speaker_data import SPEEDS, noise_spectra, takes
from online_indexer.training.simulator import Talker
from online_indexer.training.trainer import Progress

ACTIVITY_SHARE = 0.25  # of the speaker network's steps; the activity network has as many scenes as steps


def fit_networks(talkers: list[Talker], place: Surroundings, steps: int, seed: int, progress: Progress) -> Networks:
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    speaker, activity, fewer = speaker_network(), activity_network(), max(round(ACTIVITY_SHARE * steps), 1)

    rows, speakers = zip(
        *(scene(rng, talkers, place) for _ in progress(range(fewer), "Simulating scenes")), strict=True
    )
    track = progress(range(fewer), "Training the activity network")
    fit_activity_network(activity, np.array(rows), np.array(speakers), fewer, rng, track)

    voices = [takes(rng, talker, speed, place) for talker in progress(talkers, "Simulating voices") for speed in SPEEDS]
    seconds = np.repeat([talker.seconds for talker in talkers], len(SPEEDS))
    track = progress(range(steps), "Training the speaker network")
    fit_speaker_network(speaker, np.array(voices), seconds, noise_spectra(rng, place), steps, rng, track)
    return Networks(speaker.exported(), activity.exported())
