"""Adaptive importance sampling that stops only when two replicas agree, and Markov probes find nothing new."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.sampling.replica import Replica
from ladder_likelihoods.sampling.search import MOST_PEAKS, find_peaks, first_proposal
from ladder_likelihoods.sampling.target import Draws, Target

# It gives up at this many evaluations for each effective sample, where mcmc would do as well.
_MOST_COST = 200
_MOST_ROUGH = 10_000  # evaluations
_AGREEMENT = 4.0  # sigma of the Monte Carlo error, for the worst of all the numbers compared
STOPPED = "it stopped at max_samples"


@dataclass(frozen=True)
class Outcome:
    """Weighted draws and ln Z. `failure` says why they cannot be trusted, and is empty if they can."""

    draws: Draws
    log_evidence: float
    log_evidence_error: float
    failure: str


def sample_posterior(
    target: Target,
    effective_samples: float,
    rng: np.random.Generator,
    start: Array | None = None,
    most_draws: float = math.inf,
    report: Callable[[float], None] = lambda effective: None,
    rough: bool = False,
) -> Outcome:
    """Draw from `target` until the effective sample size is `effective_samples`, or `most_draws` have been made.

    `start` is one more point from which to climb. After each round, `report` is told the effective sample size so far.
    If `rough` draws will do, there is one replica. It stops if its draws are even, and soon gives up if they are not.
    """
    search, *streams = rng.spawn(2 if rough else 3)
    peaks = find_peaks(target, start, search)
    # A little more than half each, since the two may have unequal weights, and those are later rounded.
    proposal = first_proposal(target, peaks)
    replicas = [Replica(target, proposal, 0.53 * effective_samples, most_draws / 2, stream) for stream in streams]
    failure = f"the posterior has {MOST_PEAKS} peaks or more" if len(peaks) >= MOST_PEAKS else ""
    unsettled = "its draws stayed too uneven, or missed part of the posterior"
    while True:
        for replica in replicas:
            if not replica.settled:
                replica.advance()
        draws = [replica.draws for replica in replicas]
        report(sum(min(part.effective, effective_samples / 2) for part in draws))
        if all(replica.settled or (rough and replica.is_even) for replica in replicas):
            if rough or _agree(*draws):
                return _outcome(draws, failure)
            unsettled = "its two replicas did not agree"
            for one, other in (replicas, replicas[::-1]):
                one.learn_from(other)
        if any(replica.stopped for replica in replicas):
            return _outcome(draws, STOPPED)
        if failure or target.evaluations > (_MOST_ROUGH if rough else _MOST_COST * max(effective_samples, 1000)):
            return _outcome(draws, failure or unsettled)


def _agree(one: Draws, other: Draws) -> bool:
    """Whether two sets of draws agree on ln Z and on each mean and variance, within their Monte Carlo errors."""
    (mean, sigma), (other_mean, other_sigma) = one.moments, other.moments
    gaps = np.hstack(
        [(mean - other_mean) / sigma, 2 * np.log(sigma / other_sigma), one.log_evidence - other.log_evidence]
    )
    errors = np.hypot(*(np.hstack([*draws.errors, draws.log_evidence_error]) for draws in (one, other)))
    return bool((np.abs(gaps) < _AGREEMENT * errors).all())


def _outcome(parts: list[Draws], failure: str) -> Outcome:
    """Join the replicas' draws. Each counts by its effective sample size, however many draws it needed."""
    shares = np.array([part.effective for part in parts]) / sum(part.effective for part in parts)
    total = sum(map(len, parts))
    draws = Draws.joined(
        [
            replace(part, log_weights=part.log_weights + math.log(share * total / len(part)))
            for part, share in zip(parts, shares, strict=True)
        ]
    )
    error = math.hypot(*(share * part.log_evidence_error for part, share in zip(parts, shares, strict=True)))
    return Outcome(draws, draws.log_evidence, error, failure)
