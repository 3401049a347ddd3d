"""What a result records of its origin: resolved options, input hashes and versions."""

import hashlib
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


def describe(value: Any, files: list[Path]) -> Any:
    """Options as plain data. Paths met on the way are added to `files`.

    Data held in memory is summed up in a few words, and never copied.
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
            return {str(key): describe(item, files) for key, item in value.items()}
        return [describe(item, files) for item in value]
    if hasattr(type(value), "paths") and not isinstance(value, Component):
        paths = list(value.paths())
        files.extend(paths)
        if not paths:
            return _in_memory(value)
        if not attrs.has(type(value)):
            return [str(path) for path in paths]
    if isinstance(value, Component) or attrs.has(type(value)):
        options = options_of(cast(type, type(value))).items()
        table = {key: describe(getattr(value, option.attribute), files) for key, option in options}
        return {value.name_key: name_of(value), **table} if isinstance(value, Component) else table
    return _in_memory(value)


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


@cache
def versions() -> Mapping[str, str]:
    """The versions of Python and of the libraries that can change an answer."""
    from importlib.metadata import distributions

    found = {name: d.version for name in _LIBRARIES for d in distributions(name=name)}
    return {"python": platform.python_version(), **found}


def _in_memory(value: Any) -> str:
    size = getattr(value, "shape", len(value) if isinstance(value, Sized) else None)
    return f"<{type(value).__name__}{'' if size is None else f' of size {size}'} in memory>"
