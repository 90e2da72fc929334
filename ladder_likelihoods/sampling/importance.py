"""Adaptive importance sampling: the cheap way, where a proposal can be fitted well enough."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.moments import effective_sample_size
from ladder_likelihoods.sampling.climb import Position
from ladder_likelihoods.sampling.draws import Draws
from ladder_likelihoods.sampling.evidence import Evidence
from ladder_likelihoods.sampling.faint import FaintPeaks
from ladder_likelihoods.sampling.fitting import fit_posterior
from ladder_likelihoods.sampling.interpolation import interpolated
from ladder_likelihoods.sampling.probe import PROBE_CORRELATION, Probe, probe
from ladder_likelihoods.sampling.proposal import Proposal
from ladder_likelihoods.sampling.replicas import Estimate, agree, pooled
from ladder_likelihoods.sampling.ridges import ridge_points
from ladder_likelihoods.sampling.target import Evaluated, OutOfEvaluations, Target

# These decide what is accepted.
_REPLICA_SHARE = 0.52  # of the goal. It is over a half since the weights are later rounded
_SHORT_PROBE, _LONG_PROBE = (16, 22), (96, 30)  # walkers, and steps of each
_SHORT_PROBES = 2  # in a row, each from where the last one ended
_EASY = 0.1  # effective samples for each draw, over which a short probe may do
_EASY_ROUNDS = 4  # and the most rounds that such a posterior takes

# These only tune the cost.
_PILOTS, _PILOTS_PER_DIMENSION = (100, 400), 15  # the first draws from a new proposal: the fewest and the most
_FIRST_COST, _LATER_COST, _LAST_COST = 1.4, 3.0, 8.0  # draws for each effective sample, that a proposal may take
_SUNK_COST = 0.4  # a poor proposal is worth finishing with once that costs only this share of what has been spent
_WORSE = -0.4  # the gain of a refit, in ln q at a typical sample, under which it is undone
# Markov chains take over after three rounds with so few effective samples for each draw, or two in many dimensions.
_UNEVEN_PER_DIMENSION, _UNEVEN, _FEW_DIMENSIONS = 0.015, 0.22, 10
_ON_RIDGES = 16  # suspects
_MOST_EXTENSION = 20  # times the draws so far, past which no estimate of the need is believed
_MOST_ROUNDS = 24
_FITTED_ROUNDS, _FEWEST_TO_FIT = 4, 5  # the latter in effective samples
_PROBES_WEIGHT = 0.8  # in the fit of a proposal, over that of the draws
_PROBE_MEMORY, _LEAST_RECENCY = 0.5, 0.05  # the factor on a probe's weight for each later one, and a floor under it


class _Attempt(NamedTuple):
    """Draws from one proposal, their `probe` if they had one, whether they failed it, and the evaluations of both."""

    draws: Draws
    probe: Probe | None
    has_failed: bool
    cost: int

    @property
    def is_instructive(self) -> bool:
        """Whether it has enough points to fit."""
        return self.probe is not None or effective_sample_size(_capped(self.draws.weights)) > _FEWEST_TO_FIT

    @property
    def is_cheap(self) -> bool:
        """Whether no refit could save much. One is as likely to spoil a proposal that has passed its probe."""
        cost = _LATER_COST if self.probe else _FIRST_COST
        return not self.has_failed and len(self.draws) < cost * self.draws.effective


class ImportanceSampler:
    """Rounds of draws from a better and better `proposal`. The replicas are two rounds in a row.

    Their draws are always fresh: no proposal that gave them was fitted to them, which would bias their weights.

    Attributes:
        suspects: The places that the proposal explains least, worst first.
    """

    def __init__(
        self,
        target: Target,
        peaks: list[Position],
        faint: FaintPeaks,
        proposal: Proposal,
        goal: float,
        rng: np.random.Generator,
    ):
        """`goal` is the effective sample size to reach. The first suspects are points of the climbs to the `peaks`."""
        self._target, self._peaks, self._faint, self._rng = target, peaks, faint, rng
        self.proposal = faint.added_to(proposal)
        self._goal = _REPLICA_SHARE * goal  # of one round
        self.suspects = self._least_explained(Evaluated.joined(target.trail))
        self._rounds: list[_Attempt] = []
        self._may_refit, self._has_profiles = True, False

    def estimates(self) -> Iterator[Estimate]:
        """Better and better estimates, until one is settled, the replicas disagree, or the proposal stalls."""
        replicas: list[Estimate] = []
        while len(replicas) < 2:
            before, draws = self._target.evaluations, self._pilot_draws()
            # A hard posterior is probed first, since most of its proposals fail.
            if not self._is_hard(draws):
                draws = self._completed(draws)
            yield pooled([*replicas, _estimate(draws)])
            found = self._probe(draws)
            if found and found.passes(self._likely_size(draws)):
                draws = self._completed(draws)
            has_failed = found is not None and not found.passes(self._likely_size(draws))
            self._rounds.append(_Attempt(draws, found, has_failed, self._target.evaluations - before))
            if found and not has_failed and draws.effective >= self._goal:
                replicas.append(_estimate(draws))
                continue
            replicas = []
            yield _estimate(draws)
            if self._has_stalled:
                self._add_ridges_to_suspects(draws)
                return
        yield pooled(replicas, is_settled=agree(*replicas))

    def rough_estimate(self) -> Estimate:
        """One replica with no probe, from the first proposal or one refit. It is settled if it reaches its goal."""
        for _ in range(2):
            draws = self._completed(self._pilot_draws())
            self._rounds.append(_Attempt(draws, None, False, len(draws)))
            if draws.effective >= self._goal:
                break
        return _estimate(draws)._replace(is_settled=draws.effective >= self._goal)

    @property
    def _has_failed(self) -> bool:
        return any(each.has_failed for each in self._rounds)

    def _is_hard(self, draws: Draws) -> bool:
        """Whether the posterior has shown that it is far from the Gaussian of its peak."""
        return (
            _efficiency(draws) < _EASY
            or bool(draws.long_tailed.any())
            or sum(each.probe is None for each in self._rounds) >= _EASY_ROUNDS
            or self._has_failed
        )

    @property
    def _has_stalled(self) -> bool:
        """Whether more rounds are unlikely to give a proposal that is good enough."""
        draws = [each.draws for each in self._rounds]
        return (
            not self._may_refit
            or len(draws) >= _MOST_ROUNDS
            or (len(draws) >= 2 and all(map(_is_beyond_probes, draws[-2:])))
            or (len(draws) >= 3 and all(map(_is_uneven, draws[-3:])))
        )

    def _pilot_draws(self) -> Draws:
        """The first draws of a round, from a new fit unless the last was cheap, or they show that it was better."""
        size = int(np.clip(max(self._goal / 2, _PILOTS_PER_DIMENSION * self._target.dimensions), *_PILOTS))
        last, old = self._rounds[-1] if self._rounds else None, self.proposal
        if (
            not (last and self._may_refit)
            or last.is_cheap
            or not last.is_instructive
            or self._target.evaluations_left < 1
        ):
            return self._more_draws(None, size)
        self.proposal = self._refitted()
        draws = self._more_draws(None, size)
        # In many dimensions, a fit to a few draws can be far worse than the peak's own Gaussian.
        weights, inside = _capped(draws.weights), draws.weights > 0
        gains = self.proposal.log_density(draws.at.points[inside]) - old.log_density(draws.at.points[inside])
        # One that must cover what a probe found is expected to be somewhat worse elsewhere.
        is_usable = not _is_uneven(draws) if self._has_failed else _efficiency(draws) > _efficiency(last.draws) / 2
        if np.average(gains, weights=weights[inside]) > _WORSE or is_usable:
            return draws
        self.proposal, self._may_refit = old, False
        return self._more_draws(None, size)

    def _completed(self, draws: Draws) -> Draws:
        """The draws with more of their kind until they reach the goal, unless a better proposal would cost less."""
        cost = _LATER_COST if self._rounds else _FIRST_COST
        if not self._may_refit:
            cost = _LAST_COST
        affordable = cost * self._goal + _SUNK_COST * sum(each.cost for each in self._rounds)
        while (
            draws.effective < self._goal
            and self._likely_size(draws) < affordable
            and self._target.evaluations_left >= 1
        ):
            missing = len(draws) * (self._goal / draws.effective - 1)
            draws = self._more_draws(draws, round(np.clip(missing, 0.03 * len(draws) + 5, 0.3 * len(draws))))
        return draws

    def _more_draws(self, draws: Draws | None, size: int) -> Draws:
        """The draws with `size` new ones, repeated until at least one has a posterior above zero."""
        while True:
            if self._target.evaluations_left < 1:
                raise OutOfEvaluations
            at = self._target.at(self.proposal.draw(int(min(size, self._target.evaluations_left)), self._rng))
            new = Draws(at, self.proposal.log_weights(at))
            draws = Draws.joined([draws, new]) if draws else new
            if draws.log_weights.max() > -np.inf:
                return draws

    def _probe(self, draws: Draws) -> Probe | None:
        """A long probe of a hard posterior, or a short one of enough draws from an easy one. Otherwise None."""
        is_hard, is_complete = self._is_hard(draws), draws.effective >= self._goal
        if not is_complete and (not is_hard or _is_beyond_probes(draws)):
            return None
        if is_hard:
            self._add_ridges_to_suspects(draws)
        size, shape = self._likely_size(draws), _LONG_PROBE if is_hard else _SHORT_PROBE
        # Walkers that start far out may need more than one short probe to leave a place that holds no mass.
        for _ in range(1 if is_hard else _SHORT_PROBES):
            found = probe(
                self._target, self.proposal, draws, draws.log_mean_weight, size, self.suspects, shape, self._rng
            )
            self.suspects = found.ends
            if found.passes(size):
                break
        return found

    def _likely_size(self, draws: Draws) -> float:
        """How many such draws would reach the goal. One heavy draw spoils a few, but is diluted among many."""
        effective = math.sqrt(draws.effective * effective_sample_size(draws.weights))
        return len(draws) * float(np.clip(self._goal / effective, 1, _MOST_EXTENSION))

    def _add_ridges_to_suspects(self, draws: Draws) -> None:
        if not self._has_profiles:
            on_ridges = self._least_explained(ridge_points(self._target, self._peaks, draws))
            self.suspects = Evaluated.joined([on_ridges.take(slice(_ON_RIDGES)), self.suspects])
            self._has_profiles = True

    def _least_explained(self, at: Evaluated) -> Evaluated:
        at = at.take(at.log_densities > -np.inf)
        return at.take(np.argsort(-self.proposal.log_weights(at)))

    def _refitted(self) -> Proposal:
        """A proposal fitted to the latest draws and to every probe, so that no place once missed is lost again."""
        rounds = [each.draws for each in self._rounds[-_FITTED_ROUNDS:]]
        probes = [each.probe.points for each in reversed(self._rounds) if each.probe]
        if len(self._rounds) == 1 and not probes and len(self.proposal.fits[0].mixture.shares) == 1:
            rounds = [interpolated(rounds[0], self.proposal, self._target, self._rng)]
        points, weights = [draws.at.points for draws in rounds], list(map(_training_weights, rounds))
        ess = float(sum(map(np.sum, weights)))
        if probes:
            recency = np.repeat(_LEAST_RECENCY + _PROBE_MEMORY ** np.arange(len(probes)), list(map(len, probes)))
            probes_ess = len(recency) / PROBE_CORRELATION
            # Draws with a small effective sample size do not get their full share.
            weights.append(max(_PROBES_WEIGHT * ess, probes_ess / 3) * recency / recency.sum())
            points, ess = [*points, *probes], ess + probes_ess
        is_bent = self._faint.fit is None  # no polynomial straightens peaks that are scattered far and wide
        fit = fit_posterior(
            np.vstack(points), np.concatenate(weights), ess, self._target.flat, self._rng, is_bent=is_bent
        )
        return self._faint.added_to(Proposal.of(fit, *self.proposal.fits))


def _estimate(draws: Draws) -> Estimate:
    return Estimate(draws, Evidence.by_importance(draws))


def _efficiency(draws: Draws) -> float:
    """Kish's effective sample size for each draw."""
    return effective_sample_size(draws.weights) / len(draws)


def _capped_efficiency(draws: Draws) -> float:
    """The same, but for the few heaviest draws."""
    return effective_sample_size(_capped(draws.weights)) / len(draws)


def _is_uneven(draws: Draws) -> bool:
    """Whether the weights vary too much to learn from. In few dimensions, little is enough."""
    return _capped_efficiency(draws) < min(_UNEVEN_PER_DIMENSION * draws.at.points.shape[1], _UNEVEN)


def _is_beyond_probes(draws: Draws) -> bool:
    """Whether the draws are uneven in so many dimensions that what a probe finds would not mend the next fit."""
    return draws.at.points.shape[1] > _FEW_DIMENSIONS and _is_uneven(draws)


def _capped(weights: Array) -> Array:
    """The weights, with none so large that one draw could rule (Ionides 2008)."""
    return np.minimum(weights, weights.sum() / math.sqrt(len(weights)))


def _training_weights(draws: Draws) -> Array:
    """Weights that sum to their effective sample size, and favour the tails, on which errors rest."""
    weights = _capped(draws.weights * np.sqrt(1 + (draws.pulls(draws.at.values) ** 2).max(axis=1) ** 2 / 64))
    return weights * weights.sum() / (weights @ weights)
