"""Solving one program on HiGHS, and stopping it on request."""

import threading
from collections.abc import Callable
from typing import Any

import attrs
import highspy
import numpy as np

from finitum import Program, Solution
from finitum_highs.model import Status, load

_POLL_SECONDS = 0.02
_GRACE_SECONDS = 0.4


def solve(program: Program, should_stop: Callable[[], bool] | None) -> Solution:
    """Solve to optimality, or until `should_stop()`."""
    if not len(program.cost):
        return _solve_without_columns(program)
    is_integer = program.integer is not None and bool(program.integer.any())
    highs = load(program)
    if is_integer and program.start is not None:
        highs.setSolution(
            len(program.start), np.arange(len(program.start), dtype=np.int32), program.start
        )
    if should_stop is None:
        highs.run()
    elif abandoned := _run_until(highs, should_stop):
        return abandoned
    if highs.getModelStatus() == Status.kUnboundedOrInfeasible and program.cost.any():
        feasibility = attrs.evolve(program, cost=np.zeros(len(program.cost)), curvature=None)
        status = solve(feasibility, should_stop).status
        return Solution("unbounded" if status == "optimal" else status)
    return _solution(highs, is_integer)


def _solve_without_columns(program: Program) -> Solution:
    if (program.row_lower > 0).any() or (program.row_upper < 0).any():
        return Solution("infeasible")
    return Solution("optimal", np.zeros(0), 0.0, np.zeros(len(program.row_lower)))


def _run_until(highs: Any, should_stop: Callable[[], bool]) -> Solution | None:
    """Run in a thread, since HiGHS is deaf to Ctrl-C.

    Pre-solve and some heuristics never look for an interrupt. If HiGHS is slow to end, it is
    left to end by itself, and its last incumbent is returned.
    """
    stop = threading.Event()
    latest = [Solution("stopped")]

    def interrupt(event: Any) -> None:
        if stop.is_set():
            event.interrupt()

    def remember(event: Any) -> None:
        found = event.data_out
        latest[0] = Solution("stopped", np.array(found.mip_solution), found.mip_dual_bound)

    for callback in (highs.cbSimplexInterrupt, highs.cbIpmInterrupt, highs.cbMipInterrupt):
        callback.subscribe(interrupt)
    highs.cbMipImprovingSolution.subscribe(remember)
    worker = threading.Thread(target=highs.run, name="highs")
    worker.start()
    try:
        worker.join(_POLL_SECONDS)
        while worker.is_alive() and not should_stop():
            worker.join(_POLL_SECONDS)
    finally:
        stop.set()
        worker.join(_GRACE_SECONDS)
    return latest[0] if worker.is_alive() else None


def _solution(highs: Any, is_integer: bool) -> Solution:
    status, info, found = highs.getModelStatus(), highs.getInfo(), highs.getSolution()
    nodes = max(info.mip_node_count, 0)
    if status in (Status.kInfeasible, Status.kUnboundedOrInfeasible):
        return Solution("infeasible", nodes=nodes)
    if status == Status.kUnbounded:
        return Solution("unbounded")
    if status == Status.kOptimal:
        bound = info.mip_dual_bound if is_integer else info.objective_function_value
        duals = np.array(found.row_dual) if found.dual_valid else None
        return Solution("optimal", np.array(found.col_value), bound, duals, nodes)
    feasible = info.primal_solution_status == int(highspy.SolutionStatus.kSolutionStatusFeasible)
    stopped = status == Status.kInterrupt
    return Solution(
        "stopped" if stopped else "unknown",
        np.array(found.col_value) if feasible else None,
        info.mip_dual_bound if is_integer and stopped else -np.inf,
        nodes=nodes,
    )
