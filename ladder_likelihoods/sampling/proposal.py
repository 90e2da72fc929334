"""What importance sampling draws from: the latest fit to the posterior, some of the earlier fits, and the prior."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.sampling.mixture import Mixture, log_sum
from ladder_likelihoods.sampling.target import log_prior
from ladder_likelihoods.sampling.transport import TransportMap

# With this share from the prior, no weight is over 50 times the likelihood.
_PRIOR = 0.02
# From the latest fit back. A new one may leave a gap where an earlier one had none.
_SHARES = np.array([0.7, 0.2, 0.1])


class TransportedMixture(NamedTuple):
    """One fit to the posterior: a mixture in the coordinates of a transport map."""

    transport: TransportMap
    mixture: Mixture

    def log_density(self, points: Array) -> Array:
        mapped, log_jacobian = self.transport.forward(points)
        return self.mixture.log_density(mapped) + log_jacobian

    def move(self, points: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """As `Mixture.move`, with the steps taken in the mapped coordinates."""
        mapped, log_jacobian = self.transport.forward(points)
        moved, hastings = self.mixture.move(mapped, rng)
        trials = self.transport.inverse(moved)
        return trials, hastings + log_jacobian - self.transport.forward(trials)[1]


@dataclass(frozen=True)
class Proposal:
    """A normalised density in the unit normal coordinates. Its `fits` run from the latest back."""

    fits: tuple[TransportedMixture, ...]

    def updated(self, fit: TransportedMixture) -> "Proposal":
        """This proposal with a new latest fit. The oldest is dropped if there are too many."""
        return Proposal((fit, *self.fits)[: len(_SHARES)])

    def log_density(self, points: Array) -> Array:
        parts = [*(fit.log_density(points) for fit in self.fits), log_prior(points)]
        return log_sum(np.log(self._shares)[:, None] + parts)

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        sources = rng.choice(len(self._shares), size, p=self._shares)
        points = rng.standard_normal((size, len(self.fits[0].transport.centre)))
        for index, fit in enumerate(self.fits):
            points[sources == index] = fit.transport.inverse(fit.mixture.draw(int((sources == index).sum()), rng))
        return points

    def move(self, points: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """A trial step from each point, by one of the fits, and the logarithm of its Hastings ratio."""
        shares = self._shares[:-1]
        return self.fits[rng.choice(len(shares), p=shares / shares.sum())].move(points, rng)

    @property
    def _shares(self) -> Array:
        shares = _SHARES[: len(self.fits)]
        return np.append((1 - _PRIOR) * shares / shares.sum(), _PRIOR)
