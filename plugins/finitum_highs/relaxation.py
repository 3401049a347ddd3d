"""A linear program that HiGHS re-solves warm, told only what changed."""

import numpy as np

from finitum import ChoiceProgram, OpenRelaxation, Program, Relaxed, SparseRows
from finitum.arrays import Floats, Ints
from finitum_highs.model import Status, load

# HiGHS's tolerances are absolute, about 1e-7. Near 2**10 they are tight, yet above rounding.
_SCALED_BITS = 10
# Stop a little beyond the cut-off, so that the caller's exact check of the bound agrees.
_CUTOFF_MARGIN = 1e-4


class WarmProgram(OpenRelaxation):
    """The matrix's rows, scaled, then one row a group. HiGHS minimises, so signs flip."""

    def __init__(self, program: ChoiceProgram) -> None:
        rows, columns = program.matrix.shape
        self._groups = program.groups
        self._group_count = int(program.groups.max(initial=-1)) + 1
        self._row_scale = _scale(np.abs(program.matrix).max(axis=1, initial=0.0))
        # A group's row already keeps its columns below 1.
        self._column_limit = np.where(program.groups >= 0, np.inf, 1.0)
        self._objective = np.zeros(columns)
        self._cost_scale = 1.0
        self._allowed = np.zeros(columns, dtype=np.bool_)
        self._row_upper = np.full(rows + self._group_count, np.inf)
        everything_off = Program(
            cost=np.zeros(columns),
            lower=np.zeros(columns),
            upper=np.zeros(columns),
            matrix=_with_group_rows(program.matrix * self._row_scale[:, None], program.groups),
            row_lower=-self._row_upper,
            row_upper=self._row_upper,
        )
        self._highs = load(everything_off, presolve="off", solver="simplex")

    def solve(self, columns: Ints, rhs: Floats, objective: Floats, cutoff: float) -> Relaxed:
        if not len(columns):
            violated = (rhs < 0).astype(np.float64)
            return Relaxed("infeasible" if violated.any() else "bounded", violated, np.zeros(0))
        self._allow(columns)
        self._bound_rows(columns, rhs)
        self._set_objective(objective)
        highs = self._highs
        highs.setOptionValue("objective_bound", _CUTOFF_MARGIN - float(cutoff) * self._cost_scale)
        highs.run()
        status = highs.getModelStatus()
        if status in (Status.kOptimal, Status.kObjectiveBound):
            found = highs.getSolution()
            multipliers = self._multipliers(found.row_dual, rhs) / self._cost_scale
            point = np.array(found.col_value)[columns] if status == Status.kOptimal else None
            return Relaxed("bounded", multipliers, point)
        if status == Status.kInfeasible:
            return self._ray(rhs)
        highs.clearSolver()
        return Relaxed("unknown")

    def _allow(self, columns: Ints) -> None:
        allowed = np.zeros_like(self._allowed)
        allowed[columns] = True
        changed = np.flatnonzero(allowed != self._allowed).astype(np.int32)
        if len(changed):
            upper = np.where(allowed[changed], self._column_limit[changed], 0.0)
            self._highs.changeColsBounds(len(changed), changed, np.zeros(len(changed)), upper)
        self._allowed = allowed

    def _bound_rows(self, columns: Ints, rhs: Floats) -> None:
        sizes = np.bincount(self._groups[columns] + 1, minlength=self._group_count + 1)[1:]
        upper = np.concatenate([rhs * self._row_scale, np.where(sizes > 0, 1.0, np.inf)])
        for row in np.flatnonzero(upper != self._row_upper).tolist():
            is_live_group = row >= len(rhs) and upper[row] == 1
            self._highs.changeRowBounds(row, 1.0 if is_live_group else -np.inf, upper[row])
        self._row_upper = upper

    def _set_objective(self, objective: Floats) -> None:
        if not np.array_equal(objective, self._objective):
            self._objective = objective.copy()
            self._cost_scale = float(_scale(np.abs(objective).max()))
            every = np.arange(len(objective), dtype=np.int32)
            self._highs.changeColsCost(len(every), every, -self._cost_scale * objective)

    def _ray(self, rhs: Floats) -> Relaxed:
        _, found, ray = self._highs.getDualRay()
        if found:
            return Relaxed("infeasible", self._multipliers(ray, rhs))
        # HiGHS gives no ray for a matrix that is all zeros.
        return Relaxed("infeasible", (rhs < 0) * 1.0) if (rhs < 0).any() else Relaxed("unknown")

    def _multipliers(self, duals: Floats, rhs: Floats) -> Floats:
        scaled = np.maximum(-np.asarray(duals[: len(rhs)], dtype=np.float64), 0.0)
        return np.where(np.isfinite(rhs), scaled * self._row_scale, 0.0)


def _scale(largest: Floats) -> Floats:
    """Powers of two, which scale without rounding."""
    return np.asarray(np.ldexp(1.0, _SCALED_BITS - np.frexp(largest)[1]))


def _with_group_rows(matrix: Floats, groups: Ints) -> SparseRows:
    top = SparseRows.from_dense(matrix)
    members = np.argsort(groups, kind="stable")[np.count_nonzero(groups < 0) :]
    ends = top.indptr[-1] + np.cumsum(np.bincount(groups[members]))
    return SparseRows(
        np.concatenate([top.indptr, ends]),
        np.concatenate([top.indices, members]),
        np.concatenate([top.data, np.ones(len(members))]),
    )
