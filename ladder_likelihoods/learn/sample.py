"""A catalogue made ready for any method of learning."""

from typing import NamedTuple

import numpy as np

from ladder_likelihoods.curve.basis import Basis
from ladder_likelihoods.curve.compression import Statistics, compress
from ladder_likelihoods.datasets.covariance import Whitening
from ladder_likelihoods.datasets.supernovae import Catalogue


class Sample(NamedTuple):
    """The rows, with their statistics on the curve's basis and on the refined one."""

    catalogue: Catalogue
    statistics: Statistics
    refined: Statistics

    @classmethod
    def of(cls, catalogue: Catalogue, knots: int, whitening: Whitening | None = None) -> "Sample":
        # Moduli have no M_B, so only H0 can set their scale, and that needs the curve at z = 0.
        basis = Basis.covering(catalogue.z, knots, from_zero=catalogue.holds_moduli)
        refined = compress(catalogue, basis.refined, whitening)
        return cls(catalogue, refined.on(basis), refined)


def in_order(catalogue: Catalogue) -> Catalogue:
    """In one order, so that the order of the user's rows cannot change the result."""
    return catalogue.take(np.lexsort((catalogue.m, catalogue.z)))
