"""The neutral program type as a HiGHS model."""

from typing import Any, cast

import highspy
import numpy as np

from finitum import Program

_OPTIONS = {
    "output_flag": False,
    "mip_rel_gap": 0.0,
    "mip_abs_gap": 0.0,
    "qp_regularization_value": 0.0,  # the default biases the minimiser
    "large_matrix_value": 1e20,
}


def open_model(program: Program) -> Any:
    """`threads` is left alone: HiGHS refuses a change between solves in one thread."""
    highs = cast(Any, highspy).Highs()
    for option, value in _OPTIONS.items():
        highs.setOptionValue(option, value)
    size, matrix = len(program.cost), program.matrix
    every = np.arange(size, dtype=np.int32)
    highs.addVars(size, program.lower, program.upper)
    highs.changeColsCost(size, every, program.cost)
    rows = len(program.row_lower), program.row_lower, program.row_upper
    highs.addRows(*rows, len(matrix.data), matrix.indptr[:-1], matrix.indices, matrix.data)
    if program.integer is not None:
        highs.changeColsIntegrality(size, every, program.integer.astype(np.uint8))
    if program.curvature is not None:
        highs.passHessian(size, size, 1, np.arange(size + 1), every, program.curvature)
    if program.start is not None:
        highs.setSolution(size, every, program.start)
    return highs
