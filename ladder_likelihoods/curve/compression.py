"""A catalogue's full-covariance chi-squared, compressed to sufficient statistics at the knots."""

from dataclasses import dataclass

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.curve.basis import Basis, leading_term
from ladder_likelihoods.data.supernovae import Catalogue


@dataclass(frozen=True)
class Statistics:
    """chi2(values) = floor + |root @ values - target|^2, exactly, for any spline with these knot values.

    With the design matrix B, root.T @ root is the Fisher matrix B^T C^-1 B. This square-root form stays
    accurate where knots have no data and the Fisher matrix is singular.
    """

    root: Array
    target: Array
    floor: float
    count: int

    def chi2(self, values: Array) -> Array:
        """For one curve, or for several along the first axes."""
        return self.floor + ((values @ self.root.T - self.target) ** 2).sum(axis=-1)


def compress(catalogue: Catalogue, basis: Basis) -> Statistics:
    """Reduce the whitened design matrix and data to a triangle with one QR factorisation."""
    columns = np.column_stack([basis.design(catalogue.z), catalogue.m - leading_term(catalogue.z)])
    reduced = np.linalg.qr(catalogue.covariance.whiten(columns), mode="r")
    triangle = np.zeros((basis.size + 1, basis.size + 1))
    triangle[: len(reduced)] = reduced
    return Statistics(triangle[:-1, :-1], triangle[:-1, -1], float(triangle[-1, -1] ** 2), len(catalogue))
