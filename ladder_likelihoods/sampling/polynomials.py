"""Sparse polynomials of a table's columns, chosen by forward selection."""

import numpy as np

from ladder_likelihoods.arrays import Array, Indices, Mask

PRICE = 8.0  # what a term must add to 2 ln L
_MOST_TERMS = 45


def with_ones(points: Array) -> Array:
    """The table of a polynomial. Its last column, -1, holds ones."""
    return np.column_stack([points, np.ones(len(points))])


def products(table: Array, terms: Indices) -> Array:
    """A column for each row of `terms`, which lists the columns of the table to multiply."""
    return np.multiply.reduce([table[:, factor] for factor in terms.T])


def select_terms(gram: Array, target: int, allowed: Mask, linear: Mask, worth: float) -> tuple[list[int], Array, float]:
    """Forward selection, after the `linear` terms: those chosen, their coefficients, and the gain in 2 ln L a point."""
    index = np.append(np.flatnonzero(allowed), target)
    chosen: list[int] = []
    left, gain = gram[np.ix_(index, index)], 0.0
    floor, waiting = 1e-10 * left.diagonal(), np.flatnonzero(linear[index[:-1]]).tolist()
    while len(chosen) < _MOST_TERMS + linear.sum() and left[-1, -1] > floor[-1]:
        usable = left.diagonal()[:-1] > floor[:-1]
        shares = usable * left[-1, :-1] ** 2 / (np.maximum(left.diagonal(), floor)[:-1] * left[-1, -1] + 1e-300)
        if waiting:
            best = waiting.pop(0)
        elif shares[best := int(shares.argmax())] * worth > PRICE:
            gain -= np.log1p(-min(shares[best], 1 - 1e-12))
        else:
            break
        if usable[best]:
            chosen.append(int(index[best]))
            left = left - np.outer(left[best], left[best] / left[best, best])
    return chosen, np.linalg.solve(gram[np.ix_(chosen, chosen)], gram[chosen, target]).astype(float), gain
