"""The Sampler interface: draws from the tables that share a sufficient statistic."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar, Literal

from finitum.interfaces.component import Component

if TYPE_CHECKING:
    from numpy.random import Generator

    from finitum.arrays import Ints


class Fiber(ABC):
    """A set of states, each the indices of its occupied cells, and a law on them.

    All states have the same length. The order of the cells does not tell two states apart, though
    a fiber may ask for them in groups.
    """

    @abstractmethod
    def log_weight(self, state: Ints) -> float:
        """The log of a state's probability, up to a constant; `-inf` outside the fiber."""


class Sampler(Component, ABC):
    """A way to draw from a fiber. The test that uses it makes the p-value valid.

    `draws` is the promise. Independent: each row has the fiber's law, whatever the start and the
    other rows. Reversible: each row follows from the one before, and the first from the start,
    by one and the same transition, which is in detailed balance with the fiber's law.
    """

    family = "sampler"
    draws: ClassVar[Literal["independent", "reversible"]]

    def refuses(self, fiber: Fiber) -> str | None:
        """Say why this sampler cannot take the fiber, or None if it can."""
        return None

    def warm_up(self, fiber: Fiber) -> int:
        """How many rows a chain needs to forget its start."""
        return 0

    @abstractmethod
    def sample(self, fiber: Fiber, start: Ints, count: int, random: Generator) -> Ints:
        """Draw `count` states, one a row, using no randomness but `random`.

        Leave `start` as it is, and keep nothing between calls: several threads may call at once.
        """


class TrialFibers(Component, ABC):
    """Small fibers of one type, on which `finitum.testing.check_sampler` tries a sampler."""

    family = "trial-fibers"

    @abstractmethod
    def fibers(self) -> list[tuple[Fiber, Ints]]:
        """Each fiber with all of its states, one a row; a few dozen at most."""
