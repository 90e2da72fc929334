"""The edge of the region in which a theory works, from points on both sides of it."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize

from ladder_likelihoods.arrays import Array, Mask
from ladder_likelihoods.emulator.products import NotEmulable
from ladder_likelihoods.polynomials import monomials

_LEAST_MARGIN = 1e-7  # by which a surface must part the points
_MEMBERS, _STEPS = 48, 300
# The first steps of the walk go in any direction, and so does every third one after those.
_FIRST_STEPS, _ISOTROPIC_EVERY = 20, 3


@dataclass(frozen=True)
class Boundary:
    """A committee of planes, or else of quadrics, drawn evenly from all that put every known point on its own side.

    Where its members disagree, the edge is not yet known (Seung, Opper & Sompolinsky 1992).
    """

    degree: int
    members: Array  # a row of coefficients for each, of a polynomial that is positive where the theory works

    @classmethod
    def of(cls, points: Array, works: Mask, rng: np.random.Generator) -> "Boundary":
        """From rows of coordinates, and whether the theory `works` at each. Raises `NotEmulable` if no quadric fits."""
        for degree in (1, 2):
            constraints = monomials(points, degree) * np.where(works, 1, -1)[:, None]
            widest = _widest_margin(constraints)
            if widest is not None:
                return cls(degree, _hit_and_run(widest / 2, constraints, rng))
        raise NotEmulable("it fails at points inside the posterior that no simple surface parts from the others")

    def votes(self, points: Array) -> Array:
        """The share of the members by which the theory works at each point."""
        return (monomials(points, self.degree) @ self.members.T > 0).mean(axis=1)


def _widest_margin(constraints: Array) -> Array | None:
    """The coefficients c, from -1 to 1, that meet constraints @ c > 0 by the widest margin. None if there are none."""
    # The unknowns are the coefficients, and last the margin.
    found = optimize.linprog(
        np.append(np.zeros(constraints.shape[1]), -1),
        np.column_stack([-constraints, np.linalg.norm(constraints, axis=1)]),
        np.zeros(len(constraints)),
        bounds=(-1, 1),
    )
    return found.x[:-1] if found.success and found.x[-1] > _LEAST_MARGIN else None


def _hit_and_run(start: Array, constraints: Array, rng: np.random.Generator) -> Array:
    """Rows of coefficients c, uniform over those from -1 to 1 with constraints @ c > 0, by walks from `start`."""
    size = len(start)
    walls = np.vstack([constraints, np.eye(size), -np.eye(size)])
    offsets = np.append(np.zeros(len(constraints)), np.ones(2 * size))
    members = np.tile(start, (_MEMBERS, 1))
    for step in range(_STEPS):
        directions = rng.standard_normal((_MEMBERS, size))
        if step > _FIRST_STEPS and step % _ISOTROPIC_EVERY != 0:
            # The allowed cone is thin, so most steps follow the shape of the members so far.
            along_members = rng.standard_normal((_MEMBERS, _MEMBERS)) @ (members - members.mean(axis=0))
            directions = 1e-9 * directions + along_members
        inverse_distances = -(directions @ walls.T) / (members @ walls.T + offsets)
        lengths = rng.uniform(1 / inverse_distances.min(axis=1), 1 / inverse_distances.max(axis=1))
        members = members + lengths[:, None] * directions
    return members
