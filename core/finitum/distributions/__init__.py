"""Independent finite distributions, and the best set of them. Importing this imports no numba."""

from finitum.distributions.bounds import upper_bound
from finitum.distributions.exact import Choice, best_sets
from finitum.distributions.finite import Distributions, read_samples
from finitum.distributions.greedy import greedy
from finitum.distributions.largest import ExpectedLargest, best_set, expected_maximum
from finitum.distributions.objective import Envelope, Gains, Objective

__all__ = [
    "Choice",
    "Distributions",
    "Envelope",
    "ExpectedLargest",
    "Gains",
    "Objective",
    "best_set",
    "best_sets",
    "expected_maximum",
    "greedy",
    "read_samples",
    "upper_bound",
]
