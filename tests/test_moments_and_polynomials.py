"""Weighted moments against repeated rows, and polynomial features against scikit-learn and known polynomials."""

import numpy as np
import pytest
from sklearn.preprocessing import PolynomialFeatures

from ladder_likelihoods import moments, polynomials


@pytest.mark.parametrize("shape", [(30,), (30, 1), (30, 3)])
@pytest.mark.parametrize("scale", [1, 1e-7])
def test_whole_weights_act_as_repeated_rows_at_any_normalisation(shape, scale):
    rng = np.random.default_rng(0)
    values, counts = rng.normal(70, 2, shape), rng.integers(0, 5, 30)
    repeated, weights = np.repeat(values, counts, axis=0), scale * counts
    mean, sigma = moments.mean_and_sigma(values, weights)
    assert np.shape(mean) == np.shape(sigma) == shape[1:]
    np.testing.assert_allclose(moments.weighted_mean(values, weights), repeated.mean(axis=0), rtol=1e-13)
    np.testing.assert_allclose([mean, sigma], [repeated.mean(axis=0), repeated.std(axis=0)], rtol=1e-12)
    centred = (repeated - repeated.mean(axis=0)).reshape(len(repeated), -1)
    expected = centred.T @ centred / len(repeated)
    covariance = moments.weighted_covariance(values, weights)
    assert covariance.shape == expected.shape
    np.testing.assert_allclose(covariance, expected, rtol=1e-11)


def test_the_effective_sample_size_gives_the_scatter_of_a_weighted_mean():
    rng = np.random.default_rng(0)
    weights = rng.exponential(3, 50) ** 2
    means = np.average(rng.standard_normal((50, 20_000)), axis=0, weights=weights)
    assert moments.effective_sample_size(weights) == pytest.approx(1 / means.var(), rel=0.04)
    assert moments.effective_sample_size(np.array([2.0, 0, 2, 2])) == 3


@pytest.mark.parametrize(("dimensions", "degree"), [(1, 0), (3, 0), (1, 4), (2, 1), (3, 2), (4, 3)])
def test_the_terms_of_a_polynomial_are_scikit_learns_in_its_order(dimensions, degree):
    points = np.random.default_rng(0).normal(size=(7, dimensions))
    features = PolynomialFeatures(degree).fit(points)
    expected = features.transform(points)
    np.testing.assert_array_equal(polynomials.monomial_powers(dimensions, degree), features.powers_)
    np.testing.assert_allclose(polynomials.monomials(points, degree), expected)
    np.testing.assert_allclose(polynomials.monomials_at(points[0], features.powers_), expected[0])


def test_factors_give_the_terms_of_a_polynomial_in_some_coordinates():
    points = np.random.default_rng(0).normal(size=(7, 5))
    found = polynomials.multiply_factors(polynomials.with_ones(points), polynomials.monomial_factors([4, 1], 3))
    np.testing.assert_allclose(found, PolynomialFeatures(3).fit_transform(points[:, [4, 1]]))


@pytest.mark.parametrize("derivative", [1, 2, 4])
def test_derivatives_of_the_terms_are_numpys(derivative):
    x, cubic = np.array([-2, 0, 0.5, 3]), np.polynomial.Polynomial([1, -2, 0.5, 3])
    found = polynomials.monomials(x[:, None], 3, derivative) @ cubic.coef
    np.testing.assert_allclose(found, cubic.deriv(derivative)(x))


def test_a_fit_to_a_known_quadratic_gives_its_gradient_and_hessian():
    x, y, z = (points := np.random.default_rng(0).normal(size=(40, 3))).T
    values = 5 + x - 2 * z + 3 * x**2 - x * y + 4 * y * z + 0.5 * z**2
    coefficients = np.linalg.lstsq(polynomials.monomials(points, 2), values, rcond=None)[0]
    constant, gradient, hessian = polynomials.quadratic_form(coefficients, 3)
    np.testing.assert_allclose([constant, *gradient], [5, 1, 0, -2], atol=1e-12)
    np.testing.assert_allclose(hessian, [[6, -1, 0], [-1, 0, 4], [0, 4, 1]], atol=1e-12)
