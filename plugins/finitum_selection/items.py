"""Items from the options `samples` and `distributions`."""

from collections.abc import Mapping
from typing import Any

from finitum import InputError, OptionError
from finitum.context import importing
from finitum.distributions import Distributions, read_samples
from finitum.errors import under
from finitum.tables import TableSource, find_name

MOST_ITEMS = 200_000
MOST_LAWS = 10_000


def load_items(samples: TableSource | None, distributions: Any) -> Distributions:
    """Read whichever of the two is given."""
    if samples is not None:
        items = _from_samples(samples)
    else:
        try:
            items = _from_distributions(distributions)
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
    return read_samples(source)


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


def _atoms(law: Any) -> tuple[Any, Any]:
    if isinstance(law, Mapping) and "values" in law:
        if extra := set(law) - {"values", "probabilities"}:
            raise OptionError(f"unknown key {min(extra)!r}; `values` goes with `probabilities`")
        return law["values"], law.get("probabilities")
    if isinstance(law, list | tuple) or hasattr(law, "__array__"):
        return law, None
    with importing():
        from finitum_selection.laws import discretised
    return discretised(law)
