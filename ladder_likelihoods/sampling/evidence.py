"""ln Z and its Monte Carlo error, from draws of a proposal, and from Markov chains where those alone are too uneven."""

import math
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.sampling.draws import Draws


class Evidence(NamedTuple):
    """ln Z, and its error."""

    log: float
    error: float

    @classmethod
    def by_importance(cls, draws: Draws) -> "Evidence":
        """The mean weight of independent draws from a normalised proposal."""
        return cls(draws.log_mean_weight, math.sqrt(max(float(draws.weights @ draws.weights) - 1 / len(draws), 0)))

    @classmethod
    def by_bridge(cls, chains: Draws, at_chains: Array, at_draws: Array) -> "Evidence":
        """Bridge sampling (Meng & Wong 1996), which needs only some overlap of the posterior and a proposal.

        Args:
            chains: Samples of the posterior.
            at_chains, at_draws: ln(posterior / proposal) at those, and at independent draws from the proposal.
        """
        if at_draws.max() == -math.inf:
            return UNKNOWN
        independent_rows = len(chains) / float(np.median(chains.correlation_lengths))
        log_odds = math.log(independent_rows / len(at_draws))

        def overlaps(log_evidence: float) -> tuple[Array, Array]:
            """The chance that each sample would be taken for one of the other set."""
            shift = log_evidence - log_odds
            return special.expit(shift - at_chains), special.expit(at_draws - shift)

        def imbalance(log_evidence: float) -> float:
            of_chains, of_draws = overlaps(log_evidence)
            return float(independent_rows * chains.weights @ of_chains - of_draws.sum())

        ends = min(at_chains.min(), at_draws.max()) - 50, max(at_chains.max(), at_draws.max()) + 50
        log_evidence = optimize.brentq(imbalance, *ends, xtol=1e-6)
        of_chains, of_draws = overlaps(log_evidence)
        from_chains = chains.variance_of_mean(of_chains[:, None] / (chains.weights @ of_chains) - 1).item()
        return cls(log_evidence, math.sqrt(from_chains + np.var(of_draws / of_draws.mean()) / len(of_draws)))


UNKNOWN = Evidence(math.nan, math.nan)
