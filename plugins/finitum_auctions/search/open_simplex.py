"""The compiled simplex behind the general Relaxation interface."""

import numpy as np

from finitum import ChoiceProgram, OpenRelaxation, Relaxed
from finitum.arrays import Floats, Ints
from finitum_auctions.search import simplex
from finitum_auctions.search.columns import INFEASIBLE, SOLVED, make_columns, make_reply


class OpenSimplex(OpenRelaxation):
    """Each group gains a blank column, which stands in when the group is optional or off.

    A column in no group becomes an optional group of its own.
    """

    def __init__(self, program: ChoiceProgram) -> None:
        self._matrix = program.matrix
        loose = program.groups < 0
        groups = np.where(loose, -1 - np.arange(len(loose)), program.groups)
        labels, self._groups = np.unique(groups, return_inverse=True)
        self._optional = labels < 0
        usage = np.vstack([program.matrix.T, np.zeros((len(labels), len(program.matrix)))])
        owners = np.append(self._groups, np.arange(len(labels)))
        self._columns = make_columns(usage, np.zeros(len(program.matrix)), owners)
        self._bases = simplex.make_bases(self._columns, len(labels), 1)
        self._scratch = simplex.make_scratch(self._columns, len(labels))
        self._reply = make_reply(self._columns)

    def solve(self, columns: Ints, rhs: Floats, objective: Floats, cutoff: float) -> Relaxed:
        model, groups, rows = self._columns, len(self._optional), len(rhs)
        off = np.isinf(rhs)
        # Scaled entries are at most 1, so no point reaches this capacity.
        model.capacity[:rows] = np.where(off, groups + 1, rhs * model.unit)
        blank = self._optional | (np.bincount(self._groups[columns], minlength=groups) == 0)
        bids = np.append(columns, len(objective) + np.flatnonzero(blank)).astype(np.uint32)
        bids = bids[np.argsort(model.owners[bids], kind="stable")]
        ends = np.searchsorted(model.owners[bids], np.arange(groups + 1)).astype(np.uint32)

        simplex.set_objective(self._scratch, np.append(objective, np.zeros(groups)))
        simplex.restart(self._bases, 0)
        most = simplex.patience(self._bases)
        status, _ = simplex.solve(
            model, self._bases, 0, self._scratch, bids, ends, float(cutoff), most, self._reply
        )
        multipliers = np.maximum(self._reply.multipliers[:rows], 0) * model.unit * ~off
        if status == INFEASIBLE:
            return Relaxed("infeasible", multipliers)
        return Relaxed(
            "bounded", multipliers, self._reply.shares[columns] if status == SOLVED else None
        )
