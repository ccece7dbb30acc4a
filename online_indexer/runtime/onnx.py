"""The neural models: fetched from the hub once, then run offline on one thread."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import numpy as np

from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.extras import import_extra


@dataclass(frozen=True)
class Published:
    """Where a model comes from by default, and the option that takes a local file in its place."""

    option: str
    repository: str
    filename: str
    revision: str
    sha256: str

    def fetch(self) -> Path:
        """The pinned file, checked. Only a model that is not in the cache yet makes a request."""
        path = self._download()
        if digest(path) != self.sha256:
            raise IndexerError(
                f"{path.resolve()} is not the published {self.option} (its SHA-256 differs): "
                f"remove it to download it again, or pass a file as --{self.option}"
            )
        return path

    def _download(self) -> Path:
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
        hub = import_extra("huggingface_hub", "neural", "this engine")
        if isinstance(
            cached := hub.try_to_load_from_cache(self.repository, self.filename, revision=self.revision), str
        ):
            return Path(cached)
        try:
            return Path(hub.hf_hub_download(self.repository, self.filename, revision=self.revision, token=False))
        except Exception as error:  # the hub's errors, its HTTP client's and the disk's have no common base
            raise IndexerError(
                f"cannot download {self.filename} from huggingface.co/{self.repository} ({type(error).__name__}): "
                f"check the connection, or fetch the file yourself and pass it as --{self.option}"
            ) from error


class Network:
    """An ONNX model with one input, whatever its tensors are called."""

    def __init__(self, published: Published, path: Path | str | None, probe: tuple[int, ...]) -> None:
        """Load the model and try it on noise of the shape `probe`, which leaves the answer in `self.probed`."""
        runtime = import_runtime("neural", "this engine")
        self.path, self._published = Path(path or published.fetch()), published
        if not self.path.is_file():
            raise IndexerError(f"there is no file {self.path}: check --{published.option}")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # it would keep a plan for every length of input
        options.log_severity_level = 4
        try:
            self._session = runtime.InferenceSession(self.path, options, providers=["CPUExecutionProvider"])
            self._input = self._session.get_inputs()[0].name
            self.probed = self(np.random.default_rng(0).normal(size=probe))
        except Exception as error:  # ONNX Runtime's errors have no common base
            raise self.unsuitable() from error

    def __call__(self, item: np.ndarray) -> np.ndarray:
        return self._session.run(None, {self._input: item[None].astype(np.float32)})[0][0]

    def unsuitable(self) -> IndexerError:
        published = self._published
        return IndexerError(
            f"{self.path} is not a suitable {published.option}: "
            f"use an ONNX model like {published.filename} from huggingface.co/{published.repository}"
        )


def import_runtime(extra: str, purpose: str) -> ModuleType:
    """ONNX Runtime with its telemetry off. Linux and macOS obey the variable, and Windows only the call."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    runtime = import_extra("onnxruntime", extra, purpose)
    runtime.disable_telemetry_events()
    return runtime


def digest(path: Path) -> str:
    """A file's SHA-256, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def levelled(samples: np.ndarray) -> np.ndarray:
    """At an ordinary level, so that the networks' own small constants never matter."""
    return samples * (0.05 / max(float(samples.std()), 1e-7))
