"""Hypergraph beta-models and studies of their designs."""

from pathlib import Path
from typing import Any

from finitum import Problem, Solver, hookimpl
from finitum_networks.beta.groups import Groups
from finitum_networks.beta.problem import BetaModel, MaximumLikelihood
from finitum_networks.beta.study import DesignStudy, Simulate

__all__ = ["BetaModel", "DesignStudy", "Groups", "MaximumLikelihood", "Simulate"]


@hookimpl
def finitum_problems() -> list[type[Problem]]:
    return [BetaModel, DesignStudy]


@hookimpl
def finitum_solvers() -> list[type[Solver[Any]]]:
    return [MaximumLikelihood, Simulate]


@hookimpl
def finitum_examples() -> dict[str, Path]:
    configs = sorted(Path(__file__).parent.glob("examples/*/*.toml"))
    return {config.parent.name: config.parent for config in configs}
