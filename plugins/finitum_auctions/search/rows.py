"""Arithmetic on rows whose length is a multiple of `LANES`."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from finitum.arrays import Floats
from finitum.kernels import kernel
from finitum_auctions.search.lanes import LANES, load, multiply_add, repeat, store, total

F = TypeVar("F", bound=Callable[..., Any])
Indices = NDArray[np.uint32]
"""Unsigned, so that numba skips its check for negative indices."""
as_int: Callable[[Any], int] = cast(Any, np.int64)
"""Without this, numba compiles a step again for each constant or unsigned argument."""


def entry(function: F) -> F:
    """A kernel that allocates nothing, and so needs no reference counting."""
    return kernel(_nrt=False, no_cfunc_wrapper=True)(function)


def step(function: F) -> F:
    """Such a kernel that only kernels call, which makes it quicker to compile."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return cast(F, cast(Any, numba.njit)(_nrt=False, error_model="numpy", **options)(function))


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line, so that no load straddles two."""
    size = 1
    for length in shape:
        size *= length
    padded = np.zeros(size + LANES)
    skip = -padded.__array_interface__["data"][0] // 8 % LANES
    return padded[skip : skip + size].reshape(shape)


@step
def dot(matrix: Floats, row: int, vector: Floats) -> float:
    width = len(vector)
    sums = repeat(0.0)
    for at in range(0, width, LANES):
        sums = multiply_add(load(matrix, row * width + at), load(vector, at), sums)
    return float(total(sums))


@step
def add_row(vector: Floats, factor: float, matrix: Floats, row: int) -> None:
    """`vector += factor * matrix[row]`."""
    width = len(vector)
    for at in range(0, width, LANES):
        scaled = multiply_add(repeat(factor), load(matrix, row * width + at), load(vector, at))
        store(vector, at, scaled)


@step
def copy_floats(target: Floats, source: Floats) -> None:
    for at in range(0, target.size, LANES):
        store(target, at, load(source, at))


@step
def dot_rows(matrix: Floats, rows: Indices, vector: Floats, products: Floats) -> None:
    """`products[:len(rows)] = matrix[rows] @ vector`, four rows at a time."""
    width = len(vector)
    whole = len(rows) // 4 * 4
    for i in range(0, whole, 4):
        first = second = third = fourth = repeat(0.0)
        for at in range(0, width, LANES):
            part = load(vector, at)
            first = multiply_add(load(matrix, rows[i] * width + at), part, first)
            second = multiply_add(load(matrix, rows[i + 1] * width + at), part, second)
            third = multiply_add(load(matrix, rows[i + 2] * width + at), part, third)
            fourth = multiply_add(load(matrix, rows[i + 3] * width + at), part, fourth)
        products[i] = total(first)
        products[i + 1] = total(second)
        products[i + 2] = total(third)
        products[i + 3] = total(fourth)
    for i in range(whole, len(rows)):
        products[i] = dot(matrix, as_int(rows[i]), vector)
