"""The edge of the region in which a theory works, from points on both sides of it."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize

from ladder_likelihoods.arrays import Array, Mask
from ladder_likelihoods.emulator.products import NotEmulable
from ladder_likelihoods.gp.regression import monomials

_MEMBERS, _STEPS = 48, 300


@dataclass(frozen=True)
class Boundary:
    """A committee of planes, or else of quadrics, drawn evenly from all that put every known point on its own side.

    Where its members disagree, the edge is not yet known (Seung, Opper & Sompolinsky 1992).
    """

    degree: int
    members: Array  # a row of coefficients for each

    @classmethod
    def of(cls, points: Array, works: Mask, rng: np.random.Generator) -> "Boundary":
        for degree in (1, 2):
            sides = monomials(points, degree) * np.where(works, 1, -1)[:, None]
            size = sides.shape[1]
            # The widest margin, which is the last unknown, with coefficients from -1 to 1.
            found = optimize.linprog(
                np.append(np.zeros(size), -1),
                np.column_stack([-sides, np.linalg.norm(sides, axis=1)]),
                np.zeros(len(sides)),
                bounds=(-1, 1),
            )
            if found.success and found.x[-1] > 1e-7:
                return cls(degree, _spread(found.x[:-1] / 2, sides, rng))
        raise NotEmulable("it fails at points inside the posterior that no simple surface parts from the others")

    def votes(self, points: Array) -> Array:
        """The share of the members by which the theory works at each point."""
        return (monomials(points, self.degree) @ self.members.T > 0).mean(axis=1)


def _spread(inside: Array, sides: Array, rng: np.random.Generator) -> Array:
    """Hit and run, within the cone and a box, along directions that follow the shape of the members so far."""
    size = len(inside)
    walls = np.vstack([sides, np.eye(size), -np.eye(size)])
    offsets, members = np.append(np.zeros(len(sides)), np.ones(2 * size)), np.tile(inside, (_MEMBERS, 1))
    for step in range(_STEPS):
        directions = rng.standard_normal((_MEMBERS, size))
        if step % 3 and step > 20:
            directions = 1e-9 * directions + rng.standard_normal((_MEMBERS, _MEMBERS)) @ (
                members - members.mean(axis=0)
            )
        rates = -(directions @ walls.T) / (members @ walls.T + offsets)
        members = members + rng.uniform(1 / rates.min(axis=1), 1 / rates.max(axis=1))[:, None] * directions
    return members
