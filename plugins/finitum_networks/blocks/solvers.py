"""The p-value by sampling the fiber, or by listing it."""

from __future__ import annotations

import math
from fractions import Fraction

import attrs
import numpy as np

from finitum import Answer, Context, InputError, OptionError, Sampler, Solver
from finitum_networks.blocks.answer import build_answer
from finitum_networks.blocks.hypotheses import Share, conclude, penalty, state_statistic
from finitum_networks.blocks.problem import BlockTest
from finitum_networks.sampling import ConditionalTest, Direct, conditional_test, samples_for
from finitum_networks.sampling.conditional import MOST_SAMPLES
from finitum_networks.sampling.tally import PacedStatistic, Tally, at_least, batch_rows, evaluate

DEFAULT_SAMPLES = 10_000
MOST_STATES = 5_000_000
MOST_LISTED_EDGES = 2_000_000_000


@attrs.frozen(kw_only=True)
class MonteCarlo(Solver[BlockTest]):
    """A valid p-value from random networks with the same edge counts between blocks."""

    name = "monte-carlo"
    kind = "block-test"

    sampler: Sampler = attrs.field(factory=Direct)
    """How to draw the networks."""
    samples: int | None = None
    """How many to draw. The default is 10,000."""
    precision: float | None = None
    """In place of `samples`: draw enough to put any p-value within this of its limit."""
    confidence: float = 0.95
    """The level of the interval, and of `precision`."""

    def check(self) -> None:
        if self.samples is not None and self.precision is not None:
            raise InputError("give `samples` or `precision`, not both")
        if not 0 < self.confidence <= 0.999999:
            raise OptionError("must be above 0 and at most 0.999999", "confidence")
        if self.precision is not None and not 1e-5 <= self.precision < 1:
            raise OptionError("must be from 0.00001 to below 1", "precision")
        if not 1 <= self.planned <= MOST_SAMPLES:
            raise InputError(f"samples must be from 1 to {MOST_SAMPLES:,}, not {self.planned:,}")

    @property
    def planned(self) -> int:
        """The number of samples, which is fixed beforehand to keep the p-value valid."""
        if self.precision is not None:
            return samples_for(self.precision, self.confidence)
        return DEFAULT_SAMPLES if self.samples is None else self.samples

    def refuses(self, problem: BlockTest) -> str | None:
        reason = self.sampler.refuses(problem.model.fiber)
        return reason and f"its sampler refuses: {reason}"

    def solve(self, problem: BlockTest, context: Context) -> Answer:
        first = conditional_test(
            self.sampler,
            problem.model.fiber,
            problem.model.observed,
            state_statistic(problem, context),
            samples=self.planned,
            context=context,
            confidence=self.confidence,
        )
        tests = [first, *first.others]
        decisive = first.others[0] if first.others else first
        effective = min(test.effective_samples for test in tests)
        if self.precision is not None and effective < 0.8 * first.samples:
            context.note("the samples are correlated, so `precision` may be missed; see `interval`")
        return build_answer(
            problem,
            first.statistic,
            [Share(Fraction(test.hits + 1, test.samples + 1), *test.interval) for test in tests],
            first.values,
            confidence=self.confidence,
            samples=first.samples,
            effective_samples=effective,
            convergence=_convergence(decisive, float(penalty(problem))),
        )


@attrs.frozen(kw_only=True)
class Enumerate(Solver[BlockTest]):
    """The exact p-value, from every network of a small fiber."""

    name = "enumerate"
    kind = "block-test"

    def refuses(self, problem: BlockTest) -> str | None:
        fiber = problem.model.fiber
        most = min(MOST_STATES, MOST_LISTED_EDGES // max(len(problem.model.observed), 1))
        if fiber.log_size <= math.log(most) + 1 and fiber.size <= most:
            return None
        digits = fiber.log_size / math.log(10)
        return (
            f"its fiber has 10^{digits:,.1f} networks, over the limit of {most:,}; use monte-carlo"
        )

    def solve(self, problem: BlockTest, context: Context) -> Answer:
        model, statistic = problem.model, state_statistic(problem, context)
        tally = Tally(evaluate(statistic, model.observed[None])[0], most_kept=MOST_STATES)
        size, paced = model.fiber.size, PacedStatistic(statistic, context)
        for states in model.fiber.states(batch_rows(model.observed)):
            if (values := paced(states)) is None:
                break
            tally.add(values)
            context.progress(f"{tally.states:,} of {size:,} networks")
        # Networks not yet seen count as hits, which keeps a run that was cut short valid.
        unseen = size - tally.states
        shares = [
            Share(Fraction(hits + unseen, size), hits / size, (hits + unseen) / size)
            for hits in tally.hits.tolist()
        ]
        share, lower = conclude(problem, shares)
        answer = build_answer(
            problem,
            float(tally.observed[0]),
            shares,
            tally.values()[:, 0],
            exact=str(share.value) if lower == share.value and not unseen else None,
            samples=tally.states,
        )
        if unseen and problem.is_composite:
            answer["bounds"]["lower"] = share.low
        return answer


def _convergence(test: ConditionalTest, added: float) -> dict[str, list[float]]:
    """The p-value as it stood after a growing number of samples."""
    hits = at_least(test.values, np.array(test.statistic)).cumsum()
    counts = np.unique(np.geomspace(1, max(len(hits), 1), 50).astype(np.int64))
    counts = counts[counts < test.samples]
    p_values = np.append((hits[counts - 1] + 1) / (counts + 1), test.p_value)
    return {
        "samples": [*counts.tolist(), test.samples],
        "p_value": np.minimum(p_values + added, 1).tolist(),
    }
