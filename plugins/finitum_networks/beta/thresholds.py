"""The formulas of Wang (2022), chapter 4, for m random groups of k among n items."""

import math
from decimal import Decimal, localcontext

import numpy as np

from finitum.arrays import Floats


def coverage_threshold(items: int, size: int) -> float:
    """Theorem 4.2.2: with fewer experiments, some item is likely to be unused."""
    return items * math.log(items) / size


def unused_chance(items: int, size: int, experiments: int) -> float:
    """Equation 4.9, in enough digits for its terms to cancel."""
    # Being unused is negatively associated, so all are used with chance below exp(-expected).
    if items * (1 - size / items) ** experiments > 40:
        return 1.0
    with localcontext(prec=60):
        total, missed = Decimal(0), Decimal(1)
        for count in range(1, min(items - size, 200) + 1):
            missed *= 1 - Decimal(size) / (items - count + 1)
            total -= (-1) ** count * math.comb(items, count) * missed**experiments
    return float(total)


def thresholds(size: int, strengths: Floats) -> dict[str, float | None]:
    """Numbers of experiments. The two for the estimate are stated for pairs alone."""
    items, ordered = len(strengths), np.sort(strengths)
    coverage, log = coverage_threshold(items, size), math.log(items)
    inverse_epsilon = 1 + math.exp(max(abs(ordered[:2].sum()), abs(ordered[-2:].sum())))
    return {
        "coverage": coverage,
        "full_rank_conjectured": max(2 * coverage, items),
        "full_rank_proven": 4 * items * log * _chernoff_factor(items, size),
        "mle_necessary": items * log * inverse_epsilon / 2 if size == 2 else None,
        "mle_sufficient": 2 * items**1.25 * log**0.25 * inverse_epsilon if size == 2 else None,
    }


def _chernoff_factor(items: int, size: int) -> float:
    """Proposition 4.2.1 assumes that k is far below n, where this factor is 1."""
    return (items - 1) / (items - size)
