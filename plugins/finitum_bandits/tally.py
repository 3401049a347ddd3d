"""Averaging the repeats of a simulation."""

from __future__ import annotations

from collections.abc import Sequence
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np

from finitum import Answer
from finitum.arrays import Ints

if TYPE_CHECKING:
    from finitum_bandits.learning.repeat import Repeat

MOST_TRACED_ARMS = 20


class Tally:
    """The repeats that got furthest, whatever the order in which they end."""

    def __init__(self, marks: Ints, names: Sequence[str], repeats: int) -> None:
        self._marks, self._names, self._lock = marks, names, Lock()
        self._regrets = np.zeros((repeats, len(marks)))
        self._passed = np.zeros(repeats, np.int64)
        self._furthest, self._plays = 0, np.zeros((1, len(names)), np.int64)

    def add(self, number: int, repeat: Repeat) -> None:
        """Count a repeat up to the last mark that it passed."""
        passed = repeat.marks_passed
        with self._lock:
            self._regrets[number], self._passed[number] = repeat.regrets.cumsum(), passed
            if passed > self._furthest:
                self._furthest, self._plays = passed, repeat.plays[:passed].copy()
            elif passed and passed == self._furthest:
                self._plays += repeat.plays[:passed]

    def summary(self) -> Answer:
        """The part of the answer that the simulation gives."""
        passed = self._furthest
        regrets = self._regrets[(self._passed == passed) & (passed > 0), :passed]
        repeats = len(regrets)
        means = regrets.mean(axis=0).tolist() if repeats else []
        errors = [None] * passed
        if repeats > 1:
            errors = (regrets.std(axis=0, ddof=1) / np.sqrt(repeats)).tolist()
        plays = self._plays.cumsum(axis=0) / max(repeats, 1)
        curve: Answer = {"round": self._marks[:passed].tolist(), "mean": means, "se": errors}
        if passed and len(self._names) <= MOST_TRACED_ARMS:
            curve["plays"] = dict(zip(self._names, plays.T.tolist(), strict=True))
        return {
            "rounds": int(self._marks[passed - 1]) if passed else 0,
            "repeats": repeats,
            "complete": passed == len(self._marks),
            "regret": {"mean": means[-1] if passed else None, "se": errors[-1] if passed else None},
            "plays": dict(zip(self._names, plays[-1].tolist(), strict=True)),
            "curve": curve,
        }
