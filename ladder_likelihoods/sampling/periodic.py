"""Turning the periodic parameters of a target, so that the ends of their ranges lie away from its peaks."""

import numpy as np
from scipy import special

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.sampling.target import Target

_NEAREST_END = 1e-6  # as a share of the range


def best_cuts(target: Target, points: Array) -> Array:
    """For each periodic parameter, the middle of the widest gap between the points, as a share of its range."""
    shares = np.sort(special.ndtr(points), axis=0)
    gaps = np.diff(shares, axis=0, append=shares[:1] + 1)
    middles = np.take_along_axis(shares + gaps / 2, gaps.argmax(axis=0)[None], axis=0)[0]
    return np.where(np.greater(target.periods, 0), middles % 1, 0)


def turn(target: Target, cuts: Array, points: Array) -> Array:
    """Move the ends of the target's ranges to these `cuts`. Returns the new coordinates of the same `points`."""
    target.turns = (target.turns + cuts) % 1
    target.trail.clear()
    shares = ((special.ndtr(points) - cuts) % 1).clip(_NEAREST_END, 1 - _NEAREST_END)
    return np.where(cuts > 0, special.ndtri(shares), points)
