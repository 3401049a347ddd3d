"""Linear, integer and quadratic programs on HiGHS."""

from collections.abc import Callable

import attrs

import finitum
from finitum.context import importing


@attrs.frozen(kw_only=True)
class HighsBackend(finitum.Backend):
    """The HiGHS solver, with no optimality gap."""

    name = "highs"

    def solve(
        self, program: finitum.Program, should_stop: Callable[[], bool] | None = None
    ) -> finitum.Solution:
        with importing():
            from finitum_highs.backend import solve

        return solve(program, should_stop)


@attrs.frozen(kw_only=True)
class HighsRelaxation(finitum.Relaxation):
    """Bounds from the dual simplex of HiGHS, which is sparse and so suits many rows."""

    name = "highs"

    def open(self, program: finitum.ChoiceProgram) -> finitum.OpenRelaxation:
        with importing():
            from finitum_highs.relaxation import WarmProgram

        return WarmProgram(program)


@finitum.hookimpl
def finitum_backends() -> list[type[finitum.Backend]]:
    return [HighsBackend]


@finitum.hookimpl
def finitum_relaxations() -> list[type[finitum.Relaxation]]:
    return [HighsRelaxation]
