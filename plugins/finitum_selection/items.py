"""The options that say what the items are."""

from abc import ABC
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from finitum import InputError, OptionError, Problem
from finitum.context import importing
from finitum.distributions import Distributions, read_samples
from finitum.errors import under
from finitum.tables import TableSource, find_name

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
            items = _from_columns(self.samples) if self.wide else _from_samples(self.samples)
        else:
            try:
                items = _from_distributions(self.distributions)
            except InputError as error:
                raise under("distributions", error) from None
        if len(items) > MOST_ITEMS:
            raise InputError(f"there are {len(items):,} items; the limit is {MOST_ITEMS:,}")
        return items


def _from_samples(source: TableSource) -> Distributions:
    data = source.file
    if isinstance(data, Mapping) and not source.columns:
        keys = [str(key) for key in data]
        if find_name("item", keys) is None and find_name("value", keys) is None:
            return Distributions.from_samples(data.values(), keys)
    try:
        return read_samples(source)
    except InputError as error:
        if "no column 'item'" in str(error):
            raise InputError(f"{error} If each column is an item, set `wide = true`.") from None
        raise


def _from_columns(source: TableSource) -> Distributions:
    table, columns = source.read(header=not isinstance(source.file, np.ndarray)), []
    has_title = len(table) and source.paths() and table.has_header and table.rows[0] > 2
    if has_title and not any(letter.isalpha() for letter in table.names[0]):
        raise InputError(
            f"{table.files[0]}, row {table.rows[0] - 1}: cannot tell whether these numbers name "
            "the items. Put the names in the first row, and a longest column last"
        )
    for name in table.names:
        values = table.floats(name, blank=np.nan)
        table.refuse(values < 0, name, "is negative; values must be 0 or more")
        columns.append(values[~np.isnan(values)])
    return Distributions.from_samples(columns, table.names)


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
