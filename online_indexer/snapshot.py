"""A stream's state as bytes. It holds voiceprints and some seconds of sound, and of the models only a fingerprint."""

from typing import Any

import numpy as np

from online_indexer.engine import Engine
from online_indexer.events import Turn
from online_indexer.frontend.conditioning import Conditioner
from online_indexer.frontend.features import FeatureStream
from online_indexer.frontend.frame_buffer import LENGTH, FrameBuffer
from online_indexer.frontend.levels import Levels
from online_indexer.frontend.mixing import Mixer
from online_indexer.frontend.resampling import Resampler
from online_indexer.frontend.sides import LEAD_IN_SECONDS, MAX_SIDES, Separator
from online_indexer.frontend.tdnn import STEP
from online_indexer.roster.clustering import Centroids, Clustering
from online_indexer.roster.hmm import Ties
from online_indexer.roster.identifier import SpeakerIdentifier
from online_indexer.roster.live_labeller import LiveLabeller
from online_indexer.roster.plda import Plda
from online_indexer.roster.roster import Roster, SpeakerCluster
from online_indexer.roster.segment_embedder import SecondView, SegmentEmbedder
from online_indexer.roster.stream_embedder import Side, StreamEmbedder, for_sides
from online_indexer.roster.tracker import SpeakerTracker
from online_indexer.roster.turn_tracker import TurnTracker
from online_indexer.runtime import state
from online_indexer.runtime.clock import FRAME, RATE
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.settings import MAX_CHANNELS, MAX_SAMPLE_RATE
from online_indexer.segmentation.glr import ChangeDetector, Peak
from online_indexer.segmentation.glr_segmenter import GlrSegmenter
from online_indexer.segmentation.neural import NeuralSegmenter
from online_indexer.segmentation.segment import Segment
from online_indexer.segmentation.tracks import Tracks

SNAPSHOT_FORMAT = 1
MAX_SNAPSHOT_BYTES = 32 * 2**20

_CLASSES = (
    *(Conditioner, Mixer, Levels, Separator, Resampler, FeatureStream, FrameBuffer, Side, StreamEmbedder),
    *(ChangeDetector, Peak, GlrSegmenter, NeuralSegmenter, Tracks, Segment),
    *(SecondView, SegmentEmbedder, Plda, Ties, Centroids, Clustering, SpeakerCluster, Roster),
    *(LiveLabeller, Turn, TurnTracker, SpeakerIdentifier, SpeakerTracker),
)
# By the settings:
_FIXED = {
    *("_engine", "_latency", "_live", "_rate", "_hop", "hop", "frame"),
    *("_block", "_window", "views", "_bridge", "_fewest", "_limit"),
}
_LONGEST = max(LENGTH * FRAME, LEAD_IN_SECONDS * MAX_SAMPLE_RATE)  # of any array
_DAMAGED = "this is not a whole snapshot: it is cut short or damaged, so resume from an earlier one or start afresh"


def write(header: dict[str, Any], parts: list[Any], engine: Engine) -> bytes:
    header = {"format": SNAPSHOT_FORMAT, "engine": engine.name, "fingerprint": engine.fingerprint, **header}
    return state.dump(header, parts, _shared(engine))


class Snapshot:
    """A snapshot being read. It may come from anyone."""

    def __init__(self, data: bytes, engine: Engine | str | None) -> None:
        if len(data) > MAX_SNAPSHOT_BYTES:
            raise IndexerError(f"this is not a snapshot: none is larger than {MAX_SNAPSHOT_BYTES // 2**20} MB")
        try:
            self._saved = state.Saved(data)
            self.header = self._saved.header
            version, name, fingerprint = (self.header[key] for key in ("format", "engine", "fingerprint"))
        except Exception as error:  # ZIP, NumPy and JSON have no common base
            raise IndexerError(_DAMAGED) from error
        if version != SNAPSHOT_FORMAT:
            raise IndexerError(f"the snapshot has format {version!r:.20}: resume with the version that wrote it")
        self.engine = engine if isinstance(engine, Engine) else Engine(engine or str(name)[:20])
        if fingerprint != self.engine.fingerprint:
            raise IndexerError(
                f"the snapshot was made with another engine, model or tuning ({name!r:.20}): resume with the same"
            )

    def parts(self, fresh: list[Any]) -> list[Any]:
        """The saved stream and tracker, if they are built like the `fresh` ones and are in step."""
        try:
            parts = self._saved.load(_CLASSES, _shared(self.engine))
            sound = all(_alike(*pair) for pair in zip(parts, fresh, strict=True)) and _sound(parts[0], fresh[0])
        except Exception as error:
            raise IndexerError(_DAMAGED) from error
        if not sound:
            raise IndexerError(_DAMAGED)
        return parts


def damaged() -> IndexerError:
    return IndexerError(_DAMAGED)


def _shared(engine: Engine) -> dict[str, object]:
    return {"engine": engine, "sides_tuning": for_sides(engine.tuning), **engine.shared}


def _alike(saved: Any, fresh: Any) -> bool:
    if isinstance(fresh, np.ndarray):
        return (saved.ndim, saved.dtype.kind) == (fresh.ndim, fresh.dtype.kind) and max(saved.shape) <= _LONGEST
    if not isinstance(fresh, _CLASSES) or isinstance(fresh, tuple):
        return True
    own, theirs = state.attributes(saved), state.attributes(fresh)
    return (
        type(saved) is type(fresh)
        and own.keys() == theirs.keys()
        and all(own[name] == value if name in _FIXED else _alike(own[name], value) for name, value in theirs.items())
    )


def _sound(stream: StreamEmbedder, fresh: StreamEmbedder) -> bool:
    """Checks the parts that a fresh stream does not have yet."""
    rate, mixer, separator = vars(fresh)["_rate"], vars(stream.conditioner)["_mixer"], stream.separator
    return (
        0 <= stream.skipped < np.inf
        and all(0 < number < MAX_SIDES for number in stream.others)
        and all(_alike(side, fresh.first) and _in_step(side) for side in [stream.first, *stream.others.values()])
        and (mixer is None or _alike(mixer, Mixer(rate, 2)))
        and (separator is None or (separator.channels <= MAX_CHANNELS and _alike(separator, Separator(rate, 2))))
    )


def _in_step(side: Side) -> bool:
    """Every count that sizes an array lies near the buffer's, so that no push can be made to take much memory."""
    buffer, segmenter, resampler = vars(side.embedder.buffer), vars(side.embedder.segmenter), vars(side.resampler)
    frames = [buffer["analysed"], buffer["embedded"] * STEP, buffer["_steps"] * STEP]
    if "_tracks" in segmenter:
        frames += [segmenter["_now"], segmenter["_tracks"].start]
    else:
        frames += [STEP * step for span in [[segmenter["_cursor"]], *segmenter["_open"]] for step in span]
    return (
        all(abs(frame - buffer["heard"] // FRAME) <= LENGTH for frame in frames)
        and abs(resampler["_taken"] * RATE // resampler["_rate"] - resampler["_given"]) <= RATE
    )
