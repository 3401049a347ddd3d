"""Networks and memberships drawn from a block model."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from finitum import InputError
from finitum.arrays import Floats, Ints
from finitum.options import build
from finitum_networks.blocks.layout import Classes
from finitum_networks.blocks.ordinary import OrdinaryLayout
from finitum_networks.blocks.problem import BlockTest
from finitum_networks.blocks.reading import MOST_MIXED_NODES
from finitum_networks.sampling import CountFiber, Direct

MOST_EDGES = 100_000_000


@attrs.frozen(eq=False, kw_only=True)
class Simulation:
    """Tables as dicts of columns. Nodes and blocks are numbered from 0."""

    edges: Mapping[str, Ints]
    nodes: Mapping[str, Ints]
    """`node`, and `block` if the blocks are ordinary."""
    memberships: Mapping[str, Ints] | None
    directed: bool
    loops: bool

    def test(self, **options: Any) -> BlockTest:
        """The test of this network, with any further options of `block-test`."""
        blocks = {"memberships": self.memberships} if self.memberships else {"blocks": "block"}
        data = {"network": self.edges, "nodes": self.nodes, **blocks}
        return build(BlockTest, {**data, "directed": self.directed, "loops": self.loops, **options})


def simulate(
    psi: ArrayLike,
    *,
    blocks: ArrayLike | None = None,
    pi: ArrayLike | None = None,
    directed: bool = False,
    loops: bool = False,
    seed: int = 0,
) -> Simulation:
    """Draw a network with edge probabilities `psi`, a matrix by source and target block.

    Give `blocks`, each node's block from 0; or `pi`, a row of block probabilities for each node,
    from which each end of each pair draws its own block.
    """
    chances, random = np.asarray(psi, np.float64), np.random.default_rng(seed)
    if chances.ndim != 2 or len(chances) != chances.shape[1]:
        raise InputError("psi must be a square matrix")
    if not ((chances >= 0) & (chances <= 1)).all():
        raise InputError("psi must hold probabilities")
    if not directed and not np.allclose(chances, chances.T, atol=0):
        raise InputError("psi must be symmetric for an undirected network")
    if (blocks is None) == (pi is None):
        raise InputError("give either `blocks` or `pi`")
    classes = Classes(len(chances), directed)
    if pi is None:
        return _ordinary(classes, chances, np.asarray(blocks), random, loops=loops)
    return _mixed(classes, chances, np.asarray(pi, np.float64), random, loops=loops)


def _ordinary(
    classes: Classes, psi: Floats, blocks: Any, random: np.random.Generator, *, loops: bool
) -> Simulation:
    """A binomial count for each class, then a uniform choice of that many of its pairs."""
    if blocks.ndim != 1 or not np.isin(blocks, range(len(psi))).all():
        raise InputError(f"blocks must be a list of numbers from 0 to {len(psi) - 1}")
    blocks, none = blocks.astype(np.int64), np.empty(0, np.int64)
    layout = OrdinaryLayout(classes, blocks, (none, none), loops=loops)
    fiber = CountFiber(layout.sizes, random.binomial(layout.sizes, psi[classes.ends]))
    if fiber.counts.sum() > MOST_EDGES:
        raise InputError(f"the network would be over the limit of {MOST_EDGES:,} edges")
    sources, targets = layout.pairs(Direct().sample(fiber, none, 1, random)[0], fiber)
    return Simulation(
        edges={"source": sources, "target": targets},
        nodes={"node": np.arange(len(blocks)), "block": blocks},
        memberships=None,
        directed=classes.directed,
        loops=loops,
    )


def _mixed(
    classes: Classes, psi: Floats, pi: Floats, random: np.random.Generator, *, loops: bool
) -> Simulation:
    if pi.shape[1:] != (len(psi),) or (pi < 0).any() or not np.allclose(pi.sum(axis=1), 1):
        raise InputError(f"each row of pi must be {len(psi)} probabilities that sum to 1")
    if len(pi) > MOST_MIXED_NODES:
        raise InputError(f"mixed membership has a limit of {MOST_MIXED_NODES:,} nodes")
    allowed = np.tri(len(pi), dtype=np.bool_).T | classes.directed
    np.fill_diagonal(allowed, loops)
    sources, targets = allowed.nonzero()

    def roles() -> Ints:
        return np.array([random.choice(len(psi), len(pi), p=row / row.sum()) for row in pi])

    sending = roles()
    receiving = roles() if classes.directed else sending
    first, second = sending[sources, targets], receiving[targets, sources]
    linked = random.random(len(sources)) < psi[first, second]
    pairs = {"source": sources, "target": targets}
    return Simulation(
        edges={name: ends[linked] for name, ends in pairs.items()},
        nodes={"node": np.arange(len(pi))},
        memberships={**pairs, "source_block": first, "target_block": second},
        directed=classes.directed,
        loops=loops,
    )
