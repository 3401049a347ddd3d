"""Sparse matrices of whole numbers of any size."""

from __future__ import annotations

from typing import Any

import attrs
import numpy as np
from scipy import sparse

from finitum.arrays import Bools, Floats, Ints
from finitum_networks.binomial.design import TOO_LOOSE, Matrix, UndecidedError

MOST_PIECES = 30_000_000


@attrs.frozen(eq=False)
class Vectors:
    """Column vectors, as their nonzero entries. `values` holds Python integers."""

    rows: Ints
    columns: Ints
    values: Any
    shape: tuple[int, int]

    @classmethod
    def single(cls, vector: Any) -> Vectors:
        rows = np.flatnonzero(vector)
        return cls(rows, np.zeros_like(rows), vector[rows].astype(object), (len(vector), 1))

    @property
    def support(self) -> Bools:
        """The rows in which some vector is not zero."""
        return np.bincount(self.rows, minlength=self.shape[0]) > 0

    def only(self, entries: Bools) -> Vectors:
        return Vectors(self.rows[entries], self.columns[entries], self.values[entries], self.shape)

    def combination(self, weights: Any) -> Any:
        """The weighted sum of the vectors, as a dense array of Python integers."""
        total = np.zeros(self.shape[0], object)
        np.add.at(total, self.rows, self.values * weights[self.columns])
        return total

    def under(self, matrix: Matrix) -> Vectors:
        """`matrix @ self`, with no rounding and no overflow."""
        shape = matrix.shape[0], self.shape[1]
        if not len(self.values) or not matrix.nnz:
            return Vectors(self.rows[:0], self.columns[:0], self.values[:0], shape)
        reach = int(np.abs(matrix.data).max()) * int(np.diff(matrix.indptr).max())
        # Pieces this short multiply exactly in floating point.
        bits, sizes = 53 - reach.bit_length(), np.abs(self.values)
        if bits < 1:
            raise UndecidedError(TOO_LOOSE)
        shifts = range(0, int(sizes.max()).bit_length(), bits)
        if len(shifts) == 1:
            product = (matrix @ self._holding(self.values)).tocoo()
            values = _python_integers(product.data)
        elif not (met := np.isin(self.rows, matrix.indices)).all():
            return self.only(met).under(matrix)
        else:
            product = (abs(matrix) @ self._holding(np.ones(len(sizes)))).tocoo()
            if max(product.nnz, len(sizes)) * len(shifts) > MOST_PIECES:
                raise UndecidedError(TOO_LOOSE)
            values, signs = np.zeros(product.nnz, object), np.where(self.values > 0, 1, -1)
            for shift in shifts if product.nnz else ():
                piece = ((sizes >> shift) & (2**bits - 1)).astype(np.int64) * signs
                part = matrix @ self._holding(piece)
                part.sort_indices()
                values += _python_integers(part[product.row, product.col]) << shift
        kept = values != 0
        rows, columns = product.row[kept].astype(np.int64), product.col[kept].astype(np.int64)
        return Vectors(rows, columns, values[kept], shape)

    def _holding(self, values: Any) -> Matrix:
        return sparse.csr_array((values.astype(np.float64), (self.rows, self.columns)), self.shape)


def _python_integers(values: Floats) -> Any:
    return values.astype(np.int64).astype(object)


def signs_under(matrix: Matrix, vector: Any) -> Floats:
    """The exact signs of `matrix @ vector`."""
    product, signs = Vectors.single(vector).under(matrix), np.zeros(matrix.shape[0])
    signs[product.rows] = np.where(product.values > 0, 1.0, -1.0)
    return signs
