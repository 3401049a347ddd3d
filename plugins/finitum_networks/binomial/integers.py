"""Sparse matrices of whole numbers of any size."""

from __future__ import annotations

from typing import Any

import attrs
import numpy as np
from scipy import sparse

from finitum.arrays import Bools, Floats, Ints
from finitum_networks.binomial.design import Matrix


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
        if reach * np.abs(self.values).max() < 2**53:
            entries = self.values.astype(np.float64), (self.rows, self.columns)
            product = (matrix @ sparse.csr_array(entries, shape=self.shape)).tocoo()
            rows, columns = product.row.astype(np.int64), product.col.astype(np.int64)
            values, kept = product.data.astype(np.int64).astype(object), product.data != 0
        else:
            terms = matrix[:, self.rows].tocoo()
            amounts = terms.data.astype(np.int64).astype(object) * self.values[terms.col]
            places = terms.row.astype(np.int64) * shape[1] + self.columns[terms.col]
            cells, cell_of = np.unique(places, return_inverse=True)
            values = np.zeros(len(cells), object)
            np.add.at(values, cell_of, amounts)
            (rows, columns), kept = np.divmod(cells, shape[1]), values != 0
        return Vectors(rows[kept], columns[kept], values[kept], shape)


def signs_under(matrix: Matrix, vector: Any) -> Floats:
    """The exact signs of `matrix @ vector`."""
    product, signs = Vectors.single(vector).under(matrix), np.zeros(matrix.shape[0])
    signs[product.rows] = np.where(product.values > 0, 1.0, -1.0)
    return signs
