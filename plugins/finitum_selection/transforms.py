"""Kernels that sum up one item at a time. Importing this imports numba."""

import numpy as np

from finitum.arrays import Floats, Ints
from finitum.kernels import kernel

UNDERFLOW = -600.0


@kernel(fastmath={"reassoc", "contract"})
def laplace_complements(starts: Ints, logs: Floats, probabilities: Floats, nodes: Floats) -> Floats:
    """`1 - E exp(-t Z)` for each item and each log t in `nodes`, where `logs` holds log Z.

    t doubles every second node, which squares `exp(-t z)`: two exponentials serve each atom.
    """
    complements = np.empty((len(starts) - 1, len(nodes)))
    for item in range(len(starts) - 1):
        own = logs[starts[item] : starts[item + 1]]
        chances = probabilities[starts[item] : starts[item + 1]]
        for parity in range(2):
            terms, waiting = np.zeros(len(own)), len(own)
            for node in range(parity, len(nodes), 2):
                while waiting and own[waiting - 1] + nodes[node] > UNDERFLOW:
                    waiting -= 1
                    terms[waiting] = -np.expm1(-np.exp(own[waiting] + nodes[node]))
                total = 0.0
                for atom in range(len(own)):
                    total += chances[atom] * terms[atom]
                    terms[atom] *= 2 - terms[atom]
                complements[item, node] = total
    return complements


@kernel
def largest_of_copies(
    starts: Ints, values: Floats, probabilities: Floats, count: int, size: int
) -> Floats:
    """The expected sum of the `count` largest of 1 to `size` independent copies of each item."""
    scores, law = np.zeros((size, len(starts) - 1)), np.empty(count)
    for item in range(len(starts) - 1):
        tail = 0.0
        for atom in range(starts[item + 1] - 1, starts[item] - 1, -1):
            tail += probabilities[atom]
            width = values[atom] - (values[atom - 1] if atom > starts[item] else 0.0)
            law[:], counted = 0.0, 0.0
            law[0] = 1.0
            for copy in range(size):
                for number in range(count - 1, -1, -1):
                    rising = law[number] * tail
                    counted += rising
                    law[number] -= rising
                    if number + 1 < count:
                        law[number + 1] += rising
                scores[copy, item] += width * counted
    return scores
