"""One solve of a program."""

from collections.abc import Callable
from typing import Any

import numpy as np

from finitum import Program, Solution
from finitum.arrays import Floats
from finitum.interruptible import run_interruptibly
from finitum_highs.model import open_model

_STATUS: dict[str, Any] = {
    "kOptimal": "optimal",
    "kInfeasible": "infeasible",
    "kUnbounded": "unbounded",
    "kInterrupt": "stopped",
}
_FEASIBLE = 2


def solve_program(program: Program, should_stop: Callable[[], bool] | None) -> Solution:
    highs = open_model(program)
    is_mip = program.integer is not None and bool(program.integer.any())
    if is_mip:
        highs.setOptionValue("presolve", "off")  # it calls some feasible programs infeasible
    incumbents: list[Floats] = []
    highs.HandleUserInterrupt = True
    highs.cbMipImprovingSolution += lambda e: incumbents.append(np.array(e.data_out.mip_solution))
    # HiGHS refuses a change of `threads` within one calling thread, so each solve has its own.
    highs.setOptionValue("threads", 1)
    if not run_interruptibly(highs.run, highs.cancelSolve, should_stop or bool):
        return Solution("stopped", incumbents[-1] if incumbents else None)

    status = _STATUS.get(highs.getModelStatus().name, "unknown")
    info, found = highs.getInfo(), highs.getSolution()
    point = np.array(found.col_value) if info.primal_solution_status == _FEASIBLE else None
    if is_mip:
        bound = info.mip_dual_bound if status in ("optimal", "stopped") else -np.inf
        return Solution(status, point, bound, nodes=max(0, info.mip_node_count))
    if status != "optimal":
        return Solution(status, point)
    return Solution(status, point, info.objective_function_value, np.array(found.row_dual))
