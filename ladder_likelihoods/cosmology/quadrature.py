"""Integrals from a fixed start to fixed ends, as one matrix on the integrand's values at fixed nodes."""

from itertools import pairwise

import numpy as np
from numpy.polynomial import legendre

from ladder_likelihoods.arrays import Array

_ORDER = 12
NODES: Array = legendre.leggauss(_ORDER)[0]
# Legendre coefficients of the antiderivative, from t = -1, of the polynomial through values at NODES.
ANTIDERIVATIVE: Array = legendre.legint(np.linalg.inv(legendre.legvander(NODES, _ORDER - 1)), lbnd=-1)


def cumulative_rule(edges: Array, ends: Array) -> tuple[Array, Array]:
    """Nodes, and weights W with (W @ f(nodes))[i] = the integral of f from edges[0] to ends[i].

    The panels between `edges` are used as far as `ends` reach.
    """
    used = edges[: max(2, np.searchsorted(edges, ends.max(initial=edges[0])) + 1)]
    nodes, weights = [], []
    for low, high in pairwise(used):
        half = (high - low) / 2
        nodes.append(low + half * (NODES + 1))
        reached = np.clip((ends - low) / half - 1, -1, 1)
        weights.append(half * legendre.legvander(reached, _ORDER) @ ANTIDERIVATIVE * (reached > -1)[:, None])
    return np.concatenate(nodes), np.hstack(weights)
