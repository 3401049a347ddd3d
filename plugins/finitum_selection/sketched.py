"""Sketched items: enough to estimate any set's value, and to store, without the data."""

from __future__ import annotations

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import attrs
import numpy as np

from finitum import InputError
from finitum.arrays import Floats, Ints
from finitum.distributions import Distributions, Gains, Objective
from finitum.distributions.finite import Named
from finitum.options import coerce
from finitum.output.files import write_atomically
from finitum.provenance import describe
from finitum_selection.valuations import Function, Valuation

FORMAT = 1


@attrs.frozen(kw_only=True)
class Guarantee:
    """The terms of Wang's theorem 5.3.1."""

    epsilon: float
    delta: float
    """The largest atom at any item's threshold."""
    floor_worth: float
    """`a^d`: what a value at the floor is worth, relative to one at the threshold."""

    def factors(self, size: int) -> tuple[float, float]:
        kept, smooth = 1 - self.epsilon, 1 - self.delta / self.epsilon
        lost = self.floor_worth * size / (self.epsilon - self.delta)
        divisor = kept**size * smooth
        return kept ** (size - 1) * smooth / 2, 2 * (1 + lost) / divisor if divisor else np.inf


@attrs.frozen(kw_only=True, eq=False, repr=False)
class SketchedItems(Named, ABC):
    """A summary of each item, made for one valuation."""

    contents: ClassVar[str]
    valuation: Valuation

    @property
    @abstractmethod
    def objective(self) -> Objective:
        """The sketch's estimate, as a function of the items' places."""

    @property
    @abstractmethod
    def length(self) -> int:
        """The most atoms or scores that any item keeps."""

    @abstractmethod
    def to_data(self) -> dict[str, Any]:
        """The summaries, as JSON data."""

    def value(self, items: Iterable[object]) -> float:
        """The estimated value of the set with these names."""
        return self.objective.value(self.find(items))

    def factors(self, size: int) -> tuple[float, float] | None:
        """Proven `(low, high)`: a set up to this size is worth from low to high times `value`."""
        return None

    def to_json(self) -> str:
        is_code = isinstance(self.valuation, Function)
        header = {"format": FORMAT, "contents": self.contents, "names": self.names}
        valuation = None if is_code else describe(self.valuation, [])
        return json.dumps({**header, "valuation": valuation, **self.to_data()}, allow_nan=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that `load_sketch` opens."""
        write_atomically(Path(path), self.to_json().encode())

    def __repr__(self) -> str:
        return f"<sketch of {len(self.names):,} items, up to {self.length:,} {self.contents} each>"


@attrs.frozen(kw_only=True, eq=False, repr=False)
class SketchedAtoms(SketchedItems):
    """A small distribution an item."""

    contents = "atoms"
    items: Distributions
    guarantee: Guarantee | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return self.items.names

    @cached_property
    def objective(self) -> Objective:
        return self.valuation.objective(self.items)

    @property
    def length(self) -> int:
        return int(np.diff(self.items.starts).max())

    def factors(self, size: int) -> tuple[float, float] | None:
        return self.guarantee.factors(max(size, 1)) if self.guarantee else None

    def to_data(self) -> dict[str, Any]:
        atoms = map(self.items.atoms, range(len(self.items)))
        return {
            "guarantee": attrs.asdict(self.guarantee) if self.guarantee else None,
            "atoms": [[values.tolist(), chances.tolist()] for values, chances in atoms],
        }


@attrs.frozen(kw_only=True, eq=False, repr=False)
class SketchedScores(SketchedItems):
    """Row r - 1 holds each item's expected worth in r independent copies."""

    contents = "scores"
    labels: tuple[str, ...]
    scores: Floats

    @property
    def names(self) -> tuple[str, ...]:
        return self.labels

    @cached_property
    def objective(self) -> Objective:
        return _ScoreSum(self.scores)

    @property
    def length(self) -> int:
        return len(self.scores)

    def to_data(self) -> dict[str, Any]:
        return {"scores": self.scores.tolist()}


class _ScoreSum(Objective):
    """The r-th place goes to the best member left by the r-th score, and counts 1/r of it."""

    submodular = False

    def __init__(self, scores: Floats) -> None:
        self.shares = scores / np.arange(1, len(scores) + 1)[:, None]
        self.item_count = scores.shape[1]

    def value(self, members: Ints) -> float:
        if len(members) > len(self.shares):
            raise InputError(f"these test scores cover sets of up to {len(self.shares)} items")
        total, left = 0.0, self.shares[: len(members), np.sort(members)]
        for row in left:
            best = row.argmax()
            total += row[best]
            left[:, best] = -np.inf
        return float(total)

    def gains(self, members: Ints) -> Gains:
        # Exact along greedy's path, where each newcomer takes the last place.
        return lambda candidates: self.shares[len(members), candidates]


def load_sketch(path: str | os.PathLike[str], valuation: object = None) -> SketchedItems:
    """Open a saved sketch. One made for a Python function needs that `valuation` again."""
    try:
        saved = json.loads(Path(path).read_bytes())
        if saved["format"] > FORMAT:
            raise InputError("it was saved by a later finitum; upgrade to open it")
        return _from_data(saved, _valuation(saved["valuation"], valuation))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(f"{path} is not a finitum sketch") from None


def _valuation(saved: object, given: object) -> Valuation:
    if saved is None and given is None:
        raise InputError("it was made for a Python function; pass that as `valuation`")
    valuation: Valuation = coerce(saved if given is None else given, Valuation)
    if saved is not None and given is not None and describe(valuation, []) != saved:
        raise InputError(f"it was made for another valuation, {saved}")
    return valuation


def _from_data(saved: dict[str, Any], valuation: Valuation) -> SketchedItems:
    names = coerce(saved["names"], tuple[str, ...])
    if saved["contents"] == SketchedScores.contents:
        scores = np.array(saved["scores"], np.float64)
        if scores.shape[1:] != (len(names),) or not np.isfinite(scores).all():
            raise InputError("its scores are damaged")
        return SketchedScores(valuation=valuation, labels=names, scores=scores)
    items = Distributions.from_atoms(saved["atoms"], names)
    valuation.check_items(items)
    guarantee = coerce(saved["guarantee"], Guarantee | None)
    if guarantee and not 0 <= guarantee.delta < guarantee.epsilon < 1:
        raise InputError("its guarantee is damaged")
    return SketchedAtoms(valuation=valuation, items=items, guarantee=guarantee)
