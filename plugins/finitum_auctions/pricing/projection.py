"""The least-total point of the core that is nearest to Vickrey, in integers alone.

This is Goldfarb and Idnani's dual active-set method on `M * sum(x) + sum(x**2 / w) / 2`, where x
is the rise above the Vickrey prices and M is a symbol for "large enough". Every quantity is a
pair (multiple of M, remainder), compared in that order. A new constraint starts warm.
"""

from collections.abc import Sequence
from fractions import Fraction
from math import gcd, prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[Any]
"""Python integers, which cannot overflow."""


class Projection:
    """The best point with `rows @ x >= floors`, beginning with `0 <= x <= ceilings`."""

    def __init__(self, ceilings: Sequence[int], weights: Sequence[int]) -> None:
        size, factor = len(ceilings), gcd(*weights) or 1
        identity = np.eye(size, dtype=np.int64).astype(object)
        self.weights: Integers = np.array([weight // factor for weight in weights], object)
        self.rows: Integers = np.vstack([identity, -identity])
        self.floors: Integers = np.array([0] * size + [-ceiling for ceiling in ceilings], object)
        self.active = list(range(size))
        # The inverse of the active rows' weighted Gram matrix is `adjugate / determinant`.
        self.determinant: int = prod(self.weights)
        self.adjugate: Integers = identity * (self.determinant // self.weights)
        self._update()

    @property
    def rises(self) -> Integers:
        """The point, times `determinant`."""
        return self._point[:, 1]

    def binding(self) -> list[int]:
        """The added constraints that hold the point where it is, numbered from 0."""
        bounds = 2 * len(self.weights)
        return sorted(
            row - bounds
            for row, multiplier in zip(self.active, self.multipliers, strict=True)
            if row >= bounds and multiplier.any()
        )

    def certificate(self) -> tuple[int, list[int], list[int]]:
        """A large enough M, and each row's multiplier for the total and for the whole objective.

        Multipliers are times `determinant`.
        """
        by_row = np.zeros((len(self.rows), 2), object)
        by_row[self.active] = self.multipliers
        enough = max([0, *(-(small // large) for large, small in self.multipliers if large)])
        return enough, list(by_row[:, 0]), list(enough * by_row[:, 0] + by_row[:, 1])

    def require(self, row: Sequence[int], floor: int) -> None:
        """Add a constraint and move to the new best point."""
        self.rows = np.vstack([self.rows, np.array(row, object)])
        self.floors = np.append(self.floors, np.array([floor], object))
        while True:
            slack = self.rows @ self._point
            slack[:, 1] -= self.floors * self.determinant
            worst = min(range(len(slack)), key=slack.tolist().__getitem__)
            if slack[worst].tolist() >= [0, 0]:
                return
            self._activate(worst)

    def _update(self) -> None:
        """Solve for the multipliers and the point at which the active rows hold exactly."""
        rows = self.rows[self.active]
        sides = np.column_stack([rows @ self.weights, self.floors[self.active]])
        self.multipliers: Integers = self.adjugate @ sides
        gradient = rows.T @ self.multipliers
        gradient[:, 0] -= self.determinant
        self._point: Integers = self.weights[:, None] * gradient

    def _activate(self, new: int) -> None:
        """Raise one row's multiplier until it holds, releasing those that reach zero first."""
        row = self.rows[new]
        weighted = row * self.weights
        while True:
            overlap = self.rows[self.active] @ weighted
            rates = self.adjugate @ overlap
            determinant = self.determinant * (row @ weighted) - overlap @ rates
            steps = [
                (Fraction(large, rate), Fraction(small, rate), place)
                for place, (rate, (large, small)) in enumerate(
                    zip(rates, self.multipliers, strict=True)
                )
                if rate > 0
            ]
            if determinant:
                large, small = -row @ self._point
                small += self.floors[new] * self.determinant
                steps.append((Fraction(large, determinant), Fraction(small, determinant), -1))
            place = min(steps)[2]
            if place < 0:
                break
            self._release(place)
        size = len(rates)
        grown = np.empty((size + 1, size + 1), object)
        grown[:size, :size] = (
            determinant * self.adjugate + np.outer(rates, rates)
        ) // self.determinant
        grown[size, :size] = grown[:size, size] = -rates
        grown[size, size] = self.determinant
        self.adjugate, self.determinant = grown, determinant
        self.active.append(new)
        self._update()

    def _release(self, place: int) -> None:
        others = np.arange(len(self.active)) != place
        determinant, edge = self.adjugate[place, place], self.adjugate[place, others]
        rest = self.adjugate[others][:, others]
        self.adjugate = (determinant * rest - np.outer(edge, edge)) // self.determinant
        self.determinant = determinant
        del self.active[place]
        self._update()
