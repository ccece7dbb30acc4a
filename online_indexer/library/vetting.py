"""Whether speech is fit to enrol: it is one person's, and the person's whose name it is to carry."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import numpy as np

from online_indexer.embedding.voice_model import VoiceModel
from online_indexer.embedding.voiceprints import Statistics, pair_score, together
from online_indexer.engine import Engine
from online_indexer.library.speech import Speech
from online_indexer.offline import diarize
from online_indexer.pipeline.clips import (
    HOP,
    clip_statistics,
    sole_speakers,
    statistics_by_speaker,
)
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.settings import Settings
from online_indexer.store.people import LEAST

VOICE_SECONDS = 5.0  # that a second voice needs; a shorter one is as often a quotation, a laugh or chance

# How far the score of two voices must fall below the model's threshold for them to count as two people's:
WITHIN_RECORDING = 0.05
WITHIN_IF_CALIBRATED = 0.35  # that score discounts the shared microphone, and falls when someone raises their voice
ACROSS_RECORDINGS = 0.3  # another room or microphone lowers it too


def vet(
    name: str,
    recordings: Sequence[tuple[str, Speech]],
    enrolled: Sequence[Statistics],
    voices: VoiceModel,
    settings: Settings,
) -> None:
    """Refuse a titled recording of several people, or one unlike the name's speech and the recordings before it."""
    known, tuning = list(enrolled), settings.tuning if settings.engine == "gmm" else None
    whom = f"the enrolled {name}" if known else "the recordings before it"
    for title, speech in recordings:
        if is_several_people(voices, speech.samples, settings.model, tuning):
            raise IndexerError(
                f"{title} sounds like several people: pick one with --start and --end, or with --log and "
                "--speaker; or insist with --force"
            )
        heard = clip_statistics(voices, speech.samples)
        if known and is_someone_else(voices, heard, together(known)):
            raise IndexerError(f"{title} does not sound like {whom}: use another name, or insist with --force")
        known.append(heard)


def shortfall(voices: VoiceModel, new: Statistics, known: Statistics) -> float:
    """The model's threshold less the score of two voices. It is positive if they would not be matched."""
    return voices.threshold - pair_score(voices, new, known)


def widest_shortfall(
    voices: VoiceModel, samples: np.ndarray, model: Path | str | None = None, tuning: Path | str | None = None
) -> float:
    """The largest shortfall between any two speakers whom `diarize` finds in 16 kHz samples; -inf with only one."""
    timeline = diarize(samples, Engine(model=model, tuning=tuning))
    labels = list(timeline.totals)
    if len(labels) < 2:
        return -np.inf
    owners = sole_speakers([(turn.start, turn.end, labels.index(turn.speaker)) for turn in timeline.turns])
    heard = statistics_by_speaker(
        voices, (samples[start : start + HOP] for start in range(0, len(samples), HOP)), owners
    )
    speakers = [speaker for speaker in heard.values() if speaker.seconds >= VOICE_SECONDS]
    return max((shortfall(voices, *pair) for pair in combinations(speakers, 2)), default=-np.inf)


def within_recording(voices: VoiceModel) -> float:
    return WITHIN_IF_CALIBRATED if voices.calibration else WITHIN_RECORDING


def is_several_people(
    voices: VoiceModel, samples: np.ndarray, model: Path | str | None = None, tuning: Path | str | None = None
) -> bool:
    return widest_shortfall(voices, samples, model, tuning) > within_recording(voices)


def is_someone_else(voices: VoiceModel, new: Statistics, known: Statistics) -> bool:
    return min(new.seconds, known.seconds) >= LEAST and shortfall(voices, new, known) > ACROSS_RECORDINGS
