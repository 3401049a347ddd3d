"""The exact rank and null space of a design, and a proven bound on how well it is conditioned."""

from __future__ import annotations

import math

import attrs
import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.csgraph import connected_components

from finitum import Context
from finitum.arrays import Bools, Floats, Ints
from finitum_networks.binomial.design import (
    ROUNDOFF,
    TOO_LOOSE,
    Matrix,
    UndecidedError,
    grouped,
    poll,
    power_of_two_above,
    spread,
)
from finitum_networks.binomial.integers import Vectors
from finitum_networks.binomial.newton import DENSE_COLUMNS
from finitum_networks.binomial.peeling import SEED, Peeling, no_peeling, peel

LARGEST_BLOCK = 12_000
LARGEST_SINGULAR_BLOCK = 1_500
MOST_DIGITS = 100_000_000


@attrs.frozen(eq=False, kw_only=True)
class Structure:
    """What is proven of some rows of a design."""

    null: Vectors
    """A basis of the null space. Vector j is the only one that is not zero at `free[j]`."""
    free: Ints
    """Columns without which the others are independent."""
    peeling: Peeling
    checks: Ints
    """Rows that settle the seeds."""
    sensitivity: Floats
    """For d with `d[free] = 0`, let `z = d[seeds]` and `c = matrix[checks] @ expansion @ z`.

    Then `z = sensitivity * u` for some u no longer than c.
    """

    @property
    def rank(self) -> int:
        return self.null.shape[0] - self.null.shape[1]


def analyse(
    matrix: Matrix, context: Context, usable: Bools | None = None, *, peeled: bool = True
) -> Structure:
    """Find the null space of a sample of the usable rows; add rows until it suits them all."""
    count, size = matrix.shape
    usable = np.ones(count, np.bool_) if usable is None else usable
    peeling = peel(matrix, usable) if peeled and size > DENSE_COLUMNS else no_peeling(size)
    seeds, spare = peeling.seeds, usable.copy()
    spare[peeling.pivots[peeling.pivots != SEED]] = False
    candidates = np.flatnonzero(spare)
    checks = spread(candidates, len(seeds) + 1000)
    checks = np.union1d(checks, peeling.witnesses[spare[peeling.witnesses]])
    while True:
        reduced = matrix if len(checks) == count else matrix[checks]
        if len(seeds) < size or not np.array_equal(seeds, np.arange(size)):
            reduced = reduced @ peeling.expansion
        seed_null, free, sensitivity = _settle(reduced, context)
        poll(context)
        null = seed_null.under(peeling.expansion)
        poll(context)
        image = null.under(matrix)
        broken = usable[image.rows]
        if not broken.any():
            return Structure(
                null=null, free=seeds[free], peeling=peeling, checks=checks, sensitivity=sensitivity
            )
        rows, vectors = image.rows[broken], image.columns[broken]
        one_each = rows[np.unique(vectors, return_index=True)[1]]
        checks = np.union1d(checks, [*one_each, *spread(rows, 2 * len(free) + 20)])


def _settle(matrix: Matrix, context: Context) -> tuple[Vectors, Ints, Floats]:
    """The null space, its free columns and the sensitivity, one connected block at a time."""
    size = matrix.shape[1]
    lengths = np.sqrt(np.bincount(matrix.indices, matrix.data**2, size))
    sensitivity = np.divide(1.0, lengths, out=np.zeros(size), where=lengths > 0)
    free = np.flatnonzero(lengths == 0).tolist()
    rows, vectors, values = list(free), list(range(len(free))), [1] * len(free)
    for columns, block in _blocks(matrix, lengths > 0):
        poll(context)
        sensitivity[columns] = _sensitivity(block)
        if np.isfinite(sensitivity[columns]).all():
            continue
        independent = np.ones(len(columns), np.bool_)
        for own, entries in _null_basis(block):
            rows += columns[list(entries)].tolist()
            vectors += [len(free)] * len(entries)
            values += entries.values()
            free.append(columns[own])
            independent[own] = False
        sensitivity[columns] = 0.0
        sensitivity[columns[independent]] = _sensitivity(block[:, independent])
    places = np.array(rows, np.int64), np.array(vectors, np.int64)
    null = Vectors(*places, np.array(values, object), (size, len(free)))
    return null, np.array(free, np.int64), sensitivity


def column_blocks(matrix: Matrix) -> Ints:
    """A label for each column, the same for columns that a chain of rows links."""
    size, lengths = matrix.shape[1], np.diff(matrix.indptr)
    leaders = matrix.indices[np.repeat(matrix.indptr[:-1], lengths)]
    links = np.ones(len(leaders), np.bool_), (leaders, matrix.indices)
    graph = sparse.coo_array(links, shape=(size, size))
    return connected_components(graph, directed=False)[1].astype(np.int64)


def _blocks(matrix: Matrix, used: Bools) -> list[tuple[Ints, Floats]]:
    """Dense blocks that share no row. A lone column needs none."""
    if matrix.shape[1] <= 5 * DENSE_COLUMNS:
        block = matrix.toarray() if used.all() else matrix.toarray()[:, used]
        return [(np.flatnonzero(used), block)] if used.any() else []
    blocks, by_column = [], matrix.tocsc()
    for columns in grouped(column_blocks(matrix)):
        if len(columns) > LARGEST_BLOCK:
            raise UndecidedError(TOO_LOOSE)
        if len(columns) > 1:
            block = by_column[:, columns]
            blocks.append((columns, block[np.unique(block.indices)].toarray()))
    return blocks


def _sensitivity(block: Floats) -> Floats:
    """Infinite unless the columns are proven independent.

    If Cholesky runs to its end on a Gram matrix less `shift`, then the least eigenvalue is above
    `shift` less the rounding errors of both, which a multiple of the trace bounds (Rump, 2006).
    """
    count, size = block.shape
    gram = block.T @ block
    scales = power_of_two_above(np.sqrt(gram.diagonal()))
    gram /= scales
    gram /= scales[:, None]
    diagonal = gram.diagonal().copy()
    rounding = 2 * (count + size + 4) * ROUNDOFF * diagonal.sum()
    for shift in (1e-6, 2 * rounding):
        gram.flat[:: size + 1] = diagonal - shift
        if count >= size and shift >= 2 * rounding and not lapack.dpotrf(gram.T, clean=False)[1]:
            return 1 / (scales * math.sqrt(shift - rounding))
    return np.full(size, np.inf)


def _null_basis(block: Floats) -> list[tuple[int, dict[int, int]]]:
    """Each free column, and the entries of its null vector in lowest terms."""
    from flint import fmpz_mat

    rows = block[block.any(axis=1)].astype(np.int64)
    count, size = rows.shape
    # With fewer rows than columns, null vectors are many, dense, and of about `count` digits.
    if size > LARGEST_SINGULAR_BLOCK or (size - count) * count**2 > MOST_DIGITS:
        raise UndecidedError(TOO_LOOSE)
    echelon, denominator, rank = fmpz_mat(rows.tolist()).rref()
    leads: list[int] = []
    basis = []
    for column in range(size):
        if len(leads) < rank and echelon[len(leads), column]:
            leads.append(column)
            continue
        entries = {lead: -int(echelon[row, column]) for row, lead in enumerate(leads)}
        entries[column] = int(denominator)
        divisor = math.gcd(*entries.values()) * (1 if denominator > 0 else -1)
        basis.append((column, {key: value // divisor for key, value in entries.items() if value}))
    return basis
