"""Linear, integer and quadratic programs on SCIP."""

from collections.abc import Callable

import attrs

from finitum import Backend, ChoiceProgram, OpenRelaxation, Program, Relaxation, Solution, hookimpl
from finitum.context import importing


@attrs.frozen(kw_only=True)
class ScipBackend(Backend):
    """The SCIP solver. Linear programs go straight to its simplex, SoPlex."""

    name = "scip"

    def solve(self, program: Program, should_stop: Callable[[], bool] | None = None) -> Solution:
        with importing():
            from finitum_scip.integer import solve_model
            from finitum_scip.linear import solve_linear
        is_integer = program.integer is not None and program.integer.any()
        solve = solve_model if is_integer or program.curvature is not None else solve_linear
        return solve(program, should_stop)


@attrs.frozen(kw_only=True)
class ScipRelaxation(Relaxation):
    """The linear relaxation, re-solved warm by SCIP's dual simplex, SoPlex."""

    name = "scip"

    def open(self, program: ChoiceProgram) -> OpenRelaxation:
        with importing():
            from finitum_scip.linear import OpenScip
        return OpenScip(program)


@hookimpl
def finitum_backends() -> list[type[Backend]]:
    return [ScipBackend]


@hookimpl
def finitum_relaxations() -> list[type[Relaxation]]:
    return [ScipRelaxation]
