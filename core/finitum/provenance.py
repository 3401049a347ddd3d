"""What a result records of its origin: resolved options, input hashes and versions."""

import hashlib
import pickle
import platform
from collections.abc import Mapping, Sized
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import Any, cast

import attrs

from finitum.interfaces.component import Component
from finitum.options import options_of

_LIBRARIES = ("finitum", "numpy", "scipy", "numba", "highspy", "pyscipopt")
_LONGEST_OPTION = 1000
MOST_HASHED_BYTES = 32_000_000
"""Beyond this, hashing data in memory could take longer than solving."""


def describe(value: Any, files: list[Path], held: list[object] | None = None) -> Any:
    """Options as plain data. Paths met on the way are added to `files`.

    Data in memory is summed up in a few words, never copied, and added to `held`.
    """
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Fraction):
        return str(value)
    if isinstance(value, Path):
        files.append(value)
        return str(value)
    if isinstance(value, tuple | list | dict) and len(value) <= _LONGEST_OPTION:
        if isinstance(value, Mapping):
            return {str(key): describe(item, files, held) for key, item in value.items()}
        return [describe(item, files, held) for item in value]
    if hasattr(type(value), "paths") and not isinstance(value, Component):
        paths = list(value.paths())
        files.extend(paths)
        if not paths:
            return _in_memory(value, held)
        if not attrs.has(type(value)):
            return [str(path) for path in paths]
    if isinstance(value, Component) or attrs.has(type(value)):
        options = options_of(cast(type, type(value))).items()
        table = {key: describe(getattr(value, o.attribute), files, held) for key, o in options}
        return {value.name_key: name_of(value), **table} if isinstance(value, Component) else table
    return _in_memory(value, held)


def name_of(component: Component) -> str:
    """A component's name; one that is only ever passed as an instance need not have set one."""
    return getattr(component, "name", type(component).__name__)


def file_hashes(files: list[Path]) -> dict[str, str]:
    """The SHA-256 of each file, by path."""
    hashes = {}
    for path in dict.fromkeys(files):
        if path.is_file():
            with path.open("rb") as file:
                hashes[str(path)] = "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()
    return hashes


def memory_hash(held: list[object]) -> str | None:
    """One SHA-256 of some data, or None if it is too large or cannot be serialised."""
    hasher = _Hasher()
    try:
        _ContentPickler(hasher).dump(held)
    except Exception:  # A user's object can fail in any way, and must not cost the answer.
        return None
    return f"sha256:{hasher.hash.hexdigest()}"


class _Hasher:
    def __init__(self) -> None:
        self.hash, self._size = hashlib.sha256(), 0

    def write(self, chunk: Any) -> None:
        content = pickle.PickleBuffer(chunk).raw()
        self._size += content.nbytes
        if self._size > MOST_HASHED_BYTES:
            raise OverflowError
        self.hash.update(content)


class _ContentPickler(pickle.Pickler):
    """Writes frames and graphs by their content, without their caches and layout."""

    def __init__(self, hasher: _Hasher) -> None:
        super().__init__(hasher, protocol=5)
        self.fast = True  # Without the memo, equal values give equal bytes.

    def reducer_override(self, obj: Any) -> Any:
        if hasattr(type(obj), "iloc") and hasattr(obj, "columns"):
            return list, ([obj.index.to_numpy(), *((n, c.to_numpy()) for n, c in obj.items())],)
        if hasattr(type(obj), "adjacency"):
            return list, ([obj.is_directed(), list(obj.nodes.data()), list(obj.edges.data())],)
        return NotImplemented


@cache
def versions() -> Mapping[str, str]:
    """The versions of Python and of the libraries that can change an answer."""
    from importlib.metadata import distributions

    found = {name: d.version for name in _LIBRARIES for d in distributions(name=name)}
    return {"python": platform.python_version(), **found}


def _in_memory(value: Any, held: list[object] | None) -> str:
    if held is not None and not callable(value):
        held.append(value)
    size = getattr(value, "shape", len(value) if isinstance(value, Sized) else None)
    return f"<{type(value).__name__}{'' if size is None else f' of size {size}'} in memory>"
