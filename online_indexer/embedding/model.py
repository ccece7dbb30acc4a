"""The trained model, and its file: NumPy arrays with a format version, and no pickle."""

import hashlib
import zipfile
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

import numpy as np

from online_indexer.embedding.gmm import Ubm
from online_indexer.embedding.rcmes import Eigenspaces
from online_indexer.embedding.supervectors import Compensation
from online_indexer.frontend.networks import Networks
from online_indexer.runtime.bundled import bundled
from online_indexer.runtime.errors import IndexerError

MODEL_FORMAT = 3  # 1 had no networks; 1 and 2 had the unused array "channels"

_COMPENSATION = ("centre", "colour", "detail", "nuisance")  # the file's names for its fields


@dataclass(frozen=True)
class Bank:
    """The part of a model that tells voices across recordings."""

    anchors: np.ndarray  # (speakers, components, 1 + voice features): each training speaker's statistics
    compensation: Compensation
    channels: np.ndarray | None = None  # unused; older files have it, and libraries know them by a digest of it too


@dataclass(frozen=True)
class Model:
    ubm: Ubm
    eigenspaces: Eigenspaces
    discriminant: np.ndarray  # (classes × eigenvoices, dimensions): what tells people in one room apart
    bank: Bank | None = None  # fitted last, on the rest
    networks: Networks | None = None  # without any, the bundled ones serve

    def _arrays(self) -> dict[str, np.ndarray]:
        arrays = {**_parts(self.ubm), **_parts(self.eigenspaces), "discriminant": self.discriminant}
        if self.bank:
            bank = {"anchors": self.bank.anchors, "channels": self.bank.channels}
            bank |= zip(_COMPENSATION, _parts(self.bank.compensation).values(), strict=True)
            arrays |= {name: array.astype(np.float16) for name, array in bank.items() if array is not None}
        return arrays

    @cached_property
    def fingerprint(self) -> str:
        """Differs between any two GMMs, so that their voiceprints are never compared."""
        return hashlib.sha256(b"".join(array.tobytes() for array in self._arrays().values())).hexdigest()[:16]

    def save(self, file: BinaryIO) -> None:
        networks = self.networks.arrays() if self.networks else {}
        np.savez(file, allow_pickle=False, format=MODEL_FORMAT, **self._arrays(), **networks)

    @classmethod
    def load(cls, path: Path | str | None = None) -> "Model":
        """Read a model that `train` wrote; by default the one that ships with the package."""
        own, path = bool(path), path or bundled("models/default.npz")
        try:
            with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
                if arrays["format"] > MODEL_FORMAT:
                    raise IndexerError(
                        f"{path} is a model in the newer format {arrays['format']}: upgrade online-indexer"
                    )
                ubm, eigenspaces = ((arrays[field.name] for field in fields(part)) for part in (Ubm, Eigenspaces))
                bank = None
                if "anchors" in arrays:
                    compensation = Compensation(*(arrays[name].astype(np.float32) for name in _COMPENSATION))
                    bank = Bank(arrays["anchors"], compensation, arrays.get("channels"))
                networks = Networks.from_arrays(arrays) if own and "speaker_weights_0" in arrays else None
                return cls(Ubm(*ubm), Eigenspaces(*eigenspaces), arrays["discriminant"], bank, networks)
        except OSError as error:
            raise IndexerError(f"cannot read the model {path}: {error.strerror}; check the path") from error
        except (KeyError, ValueError, zipfile.BadZipFile) as error:
            raise IndexerError(f"{path} is not a model: give a file that `online-indexer train` wrote") from error


def _parts(part: Ubm | Eigenspaces | Compensation) -> dict[str, np.ndarray]:
    return {field.name: getattr(part, field.name) for field in fields(part)}
