"""Comparing solvers over problems, options and seeds."""

from finitum.bench.comparison import Comparison
from finitum.bench.driver import benchmark

__all__ = ["Comparison", "benchmark"]
