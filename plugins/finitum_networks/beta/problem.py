"""The beta-model problem, and its solver."""

from __future__ import annotations

import math
from functools import cached_property

import attrs

from finitum import Answer, Context, InputError, Presentation, Problem, Score, Solver
from finitum.arrays import Ints
from finitum.context import importing
from finitum.tables import TableSource
from finitum_networks.beta.groups import Groups
from finitum_networks.beta.reading import pairs_of, read_groups, read_new_groups
from finitum_networks.graphs import NetworkSource, read_network


@attrs.frozen(kw_only=True, eq=False)
class BetaModel(Problem):
    """Estimate each item's strength, where a group's log-odds of success is its items' sum."""

    name = "beta-model"
    default_solver = "mle"
    score_name = "log-likelihood"

    groups: Groups | TableSource | None = None
    """A table of `members`, or of one 0/1 column an item, and `outcome` or `successes, trials`."""
    network: NetworkSource | None = None
    """In place of `groups`, an undirected graph in which every pair was observed."""
    nodes: TableSource | None = None
    """With `network`, a table whose first column lists the nodes, those with no edge included."""
    ridge: float = 0.0
    """Subtracts ridge x sum(beta^2) / 2 from the log-likelihood, so every estimate is finite."""
    predict: TableSource | None = None
    """A table of new groups, whose chances of success are wanted."""

    def check(self) -> None:
        if (self.groups is None) == (self.network is None):
            raise InputError("give either `groups` or `network`")
        if self.nodes is not None and self.network is None:
            raise InputError("`nodes` goes with `network`")
        if not 0 <= self.ridge < math.inf:
            raise InputError("ridge must be a finite number, 0 or above")

    def load(self) -> list[str]:
        with importing():
            import scipy.sparse  # noqa: F401
        _ = self.data.matrix, self.new_groups
        return list(self._loaded[1])

    @property
    def data(self) -> Groups:
        """The checked groups."""
        return self._loaded[0]

    @cached_property
    def new_groups(self) -> tuple[Ints, Ints] | None:
        """The starts and members of the groups to predict."""
        return read_new_groups(self.predict, self.data.items) if self.predict else None

    def score(self, answer: Answer) -> Score:
        with importing():
            from finitum_networks.beta.scoring import score_answer

        return score_answer(self.data, answer)

    def present(self, answer: Answer) -> Presentation:
        from finitum_networks.beta.report import present_answer

        return present_answer(self, answer)

    @cached_property
    def _loaded(self) -> tuple[Groups, list[str]]:
        if self.network is not None:
            network = read_network(self.network, nodes=self.nodes, directed=False)
            return pairs_of(network), list(network.notes)
        assert self.groups is not None
        return self.groups if isinstance(self.groups, Groups) else read_groups(self.groups), []


@attrs.frozen(kw_only=True)
class MaximumLikelihood(Solver[BetaModel]):
    """Newton's method, with proofs of existence and rank."""

    name = "mle"
    kind = "beta-model"

    standard_errors: bool | None = None
    """Whether to give them. The default is true where up to 5,000 items can be estimated."""
    diagnostics: bool | None = None
    """Whether to give lambda_1 and the thesis's bounds. The default is true up to 5,000 items."""
    patient: bool = False
    """On thin data, take as long as is needed to tell infinite items from undetermined ones."""

    def solve(self, problem: BetaModel, context: Context) -> Answer:
        with context.preparing():
            from finitum_networks.beta.fitting import fit_model

        return fit_model(problem, self, context)
