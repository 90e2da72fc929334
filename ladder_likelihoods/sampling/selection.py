"""Forward selection of the terms of a sparse polynomial."""

import numpy as np

from ladder_likelihoods.arrays import Array, Mask

TERM_PENALTY = 8.0  # what a term must add to 2 ln L
_MOST_TERMS = 45


def select_terms(gram: Array, target: int, allowed: Mask, linear: Mask, ess: float) -> tuple[list[int], Array, float]:
    """Regress the column `target` on a few `allowed` columns of a table, whose weighted Gram matrix is `gram`.

    The `linear` columns come first. Each other one must gain TERM_PENALTY, with an effective sample size of `ess`.
    Returns the chosen columns, their coefficients, and the gain in 2 ln L for each point from those not `linear`.
    """
    index = np.append(np.flatnonzero(allowed), target)
    chosen: list[int] = []
    left, gain = gram[np.ix_(index, index)], 0.0
    floor, waiting = 1e-10 * left.diagonal(), np.flatnonzero(linear[index[:-1]]).tolist()
    while len(chosen) < _MOST_TERMS + linear.sum() and left[-1, -1] > floor[-1]:
        usable = left.diagonal()[:-1] > floor[:-1]
        shares = usable * left[-1, :-1] ** 2 / (np.maximum(left.diagonal(), floor)[:-1] * left[-1, -1] + 1e-300)
        if waiting:
            best = waiting.pop(0)
        elif shares[best := int(shares.argmax())] * ess > TERM_PENALTY:
            gain -= np.log1p(-min(shares[best], 1 - 1e-12))
        else:
            break
        if usable[best]:
            chosen.append(int(index[best]))
            left = left - np.outer(left[best], left[best] / left[best, best])
    return chosen, np.linalg.solve(gram[np.ix_(chosen, chosen)], gram[chosen, target]).astype(float), gain
