"""The smoothness prior: the only assumption in the curve. It names no cosmology.

It adds to chi-squared, with x = ln(1+z) and primes for derivatives of the remainder r in x,

    integral of { (1+z)^4 [r'''^2 + (r''''/4)^2] / roughness^2  +  (1+z)^8 r''^2 / 55^2 } dx.

The first part leaves the level, slope and curvature to the data, and is loosest at low redshift, where
the data can use the freedom. The second matters only past z = 1.5, where supernovae are so few that the
curve could otherwise bend until distance falls with redshift. The constants were chosen on injection tests.
"""

from dataclasses import dataclass

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.curve.basis import Basis

_COHERENCE = 0.25  # the length in x over which r''' is expected to stay coherent
_CURVATURE_SCALE = 55.0
# The weights stop growing here, so that precise data at higher redshift can still bend the curve.
_STIFFEST_REDSHIFT = 2.5


@dataclass(frozen=True)
class Prior:
    """The two parts of the penalty, as |rough @ values|^2 and |curvature @ values|^2."""

    rough: Array
    curvature: Array

    @classmethod
    def on(cls, basis: Basis, roughness: float) -> "Prior":
        rough = np.vstack([_integrand(basis, 3, 2), _COHERENCE * _integrand(basis, 4, 2)]) / roughness
        # Keep one row for each direction that is penalised, which is all but the quadratics.
        _, strengths, directions = np.linalg.svd(rough, full_matrices=False)
        independent = (strengths[:, None] * directions)[: basis.size - 3]
        return cls(independent, _integrand(basis, 2, 4) / _CURVATURE_SCALE)


def _integrand(basis: Basis, order: int, power: int) -> Array:
    """D with |D @ values|^2 = integral of [(1+z)^power d^order r / dx^order]^2 dx, by finite differences."""
    step = basis.knots[1] - basis.knots[0]
    centres = np.minimum(basis.knots[:-order] + order * step / 2, np.log1p(_STIFFEST_REDSHIFT))
    derivative = np.diff(np.eye(basis.size), order, axis=0) / step**order
    return derivative * (np.sqrt(step) * np.exp(power * centres))[:, None]
