"""Choosing the best set of arms online, from the largest outcome alone."""

from pathlib import Path
from typing import Any

from finitum import Bandit, Problem, Solver, hookimpl
from finitum_bandits.live import LiveBandit
from finitum_bandits.policies import Cucb, CucbGeneral, CucbOrdered, KlUcb, Thompson
from finitum_bandits.problem import KMax
from finitum_bandits.simulate import Simulate

__all__ = [
    "Cucb",
    "CucbGeneral",
    "CucbOrdered",
    "KMax",
    "KlUcb",
    "LiveBandit",
    "Simulate",
    "Thompson",
]


@hookimpl
def finitum_problems() -> list[type[Problem]]:
    return [KMax]


@hookimpl
def finitum_solvers() -> list[type[Solver[Any]]]:
    return [Simulate]


@hookimpl
def finitum_bandits() -> list[type[Bandit]]:
    return [Thompson, KlUcb, Cucb, CucbGeneral, CucbOrdered]


@hookimpl
def finitum_examples() -> dict[str, Path]:
    return {folder.name: folder for folder in sorted(Path(__file__).parent.glob("examples/*"))}
