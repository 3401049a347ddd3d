"""The option `samples`, which several kinds of problem take: observations of named items."""

from collections.abc import Mapping

import numpy as np

from finitum.distributions import Distributions, read_samples
from finitum.errors import InputError
from finitum.tables import TableSource, find_name

SHORTEST_COUNTER = 5
"""A shorter column could count up by chance."""


def sampled_items(source: TableSource, wide: bool) -> Distributions:
    """From a row an observation, a dict of observations by item, or if `wide` a column an item."""
    if wide:
        return _from_columns(source)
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
    index = map(str, getattr(getattr(source.file, "index", None), "names", ()))
    row_labels = {find_name(name, table.names) for name in index}
    names = [name for name in table.names if name not in row_labels]
    for name in names:
        values = table.floats(name, blank=np.nan)
        table.refuse(values < 0, name, "is negative; values must be 0 or more")
        counts_up = len(values) >= SHORTEST_COUNTER and (np.diff(values) == 1).all()
        if counts_up and name == table.names[0]:
            raise InputError(
                f"{table.files[0]}: the first column, {name!r}, seems to number the rows. Set "
                f'`ignore = ["{name}"]` beside `file`; or, if it is an item, move it to the right'
            )
        columns.append(values[~np.isnan(values)])
    return Distributions.from_samples(columns, names)
