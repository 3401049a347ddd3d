from itertools import combinations, product

import numpy as np
import pytest
from scipy import sparse

from finitum import Context, InputError
from finitum_networks.binomial import fit_binomial
from finitum_networks.binomial.design import Observations
from finitum_networks.binomial.newton import Ascent
from finitum_networks.binomial.overlap import prove_overlap
from finitum_networks.binomial.rank import analyse

from . import oracles


@pytest.mark.parametrize(("nodes", "count"), [(3, 0), (4, 6), (5, 332)])
def test_counts_of_graphs_with_an_estimate(nodes, count):
    design = np.array([np.isin(range(nodes), pair) for pair in combinations(range(nodes), 2)])
    graphs = product([0, 1], repeat=len(design))
    assert sum(fit_binomial(design, edges).exists for edges in graphs) == count


@pytest.mark.parametrize("seed", range(40))
def test_every_claim_agrees_with_plain_linear_programs(seed):
    generator = np.random.default_rng(seed)
    items, count = generator.integers(3, 8), generator.integers(2, 16)
    design = oracles.random_design(generator, items, count, [1, 2, 3])
    if seed % 3 == 0:
        design *= generator.choice([-2, -1, 1 / 3, 1, 2.5], design.shape)
    trials = generator.integers(1, 2 + seed % 2 * 2, count)
    successes = generator.binomial(trials, 0.6)
    fit, rows = (
        fit_binomial(design, successes, trials),
        oracles.signed_rows(design, successes, trials),
    )

    assert fit.rank == np.linalg.matrix_rank(design)
    assert fit.separated.sum() == oracles.separated(rows).sum()
    assert fit.exists == (not fit.separated.any())
    limits = [oracles.limit(rows, form) for form in np.eye(items)]
    assert list(map(oracles.kind, fit.estimates)) == limits
    assert fit.unique == (set(limits) == {"finite"})
    rest, finite = ~fit.separated, np.isfinite(fit.estimates)
    beta, covariance, likelihood = oracles.plain_fit(design[rest], successes[rest], trials[rest])
    assert fit.log_likelihood == pytest.approx(likelihood, abs=1e-8)
    assert fit.estimates[finite] == pytest.approx(beta[finite], abs=1e-5)
    assert fit.standard_errors[finite] ** 2 == pytest.approx(covariance.diagonal()[finite], 1e-4)
    assert np.isnan(fit.standard_errors[~finite]).all()


def test_a_four_cycle_has_an_estimate_without_full_rank():
    fit = fit_binomial([[1, 1, 0, 0], [0, 1, 1, 0], [0, 0, 1, 1], [1, 0, 0, 1]], [1, 0, 1, 0])
    assert (fit.exists, fit.unique, fit.rank) == (True, False, 3)
    assert fit.log_likelihood == pytest.approx(4 * np.log(0.5))


@pytest.mark.parametrize(("count", "sizes"), [(200, [3]), (330, [2]), (420, [3, 5]), (900, [2, 4])])
def test_peeled_rank_and_null_space(count, sizes):
    design = oracles.random_design(np.random.default_rng(count), 300, count, sizes)
    structure = analyse(sparse.csr_array(design), Context())
    assert structure.rank == np.linalg.matrix_rank(design)
    basis = np.zeros(structure.null.shape, object)
    basis[structure.null.rows, structure.null.columns] = structure.null.values
    assert not (design.astype(int).astype(object) @ basis[:, :5]).any()
    assert np.count_nonzero(basis[structure.free]) == len(structure.free)


def test_rank_that_floating_point_misses():
    # Unit triangular, so of full rank, although its least singular value is near 2**-70.
    design = np.eye(70) - np.triu(np.ones((70, 70)), 1)
    assert np.linalg.matrix_rank(design) < 70
    assert analyse(sparse.csr_array(design), Context()).rank == 70


def test_a_large_design_with_a_hidden_separation():
    generator = np.random.default_rng(1)
    design = oracles.random_design(generator, 400, 9000, [3, 4])
    outcomes = oracles.draw_outcomes(generator, design, 0.3)
    assert fit_binomial(design, outcomes).unique
    lean = design[:, 0] - design[:, 1]
    design[::300, :2], lean[::300] = 1, 0
    outcomes[lean != 0] = lean[lean != 0] > 0
    fit = fit_binomial(design, outcomes)
    assert fit.estimates[:2].tolist() == [np.inf, -np.inf]
    assert np.array_equal(fit.separated, lean != 0)
    residuals = outcomes - 1 / (1 + np.exp(-design @ fit.point))
    assert np.abs(residuals[lean == 0] @ design[lean == 0]).max() < 1e-8
    weights = (np.abs(residuals) * (1 - np.abs(residuals)))[lean == 0, None]
    covariance = np.linalg.pinv(design[lean == 0].T @ (weights * design[lean == 0]), 1e-10)
    assert fit.standard_errors[2:] ** 2 == pytest.approx(covariance.diagonal()[2:])

    # However small a gradient becomes, separated data must get no proof of existence.
    data = Observations(sparse.csr_array(design), outcomes, 1 - outcomes)
    ascent = Ascent(data, Context()).climb(stop_at_drift=True)
    for _ in range(2):
        assert prove_overlap(data, ascent.residuals, Context()) is None
        ascent.climb()


def test_real_covariates_and_vast_counts():
    generator = np.random.default_rng(2)
    design = np.c_[np.ones(50), generator.normal(size=50) * 1e-4, generator.normal(size=50) * 1e3]
    trials = np.full(50, 2e9)
    truth = np.array([-12, 5e3, 1e-3])
    fit = fit_binomial(design, trials / (1 + np.exp(-design @ truth)), trials)
    assert fit.unique
    assert fit.estimates == pytest.approx(truth, 1e-6)


def test_fractions_stay_dependent():
    counts = np.arange(1.0, 9)
    fit = fit_binomial(np.c_[counts / 7, counts / 3, counts**2], [1, 2, 1, 3, 2, 1, 2, 3], 4)
    assert fit.rank == 2
    assert np.isnan(fit.estimates).tolist() == [True, True, False]


def test_separate_columns_have_closed_forms():
    successes = np.arange(1500) % 11
    fit = fit_binomial(sparse.eye_array(1500), successes, 10)
    with np.errstate(divide="ignore"):
        assert fit.estimates == pytest.approx(np.log(successes) - np.log(10 - successes))
    assert fit.standard_errors[5] == pytest.approx(np.sqrt(0.4))


@pytest.mark.parametrize("items", [6, 250])
def test_ridge(items):
    generator = np.random.default_rng(3)
    design = oracles.random_design(generator, items, items, [2, 3])
    outcomes = oracles.draw_outcomes(generator, design, 1)
    beta, covariance, likelihood = oracles.plain_fit(design, outcomes, 1, ridge=2)
    fit = fit_binomial(design, outcomes, ridge=2)
    assert fit.estimates == pytest.approx(beta, abs=1e-5)
    assert fit.standard_errors**2 == pytest.approx(covariance.diagonal(), 1e-4)
    assert fit.log_likelihood == pytest.approx(likelihood, 1e-6)


def test_impossible_counts_are_refused():
    with pytest.raises(InputError, match="between 0 and its trials"):
        fit_binomial([[1.0]], [3], [2])
