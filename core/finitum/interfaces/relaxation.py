"""The Relaxation interface: row multipliers for the nodes of a search."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Literal

import attrs

from finitum.interfaces.component import Component

if TYPE_CHECKING:
    from finitum.arrays import Floats, Ints


@attrs.frozen(eq=False)
class ChoiceProgram:
    """The constraints `matrix @ x <= rhs` and `0 <= x <= 1`, with choose-one groups.

    `groups[i]` is the group of column `i`, or -1 for none. Each group's columns sum to 1.
    """

    matrix: Floats
    groups: Ints


@attrs.frozen(eq=False)
class Relaxed:
    """The outcome of one solve. The caller checks it, so a wrong one only costs time.

    `multipliers` has one non-negative entry a row of the matrix: duals when the status is
    `bounded`, a Farkas ray when it is `infeasible`. `point` has one entry an allowed column.
    """

    status: Literal["bounded", "infeasible", "unknown"]
    multipliers: Floats | None = None
    point: Floats | None = None


class OpenRelaxation(ABC):
    """A program that is solved many times, each time warm from the last."""

    @abstractmethod
    def solve(self, columns: Ints, rhs: Floats, objective: Floats, cutoff: float) -> Relaxed:
        """Maximise `objective @ x`, with `x` zero outside the sorted `columns`.

        A row whose `rhs` is infinite is off, and so is a group with no allowed column. The
        solve may end as soon as its multipliers bound the optimum below `cutoff`.
        """


class Relaxation(Component, ABC):
    """A source of bounds for exact searches."""

    family = "relaxation"

    @abstractmethod
    def open(self, program: ChoiceProgram) -> OpenRelaxation:
        """Prepare to solve the program repeatedly."""
