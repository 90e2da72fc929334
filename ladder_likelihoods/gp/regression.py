"""Regression with a polynomial mean whose coefficients are marginalised (Rasmussen & Williams 2006, section 2.7)."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, optimize

from ladder_likelihoods.arrays import Array, finite_array
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.gp.kernels import Kernel
from ladder_likelihoods.polynomials import monomials

# As a share of the kernel's variance. It keeps the covariance of exact data positive definite.
_JITTER = 1e-12


@dataclass(frozen=True)
class Observations:
    """y = response @ f(x) + noise. Without a response, y holds values of f. `noise` is a covariance matrix."""

    x: Array
    y: Array
    noise: Array
    response: Array | None = None

    @classmethod
    def of(cls, x: ArrayLike, y: ArrayLike, noise: ArrayLike = 0.0) -> "Observations":
        """From points, values, and their noise as one variance, a variance each, or a matrix."""
        y, noise = finite_array(y, "y"), finite_array(noise, "noise")
        return cls(_points(x), y, noise if noise.ndim == 2 else noise * np.eye(len(y)))

    def observe(self, columns: Array) -> Array:
        return columns if self.response is None else self.response @ columns


class Regression:
    """The posterior of f, for a kernel and a mean of this polynomial degree: 0 is a constant."""

    def __init__(self, data: Observations, kernel: Kernel, degree: int):
        self.data, self.kernel, self.degree = data, kernel, degree
        prior = kernel(data.x, data.x) + _JITTER * kernel.amplitude**2 * np.eye(len(data.x))
        self._factor = linalg.cholesky(data.observe(data.observe(prior).T) + data.noise, lower=True, check_finite=False)
        self._trend, self._triangle = np.linalg.qr(self._whiten(data.observe(monomials(data.x, degree))))
        whitened = self._whiten(data.y)
        self._projection = self._trend.T @ whitened
        self._residual = whitened - self._trend @ self._projection

    @property
    def log_evidence(self) -> float:
        """The log marginal likelihood, up to a constant that depends on the degree of the mean alone."""
        volume = np.log(self._factor.diagonal()).sum() + np.log(np.abs(self._triangle.diagonal())).sum()
        return float(-self._residual @ self._residual / 2 - volume)

    @property
    def coefficients(self) -> tuple[Array, Array]:
        """The posterior mean is monomials(x) @ first + kernel(x, data.x) @ second."""
        weights = linalg.solve_triangular(self._factor, self._residual, lower=True, trans="T")
        response = self.data.response
        return linalg.solve_triangular(
            self._triangle, self._projection
        ), weights if response is None else weights @ response

    def predict(self, x: ArrayLike, derivative: int = 0) -> tuple[Array, Array]:
        """The mean and covariance of f, or of a derivative, at points inside the range of the data."""
        x, known = _points(x), self.data.x
        if x.shape[1] != known.shape[1] or (x < known.min(axis=0)).any() or (x > known.max(axis=0)).any():
            raise InputError(
                f"The regression was fitted from {known.min(axis=0)} to {known.max(axis=0)}, and does not "
                "extrapolate. Ask for points in that range."
            )
        cross = self._whiten(self.data.observe(self.kernel(known, x, (0, derivative))))
        terms = linalg.solve_triangular(self._triangle, monomials(x, self.degree, derivative).T, trans="T")
        unexplained = terms - self._trend.T @ cross
        covariance = self.kernel(x, x, (derivative, derivative)) - cross.T @ cross + unexplained.T @ unexplained
        return terms.T @ self._projection + cross.T @ self._residual, covariance

    def hold_out(self) -> tuple[Array, Array]:
        """For each observation, its difference from what all the others predict, and the error of that."""
        inverse = self._whiten(np.eye(len(self.data.y)))
        precision = ((inverse - self._trend @ (self._trend.T @ inverse)) ** 2).sum(axis=0)
        return self._residual @ inverse / precision, precision**-0.5

    def _whiten(self, columns: Array) -> Array:
        return linalg.solve_triangular(self._factor, columns, lower=True, check_finite=False)


def fit(data: Observations, kernel: str, degree: int, nugget: bool = False) -> Regression:
    """The regression whose amplitude and lengths maximise the marginal likelihood. A `nugget` is more white noise."""
    design = data.observe(monomials(data.x, degree))
    spread = np.std(data.y - design @ np.linalg.lstsq(design, data.y, rcond=None)[0]) or 1.0
    scales = np.array([spread, *np.ptp(data.x, axis=0), *[spread] * nugget])

    def regression(logs: Array) -> Regression:
        amplitude, *lengths = (scales * np.exp(logs)).tolist()
        noisy = replace(data, noise=data.noise + lengths.pop() ** 2 * np.eye(len(data.y))) if nugget else data
        return Regression(noisy, Kernel(kernel, amplitude, tuple(lengths)), degree)

    def cost(logs: Array) -> float:
        return -regression(logs).log_evidence

    dimensions = data.x.shape[1]
    # The function may vary alike along all inputs, or fast along just one. Each has its own basin.
    alike = [np.full(dimensions, length) for length in (-3.0, -2.0, -1.0, 0.0, 1.0)]
    along_one = [np.where(axis, length, 2.0) for axis in np.eye(dimensions) for length in (-2.5, -1.2)]
    # A start with too small a nugget would take noise for a fast variation.
    sizes = [(0.0, -2.5), (2.0, -2.5), *[(-0.5, -0.5), (2.0, -0.5)] * nugget]
    starts = (np.array([size, *lengths, *[noise] * nugget]) for lengths in alike + along_one for size, noise in sizes)
    start = min(starts, key=cost)
    bounds = [(-7, 7), *[(-5, 4)] * dimensions, *[(-9, 1)] * nugget]
    options = {"eps": 1e-4, "ftol": 1e-7, "maxiter": 100}
    return regression(optimize.minimize(cost, start, method="L-BFGS-B", bounds=bounds, options=options).x)


def _points(x: ArrayLike) -> Array:
    points = np.atleast_1d(finite_array(x, "x"))
    return points.reshape(len(points), -1)
