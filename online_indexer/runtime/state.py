"""A graph of plain objects as bytes and back: JSON and NumPy arrays in a ZIP file, and no pickle."""

import io
import json
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np


def dump(header: Mapping[str, Any], root: object, shared: Mapping[str, object]) -> bytes:
    """The `shared` objects are written as their names alone."""
    names, numbers = {id(thing): name for name, thing in shared.items()}, dict[int, int]()
    arrays: dict[str, Any] = {}

    def encoded(thing: Any) -> Any:
        if isinstance(thing, np.ndarray | np.generic):
            arrays[name := str(len(arrays))] = thing
            return ["array" if isinstance(thing, np.ndarray) else "scalar", name]
        if thing is None or isinstance(thing, int | float | str):
            return thing
        if id(thing) in names:
            return ["shared", names[id(thing)]]
        if isinstance(thing, list | tuple):
            return [type(thing).__name__, [encoded(item) for item in thing]]
        if isinstance(thing, dict):
            return ["dict", [encoded(item) for item in thing.items()]]
        if id(thing) in numbers:
            return ["again", numbers[id(thing)]]
        numbers[id(thing)] = len(numbers)
        return [type(thing).__name__, {name: encoded(value) for name, value in attributes(thing).items()}]

    text = json.dumps({"header": header, "root": encoded(root)}, separators=(",", ":"))
    np.savez(file := io.BytesIO(), allow_pickle=False, state=np.frombuffer(text.encode(), np.uint8), **arrays)
    return file.getvalue()


class Saved:
    """What `dump` wrote. Bytes that it did not write may raise any exception, but run no code."""

    def __init__(self, data: bytes) -> None:
        self._arrays = np.lib.npyio.NpzFile(io.BytesIO(data))
        members = self._arrays.zip.infolist()  # type: ignore[union-attr]
        if any(m.compress_type != zipfile.ZIP_STORED for m in members) or sum(m.file_size for m in members) > len(data):
            raise ValueError("it would grow in the reading")
        state = json.loads(self._arrays["state"].tobytes())
        self.header: dict[str, Any] = dict(state["header"])
        self._root = state["root"]

    def load(self, classes: Iterable[type], shared: Mapping[str, object]) -> Any:
        """Only the given classes are made, and none of their code runs."""
        known: dict[str, Any] = {kind.__name__: kind for kind in classes}
        unread, made = set(self._arrays.files), list[object]()

        def decoded(node: Any) -> Any:
            match node:
                case ["array" | "scalar" as kind, name]:
                    unread.remove(name)
                    return self._arrays[name] if kind == "array" else self._arrays[name][()]
                case ["shared", name]:
                    return shared[name]
                case ["again", number]:
                    return made[number]
                case ["list" | "tuple" | "dict" as kind, items]:
                    return {"list": list, "tuple": tuple, "dict": dict}[kind](map(decoded, items))
                case [kind, list(items)]:
                    return known[kind]._make(map(decoded, items))
                case [kind, values]:
                    made.append(thing := object.__new__(known[kind]))
                    for name, value in values.items():
                        if name.startswith("__"):
                            raise ValueError(f"{name} is no state")
                        object.__setattr__(thing, name, decoded(value))
                    return thing
            return node

        return decoded(self._root)


def attributes(thing: Any) -> dict[str, Any]:
    return {field.name: getattr(thing, field.name) for field in fields(thing)} if is_dataclass(thing) else vars(thing)
