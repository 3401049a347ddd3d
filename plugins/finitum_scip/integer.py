"""One solve of an integer or quadratic program."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numpy as np
import pyscipopt

from finitum import Program, Solution
from finitum.arrays import Floats
from finitum.interruptible import run_interruptibly
from finitum_scip.linear import entries_by_row

_scip = cast(Any, pyscipopt)
_PARAMETERS = {
    "limits/gap": 0.0,
    "limits/absgap": 0.0,
    "misc/catchctrlc": False,
    "constraints/knapsack/maxprerounds": 0,  # it calls some feasible programs infeasible
}
_STATUS: dict[str, Any] = {
    "optimal": "optimal",
    "infeasible": "infeasible",
    "unbounded": "unbounded",
    "userinterrupt": "stopped",
}


class _Model:
    """Built a piece at a time from Python, which is slow enough to need a way to stop."""

    def __init__(self) -> None:
        self.scip = _scip.Model()
        self.scip.hideOutput()
        self.scip.setParams(_PARAMETERS)
        self.variables: list[Any] = []
        self.incumbent: Floats | None = None

    def build(self, program: Program, should_stop: Callable[[], bool]) -> bool:
        scip, variables = self.scip, self.variables
        integer = np.zeros(len(program.cost), bool) if program.integer is None else program.integer
        binary = integer & (program.lower == 0) & (program.upper == 1)
        kinds = np.where(binary, "B", np.where(integer, "I", "C"))
        columns = kinds, self._finite(program.lower), self._finite(program.upper), program.cost
        for kind, lower, upper, cost in zip(*(column.tolist() for column in columns), strict=True):
            if should_stop():
                return False
            variables.append(scip.addVar(vtype=kind, lb=lower, ub=upper, obj=cost))
        sides = self._finite(program.row_lower).tolist(), self._finite(program.row_upper).tolist()
        for entries, lower, upper in zip(entries_by_row(program.matrix), *sides, strict=True):
            if should_stop():
                return False
            row = scip.addCons(_scip.ExprCons(_scip.Expr(), lhs=lower, rhs=upper))
            for column, coefficient in entries:
                scip.addCoefLinear(row, variables[column], coefficient)
        if program.curvature is not None:
            # SCIP's objective is linear, so each square is bounded by a variable of its own.
            for column in np.flatnonzero(program.curvature).tolist():
                square = scip.addVar(obj=program.curvature[column] / 2)
                scip.addCons(variables[column] * variables[column] <= square)
        elif program.start is not None:
            start = scip.createSol()
            for column in np.flatnonzero(program.start).tolist():
                scip.setSolVal(start, variables[column], program.start[column])
            scip.addSol(start)
        return True

    def best_point(self) -> Floats | None:
        if not self.scip.getNSols():
            return None
        best = self.scip.getBestSol()
        return np.array([self.scip.getSolVal(best, variable) for variable in self.variables])

    def keep_incumbent(self, *_: object) -> None:
        """SCIP may be deep in an LP when time runs out, and then cannot be asked."""
        self.incumbent = self.best_point()

    def optimise(self) -> None:
        with suppress(Exception):  # numerical trouble, which leaves the status unknown
            self.scip.optimizeNogil()

    def _finite(self, amounts: Floats) -> Floats:
        return np.asarray(np.clip(amounts, -self.scip.infinity(), self.scip.infinity()))


def solve_model(program: Program, should_stop: Callable[[], bool] | None) -> Solution:
    model = _Model()
    scip = model.scip
    if not model.build(program, should_stop or bool):
        return Solution("stopped")
    if should_stop:
        scip.attachEventHandlerCallback(model.keep_incumbent, [_scip.SCIP_EVENTTYPE.BESTSOLFOUND])
    if not run_interruptibly(model.optimise, scip.interruptSolve, should_stop):
        return Solution("stopped", model.incumbent)

    status = _STATUS.get(scip.getStatus(), "unknown")
    bound = scip.getDualbound() if status in ("optimal", "stopped") else -np.inf
    point = None if status == "unbounded" else model.best_point()
    bound = -np.inf if scip.isInfinity(-bound) else bound
    found = Solution(status, point, bound, nodes=scip.getNTotalNodes())
    scip.free()  # the event handler makes a cycle, which would hold SCIP's memory
    return found
