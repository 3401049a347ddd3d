"""Linear, integer and quadratic programs on HiGHS."""

from collections.abc import Callable

import attrs

from finitum import Backend, ChoiceProgram, OpenRelaxation, Program, Relaxation, Solution, hookimpl
from finitum.context import importing


@attrs.frozen(kw_only=True)
class HighsBackend(Backend):
    """The HiGHS solver, with both optimality gaps set to zero."""

    name = "highs"

    def solve(self, program: Program, should_stop: Callable[[], bool] | None = None) -> Solution:
        with importing():
            from finitum_highs.backend import solve_program
        return solve_program(program, should_stop)


@attrs.frozen(kw_only=True)
class HighsRelaxation(Relaxation):
    """The linear relaxation, re-solved warm by HiGHS's dual simplex."""

    name = "highs"

    def open(self, program: ChoiceProgram) -> OpenRelaxation:
        with importing():
            from finitum_highs.relaxation import OpenHighs
        return OpenHighs(program)


@hookimpl
def finitum_backends() -> list[type[Backend]]:
    return [HighsBackend]


@hookimpl
def finitum_relaxations() -> list[type[Relaxation]]:
    return [HighsRelaxation]
