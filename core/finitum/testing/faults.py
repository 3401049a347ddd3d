"""How the checks report a broken promise."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np

from finitum.arrays import Floats
from finitum.errors import CheckError
from finitum.interfaces.component import Component
from finitum.provenance import name_of

Named = str | Mapping[str, object]
"""A component as a config gives it: a name, or a table with options."""


def require(holds: object, fault: str) -> None:
    if not holds:
        raise CheckError(fault)


def vector(given: Floats | None, length: int, fault: str) -> Floats:
    """An array that a component returned, which must have this length."""
    if not isinstance(given, np.ndarray) or given.shape != (length,):
        raise CheckError(fault)
    return given


@contextmanager
def checking(component: Component, case: str) -> Iterator[None]:
    """Say whose fault a failed check is, and on what."""
    try:
        yield
    except CheckError as error:
        who = f"the {component.family} {name_of(component)}"
        raise CheckError(f"{who} fails on {case}: {error}") from error
