"""The Backend interface: a general LP, MIP and QP solver."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

import attrs

from finitum.interfaces.component import Component

if TYPE_CHECKING:
    from finitum.arrays import Bools, Floats, Ints


@attrs.frozen(eq=False)
class SparseRows:
    """A matrix in compressed sparse rows, with the field names of `scipy.sparse.csr_array`."""

    indptr: Ints
    indices: Ints
    data: Floats

    @classmethod
    def from_dense(cls, matrix: Floats) -> SparseRows:
        import numpy as np

        rows, columns = np.nonzero(matrix)
        indptr = np.searchsorted(rows, np.arange(len(matrix) + 1))
        return cls(indptr, columns, matrix[rows, columns].astype(np.float64))


@attrs.frozen(eq=False, kw_only=True)
class Program:
    """Minimise `cost @ x + curvature @ x**2 / 2` within bounds on `x` and on `matrix @ x`."""

    cost: Floats
    lower: Floats
    upper: Floats
    matrix: SparseRows
    row_lower: Floats
    row_upper: Floats
    integer: Bools | None = None
    curvature: Floats | None = None
    start: Floats | None = None


@attrs.frozen(eq=False)
class Solution:
    """What a back end found, to its own tolerances. `bound` is a lower bound on the optimum.

    `row_duals`, for a linear program, is the optimum's rate of change with each row's bound.
    """

    status: Literal["optimal", "infeasible", "unbounded", "stopped", "unknown"]
    point: Floats | None = None
    bound: float = float("-inf")
    row_duals: Floats | None = None
    nodes: int = 0


class Backend(Component, ABC):
    """A general solver behind one neutral type."""

    family = "backend"

    @abstractmethod
    def solve(self, program: Program, should_stop: Callable[[], bool] | None = None) -> Solution:
        """Solve with no optimality gap, or end within a second of `should_stop()`."""
