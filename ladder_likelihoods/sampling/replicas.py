"""Two replicas are separate samples of one posterior. No answer is trusted unless they agree."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ladder_likelihoods.sampling.draws import Draws
from ladder_likelihoods.sampling.evidence import UNKNOWN, Evidence

# These decide what is accepted.
_AGREEMENT = 4.0  # sigma of the Monte Carlo error, for the worst of all the numbers compared


class Estimate(NamedTuple):
    """Samples of a posterior, and its ln Z if that is known. It `is_settled` once it has passed every test.

    The posterior has shown that it needs `least_goal` effective samples, however few were asked for.
    """

    draws: Draws
    evidence: Evidence = UNKNOWN
    is_settled: bool = False
    least_goal: float = 0.0


def agree(one: Estimate, other: Estimate) -> bool:
    """Whether each mean and variance, and any ln Z, is the same in both within its Monte Carlo error."""
    (mean, sigma), (other_mean, other_sigma) = one.draws.moments, other.draws.moments
    gaps = np.hstack(
        [(mean - other_mean) / sigma, 2 * np.log(sigma / other_sigma), one.evidence.log - other.evidence.log]
    )
    errors = np.hypot(*(np.hstack([*each.draws.errors, each.evidence.error]) for each in (one, other)))
    return not (np.abs(gaps) > _AGREEMENT * errors).any()


def pooled(replicas: Sequence[Estimate], is_settled: bool = False) -> Estimate:
    """The samples of all the replicas, with an equal share of the weight for each, and the mean of their ln Z."""
    draws = Draws.joined([replica.draws.normalised for replica in replicas])
    logs, errors = zip(*(replica.evidence for replica in replicas), strict=True)
    return Estimate(draws, Evidence(float(np.mean(logs)), math.hypot(*errors) / len(replicas)), is_settled)
