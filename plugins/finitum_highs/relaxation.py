"""Warm re-solves of one linear program."""

import numpy as np

from finitum import ChoiceProgram, Solution
from finitum.arrays import Ints
from finitum.warm import WarmRelaxation
from finitum_highs.model import open_model


class OpenHighs(WarmRelaxation):
    def __init__(self, program: ChoiceProgram) -> None:
        super().__init__(program)
        self._highs = open_model(self.form)
        self._highs.setOptionValue("presolve", "off")

    def update(self, bounds: Ints, costs: Ints, rows: Ints) -> None:
        highs, form = self._highs, self.form
        if len(bounds):
            highs.changeColsBounds(len(bounds), bounds, form.lower[bounds], form.upper[bounds])
        if len(costs):
            highs.changeColsCost(len(costs), costs, form.cost[costs])
        if len(rows):
            highs.changeRowsBounds(len(rows), rows, form.row_lower[rows], form.row_upper[rows])

    def minimise(self, limit: float) -> Solution:
        highs = self._highs
        highs.setOptionValue("objective_bound", limit)
        highs.run()
        status = highs.getModelStatus().name
        if status == "kInfeasible":
            _, exists, ray = highs.getDualRay()
            return Solution("infeasible", row_duals=ray if exists else None)
        if status not in ("kOptimal", "kObjectiveBound"):
            highs.clearSolver()  # a basis that failed once would fail the next solve too
            return Solution("unknown")
        found = highs.getSolution()
        duals = np.array(found.row_dual)
        if status == "kObjectiveBound":
            return Solution("stopped", row_duals=duals)
        return Solution("optimal", np.array(found.col_value), row_duals=duals)
