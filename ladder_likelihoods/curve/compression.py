"""A catalogue's full-covariance chi-squared, compressed to sufficient statistics at the knots."""

from dataclasses import dataclass

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.curve.basis import Basis, leading_term
from ladder_likelihoods.datasets.covariance import Whitening
from ladder_likelihoods.datasets.supernovae import Catalogue


@dataclass(frozen=True)
class Statistics:
    """chi2(values) = floor + |root @ values - target|^2, exactly, for any spline with these knot values.

    With the design matrix B, root.T @ root is the Fisher matrix B^T C^-1 B. This square-root form stays
    accurate where knots have no data and the Fisher matrix is singular. Any offsets of magnitude follow the values.
    """

    basis: Basis
    root: Array
    target: Array
    floor: float
    count: int

    def chi2(self, values: Array) -> Array:
        """For one curve, or for several along the first axes."""
        return self.floor + ((values @ self.root.T - self.target) ** 2).sum(axis=-1)

    def on(self, coarser: Basis) -> "Statistics":
        """The same statistics for the splines of a basis that this one refines."""
        knots, offsets = np.hsplit(self.root, [self.basis.size])
        design = knots @ coarser.design(np.expm1(self.basis.knots))
        return _reduce(coarser, np.column_stack([design, offsets, self.target]), self.floor, self.count)

    def without_offsets(self) -> "Statistics":
        """The same statistics with every offset at 0."""
        columns = np.column_stack([self.root[:, : self.basis.size], self.target])
        return _reduce(self.basis, columns, self.floor, self.count)


def compress(
    catalogue: Catalogue, basis: Basis, whitening: Whitening | None = None, offsets: Array | None = None
) -> Statistics:
    """`whitening` is that of the catalogue's covariance, if it is at hand. `offsets` has a column for each, in mag."""
    shifts = [] if offsets is None else [offsets]
    columns = np.column_stack([basis.design(catalogue.z), *shifts, catalogue.m - leading_term(catalogue.z)])
    return _reduce(basis, (whitening or catalogue.covariance).whiten(columns), 0.0, len(catalogue))


def _reduce(basis: Basis, whitened: Array, floor: float, count: int) -> Statistics:
    """Turn a whitened design matrix, with the data as its last column, into a triangle by QR factorisation."""
    reduced = np.linalg.qr(whitened, mode="r")
    triangle = np.zeros((whitened.shape[1],) * 2)
    triangle[: len(reduced)] = reduced
    return Statistics(basis, triangle[:-1, :-1], triangle[:-1, -1], floor + float(triangle[-1, -1] ** 2), count)
