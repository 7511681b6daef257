"""Nested dataclasses to JSON and arrays, and back. Only the listed kinds can ever be built."""

from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from shortlist.compiled import Array


class Packer:
    """`shared` names objects that are stored elsewhere, and may only be referred to."""

    def __init__(
        self, kinds: Iterable[type], arrays: dict[str, Array], shared: Mapping[str, object]
    ) -> None:
        self._kinds = {kind.__name__: kind for kind in kinds}
        self._arrays, self._objects = arrays, dict(shared)

    def pack(self, value: Any, path: str) -> Any:
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, np.ndarray):
            self._arrays[path] = value
            return {"array": path}
        if isinstance(value, list):
            return [self.pack(each, f"{path}/{at}") for at, each in enumerate(value)]
        if isinstance(value, dict):
            return {"dict": {key: self.pack(each, f"{path}/{key}") for key, each in value.items()}}
        if known := next((name for name, it in self._objects.items() if it is value), None):
            return {"same": known}
        if self._kinds.get(type(value).__name__) is not type(value):
            raise TypeError(f"a {type(value).__name__} is not plain data")
        kind: Any = type(value)
        names = [each.name for each in fields(kind)] if is_dataclass(value) else kind._fields
        packed = self.pack({name: getattr(value, name) for name in names}, path)
        self._objects[path] = value
        return {"kind": type(value).__name__, **packed}

    def unpack(self, value: Any, path: str) -> Any:
        if isinstance(value, list):
            return [self.unpack(each, f"{path}/{at}") for at, each in enumerate(value)]
        if not isinstance(value, dict):
            return value
        if "array" in value:
            return self._arrays[value["array"]]
        if "same" in value:
            return self._objects[value["same"]]
        parts = {key: self.unpack(each, f"{path}/{key}") for key, each in value["dict"].items()}
        if "kind" not in value:
            return parts
        self._objects[path] = self._kinds[value["kind"]](**parts)
        return self._objects[path]
