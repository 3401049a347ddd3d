"""Warm re-solves of one linear program."""

import numpy as np

from finitum import ChoiceProgram, OpenRelaxation, Relaxed
from finitum.arrays import Floats, Ints
from finitum_highs.model import open_model


class OpenHighs(OpenRelaxation):
    """Tells HiGHS only what changed since the last solve, so that it keeps its basis."""

    def __init__(self, program: ChoiceProgram) -> None:
        self._program = program
        self._now = program.linear_program()
        self._highs = open_model(self._now)
        self._highs.setOptionValue("presolve", "off")

    def solve(self, columns: Ints, rhs: Floats, objective: Floats, cutoff: float) -> Relaxed:
        highs, before, rows = self._highs, self._now, len(rhs)
        # HiGHS's tolerances are absolute, so values are brought to a moderate size.
        scale = (np.abs(objective).max(initial=0) or 1.0) / 1e4
        now = self._now = self._program.restricted(before, columns, rhs, objective / scale)
        if len(changed := np.flatnonzero(now.upper != before.upper)):
            highs.changeColsBounds(len(changed), changed, now.lower[changed], now.upper[changed])
        if len(changed := np.flatnonzero(now.cost != before.cost)):
            highs.changeColsCost(len(changed), changed, now.cost[changed])
        moved = (now.row_lower != before.row_lower) | (now.row_upper != before.row_upper)
        if len(changed := np.flatnonzero(moved)):
            bounds = now.row_lower[changed], now.row_upper[changed]
            highs.changeRowsBounds(len(changed), changed, *bounds)
        highs.setOptionValue("objective_bound", -cutoff / scale)
        highs.run()

        status = highs.getModelStatus().name
        if status == "kInfeasible":
            _, exists, ray = highs.getDualRay()
            return (
                Relaxed("infeasible", np.maximum(-ray[:rows], 0)) if exists else Relaxed("unknown")
            )
        if status not in ("kOptimal", "kObjectiveBound"):
            return Relaxed("unknown")
        found = highs.getSolution()
        multipliers = np.maximum(-np.array(found.row_dual[:rows]), 0) * scale
        point = np.array(found.col_value)[columns] if status == "kOptimal" else None
        return Relaxed("bounded", multipliers, point)
