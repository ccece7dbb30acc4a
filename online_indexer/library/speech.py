"""Cutting one person's speech out of a recording, to enrol or to search with."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from online_indexer.audio.file import AudioFile
from online_indexer.batch.matching import checked_recording
from online_indexer.batch.recording import AudioInput, fault_message
from online_indexer.events import Turn
from online_indexer.frontend.routing import mixed
from online_indexer.output.log import read_log
from online_indexer.output.names import resolve_speaker
from online_indexer.output.turns import main_channels
from online_indexer.pipeline.clips import Speech, sole_speakers
from online_indexer.runtime.clock import FRAME, RATE, to_frames, to_seconds
from online_indexer.runtime.errors import IndexerError
from online_indexer.segmentation.vad import runs, speech_frames

MOST = 120.0  # seconds of speech that are taken of one recording; more would tell nothing new
SEARCHED = 600 * RATE  # samples in which they are looked for
MARGIN = 20  # frames of quiet kept on each side of speech

Spans = Sequence[tuple[float, float]]


Audio = Path | str | np.ndarray | Speech


def speech_in(samples: np.ndarray) -> Speech:
    speech = speech_frames(samples)
    speech &= speech.cumsum() <= to_frames(MOST)
    kept = np.zeros_like(speech)
    for start, end in runs(speech):
        kept[max(start - MARGIN, 0) : end + MARGIN] = True
    return Speech(samples[: len(kept) * FRAME].reshape(-1, FRAME)[kept].ravel(), to_seconds(speech.sum()))


def stretch(start: float | None, end: float | None) -> Spans:
    start, end = start or 0.0, math.inf if end is None else end
    if not 0 <= start < end:
        raise IndexerError("--start must be 0 or more, and --end later than it")
    return [(start, end)]


def speech_of(audio: Audio, sample_rate: int, spans: Spans) -> Speech:
    """The speech within some stretches of a file, or of samples at `sample_rate`. `Speech` is cut already."""
    if isinstance(audio, Speech):
        return audio
    if isinstance(audio, str | Path):
        return read_speech(Path(audio), spans)
    return speech_in(excerpt(mixed([audio], sample_rate), spans))


def utterance_of(audio: Audio, sample_rate: int) -> np.ndarray:
    """The first two minutes of a file or of samples, at 16 kHz and with their pauses."""
    if isinstance(audio, Speech):
        return audio.samples
    if not isinstance(audio, str | Path):
        return excerpt(mixed([audio], sample_rate), [(0, MOST)])
    with AudioFile(audio) as file:
        return excerpt(mixed(file.blocks(), file.sample_rate), [(0, MOST)])


def logged_speech(
    log: Path | str,
    speaker: str,
    paths: Sequence[Path | str],
    start: float,
    end: float,
    channel: int | None = None,
    force: bool = False,
) -> Speech:
    """What a log's speaker, by label or name, says alone from `start` to `end`. Another's recording is refused.

    It is taken from the speaker's own channel if they have one, and otherwise from all that the log heard.
    """
    timeline = read_log(log)
    label = resolve_speaker(timeline, speaker)
    own = main_channels(timeline.turns).get(label)
    recording = checked_recording(paths, timeline, channel, force).only(own)
    turns = timeline.turns
    if own and recording.heard:  # on another channel than the one that is read, the speaker is not heard
        turns = [turn for turn in turns if turn.speaker != label or turn.channel in (None, recording.logged_channel)]
    spans = [(max(first, start), min(last, end)) for first, last in alone(turns, label) if first < end and last > start]
    return read_speech(recording, spans)


def longest(spans: Spans, seconds: float) -> Spans:
    """The longest stretches, up to so many seconds in all, in order."""
    taken = []
    for start, end in sorted(spans, key=lambda span: span[0] - span[1]):
        if seconds > 0:
            taken.append((start, min(end, start + seconds)))
        seconds -= end - start
    return sorted(taken)


def read_speech(recording: Path | AudioInput, spans: Spans = ((0, math.inf),)) -> Speech:
    """The speech within the given stretches of a recording, which are in order."""
    with (recording if isinstance(recording, AudioInput) else AudioInput(recording)).open() as audio:
        if spans and audio.duration is not None and spans[-1][0] >= audio.duration > 0:
            raise IndexerError(
                f"{audio.name} ends at {audio.duration:.1f} s, before the speech that is wanted at {spans[-1][0]:g} s: "
                "check the recording and the times"
            )
        speech = speech_in(excerpt(mixed(audio.blocks(), audio.sample_rate), spans))
        return speech._replace(fault=fault_message(audio))


def excerpt(hops: Iterable[np.ndarray], spans: Spans) -> np.ndarray:
    """Some stretches of a stream, end to end. No more of it is read than they need."""
    parts, waiting = [np.empty(0, np.float32)], [(start * RATE, end * RATE) for start, end in reversed(spans)]
    position = taken = 0
    for hop in hops:
        while waiting and waiting[-1][0] < position + len(hop):
            start, end = waiting[-1]
            parts.append(hop[round(max(start - position, 0)) : round(min(max(end - position, 0), len(hop)))])
            taken += len(parts[-1])
            if end > position + len(hop):
                break
            waiting.pop()
        position += len(hop)
        if not waiting or taken >= SEARCHED:
            break
    return np.concatenate(parts)


def alone(turns: Iterable[Turn], speaker: str, since: float = 0.0) -> Spans:
    """Where a speaker talks and nobody else does, in seconds after `since`."""
    later = [(max(t.start - since, 0), t.end - since, int(t.speaker == speaker)) for t in turns if t.end > since]
    return [(to_seconds(start), to_seconds(end)) for start, end in runs(sole_speakers(later) == 1)]
