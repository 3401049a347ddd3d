"""The same models on dense arrays, written from their definitions."""

from itertools import pairwise, permutations

import numpy as np

import finitum
from finitum_networks.series import NetworkSeries, Series


def answer(edges, terms, samples=0, seed=0, sampler=None, **options):
    problem = NetworkSeries(edges=edges, terms=terms, **options)
    solver = {"samples": samples, "sampler": sampler}
    return finitum.solve(problem, solver, seed=seed, threads=1).answer


def column(result, key):
    entries = result["coefficients"].values()
    return np.array([np.nan if entry[key] is None else float(entry[key]) for entry in entries])


def random_series(nodes, count, directed, density=0.3, seed=1):
    array = np.random.default_rng(seed).random((count, nodes, nodes)) < density
    array = array if directed else np.triu(array)
    return Series.from_edges(map(np.argwhere, array), nodes, directed=directed)


def pairs(series):
    every = permutations(range(series.dyads.nodes), 2)
    return [(i, j) for i, j in every if series.dyads.directed or i < j]


def dyadic_data(series, names):
    array = series.adjacency().astype(float)
    rows, outcomes = [], []
    for a, b in pairwise(array):
        for i, j in pairs(series):
            known = {
                "density": 1,
                "stability": 2 * a[i, j] - 1,
                "reciprocity": a[j, i],
                "transitivity": a[i] @ a[:, j],
            }
            rows.append([known[name] for name in names])
            outcomes.append(b[i, j])
    return np.array(rows, float), np.array(outcomes)


def loyalty_data(series, types):
    array, unit = series.adjacency(), np.eye(max(types) + 1)[types]
    steps = [(changed, *pair) for changed in array[1:] != array[:-1] for pair in pairs(series)]
    rows = [unit[i] + unit[j] for _, i, j in steps]
    return np.array(rows), np.array([changed[i, j] for changed, i, j in steps], float)


def logistic(design, outcomes):
    """Estimates, standard errors and the log-likelihood, by plain Newton steps."""
    values = np.zeros(design.shape[1])
    for _ in range(30):
        chances = 1 / (1 + np.exp(-design @ values))
        inverse = np.linalg.inv(design.T * (chances * (1 - chances)) @ design)
        values += inverse @ design.T @ (outcomes - chances)
    return values, np.sqrt(inverse.diagonal()), np.log(np.abs(1 - outcomes - chances)).sum()
