"""Exact elimination. FLINT cannot be interrupted, so a large one runs this file as a process."""

import marshal
import math
import sys

Basis = list[tuple[int, dict[int, int]]]
"""Each free column, and the entries of its null vector in lowest terms."""


def null_basis(rows: list[list[int]]) -> Basis:
    from flint import fmpz_mat

    echelon, denominator, rank = fmpz_mat(rows).rref()
    leads: list[int] = []
    basis = []
    for column in range(len(rows[0])):
        if len(leads) < rank and echelon[len(leads), column]:
            leads.append(column)
            continue
        entries = {lead: -int(echelon[row, column]) for row, lead in enumerate(leads)}
        entries[column] = int(denominator)
        divisor = math.gcd(*entries.values()) * (1 if denominator > 0 else -1)
        basis.append((column, {key: value // divisor for key, value in entries.items() if value}))
    return basis


if __name__ == "__main__":
    sys.stdout.buffer.write(marshal.dumps(null_basis(marshal.loads(sys.stdin.buffer.read()))))
