"""Standard errors, from the inverse of the Fisher information."""

from __future__ import annotations

import numpy as np
from scipy.linalg import lapack

from finitum import Context
from finitum.arrays import Bools, Floats
from finitum_networks.binomial.design import Matrix, grouped, poll
from finitum_networks.binomial.newton import DENSE_COLUMNS, Ascent, kernel_rows
from finitum_networks.binomial.passes import lower_gram
from finitum_networks.binomial.rank import column_blocks

MOST_LINKED_COLUMNS = 20_000
"""The inverse for this many linked columns takes 3.2 GB."""


def variances(ascent: Ascent, kept: Bools, forms: Matrix, context: Context) -> Floats:
    """The variance of each `form @ estimate`, where the columns not kept are fixed at 0.

    It is NaN where the information cannot be inverted.
    """
    matrix = ascent.data.matrix
    total = np.zeros(forms.shape[0])
    labels = column_blocks(matrix) if len(kept) > DENSE_COLUMNS else np.zeros(len(kept), np.int64)
    alone = kept & (np.bincount(labels, kept)[labels] == 1)
    if alone.any():
        total += forms.power(2) @ (alone / ascent.diagonal)
    linked = np.flatnonzero(kept & ~alone)
    blocks = [linked[places] for places in grouped(labels[linked])]
    if len(blocks) > 1:
        matrix, forms = matrix.tocsc(), forms.tocsc()
    for columns in blocks:
        poll(context)
        block, parts = matrix, forms
        if len(columns) < len(kept):
            block, parts = matrix[:, columns].tocsr(), forms[:, columns].tocsr()
        touched = np.flatnonzero(np.diff(parts.indptr))
        factor = _inverse_factor(block, ascent.weights, ascent.penalty[columns], context)
        for start in range(0, len(touched), 256):
            rows = touched[start : start + 256]
            total[rows] += np.nan if factor is None else ((parts[rows] @ factor) ** 2).sum(axis=1)
    return total


def _inverse_factor(
    block: Matrix, weights: Floats, penalty: Floats, context: Context
) -> Floats | None:
    """F, in row order, such that FF' is the inverse of the information."""
    size = len(penalty)
    if size > MOST_LINKED_COLUMNS:
        return None
    information = lower_gram(kernel_rows(block), weights, size)
    information.flat[:: size + 1] += penalty
    # Mirrored in place, since LAPACK's lower triangle in column order is the one that suits.
    for row in range(size):
        information[row, row + 1 :] = information[row + 1 :, row]
    factor, failed = lapack.dpotrf(information.T, lower=True, overwrite_a=True)
    poll(context)
    if failed:
        return None
    return np.asarray(lapack.dtrtri(factor, lower=True, overwrite_c=True)[0].T, np.float64)
