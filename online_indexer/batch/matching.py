"""Whether a recording is the one that a log was made of, judged by its length, its pauses and its voices."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from online_indexer.batch.agreement import NOBODY, least_likely_stretch, speaker_frames
from online_indexer.batch.pauses import Edges, band_levels, judged_edges
from online_indexer.batch.recording import Audio, AudioInput
from online_indexer.frontend.routing import mixed
from online_indexer.output.text import clock
from online_indexer.output.timeline import Timeline
from online_indexer.runtime.clock import FRAME, FRAME_RATE, to_frames
from online_indexer.runtime.errors import IndexerError

SHORTFALL_SECONDS = 5.0  # a killed run's recording may lack its last buffers
SAME_LENGTH_SECONDS = 1.0  # codecs pad by less than this
FLAT_DB = 0.5  # speech moves the level by more than this, when that is averaged over SMOOTHING_FRAMES
SMOOTHING_FRAMES = 10
# The least likelihood ratio of the pauses that is accepted, by what the recording's length says.
ODDS_SAME_LENGTH = 1 / 10
ODDS_STOPPED_EARLY = 1 / 5  # another length, but the run was cut short, or indexed a file of this name
ODDS_OTHER_LENGTH = 1.5
# A recording can also fit in one part only. To see that, a sample of it is diarized again.
FLAT_FRAMES = 1000  # of speech in a row, all without any movement of the level
LEAST_SPEECH_FRAMES = 2000  # in a log with less, no part can be judged apart
END_FRAMES = 6000  # the sample has so many from each end of the talk,
WINDOWS, WINDOW_FRAMES = 8, 1500  # these from between them,
SUSPECT_FRAMES, SUSPECT_LOG_ODDS = 12_000, -2.5  # and these from the worst run of pauses, if its log odds are so low
MARGIN_FRAMES = 100  # on each side of a join in the sample, where nothing is compared
REFUSED_LOG_ODDS = -8.0

_Spans = list[tuple[int, int]]  # of frames


class _Sound(NamedTuple):
    """What one reading of a recording keeps."""

    levels: np.ndarray  # of the speech band, in dB; (frames,)
    sampled: np.ndarray  # the frames that are in the sample, in order
    samples: np.ndarray  # of those frames, at 16 kHz
    duration: float | None  # of the whole file, as it states


def checked_recording(
    paths: Sequence[Path | str], timeline: Timeline, channel: int | None = None, force: bool = False
) -> AudioInput:
    """The files as the timeline's run heard them, or only one `channel` of that. Raises `IndexerError` unless they fit.

    The recording may be longer, as a run can be stopped early. A timeline with hardly a pause can be judged only by
    its length. With `force`, any recording fits.
    """
    recording = AudioInput.of_log(timeline.start, [Path(path) for path in paths], channel)
    if force:
        return recording
    if channel and recording.heard and channel not in recording.heard:
        with recording.open():  # a channel that does not exist is refused as such
            raise IndexerError(f"the log did not hear channel {channel}: leave out --channel, or insist with --force")
    if cause := mismatch(recording._replace(channel=None) if recording.heard else recording, timeline):
        raise IndexerError(
            f"{recording.name} {cause}: give the recording that the log was made of, or insist with --force"
        )
    return recording


def mismatch(recording: AudioInput, timeline: Timeline) -> str | None:
    """Why the recording does not fit, as the rest of a sentence about it. None if it does."""
    sound = _read(recording, timeline, _sampled_spans(timeline))
    seconds = len(sound.levels) / FRAME_RATE
    if seconds < timeline.duration - SHORTFALL_SECONDS:
        return f"ends at {clock(seconds)} but the log at {clock(timeline.duration)}"
    levels = sound.levels[: to_frames(timeline.duration)]
    speech, heard = speaker_frames(timeline.turns, len(levels)) != NOBODY, _heard(timeline, len(levels))
    if speech.sum() < FRAME_RATE:
        return None
    smooth = np.convolve(np.pad(levels, SMOOTHING_FRAMES // 2, "edge"), np.ones(SMOOTHING_FRAMES), "valid")
    smooth = smooth[: len(levels)] / SMOOTHING_FRAMES
    if _is_flat(smooth[speech]):
        return "has only silence or a steady noise where the log has speech"
    edges, same_length = judged_edges(levels, speech, heard), _has_same_length(sound, timeline)
    if edges.log_odds.sum() < np.log(ODDS_SAME_LENGTH if same_length else _least_odds(recording, sound, timeline)):
        if seconds > timeline.duration and not same_length:
            return f"is longer than the log's {clock(timeline.duration)}, and its pauses do not show it to be the same"
        return "does not pause where the log's turns do"
    for frames in np.array_split(np.flatnonzero(speech), max(speech.sum() // FLAT_FRAMES, 1)):
        if _is_flat(smooth[frames]):
            moment = clock(frames.mean() / FRAME_RATE)
            return f"has only silence or a steady noise at {moment}, where the log has speech"
    if speech.sum() < LEAST_SPEECH_FRAMES:
        return None
    suspects = edges.worst_run()
    if suspects.log_odds.sum() < SUSPECT_LOG_ODDS and not np.isin(suspects.frames, sound.sampled).all():
        first, last = suspects.frames[0] - 3 * MARGIN_FRAMES, suspects.frames[-1] + 3 * MARGIN_FRAMES
        sound = _read(recording, timeline, [*_sampled_spans(timeline), (first, min(last, first + SUSPECT_FRAMES))])
    if stretch := _stretch_that_differs(sound, timeline, heard, edges):
        start, end = (clock(frame / FRAME_RATE) for frame in stretch)
        return f"fits the log only in part, as its pauses or voices are not the log's from about {start} to {end}"
    return None


def _sampled_spans(timeline: Timeline) -> _Spans:
    """They cover a short recording whole."""
    first = to_frames(min((turn.start for turn in timeline.turns), default=0)) - 3 * MARGIN_FRAMES
    stop = to_frames(max((turn.end for turn in timeline.turns), default=0)) + 3 * MARGIN_FRAMES
    starts = np.linspace(first + END_FRAMES, stop - END_FRAMES, WINDOWS, endpoint=False).astype(int).tolist()
    windows = [(start, start + WINDOW_FRAMES) for start in starts]
    return [(first, first + END_FRAMES), *windows, (stop - END_FRAMES, stop)]


def _read(recording: AudioInput, timeline: Timeline, spans: _Spans) -> _Sound:
    """It stops a little after the log's end."""
    levels, sampled, samples = [np.zeros(0)], [np.zeros(0, int)], [np.zeros(0, np.float32)]
    read, (firsts, stops) = 0, np.transpose(spans)
    with recording.open() as audio:
        for frames in _frames(audio):
            numbers = np.arange(read, read := read + len(frames))
            wanted = ((firsts <= numbers[:, None]) & (numbers[:, None] < stops)).any(axis=1)
            levels.append(band_levels(frames))
            sampled.append(numbers[wanted])
            samples.append(frames[wanted].ravel())
            if read >= to_frames(timeline.duration + 2 * SAME_LENGTH_SECONDS):
                break
    return _Sound(np.concatenate(levels), np.concatenate(sampled), np.concatenate(samples), audio.duration)


