"""The Bandit interface: a policy that learns which set of arms to play."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from finitum.interfaces.component import Component

if TYPE_CHECKING:
    from numpy.random import Generator


class Learner(ABC):
    """A bandit in play."""

    @abstractmethod
    def select(self) -> Sequence[int]:
        """The arms to play next."""

    @abstractmethod
    def update(self, played: Sequence[int], winner: int | None, value: float) -> None:
        """Learn the largest value among the arms played, and which arm gave it, if any."""

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """All that has been learnt, as plain JSON data."""


class Bandit(Component, ABC):
    """A policy's options."""

    family = "bandit"

    @abstractmethod
    def open(
        self, arms: int, size: int, random: Generator, state: Mapping[str, Any] | None = None
    ) -> Learner:
        """Start to choose `size` of `arms` arms, afresh or from a saved state."""
