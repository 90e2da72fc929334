"""Noise that depends on the galaxy and has heavy tails: Student's t, whose scale and tails are log-linear."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize, special

from ladder_likelihoods.arrays import Array

_RIDGE = (10.0, 100.0)  # the prior precision of a slope of the scale and of the tails, for a feature of unit variance
FREEDOM = (1.5, 30.0)
_CLIP = 4.0  # standard deviations, past which a feature is not followed


@dataclass(frozen=True)
class Noise:
    """`slopes` has two rows, for the scale and the degrees of freedom, and starts with a column of constants."""

    centre: Array
    spread: Array
    slopes: Array

    @classmethod
    def fit(cls, features: Array, residuals: Array) -> "Noise":
        """By maximum likelihood, with a weak prior that matters only for a few hundred galaxies."""
        centre, spread = features.mean(axis=0), np.maximum(features.std(axis=0), 1e-6)
        design = _design(features, centre, spread)
        ridge = np.outer(_RIDGE, np.arange(design.shape[1]) > 0)
        # Features are strongly correlated, and the search is quick only along directions that are not.
        whitening = np.linalg.inv(np.linalg.cholesky(design.T @ design + np.diag(ridge[0] + 1))) * len(design) ** 0.5

        def cost(flat: Array) -> tuple[float, Array]:
            slopes = flat.reshape(2, -1) @ whitening
            scale, freedom = _parameters(design, slopes)
            squares = (residuals / scale) ** 2
            pull = (freedom + 1) * squares / (freedom + squares)
            normalising = special.digamma(freedom / 2) - special.digamma((freedom + 1) / 2) + 1 / freedom
            by_freedom = (np.log1p(squares / freedom) - pull / freedom + normalising) / 2
            stretch = (freedom - FREEDOM[0]) * (FREEDOM[1] - freedom) / np.ptp(FREEDOM)
            gradient = np.array([1 - pull, by_freedom * stretch]) @ design + ridge * slopes
            total = (ridge * slopes**2).sum() / 2 - log_density(residuals, scale, freedom).sum()
            return total / len(design), (gradient @ whitening.T).ravel() / len(design)

        start = np.zeros_like(ridge)
        start[:, 0] = np.log(typical_size(residuals)), -2
        flat = np.linalg.solve(whitening.T, start.T).T.ravel()
        best = optimize.minimize(cost, flat, jac=True, method="L-BFGS-B", options={"ftol": 1e-7}).x
        return cls(centre, spread, best.reshape(2, -1) @ whitening)

    def widened(self, factor: float) -> "Noise":
        slopes = self.slopes.copy()
        slopes[0, 0] += np.log(factor)
        return replace(self, slopes=slopes)

    def __call__(self, features: Array) -> tuple[Array, Array]:
        """Each galaxy's scale and degrees of freedom."""
        return _parameters(_design(features, self.centre, self.spread), self.slopes)


def log_density(residuals: Array, scale: Array, freedom: Array) -> Array:
    """Of Student's t."""
    normalisation = special.betaln(freedom / 2, 0.5) + np.log(scale * np.sqrt(freedom))
    return -(freedom + 1) / 2 * np.log1p((residuals / scale) ** 2 / freedom) - normalisation


def latent_variance(residuals: Array, scale: Array, freedom: Array) -> Array:
    """Student's t is a Gaussian of unknown variance. This is that variance given the residual: large for an outlier."""
    return (freedom * scale**2 + residuals**2) / (freedom + 1)


def typical_size(residuals: Array) -> float:
    return max(float(np.median(np.abs(residuals))), 1e-6)


def _design(features: Array, centre: Array, spread: Array) -> Array:
    return np.column_stack([np.ones(len(features)), ((features - centre) / spread).clip(-_CLIP, _CLIP)])


def _parameters(design: Array, slopes: Array) -> tuple[Array, Array]:
    log_scale, tails = slopes @ design.T
    return np.exp(log_scale.clip(-12, 0)), FREEDOM[0] + np.ptp(FREEDOM) * special.expit(tails)
