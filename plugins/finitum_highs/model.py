"""Handing a program to HiGHS."""

from typing import Any, cast

import highspy
import numpy as np

from finitum import Program

Status = highspy.HighsModelStatus

# `threads` is left alone: to change it between two solves in one process is an error.
_OPTIONS = {
    "output_flag": False,
    "mip_rel_gap": 0.0,  # By default HiGHS calls a gap of 1e-4 optimal.
    "mip_abs_gap": 0.0,
    "qp_regularization_value": 0.0,  # The default biases the answer.
    "small_matrix_value": 1e-12,
    "large_matrix_value": 1e20,
}


def load(program: Program, **options: object) -> Any:
    """A HiGHS instance that holds the program."""
    highs = cast(Any, highspy).Highs()  # type: ignore[no-untyped-call, unused-ignore]
    for name, value in (_OPTIONS | options).items():
        highs.setOptionValue(name, value)
    columns, matrix = len(program.cost), program.matrix
    integer = np.zeros(columns) if program.integer is None else program.integer
    status = highs.passModel(
        columns,
        len(program.row_lower),
        len(matrix.data),
        int(highspy.MatrixFormat.kRowwise),
        int(highspy.ObjSense.kMinimize),
        0.0,
        program.cost,
        program.lower,
        program.upper,
        program.row_lower,
        program.row_upper,
        matrix.indptr.astype(np.int32),
        matrix.indices.astype(np.int32),
        matrix.data,
        integer.astype(np.int32),
    )
    if status == highspy.HighsStatus.kError:
        raise ValueError("HiGHS refused the program: a number is out of range or an index repeats")
    if program.curvature is not None and program.curvature.any():
        diagonal = np.arange(columns + 1, dtype=np.int32)
        triangular = int(highspy.HessianFormat.kTriangular)
        highs.passHessian(columns, columns, triangular, diagonal, diagonal[:-1], program.curvature)
        # The active-set method can cycle.
        highs.setOptionValue("qp_iteration_limit", 1000 + 100 * (columns + len(program.row_lower)))
    return highs
