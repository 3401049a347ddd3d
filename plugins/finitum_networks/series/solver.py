"""The maximum-likelihood solver of a network series."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from finitum import Answer, Context, OptionError, Sampler, Solver
from finitum_networks.estimates import named, plain
from finitum_networks.series.estimation import Estimates
from finitum_networks.series.problem import NetworkSeries

MOST_SAMPLES = 1_000_000


@attrs.frozen(kw_only=True)
class Mle(Solver[NetworkSeries]):
    """Exact maximum likelihood, then a test of the model's fit."""

    name = "mle"
    kind = "network-series"

    sampler: Sampler | None = None
    """For the conditional fit test. The default is direct, or switch for loyalty."""
    samples: int | None = None
    """For the fit test; 0 skips it. By default 39 to 999, and more where p is small."""

    def check(self) -> None:
        if not 0 <= (self.samples or 0) <= MOST_SAMPLES:
            raise OptionError(f"must be from 0 to {MOST_SAMPLES:,}", "samples")

    def solve(self, problem: NetworkSeries, context: Context) -> Answer:
        with context.preparing():
            from finitum_networks.binomial import StoppedError
            from finitum_networks.series.goodness import FitTest

        model, series = problem.model, problem.series
        try:
            estimates = model.estimate(context)
        except StoppedError:
            estimates = None
        test = FitTest(model=model, sampler=self.sampler, samples=self.samples, context=context)
        fit = test.run(estimates)
        if self.sampler and fit["method"] == "bootstrap":
            context.note("`sampler` was not used: this model is tested by a bootstrap.")
        formed, dissolved = series.turnover
        return {
            **_estimates(model.names, estimates),
            "terms": problem.term_names,
            "transitions": len(series) - 1,
            "nodes": series.dyads.nodes,
            "directed": series.dyads.directed,
            "fit": fit,
            "snapshots": {
                "time": list(problem.observed.times),
                "edges": series.sizes.tolist(),
                "formed": [None, *formed.tolist()],
                "dissolved": [None, *dissolved.tolist()],
            },
        }


def _estimates(names: Sequence[str], estimates: Estimates | None) -> dict[str, Any]:
    if estimates is None:
        unknown = dict.fromkeys(("log_likelihood", "exists", "unique"))
        return {"coefficients": {}, **unknown, "reason": "the run stopped before the fit ended"}
    entries = zip(names, plain(estimates.values), plain(estimates.errors), strict=True)
    return {
        "coefficients": {name: {"estimate": value, "se": error} for name, value, error in entries},
        "log_likelihood": estimates.log_likelihood,
        "exists": estimates.exists,
        "unique": estimates.unique,
        "reason": _reason(names, estimates),
    }


def _reason(names: Sequence[str], estimates: Estimates) -> str | None:
    causes = []
    if not estimates.exists:
        causes.append("some dyads are predicted perfectly, so no finite maximum exists")
    for label, picked in (
        ("infinite", np.isinf(estimates.values)),
        ("not determined by the data", np.isnan(estimates.values)),
    ):
        if picked.any():
            causes.append(f"{label}: {named(names, picked)}")
    return "; ".join(causes) or None
