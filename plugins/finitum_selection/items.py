"""The options that say what the items are."""

from abc import ABC
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import attrs

from finitum import InputError, OptionError, Problem
from finitum.context import importing
from finitum.distributions import Distributions
from finitum.errors import under
from finitum.samples import sampled_items
from finitum.tables import TableSource

MOST_ITEMS = 200_000
MOST_LAWS = 10_000


@attrs.frozen(kw_only=True, eq=False)
class ItemProblem(Problem, ABC):
    """A problem about independent uncertain items."""

    samples: TableSource | None = None
    """A table `item, value`, with a row an observation."""
    wide: bool = False
    """Whether `samples` instead has a column an item. Empty cells are then skipped."""
    distributions: Any = None
    """By item: a scipy.stats `name` with its parameters, or `values` and `probabilities`."""

    @cached_property
    def given_items(self) -> Distributions:
        if self.samples is not None:
            items = sampled_items(self.samples, self.wide)
        else:
            try:
                items = _from_distributions(self.distributions)
            except InputError as error:
                raise under("distributions", error) from None
        if len(items) > MOST_ITEMS:
            raise InputError(f"there are {len(items):,} items; the limit is {MOST_ITEMS:,}")
        return items


def _from_distributions(given: Any) -> Distributions:
    if isinstance(given, Distributions):
        return given
    if isinstance(given, Mapping):
        named = list(given.items())
    elif isinstance(given, list | tuple):
        named = [_named(number, law) for number, law in enumerate(given, 1)]
    else:
        raise OptionError("expected a table of distributions by item, or a list of them")
    if len(named) > MOST_LAWS:
        raise OptionError(f"there are {len(named):,} distributions; the limit is {MOST_LAWS:,}")
    atoms = []
    for name, law in named:
        try:
            atoms.append(_atoms(law))
        except InputError as error:
            raise under(name, error) from None
    return Distributions.from_atoms(atoms, [name for name, _ in named])


def _named(number: int, law: Any) -> tuple[object, Any]:
    """An entry of a list is named by its `item`, or else by its place."""
    if isinstance(law, Mapping):
        rest = dict(law)
        return rest.pop("item", number), rest
    return number, law


def has_named_law(given: Any) -> bool:
    """Whether any of these checked `distributions` comes from scipy.stats."""
    if isinstance(given, Distributions):
        return False
    return not all(map(_is_listed, given.values() if isinstance(given, Mapping) else given))


def _is_listed(law: Any) -> bool:
    if isinstance(law, Mapping):
        return "values" in law
    return isinstance(law, list | tuple) or hasattr(law, "__array__")


def _atoms(law: Any) -> tuple[Any, Any]:
    if not _is_listed(law):
        with importing():
            from finitum_selection.laws import discretised
        return discretised(law)
    if not isinstance(law, Mapping):
        return law, None
    if extra := set(law) - {"values", "probabilities"}:
        raise OptionError(f"unknown key {min(extra)!r}; `values` goes with `probabilities`")
    return law["values"], law.get("probabilities")
