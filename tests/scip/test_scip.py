"""What is particular to the SCIP back end. The conformance check covers the rest."""

import attrs
import numpy as np
import pytest
from scipy.optimize import linprog

from finitum import Program, SparseRows
from finitum_scip import ScipBackend, integer, linear


def packing(rows, columns):
    rng = np.random.default_rng(0)
    matrix = rng.integers(0, 100, (rows, columns)).astype(float)
    return matrix, Program(
        cost=-matrix.sum(axis=0) - rng.integers(0, 100, columns),
        lower=np.zeros(columns),
        upper=np.ones(columns),
        matrix=SparseRows.from_dense(matrix),
        row_lower=np.full(rows, -np.inf),
        row_upper=matrix.sum(axis=1) // 3,
    )


def test_a_linear_program_goes_on_after_each_slice_and_stops_between_them(monkeypatch):
    monkeypatch.setattr(linear, "SLICE_SECONDS", 0.002)
    matrix, program = packing(120, 400)
    assert ScipBackend().solve(program, lambda: True).status == "stopped"
    truth = linprog(program.cost, matrix, program.row_upper, bounds=(0, 1))
    assert ScipBackend().solve(program, lambda: False).bound == pytest.approx(truth.fun)


def test_the_incumbent_survives_a_solve_that_will_not_stop(monkeypatch):
    def abandoned(work, cancel, should_stop):
        work()
        return False

    monkeypatch.setattr(integer, "run_interruptibly", abandoned)
    program = attrs.evolve(packing(2, 12)[1], integer=np.ones(12, bool))
    found = ScipBackend().solve(program, lambda: False)
    monkeypatch.undo()
    assert found.status == "stopped"
    assert program.cost @ found.point == pytest.approx(ScipBackend().solve(program).bound)
