"""Polynomial features of points, which are rows of coordinates.

A term is written in one of two ways. Its *powers* are one exponent for each coordinate. Its *factors* are the
coordinates to multiply, padded with `ONE` to a common length, which is the cheaper way for a few terms of many
coordinates. Whole polynomials list their terms in one order: for x and y to degree 2, it is 1, x, y, x^2, xy, y^2.
"""

from collections.abc import Iterable
from functools import cache
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import ArrayLike

from ladder_likelihoods.arrays import Array, Indices

ONE = -1  # the factor that is no coordinate: the last column of `with_ones`


def monomial_factors(coordinates: Iterable[int], degree: int) -> Indices:
    """One row of `degree` factors for each term of a polynomial in the given coordinates."""
    return np.array(list(combinations_with_replacement([ONE, *coordinates], degree)), dtype=int)


def with_ones(points: Array) -> Array:
    """`points` with a last column of ones, as `multiply_factors` takes them."""
    return np.column_stack([points, np.ones(len(points))])


def multiply_factors(table: Array, terms: Indices) -> Array:
    """One column for each row of `terms`: the product of the columns of `table` that the row lists."""
    return np.multiply.reduce([table[:, factor] for factor in terms.T])


@cache
def monomial_powers(dimensions: int, degree: int) -> Indices:
    """One row of exponents for each term of a polynomial in `dimensions` coordinates."""
    terms = monomial_factors(range(dimensions), degree)
    return (terms[:, :, None] == np.arange(dimensions)).sum(axis=1)


def monomials(points: Array, degree: int, derivative: int = 0) -> Array:
    """Every term of a polynomial at `points`, as points by terms. In one dimension, optionally a `derivative` of it."""
    dimensions = points.shape[1]
    powers = monomial_powers(dimensions, degree)
    falling_factorials = np.prod([powers[:, 0] - step for step in range(derivative)], axis=0)
    table = points[:, :, None] ** np.arange(degree + 1)
    return falling_factorials * table[:, np.arange(dimensions), np.maximum(powers - derivative, 0)].prod(axis=2)


def monomials_at(point: ArrayLike, powers: Array) -> Array:
    """The terms with these rows of `powers` at a single point. It is fastest if the powers are floats."""
    return np.multiply.reduce(np.power(point, powers), axis=1)


def quadratic_form(coefficients: Array, dimensions: int) -> tuple[float, Array, Array]:
    """The constant c, gradient g and Hessian H with `monomials(x, 2) @ coefficients` = c + g.x + x.H.x / 2."""
    upper = np.zeros((dimensions, dimensions))
    upper[np.triu_indices(dimensions)] = coefficients[dimensions + 1 :]
    return float(coefficients[0]), coefficients[1 : dimensions + 1], upper + upper.T
