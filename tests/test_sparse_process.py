"""The sparse process, against dense algebra and finite differences."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from ladder_likelihoods.gp.ranges import fit_ranges
from ladder_likelihoods.gp.sparse import NEIGHBOURS, SparseProcess, wendland


def process_of(size, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((size, 3))
    values = np.sin(2 * x[:, 0]) + 0.3 * x[:, 1] + 0.1 * rng.standard_normal(size)
    return SparseProcess(x, values, rng.uniform(0.05, 0.2, size), np.array([3.0, 4.0, 5.0]))


def textbook(r):
    """Wendland's function for three dimensions."""
    return np.maximum(1 - r, 0) ** 4 * (4 * r + 1)


@pytest.mark.parametrize("dimensions", [2, 3, 6, 15])
def test_the_covariance_is_compact_and_positive_definite(dimensions):
    x = np.random.default_rng(0).random((300, dimensions)) * 2 / dimensions**0.5
    matrix = wendland(cdist(x, x), dimensions)[0]
    assert np.array_equal(matrix == 0, cdist(x, x) >= 1)
    assert np.linalg.eigvalsh(matrix).min() > 0


def test_with_every_point_a_neighbour_it_is_the_dense_process():
    process, new = process_of(NEIGHBOURS), np.random.default_rng(1).standard_normal((70, 3))
    known, scaled = process.x / process.ranges, new / process.ranges
    cross = textbook(cdist(scaled, known))
    weights = cross @ np.linalg.inv(textbook(cdist(known, known)) + np.diag(process.nuggets))
    mean, variance = process.predict(new, process.neighbours(new)[1])
    assert mean == pytest.approx(weights @ process.values, abs=1e-4)
    assert variance == pytest.approx(1 - (weights * cross).sum(axis=1), abs=1e-4)


def test_far_from_every_point_it_is_the_prior():
    process, far = process_of(100), np.full((1, 3), 1e4)
    assert process.predict(far, process.neighbours(far)[1]) == (0, 1)


def test_the_gradient_is_that_of_finite_differences():
    process, rows = process_of(200), np.arange(20)
    x, neighbours = process.x[rows], process.other_neighbours(rows)[1]

    def mean(logs):
        moved = replace(process, ranges=process.ranges * np.exp(logs[:3]), nuggets=process.nuggets * np.exp(logs[3]))
        return moved.predict(x, neighbours)[0]

    expected = np.column_stack([(mean(step) - mean(-step)) / 0.04 for step in 0.02 * np.eye(4)])
    assert np.abs(expected).max(axis=0).min() > 0.02
    assert process.gradient(x, neighbours)[1] == pytest.approx(expected, abs=1e-3)


def test_a_point_is_never_its_own_neighbour_even_among_copies():
    process, rows = process_of(120), np.arange(120)
    process = replace(process, x=process.x[:2].repeat(60, axis=0))
    assert not (process.other_neighbours(rows)[1] == rows[:, None]).any()


def test_the_ranges_rank_the_inputs():
    process = replace(process_of(800), ranges=np.full(3, 5.0))
    fast, slow, idle = fit_ranges(process, np.full(800, 0.1), np.random.default_rng(0)).ranges
    assert 2 * fast < min(slow, idle)
