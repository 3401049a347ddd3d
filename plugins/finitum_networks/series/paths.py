"""The kernel of the transitivity term."""

from __future__ import annotations

import numpy as np

from finitum.arrays import Ints
from finitum.kernels import kernel


@kernel
def count_paths(bounds: Ints, targets: Ints, directed: bool, found: Ints) -> int:
    """Write a column of `found` for each dyad that two steps join: first, last and paths.

    Node `i` leads to `targets[bounds[i] : bounds[i + 1]]`. Returns the number of columns.
    """
    paths = np.zeros(len(bounds) - 1, np.int64)
    size = 0
    for first in range(len(paths)):
        begin = size
        for middle in targets[bounds[first] : bounds[first + 1]]:
            for last in targets[bounds[middle] : bounds[middle + 1]]:
                if last < first or (directed and last > first):
                    found[1, size] = last
                    size += paths[last] == 0
                    paths[last] += 1
                elif not directed:
                    break  # An undirected node's neighbours come in order.
        for column in range(begin, size):
            last = found[1, column]
            found[0, column], found[2, column], paths[last] = first, paths[last], 0
    return size
