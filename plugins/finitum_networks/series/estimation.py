"""What the dyadic and loyalty models share: counts in, estimates out."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from finitum import Answer, CheckError, Context
from finitum.arrays import Floats
from finitum_networks.series.snapshots import Series


class Counts(NamedTuple):
    """Dyad-transitions, grouped by their row of the design, which may be sparse."""

    design: Any
    successes: Floats
    trials: Floats

    def log_likelihood(self, log_odds: Floats) -> float:
        return float(self.successes @ log_odds - self.trials @ np.logaddexp(0, log_odds))


@attrs.frozen(eq=False)
class Estimates:
    """A value is infinite if the likelihood drives it there, and NaN if the data leave it open."""

    values: Floats
    errors: Floats
    log_likelihood: float
    exists: bool = True

    @property
    def unique(self) -> bool:
        return bool(np.isfinite(self.values).all())


class Model(ABC):
    """A model of a series, whose likelihood is that of a binomial regression."""

    series: Series

    @property
    @abstractmethod
    def names(self) -> Sequence[str]:
        """Of the coefficients."""

    @abstractmethod
    def estimate(self, context: Context) -> Estimates:
        """Maximise the likelihood."""

    @abstractmethod
    def log_likelihood(self, values: Floats) -> float:
        """At finite coefficients, given the first snapshot."""

    def confirm(self, answer: Answer) -> None:
        """Check that finite estimates have the likelihood that the answer claims."""
        if answer["unique"]:
            values = np.array([answer["coefficients"][name]["estimate"] for name in self.names])
            found, claimed = self.log_likelihood(values), answer["log_likelihood"]
            if not math.isclose(found, claimed, rel_tol=1e-6, abs_tol=1e-6):
                raise CheckError(f"the estimates have log-likelihood {found}, not {claimed}")
