"""Scouts for Markov chains: probes that find the places which the proposal misses, and a fit that covers those.

Chains seldom enter a tail or a ridge that their proposal misses, and until one does, their own steps look sound.
"""

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.sampling.draws import Draws
from ladder_likelihoods.sampling.fitting import fit_posterior
from ladder_likelihoods.sampling.probe import PROBE_CORRELATION, log_farness, probe
from ladder_likelihoods.sampling.proposal import Proposal, TransportedMixture
from ladder_likelihoods.sampling.target import Evaluated, Target

# In more dimensions, a fit to so few points covers nothing new, and the chains' local steps do the work.
MOST_DIMENSIONS_SCOUTED = 20

# These decide what is accepted.
_MOST_UNREACHED = 0.05  # of the scouts' steps, that may lie beyond all the samples in any one parameter
_AMPLE = 3000  # effective samples, which would have entered such a place by way of the scouts' fits

# These only tune the cost.
_STEPS, _FEWEST_SCOUTS, _MOST_SCOUTS = 24, 24, 200  # in a probe
_USUAL_DRAWS = 5000  # from a proposal, which set the cap on the scouts' tilt
_LOWEST = 0.01  # the share of the samples that lie below every point from which a scout may start
# The chance of such a start grows as posterior / proposal up to e^4, and as this power of its farness.
_UNEXPLAINED, _FARNESS_POWER = 4.0, 6


class Scouts:
    """The probes of one target so far. `suspects` are the places at which the first may start."""

    def __init__(self, target: Target, suspects: Evaluated, rng: np.random.Generator):
        self._target, self._suspects, self._rng = target, suspects, rng
        self._visited = np.empty((0, target.dimensions))

    def explore(self, proposal: Proposal, samples: Draws, trials: list[Evaluated], evaluations: float) -> Evaluated:
        """Probe with about so many evaluations. Returns where the scouts ended, least explained first.

        Some start from the most suspect of the chains' `trials` and of earlier probes' ends, and the rest at `samples`.
        """
        usual = float(np.median(proposal.log_weights(samples.at)))
        known = Evaluated.joined([self._suspects, *trials])
        known = known.take(known.log_densities > np.quantile(samples.at.log_densities, _LOWEST))
        unexplained = np.minimum(proposal.log_weights(known) - usual, _UNEXPLAINED)
        suspicions = unexplained + _FARNESS_POWER * log_farness(samples, known)
        starts = known.take(np.argsort(-suspicions - self._rng.gumbel(size=len(suspicions))))
        count = int(np.clip(evaluations / _STEPS, _FEWEST_SCOUTS, _MOST_SCOUTS))
        found = probe(self._target, proposal, samples, usual, _USUAL_DRAWS, starts, (count, _STEPS), self._rng)
        self._suspects = Evaluated.joined([self._suspects, found.ends])
        self._visited = np.vstack([self._visited, found.points])
        return found.ends

    def covers(self, samples: Array, ess: float) -> list[TransportedMixture]:
        """Fine fits to the points of all the probes, and with as much weight to `samples` of this effective size.

        One is bent, as suits one long tail. The other is not, since no polynomial straightens several modes.
        """
        visited = self._visited
        weights = np.concatenate([np.full(len(part), 1 / len(part)) for part in (samples, visited)])
        points, ess = np.vstack([samples, visited]), ess + len(visited) / PROBE_CORRELATION
        return [
            fit_posterior(points, weights, ess, self._target.flat, self._rng, is_fine=True, is_bent=is_bent)
            for is_bent in (True, False)
        ]

    def are_followed_by(self, samples: Draws) -> bool:
        """Whether the samples reach, in each parameter, as far out as the scouts have lingered.

        Scouts may also be stuck in a place that holds no mass, so ample samples are believed over them.
        """
        low, high, visited = samples.at.points.min(axis=0), samples.at.points.max(axis=0), self._visited
        unreached = np.mean((visited < low) | (visited > high), axis=0)
        return bool(unreached.max() < _MOST_UNREACHED) or samples.effective > _AMPLE
