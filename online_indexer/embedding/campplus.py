"""The voice model of the `neural` engine: CAM++ speaker embeddings."""

import os
from pathlib import Path

import numpy as np

from online_indexer.embedding.anchors import unit
from online_indexer.embedding.voiceprints import lengthened
from online_indexer.frontend.frame_buffer import FrameBuffer
from online_indexer.frontend.tdnn import SPEAKER_LAYERS
from online_indexer.runtime.clock import RATE, to_seconds
from online_indexer.runtime.extras import import_extra
from online_indexer.runtime.onnx import Network, Published, digest, levelled

CAM_PLUS_PLUS = Published(
    "embedder",
    "csukuangfj/speaker-embedding-models",
    "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
    revision="0743f301363dec56491a490f6d6cbc9d67f9a3bf",
    sha256="aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2",
)
BANDS = 80
SHORTEST = 30  # frames; anything shorter is repeated up to this
HALF_NOISE = 1.5  # seconds of speech at which half of an embedding is noise


class CamPlusPlusVoices:
    """The statistics are the embedding, and a 1 to count by, both weighted by the frames behind them.

    The embedding of short speech is made longer, so that the voice in it is as long as in any other.
    """

    costly, threshold = True, 0.68
    calibration = None  # the speaker network would add nothing to this embedder

    def __init__(self, path: Path | str | None = None) -> None:
        self._fbank = import_extra("kaldi_native_fbank", "neural", "this engine")
        self._options = self._fbank.FbankOptions()
        self._options.frame_opts.dither = 0
        self._options.mel_opts.num_bins = BANDS
        path = path or os.environ.get("ONLINE_INDEXER_EMBEDDER")
        self._network = Network(CAM_PLUS_PLUS, path, probe=(100, BANDS))
        if self._network.probed.ndim != 1 or not np.isfinite(self._network.probed).all():
            raise self._network.unsuitable()
        self.views: tuple[int, ...] = SPEAKER_LAYERS[-1].width, len(self._network.probed)
        self.statistics_shape: tuple[int, ...] = (self.views[1] + 1,)
        self.fingerprint = f"embedder-{digest(self._network.path)[:16]}"

    def statistics(self, buffer: FrameBuffer, frames: np.ndarray) -> np.ndarray:
        embedding = self._network(self._filter_bank(buffer.samples(np.resize(frames, max(len(frames), SHORTEST)))))
        length = np.linalg.norm(embedding)
        direction = embedding / length if 0 < length < np.inf else np.zeros_like(embedding)
        stretch = (1 + HALF_NOISE / to_seconds(len(frames))) ** 0.5
        return np.append(direction * stretch, [1]).astype(np.float32) * len(frames)

    def embed(self, statistics: np.ndarray) -> np.ndarray:
        return statistics[:-1] / statistics[-1]

    def naming_threshold(self, voiceprint: np.ndarray, target: np.ndarray, people: int) -> float:
        return self.threshold

    def voiceprint(self, statistics: np.ndarray, seconds: float) -> np.ndarray:
        """The embedder tells people apart without a cohort."""
        return np.append(lengthened(unit(statistics[:-1]), seconds, HALF_NOISE), [0]).astype(np.float32)

    def _filter_bank(self, samples: np.ndarray) -> np.ndarray:
        bank = self._fbank.OnlineFbank(self._options)
        bank.accept_waveform(RATE, levelled(samples).tolist())
        bank.input_finished()
        energies = np.array([bank.get_frame(index) for index in range(bank.num_frames_ready)])
        return energies - energies.mean(axis=0)
