"""Combinatorial auctions: winners, tie-breaks and prices."""

from pathlib import Path
from typing import Any

from finitum import Component, Problem, Relaxation, Solver, hookimpl
from finitum_auctions.auto import Auto
from finitum_auctions.instance import Instance
from finitum_auctions.pricing.rules import Core, NoPricing, PayAsBid, Prices, PricingRule, Vickrey
from finitum_auctions.pricing.sale import Sale
from finitum_auctions.problem import Auction
from finitum_auctions.search.components import BranchAndBound, Simplex
from finitum_auctions.solver import AuctionSolver
from finitum_auctions.strategy import Outcome, Strategy

__all__ = [
    "Auction",
    "AuctionSolver",
    "Instance",
    "Outcome",
    "Prices",
    "PricingRule",
    "Sale",
    "Strategy",
]


@hookimpl
def finitum_problems() -> list[type[Problem]]:
    return [Auction]


@hookimpl
def finitum_solvers() -> list[type[Solver[Any]]]:
    return [Auto, BranchAndBound]


@hookimpl
def finitum_relaxations() -> list[type[Relaxation]]:
    return [Simplex]


@hookimpl
def finitum_components() -> list[type[Component]]:
    return [NoPricing, PayAsBid, Vickrey, Core]


@hookimpl
def finitum_commands() -> list[Any]:
    from finitum_auctions.proof.command import verify

    return [verify]


@hookimpl
def finitum_examples() -> dict[str, Path]:
    configs = sorted(Path(__file__).parent.glob("examples/*/*.toml"))
    return {config.parent.name: config.parent for config in configs}
