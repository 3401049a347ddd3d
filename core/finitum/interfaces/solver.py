"""The Solver interface."""

from abc import ABC, abstractmethod
from typing import ClassVar, Generic, TypeVar

from finitum.context import Context
from finitum.interfaces.component import Component
from finitum.interfaces.problem import Answer, Problem

P = TypeVar("P", bound=Problem)


class Solver(Component, ABC, Generic[P]):
    """A way to answer problems of one `kind`."""

    family = "solver"
    kind: ClassVar[str]

    def refuses(self, problem: P) -> str | None:
        """Say why this solver cannot take the problem, or None if it can."""
        return None

    @abstractmethod
    def solve(self, problem: P, context: Context) -> Answer:
        """Answer the problem. Once `context.should_stop()`, return the best found so far."""
