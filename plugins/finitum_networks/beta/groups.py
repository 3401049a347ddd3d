"""Groups of items, and how often each group succeeded."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import attrs
import numpy as np

from finitum import InputError
from finitum.arrays import Floats, Ints
from finitum.tables.column import cell_text

MOST_ITEMS = 200_000
MOST_MEMBERSHIPS = 100_000_000
MOST_TRIALS = 10**12


@attrs.frozen(eq=False, kw_only=True)
class Groups:
    """Group j holds the items numbered `members[starts[j]:starts[j + 1]]`, in ascending order."""

    expects = "Groups"

    items: Sequence[str]
    starts: Any
    members: Any
    successes: Floats
    trials: Floats

    @classmethod
    def from_matrix(
        cls, matrix: Any, successes: Any, trials: Any = 1, *, items: Sequence[Any] | None = None
    ) -> Self:
        """From a dense or sparse 0/1 matrix, with a row a group and a column an item."""
        from scipy import sparse

        try:
            rows = sparse.csr_array(matrix, dtype=np.float64, copy=True)
            _, size = rows.shape
        except (TypeError, ValueError):
            raise InputError("expected a matrix of 0 and 1, with a row a group") from None
        rows.sum_duplicates()
        rows.eliminate_zeros()
        if (rows.data != 1).any():
            raise InputError("the matrix may hold only 0 and 1")
        names = getattr(matrix, "columns", range(size)) if items is None else items
        if len(names) != size:
            raise InputError(f"{len(names):,} items are named, for {size:,} columns")
        return cls.checked(names, rows.indptr, rows.indices, successes, trials)

    @classmethod
    def from_members(
        cls, members: Any, successes: Any, trials: Any = 1, *, items: Sequence[Any] | None = None
    ) -> Self:
        """From an array of item numbers, counted from 0, with a row a group; or lists of names."""
        numbers = np.asarray(members) if hasattr(members, "shape") else _rectangle(members)
        if numbers.ndim != 2 or numbers.dtype.kind not in "iu" or not numbers.size:
            rows = numbers if hasattr(members, "columns") else members
            return cls._from_names(rows, successes, trials, items)
        names = range(int(numbers.max()) + 1) if items is None else items
        if numbers.min() < 0 or numbers.max() >= len(names):
            raise InputError(f"item numbers must be from 0 to {len(names) - 1:,}")
        numbers = np.sort(numbers, axis=1)
        if (twice := (numbers[:, 1:] == numbers[:, :-1]).any(axis=1)).any():
            raise InputError(f"group {twice.argmax() + 1:,} holds an item twice")
        starts = np.arange(0, numbers.size + 1, numbers.shape[1])
        return cls.checked(names, starts, numbers.ravel(), successes, trials)

    @classmethod
    def _from_names(
        cls, rows: Any, successes: Any, trials: Any, items: Sequence[Any] | None
    ) -> Self:
        numbers = {cell_text(item): n for n, item in enumerate(() if items is None else items)}
        starts, members = [0], []
        for place, row in enumerate(rows, 1):
            if isinstance(row, str) or not isinstance(row, Iterable):
                raise InputError(f"group {place:,} is not a list of members")
            names = [name for name in map(cell_text, row) if name]
            if len(set(names)) < len(names):
                raise InputError(f"group {place:,} holds an item twice")
            if items is not None and (unknown := [n for n in names if n not in numbers]):
                raise InputError(f"group {place:,} holds {unknown[0]!r}, which is not in `items`")
            members += sorted(numbers.setdefault(name, len(numbers)) for name in names)
            starts.append(len(members))
        labels = list(numbers) if items is None else items
        return cls.checked(labels, np.array(starts), np.array(members), successes, trials)

    @classmethod
    def checked(
        cls, items: Sequence[Any], starts: Any, members: Any, successes: Any, trials: Any
    ) -> Self:
        for count, limit, what in (
            (len(items), MOST_ITEMS, "items"),
            (len(members), MOST_MEMBERSHIPS, "places in groups"),
        ):
            if count > limit:
                raise InputError(f"there are {count:,} {what}; the limit is {limit:,}")
        names, count = tuple(map(cell_text, items)), len(starts) - 1
        if len(set(names)) < len(names):
            raise InputError("two items have the same name")
        try:
            wins = np.array(successes, np.float64).reshape(count)
            tries = np.broadcast_to(np.asarray(trials, np.float64), count).copy()
        except (TypeError, ValueError):
            raise InputError(f"expected one outcome for each of {count:,} groups") from None
        whole = (wins == np.rint(wins)) & (tries == np.rint(tries))
        for valid, fault in (
            (np.diff(starts) > 0, "has no members"),
            (whole & (wins >= 0) & (wins <= tries), "needs whole successes, from 0 to its trials"),
            (tries <= MOST_TRIALS, f"has more than {MOST_TRIALS:,} trials"),
        ):
            if not valid.all():
                raise InputError(f"group {valid.argmin() + 1:,} {fault}")
        if not tries.any():
            raise InputError("there are no observed groups")
        starts, members = starts.astype(np.int32), members.astype(np.int32)
        return cls(items=names, starts=starts, members=members, successes=wins, trials=tries)

    @classmethod
    def from_option(cls, value: object, base: Path) -> Any:
        """Only Python can give these; a config gives a table."""
        return NotImplemented

    def paths(self) -> tuple[Path, ...]:
        return ()

    def __len__(self) -> int:
        return len(self.trials)

    @cached_property
    def matrix(self) -> Any:
        """The design, as a sparse matrix."""
        return design_matrix(self.starts, self.members, len(self.items))

    @cached_property
    def sizes(self) -> Ints:
        return np.asarray(np.diff(self.starts), np.int64)

    @cached_property
    def item_totals(self) -> tuple[Floats, Floats]:
        """The successes and the trials of each item's groups."""
        return self.matrix.T @ self.successes, self.matrix.T @ self.trials


def design_matrix(starts: Any, members: Any, items: int) -> Any:
    from scipy import sparse

    arrays = np.ones(len(members)), members, starts
    matrix = sparse.csr_array(arrays, shape=(len(starts) - 1, items))
    matrix.has_canonical_format = True
    return matrix


def _rectangle(rows: Any) -> Any:
    try:
        return np.array(rows)
    except ValueError:
        return np.zeros(0)
