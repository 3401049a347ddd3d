from itertools import permutations

import numpy as np
import pytest

from finitum import InputError
from finitum_networks.series import (
    Dyads,
    Permutation,
    permutation_uniform,
    to_chain,
    to_independent,
    to_multigraph,
)

from .dense import random_series


@pytest.mark.parametrize("directed", [False, True])
def test_dyads_number_every_pair_once(directed):
    dyads = Dyads(7, directed)
    sources, targets = dyads.ends(np.arange(dyads.count))
    pairs = {pair for pair in permutations(range(7), 2) if directed or pair[0] > pair[1]}
    assert set(zip(sources, targets, strict=True)) == pairs
    assert (dyads.number(sources, targets) == np.arange(len(pairs))).all()


def test_the_last_dyads_of_the_largest_graph_are_exact():
    dyads, sources = Dyads(5_000_000), np.arange(4_990_000, 5_000_000)
    for targets in (0 * sources, sources - 1):
        assert np.array_equal(dyads.ends(dyads.number(sources, targets)), (sources, targets))


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(
    ("name", "dense"),
    [
        ("identity", lambda a, b: b),
        ("symmetric-difference", lambda a, b: a != b),
        ("agreement", lambda a, b: (a == b) & ~np.eye(6, dtype=bool)),
    ],
)
def test_named_permutations_match_dense_arithmetic_and_reverse(directed, name, dense):
    chain = random_series(6, 5, directed)
    array = chain.adjacency()
    sequence = to_independent(chain, name)
    assert (sequence.adjacency() == dense(array[:-1], array[1:])).all()
    assert (to_chain(chain.snapshots[0], sequence, name).adjacency() == array).all()
    total, multigraph = sequence.adjacency().sum(axis=0), to_multigraph(sequence)
    assert (total[tuple(multigraph.edges.T)] == multigraph.counts).all()
    assert (multigraph.degrees == total.sum(axis=0) + directed * total.sum(axis=1)).all()


def test_a_users_permutation_of_graphs():
    chain = random_series(6, 5, False)
    shift = Permutation(lambda a, b: (b + len(a)) % 15, lambda a, z: (z - len(a)) % 15)
    back = to_chain(chain.snapshots[0], to_independent(chain, shift), shift)
    assert (back.adjacency() == chain.adjacency()).all()
    with pytest.raises(InputError, match="does not reverse"):
        to_independent(chain, Permutation(np.union1d, lambda a, z: z))


@pytest.mark.parametrize(
    "matrix",
    [
        [[0.3, 0.7], [0.7, 0.3]],
        np.array([[2, 4, 1], [4, 1, 2], [1, 2, 4]]) / 7,
        [[1, 0, 0], [1, 0, 0], [1, 0, 0]],
    ],
)
def test_the_matrices_of_example_2_4_1_are_uniform(matrix):
    law, table = permutation_uniform(matrix)
    assert (law[table] == matrix).all()
    assert (np.sort(table) == np.arange(len(law))).all()


def test_other_matrices():
    assert permutation_uniform([[0.3, 0.7], [0.6, 0.4]]) is None
    with pytest.raises(InputError, match="sum to 1"):
        permutation_uniform([[1, 1], [1, 1]])
    with pytest.raises(InputError, match="square"):
        permutation_uniform([[0.5, 0.5]])


def test_independent_draws_become_a_chain_with_the_given_matrix():
    matrix = np.array([[2, 4, 1], [4, 1, 2], [1, 2, 4]]) / 7
    law, table = permutation_uniform(matrix)
    draws = np.random.default_rng(0).choice(3, 20_000, p=law).tolist()
    chain = to_chain(0, draws, Permutation.from_table(table))
    counts = np.zeros((3, 3))
    np.add.at(counts, (chain[:-1], chain[1:]), 1)
    assert counts / counts.sum(axis=1, keepdims=True) == pytest.approx(matrix, abs=0.02)
    assert to_independent(chain, Permutation.from_table(table)) == draws
