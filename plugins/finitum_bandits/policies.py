"""The built-in bandits."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, Literal

import attrs
import numpy as np

from finitum import Bandit, Learner, OptionError
from finitum.context import importing
from finitum.interfaces.bandit import Game
from finitum_bandits import rules


@attrs.frozen(kw_only=True)
class _SubArmBandit(Bandit):
    rule: ClassVar[int]
    takes_finite_support: ClassVar[bool] = True

    oracle: Literal["auto", "exact", "greedy"] = "auto"
    """How a set is chosen from the estimates. `auto` is `exact` for two-point arms, and else
    `greedy` with a running search for a better set."""

    @property
    def exploration(self) -> float:
        return 0.0

    def refuses(self, game: Game) -> str | None:
        if game.two_point or self.takes_finite_support:
            return None
        return f"{self.name} needs two-point arms; use thompson, kl-ucb or cucb"

    def open(
        self, game: Game, random: "np.random.Generator", state: Mapping[str, Any] | None = None
    ) -> Learner:
        with importing():
            from finitum_bandits.learning.learner import SubArmLearner

        return SubArmLearner(self.rule, self.exploration, self.oracle, game, random, state)


@attrs.frozen(kw_only=True)
class _UpperBound(_SubArmBandit):
    c: float = 1.5
    """How much to explore: after T trials in t rounds, the radius is sqrt(c ln t / T)."""

    @property
    def exploration(self) -> float:
        return self.c

    def check(self) -> None:
        if not 0 <= self.c < math.inf:
            raise OptionError(f"must be finite and 0 or more, not {self.c:g}", "c")


@attrs.frozen(kw_only=True)
class CucbOrdered(_UpperBound):
    """Upper confidence bounds, told the order of the arms' values (Wang's algorithm 6.3.1)."""

    name = "cucb-ordered"
    rule = rules.CUCB_ORDERED
    needs_ranks = True
    takes_finite_support = False


@attrs.frozen(kw_only=True)
class CucbGeneral(_UpperBound):
    """Upper confidence bounds that wait for an arm's first win (Wang's algorithm 6.3.2)."""

    name = "cucb-general"
    rule = rules.CUCB_GENERAL
    takes_finite_support = False


@attrs.frozen(kw_only=True)
class Cucb(_UpperBound):
    """Upper confidence bounds that put an unseen arm at the top value (Wang's algorithm 6.3.3)."""

    name = "cucb"
    rule = rules.CUCB


@attrs.frozen(kw_only=True)
class KlUcb(_UpperBound):
    """`cucb` with the tighter Kullback-Leibler bounds."""

    name = "kl-ucb"
    rule = rules.KL_UCB

    c: float = 1.0
    """How much to explore: after T trials in t rounds, the divergence allowed is c ln t / T."""


@attrs.frozen(kw_only=True)
class Thompson(_SubArmBandit):
    """Plays the best set for arms drawn from their posterior. It has no regret proof."""

    name = "thompson"
    rule = rules.THOMPSON
