"""Conformance checks for plugins. Each raises `CheckError`, naming the promise that was broken."""

from finitum.testing.backend import check_backend
from finitum.testing.bandit import check_bandit
from finitum.testing.problem import check_problem
from finitum.testing.relaxation import check_relaxation
from finitum.testing.sampler import check_sampler
from finitum.testing.solver import check_solver

__all__ = [
    "check_backend",
    "check_bandit",
    "check_problem",
    "check_relaxation",
    "check_sampler",
    "check_solver",
]
