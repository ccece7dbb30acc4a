"""The state of a stream's stages, as bytes and back.

Each stateful stage says what it holds in `state_dict`, under keys of its own choosing. `load_state_dict` reads the
same keys back through a `StateReader`, which checks every value, because a snapshot may come from anyone.

The bytes are an uncompressed `.npz` file without pickle. Its member `state` is JSON, and the other members are the
arrays, which the JSON refers to by number.
"""

import io
import json
import math
import zipfile
from typing import Any, Protocol, TypeVar

import numpy as np

StateDict = dict[str, Any]  # of numbers, text, None, arrays, and lists and dictionaries of those

LARGEST_INTEGER = 2**48
LONGEST_TEXT = 1000  # characters

_ARRAY = "$array"
_Value = TypeVar("_Value")


class Stateful(Protocol):
    def state_dict(self) -> StateDict:
        """All that the stage has learnt or is holding. Settings and models are not state."""

    def load_state_dict(self, state: "StateReader") -> None:
        """Make a fresh stage, built with the same settings, go on from there."""


class DamagedState(ValueError):
    """The saved state is not one that the stage could have had."""


def require(condition: object) -> None:
    """For the conditions that relate several values of a state."""
    if not condition:
        raise DamagedState


def to_bytes(state: StateDict) -> bytes:
    arrays: dict[str, Any] = {}

    def encode(value: np.ndarray | np.generic) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        arrays[name := str(len(arrays))] = value
        return {_ARRAY: name}

    text = json.dumps(state, default=encode, separators=(",", ":"))
    np.savez(file := io.BytesIO(), allow_pickle=False, state=np.frombuffer(text.encode(), np.uint8), **arrays)
    return file.getvalue()


def from_bytes(data: bytes) -> "StateReader":
    try:
        arrays = np.lib.npyio.NpzFile(io.BytesIO(data))
        members = arrays.zip.infolist()  # type: ignore[union-attr]
        require(all(member.compress_type == zipfile.ZIP_STORED for member in members))
        require(sum(member.file_size for member in members) <= len(data))
        unread = set(arrays.files)

        def decode(node: dict[str, Any]) -> Any:
            if _ARRAY not in node:
                return node
            unread.remove(node[_ARRAY])  # each array is read once, so that a small file cannot take much memory
            return arrays[node[_ARRAY]]

        return StateReader(json.loads(arrays["state"].tobytes(), object_hook=decode))
    except Exception as error:  # the errors of ZIP, NumPy and JSON have no common base
        raise DamagedState from error


class StateReader:
    """One stage's saved state. Each method raises `DamagedState` unless the value is there and of the right kind."""

    def __init__(self, values: object) -> None:
        if not isinstance(values, dict):
            raise DamagedState
        self._values = values

    def has(self, key: str) -> bool:
        return self._values.get(key) is not None

    def flag(self, key: str) -> bool:
        return self._typed(key, bool)

    def integer(self, key: str, low: float = 0, high: float = LARGEST_INTEGER) -> int:
        require(low <= (value := self._typed(key, int)) <= high)
        return value

    def number(self, key: str, low: float = -math.inf, high: float = math.inf) -> float:
        value = self._values.get(key)
        if not (isinstance(value, int | float) and low <= value <= high and abs(value) < LARGEST_INTEGER):
            raise DamagedState
        return value

    def text(self, key: str) -> str:
        require(len(value := self._typed(key, str)) <= LONGEST_TEXT)
        return value

    def array(self, key: str, dtype: Any, *shape: int | range) -> np.ndarray:
        """Each axis is given by its length, or by the range of lengths that it may have."""
        value = self._typed(key, np.ndarray)
        require(value.dtype == dtype and value.ndim == len(shape))
        for length, allowed in zip(value.shape, shape, strict=True):
            require(length in allowed if isinstance(allowed, range) else length == allowed)
        return value

    def like(self, key: str, fresh: np.ndarray) -> np.ndarray:
        """An array with the type and the shape of the one that a fresh stage has."""
        return self.array(key, fresh.dtype, *fresh.shape)

    def rows(self, key: str, fresh: np.ndarray, most: int) -> np.ndarray:
        """The same, but with any number of rows up to `most`."""
        return self.array(key, fresh.dtype, range(most + 1), *fresh.shape[1:])

    def part(self, key: str) -> "StateReader":
        return StateReader(self._values.get(key))

    def parts(self, key: str, most: int) -> list["StateReader"]:
        require(len(items := self._typed(key, list)) <= most)
        return [StateReader(item) for item in items]

    def _typed(self, key: str, kind: type[_Value]) -> _Value:
        if not isinstance(value := self._values.get(key), kind):
            raise DamagedState
        return value