def _frames(audio: Audio) -> Iterator[np.ndarray]:
    """The mix of the channels, a few seconds at a time; (frames, FRAME)."""
    rest = np.zeros(0, np.float32)
    for block in mixed(audio.blocks(seconds=5), audio.sample_rate):
        samples = np.concatenate([rest, block])
        whole, rest = np.split(samples, [len(samples) // FRAME * FRAME])
        yield whole.reshape(-1, FRAME)


def _heard(timeline: Timeline, frames: int) -> np.ndarray:
    """The frames in which the log would have any speech."""
    heard = np.ones(frames, bool)
    for gap in timeline.gaps:
        heard[to_frames(gap.start) : to_frames(gap.end)] = False
    if timeline.end is None:  # the speech after the last turn was never logged
        heard[to_frames(max((turn.end for turn in timeline.turns), default=0)) :] = False
    return heard


def _is_flat(levels: np.ndarray) -> bool:
    return bool(np.subtract(*np.percentile(levels, [75, 25])) < FLAT_DB)


def _length_difference(sound: _Sound, timeline: Timeline) -> float | None:
    """From the length that the log's file stated. A run may have read only a part of its file, but knew that."""
    stated = timeline.start.settings.get("source_duration") if timeline.start else None
    return abs(sound.duration - stated) if sound.duration and isinstance(stated, int | float) else None


def _has_same_length(sound: _Sound, timeline: Timeline) -> bool:
    differences = abs(len(sound.levels) / FRAME_RATE - timeline.duration), _length_difference(sound, timeline)
    return any(seconds is not None and seconds <= SAME_LENGTH_SECONDS for seconds in differences)


def _least_odds(recording: AudioInput, sound: _Sound, timeline: Timeline) -> float:
    """For a recording of another length than the log's."""
    stopped = (not timeline.end or timeline.end.cut_short) and _length_difference(sound, timeline) is None
    same_name = timeline.start and Path(timeline.start.source).stem == recording.paths[0].stem
    return ODDS_STOPPED_EARLY if stopped or same_name else ODDS_OTHER_LENGTH


def _stretch_that_differs(sound: _Sound, timeline: Timeline, heard: np.ndarray, edges: Edges) -> tuple[int, int] | None:
    """The first and the last frame of a stretch in which a diarization of the sample contradicts the log."""
    from online_indexer.offline import diarize  # here, as a short log is judged without it

    sampled = sound.sampled[sound.sampled < len(heard)]
    if not len(sampled):
        return None
    found = speaker_frames(diarize(sound.samples[: len(sampled) * FRAME]).turns, len(sampled))
    logged = speaker_frames(timeline.unedited().turns, len(heard))[sampled]  # a user may merge what sounds different
    usable = heard[sampled]
    for join in np.flatnonzero(np.diff(sampled) > 1):
        usable[max(join - MARGIN_FRAMES, 0) : join + MARGIN_FRAMES] = False
    kept = np.isin(edges.frames, sampled)
    edges = Edges(np.searchsorted(sampled, edges.frames[kept]), edges.log_odds[kept])
    settings = timeline.start.settings if timeline.start else {}
    limited = any(settings.get(name) for name in ("speakers", "max_speakers", "max_speakers_per_channel"))
    stretch = least_likely_stretch(logged, found, usable, edges, trust_voices=not limited)
    if stretch.log_odds < REFUSED_LOG_ODDS:
        return int(sampled[stretch.first]), int(sampled[stretch.stop - 1])
    return None
