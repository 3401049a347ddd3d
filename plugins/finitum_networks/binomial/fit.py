"""A binomial regression: decide what can be estimated, and estimate it."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from finitum import Context, InputError
from finitum.arrays import Bools, Floats
from finitum_networks.binomial.design import (
    Matrix,
    Observations,
    UndecidedError,
    whole_columns,
)
from finitum_networks.binomial.information import variances
from finitum_networks.binomial.integers import Vectors
from finitum_networks.binomial.newton import Ascent
from finitum_networks.binomial.overlap import FAINT, prove_overlap
from finitum_networks.binomial.rank import Structure, analyse
from finitum_networks.binomial.separation import NO_PROOF, Cone, propose


@attrs.frozen(eq=False, kw_only=True)
class BinomialFit:
    """A fit whose claims are proven. Its costlier parts are worked out when first asked for.

    An estimate is `inf` or `-inf` if every sequence that approaches the greatest likelihood sends
    it there, and NaN if the data leave it open. Those have NaN for a standard error.
    """

    separated: Bools
    """The rows, of those with any trials, that are fitted perfectly in the limit."""
    direction: Any
    """Whole numbers that separate those rows, or None if there are none."""
    _data: Observations
    _factors: Floats
    _ascent: Ascent
    _rest: Structure | None
    """Of the rows that are not separated; None under a ridge."""
    _context: Context

    @property
    def exists(self) -> bool:
        """Whether finite coefficients attain the greatest likelihood."""
        return self.direction is None

    @property
    def unique(self) -> bool:
        return self.exists and (self._rest is None or not len(self._rest.free))

    @property
    def rank(self) -> int:
        return self._whole.rank

    @property
    def null_space(self) -> Vectors:
        """A basis of the changes that no row sees, for the design in whole numbers."""
        return self._whole.null

    @property
    def point(self) -> Floats:
        """Finite coefficients that give the fitted log-odds of each row that is not separated."""
        return self._ascent.point * self._factors

    @cached_property
    def log_likelihood(self) -> float:
        """The supremum, for single trials: with no binomial coefficients and no penalty."""
        return self._ascent.data.log_likelihood(self._ascent.log_odds)

    @cached_property
    def estimates(self) -> Floats:
        return self.log_odds(self._identity) * self._factors

    @cached_property
    def standard_errors(self) -> Floats:
        errors = self.log_odds_errors(self._identity) * self._factors
        return np.where(np.isfinite(self.estimates), errors, np.nan)

    def log_odds(self, rows: Matrix) -> Floats:
        """Of new rows of a whole-number design: a number, an infinity or NaN, like an estimate."""
        values: Floats = rows @ self._ascent.point
        if self._rest is not None and (loose := self._rest.null.under(rows).support).any():
            values[loose] = np.nan
            if not self.exists:
                seen = loose & ~self.null_space.under(rows).support
                cone = Cone(self._data, self.separated, self._rest)
                signs = cone.limits(rows[seen], self.direction, self._context)
                values[seen] = np.select([signs > 0, signs < 0], [np.inf, -np.inf], np.nan)
        return values

    def log_odds_errors(self, rows: Matrix) -> Floats:
        """The standard errors of `log_odds`, where those are finite."""
        kept = np.ones(len(self._factors), np.bool_)
        if self._rest is not None:
            kept[self._rest.free] = False
        return np.sqrt(variances(self._ascent, kept, rows, self._context))

    @cached_property
    def _identity(self) -> Matrix:
        return sparse.eye_array(len(self._factors), format="csr")

    @cached_property
    def _whole(self) -> Structure:
        if self.exists and self._rest is not None:
            return self._rest
        return analyse(self._data.matrix, self._context)


def fit_binomial(
    design: Any,
    successes: Any,
    trials: Any = None,
    *,
    ridge: float = 0.0,
    context: Context | None = None,
) -> BinomialFit:
    """Fit `successes ~ Binomial(trials, sigmoid(design @ beta))`; `trials` defaults to 1.

    The design is a dense or sparse matrix. Proofs take whole numbers and simple fractions as they
    are, and other columns to 30 bits. A ridge subtracts `ridge * sum(beta**2) / 2` from the
    log-likelihood, and then the estimate always exists.

    This and the fit's members raise `StoppedError` once `context.should_stop()`, and
    `UndecidedError`, an `InputError`, where no proof is found.
    """
    context = context or Context()
    matrix, factors = whole_columns(design)
    wins = np.ascontiguousarray(successes, np.float64)
    losses = np.asarray(1.0 if trials is None else trials, np.float64) - wins
    if wins.shape != matrix.shape[:1] or not ((wins >= 0) & (losses >= 0)).all():
        raise InputError("each row needs a number of successes between 0 and its trials")
    data = Observations(matrix, wins, losses).only((wins > 0) | (losses > 0))
    rest, direction, separated = None, None, np.zeros(len(data.successes), np.bool_)
    if ridge:
        ascent = Ascent(data, context, ridge * factors**2).climb()
    else:
        ascent, rest, separated, direction = _decide(data, context)
    if not ascent.converged:
        raise UndecidedError("the data are so close to degenerate that the fit did not converge")
    return BinomialFit(
        separated=separated,
        direction=direction,
        data=data,
        factors=factors,
        ascent=ascent,
        rest=rest,
        context=context,
    )


def _decide(data: Observations, context: Context) -> tuple[Ascent, Structure, Bools, Any]:
    """Split the rows into those that a direction separates and those that provably overlap."""
    first = Ascent(data, context).climb(stop_at_drift=True)
    if first.converged and (rest := prove_overlap(data, first.residuals, context)):
        return first, rest, np.zeros(len(data.signs), np.bool_), None
    context.progress("Looking for a separating direction")
    # A separating direction is likely to vanish on each row that is still fitted badly.
    firm = (data.signs == 0) | (np.abs(first.residuals) >= FAINT)
    suspects = analyse(data.matrix, context, firm).null.support
    for columns in (suspects, np.ones_like(suspects)):
        if not columns.any():
            continue
        proposal = propose(data, columns, context)
        separated = proposal.separated
        others = data.only(~separated)
        ascent = (Ascent(others, context) if separated.any() else first).climb()
        rest = prove_overlap(others, ascent.residuals, context)
        if rest is None and columns.all():
            rest = prove_overlap(others, proposal.residuals, context)
        if rest is None:
            continue
        if not separated.any():
            return ascent, rest, separated, None
        direction = Cone(data, separated, rest).member_near(proposal.direction)
        if direction is not None:
            return ascent, rest, separated, direction
    raise UndecidedError(NO_PROOF)
