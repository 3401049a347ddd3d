"""A search run again, with its answer known, to write down every step."""

from __future__ import annotations

import math
from typing import Any

import attrs
import numpy as np

from finitum import Context
from finitum.arrays import Bools, Ints
from finitum_auctions.search.crew import LONGEST_SHIFT
from finitum_auctions.search.tree import LOG_BOUND, LOG_BRANCH, LOG_CLOSE
from finitum_auctions.search.walker import Experience, Layout, Walker
from finitum_auctions.strategy import StoppedError


@attrs.frozen(eq=False)
class Claim:
    """Among the allowed bids, nothing that matters reaches the target."""

    layout: Layout
    values: Ints
    target: int
    allowed: Bools
    experience: Experience | None


def record(claim: Claim, context: Context) -> dict[str, Any]:
    """The tree that bears a claim out. Allocations that reach the target are left as leaves."""
    walker = Walker(claim.layout, None)
    unit = walker.columns.unit
    walker.set_values(claim.values, claim.experience)
    # Rounding the multipliers may cost a 64th of a unit, or for vast values about ten digits.
    allowance = max(2.0**-6, walker.exact.reach[-1] * 2.0**-36)
    weight = 1 + float(walker.exact.reach[: len(unit)] @ (1 / unit))
    bits = max(0, math.ceil(math.log2(weight / allowance)))
    walker.keep_log(bits)
    walker.begin(claim.allowed, claim.target)
    while not walker.idle:
        if context.should_stop():
            raise StoppedError
        walker.walk(LONGEST_SHIFT, lambda _: claim.target)

    log = walker.tree.log[: walker.cursor["logged"]]
    multipliers = np.rint(log[:, : len(unit)] * unit * 2.0**bits).tolist()
    steps: list[list[Any]] = []
    for kind, branch, numbers in zip(
        log[:, -1].tolist(), log[:, :4].tolist(), multipliers, strict=True
    ):
        if kind == LOG_CLOSE:
            steps.append(["close"])
        elif kind != LOG_BRANCH:
            steps.append(["bound" if kind == LOG_BOUND else "ray", list(map(int, numbers))])
        else:
            bidder, row, threshold, above = branch
            if row == len(unit):
                steps.append(["pick", int(bidder), int(threshold), int(above)])
            else:
                units = int(threshold / unit[int(row)])
                steps.append(["split", int(bidder), int(row), units, int(above)])
    rows = claim.layout.instance.row_numbers.tolist()
    return {"rows": rows, "denominator": 2**bits, "steps": steps}
