"""The block-test problem."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal

import attrs

from finitum import (
    Answer,
    CheckError,
    InputError,
    OptionError,
    Plot,
    Presentation,
    Problem,
    ResultTable,
    Run,
    Score,
)
from finitum.tables import TableSource
from finitum_networks.blocks.model import BlockModel
from finitum_networks.blocks.reading import read_model
from finitum_networks.blocks.statistics import Discrepancy, InOut, Statistic
from finitum_networks.graphs import NetworkSource


@attrs.frozen(kw_only=True, eq=False)
class BlockTest(Problem):
    """Test whether a block model with known blocks fits a network, and show where it does not."""

    name = "block-test"
    default_solver = "monte-carlo"
    score_name = "effective samples a second"

    network: NetworkSource
    """An edge list, an adjacency table, or a GML, GraphML or Matrix Market file."""
    nodes: TableSource | None = None
    """A table of nodes and their attributes; its first column is the id."""
    blocks: Any = None
    """The node attribute, or column of `nodes`, that holds the blocks; or the labels themselves."""
    memberships: TableSource | None = None
    """For mixed membership: source, target, source_block, target_block, for every allowed pair."""
    directed: bool | None = None
    """The default is what the file says, or else false."""
    loops: bool = False
    """Whether a node may have an edge to itself."""
    missing: TableSource | None = None
    """A table of the pairs that were not observed."""
    hypothesis: Literal["fitted", "simple", "berger-boos", "supremum"] = "fitted"
    """The edge probabilities in the statistic: fitted, given, near the fit, or any at all."""
    psi: TableSource | None = None
    """For the simple hypothesis: a table of source_block, target_block, probability."""
    beta: float = 0.001
    """For berger-boos: the chance that the confidence box misses. It is added to the p-value."""
    statistic: Statistic = attrs.field(factory=Discrepancy)
    """What measures the misfit."""

    def check(self) -> None:
        if (self.blocks is None) == (self.memberships is None):
            raise InputError("give either `blocks` or `memberships`")
        is_flat = hasattr(self.blocks, "__len__") and len(getattr(self.blocks, "shape", [0])) == 1
        if self.blocks is not None and not is_flat:
            raise OptionError("expected a name in quotes, or a label for each node", "blocks")
        if (self.hypothesis == "simple") != (self.psi is not None):
            raise InputError('`psi` and `hypothesis = "simple"` go together')
        if not 0 < self.beta < 1:
            raise OptionError("must be between 0 and 1", "beta")

    @property
    def is_composite(self) -> bool:
        """Whether the p-value is the largest over many edge probabilities."""
        return self.hypothesis in ("berger-boos", "supremum")

    @cached_property
    def model(self) -> BlockModel:
        """The checked data, with its sufficient statistics, fit and fiber."""
        return read_model(self)

    def load(self) -> list[str]:
        notes = list(self.model.network.notes)
        spellings: dict[str, str] = {}
        for name in self.model.block_names:
            if (other := spellings.setdefault(name.casefold(), name)) != name:
                notes.append(f"{other!r} and {name!r} differ only in case, and are two blocks")
        if not self.model.fiber.movable:
            notes.append("every pair of blocks is empty or full, so the test can detect nothing")

        if isinstance(self.statistic, InOut) and not self.model.network.directed:
            notes.append("on an undirected network, in-out is the discrepancy")
        return notes

    def score(self, answer: Answer) -> Score:
        network, p_value, (low, high) = self.model.network, answer["p_value"], answer["interval"]
        if (answer["nodes"], answer["edges"]) != (len(network.labels), len(network.sources)):
            raise CheckError("the answer is for another network")
        if not 0 <= low <= p_value <= high <= 1:
            raise CheckError("the p-value lies outside its interval")
        if not math.isclose(answer["log_fiber_size"], self.model.fiber.log_size):
            raise CheckError("the answer is for another fiber")
        exact = None if self.is_composite else answer.get("exact")
        effective = answer["effective_samples" if "effective_samples" in answer else "samples"]
        return Score(
            effective,
            columns={"p_value": p_value, "effective_samples": effective},
            size=answer["edges"],
            proven={"p_value": exact} if exact else {},
            per_second=True,
        )

    def present(self, answer: Answer) -> Presentation:
        from finitum_networks.blocks.report import present_answer

        return present_answer(answer)

    @classmethod
    def compare(cls, runs: Sequence[Run]) -> Sequence[ResultTable | Plot]:
        from finitum_networks.blocks.report import compare_runs

        return compare_runs(runs)
