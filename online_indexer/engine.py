"""An engine: the loaded models and their tuning. It is read-only, so streams and threads can share one."""

import hashlib
from pathlib import Path
from typing import Self

import numpy as np

from online_indexer.frontend.frame_buffer import FrameBuffer
from online_indexer.frontend.networks import bundled_networks
from online_indexer.roster.segment_embedder import SegmentEmbedder
from online_indexer.roster.tuning import read_tuning
from online_indexer.runtime.bundled import bundled
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.onnx import digest
from online_indexer.runtime.settings import Settings
from online_indexer.segmentation.glr_segmenter import GlrSegmenter
from online_indexer.segmentation.neural import NeuralSegmenter, load_segmentation
from online_indexer.segmentation.segment import Segmenter
from online_indexer.voices.embedder import EmbeddedVoices
from online_indexer.voices.gmm_voices import GmmVoices
from online_indexer.voices.model import Model
from online_indexer.voices.voice_model import VoiceModel

LONGEST_HOP = 0.5  # seconds between two steps of a live stream


class Engine:
    """A segmenter and a voice model, with the tuning that suits them."""

    def __init__(
        self,
        name: str = "gmm",
        *,
        model: Path | str | None = None,
        segmenter: Path | str | None = None,
        embedder: Path | str | None = None,
        tuning: Path | str | None = None,
    ) -> None:
        self.name = name
        self.settings = Settings(name, model=model, segmenter=segmenter, embedder=embedder, tuning=tuning)
        self.tuning = read_tuning(tuning or bundled(f"models/tuning-{name}.json"), name)
        self.voices = load_voices(self.settings)
        self.networks = (
            self.voices.model.networks if isinstance(self.voices, GmmVoices) else None
        ) or bundled_networks()
        self._segmentation = None if name == "gmm" else load_segmentation(segmenter)
        parts = (
            self.voices.fingerprint,
            self.networks.fingerprint,
            self._segmentation and digest(self._segmentation.path),
        )
        self.fingerprint = hashlib.sha256(repr((*parts, self.tuning)).encode()).hexdigest()[:16]

    @classmethod
    def of(cls, settings: Settings) -> Self:
        files = {name: getattr(settings, name) for name in ("model", "segmenter", "embedder", "tuning")}
        return cls(settings.engine, **files)

    @property
    def shared(self) -> dict[str, object]:
        """What a stream refers to and does not own."""
        return {"voices": self.voices, "networks": self.networks, "tuning": self.tuning, "onnx": self._segmentation}

    def enrolled(self, library: Path | str | None) -> dict[str, np.ndarray]:
        """This engine's voiceprints of the people in a library, by name."""
        if not library:
            return {}
        from online_indexer.library.people import People

        return People(Path(library).expanduser()).voiceprints(self.voices)

    def front_end(self, latency: float) -> SegmentEmbedder:
        """The state that takes one stream from samples to embedded segments."""
        hop = min(latency / 2, LONGEST_HOP)
        segmenter: Segmenter = NeuralSegmenter(self._segmentation, hop) if self._segmentation else GlrSegmenter(hop)
        return SegmentEmbedder(FrameBuffer(self.networks, keep_samples=self.name != "gmm"), segmenter, self.voices)


def load_voices(settings: Settings) -> VoiceModel:
    """The voice model alone, which is all that enrolling and finding need."""
    return EmbeddedVoices(settings.embedder) if settings.engine == "neural" else GmmVoices(Model.load(settings.model))


def as_engine(engine: Engine | str, **files: Path | str | None) -> Engine:
    """Load an engine that is given by name. One that is loaded has its files already."""
    if not isinstance(engine, Engine):
        return Engine(engine, **files)
    if given := [name for name, path in files.items() if path is not None]:
        raise IndexerError(f"{given[0]} belongs to the engine, which is loaded already: give it to Engine()")
    return engine
