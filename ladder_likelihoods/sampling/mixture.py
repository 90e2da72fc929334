"""A mixture of Student-t distributions, and steps that follow its shape."""

import math
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

import numpy as np
from scipy import special

from ladder_likelihoods.arrays import Array, Indices

# Each component is a core and a halo: their shares, degrees of freedom and widths.
_SHARES, _FREEDOM, _WIDTHS = np.array([0.88, 0.12]), np.array([60.0, 4.0]), np.array([1.0, 1.25])
_CORE, _HALO = 0, 1
_LONGEST_WALK = 3.0  # sigma


class Move(Enum):
    """The kinds of trial step.

    An independent draw can jump between modes. A t-preconditioned Crank-Nicolson step (Grumitt, Karamanis & Seljak
    2024) leaves the mixture unchanged, and so stays long in many dimensions. A random walk follows a ridge past the
    end of the mixture.
    """

    INDEPENDENT = auto()
    CRANK_NICOLSON = auto()
    RANDOM_WALK = auto()


@dataclass(frozen=True)
class Mixture:
    """Student-t components, along the first axis. factors @ factors.T is about a component's covariance."""

    shares: Array
    means: Array
    factors: Array

    def log_density(self, points: Array) -> Array:
        blocks = np.array_split(points, 1 + len(points) // 2000)
        return np.concatenate(
            [log_sum(self._log_parts(self._distances(block)).reshape(-1, len(block))) for block in blocks]
        )

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        chosen, layers = rng.choice(len(self.shares), size, p=self.shares), rng.choice(2, size, p=_SHARES)
        widths = _WIDTHS[layers] * np.sqrt(_FREEDOM[layers] / rng.chisquare(_FREEDOM[layers]))
        return self.means[chosen] + self._noise(chosen, widths, rng)

    def densest(self, points: Array) -> Indices:
        """The component that is most likely to have given each point."""
        return self._log_parts(self._distances(points))[_HALO].argmax(axis=0)

    def move(self, points: Array, kind: Move, lengths: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """A local trial step from each point, and the logarithm of its Hastings ratio.

        Each is shaped by a core or a halo, chosen by its density at the point. `lengths` run from 0 to 1.
        """
        (count, size), distances, everyone = points.shape, self._distances(points), np.arange(len(points))
        # Halos overlap more than cores, so a random walk passes more easily from one to the next.
        layers = np.array([_HALO] if kind is Move.RANDOM_WALK else [_CORE, _HALO])
        before = self._log_parts(distances)[layers].reshape(-1, count)
        part = (before + rng.gumbel(size=before.shape)).argmax(axis=0)
        layer, chosen = layers[part // len(self.shares)], part % len(self.shares)
        if kind is Move.RANDOM_WALK:
            trials = points + self._noise(chosen, lengths * _LONGEST_WALK / math.sqrt(size), rng)
        else:
            freedom, centres = _FREEDOM[layer], self.means[chosen]
            variances = (freedom * _WIDTHS[layer] ** 2 + distances[chosen, everyone]) / rng.chisquare(freedom + size)
            pulled_in = centres + np.sqrt(1 - lengths**2)[:, None] * (points - centres)
            trials = pulled_in + self._noise(chosen, lengths * np.sqrt(variances), rng)
        after = self._log_parts(self._distances(trials))[layers].reshape(-1, count)
        hastings = log_sum(before) - log_sum(after)
        if kind is Move.RANDOM_WALK:  # which, unlike the other, does not leave its component unchanged
            hastings += (after - before)[part, everyone]
        return trials, hastings

    def _noise(self, chosen: Indices, widths: Array, rng: np.random.Generator) -> Array:
        noise = rng.standard_normal((len(chosen), self.means.shape[1])) * widths[:, None]
        for index in np.unique(chosen):
            noise[chosen == index] = noise[chosen == index] @ self.factors[index].T
        return noise

    def _distances(self, points: Array) -> Array:
        return squared_distances(points, self.means, self._whitening)

    def _log_parts(self, distances: Array) -> Array:
        """ln of the weighted density for each layer (core or halo), component and point."""
        powers, scales = (_FREEDOM + self.means.shape[1]) / 2, _FREEDOM * _WIDTHS**2
        return self._log_heights[..., None] - powers[:, None, None] * np.log1p(distances / scales[:, None, None])

    @cached_property
    def _whitening(self) -> Array:
        return np.linalg.inv(self.factors).astype(float)

    @cached_property
    def _log_heights(self) -> Array:
        size = self.means.shape[1]
        shape = special.gammaln((_FREEDOM + size) / 2) - special.gammaln(_FREEDOM / 2)
        layers = np.log(_SHARES) + shape - size / 2 * np.log(math.pi * _FREEDOM * _WIDTHS**2)
        return layers[:, None] + np.log(self.shares) - np.linalg.slogdet(self.factors)[1]


def squared_distances(points: Array, means: Array, whitening: Array) -> Array:
    """The squared Mahalanobis distance of each point (column) from each mean (row)."""
    whitened = (points - means[:, None]) @ whitening.transpose(0, 2, 1)
    return np.einsum("kni,kni->kn", whitened, whitened)


def log_sum(logs: Array) -> Array:
    """ln(sum(exp(logs))) down the first axis, several times faster than SciPy's. Each column needs a finite entry."""
    largest = logs.max(axis=0)
    return largest + np.log(np.exp(logs - largest).sum(axis=0))
