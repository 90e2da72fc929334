"""One independent attempt at a posterior: draws from a proposal, their test by Markov probes, and a better proposal."""

import math
from typing import NamedTuple

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.moments import effective_sample_size
from ladder_likelihoods.sampling.fitting import fit_posterior
from ladder_likelihoods.sampling.interpolation import interpolated
from ladder_likelihoods.sampling.proposal import Proposal
from ladder_likelihoods.sampling.target import Draws, Target

# A region is missed if one draw there would carry this share of all the weight, or four times that of a variance.
_HEAVY = 0.02
# Such regions may hold this share of any parameter's variance.
_MOST_MISSED = 0.02
_STRICTER = math.log(4)
# Walkers leak slowly along a ridge, so its mass would be found too small. Those this far past the limit, in ln(weight),
# are lost, and only this share of them may be.
_LOST, _MOST_LOST = 1.5, 0.015
_EASY, _EVEN = 0.1, 0.6  # effective samples for each draw
_SHORT_PROBE, _LONG_PROBE = (16, 22), (96, 30)  # walkers, and steps of each
_ROUNDS_FOR_A_PROBE = 4  # each so many rounds add one to the probes that a replica must pass
_PROBES_WEIGHT = 0.8  # in the fit of a proposal, over that of the draws
_PROBE_CORRELATION = 14  # steps for each independent point


class Probe(NamedTuple):
    """A Markov probe: where its walkers went, and whether they found nothing that the draws had missed.

    `lost` is the share of their steps that lay far past the limit on importance weights.
    """

    points: Array
    found_nothing: bool
    lost: float


class Replica:
    """One run of adaptive importance sampling, which has `settled` once its draws have passed a Markov probe.

    `draws` are always fresh: no proposal was fitted to them. Weights on the points of its fit would be biased.
    """

    draws: Draws

    def __init__(self, target: Target, proposal: Proposal, goal: float, most_draws: float, rng: np.random.Generator):
        """`goal` is the effective sample size to reach. It has `stopped` once it has made `most_draws` in all."""
        self._target, self._proposal, self._goal, self._rng = target, proposal, goal, rng
        self._most_draws = most_draws
        self._earlier: list[Draws] = []
        self._probes: list[Array] = []
        # The first walkers to be kept are the points of the climbs that the proposal explains least.
        points, log_densities = map(np.concatenate, zip(*target.trail, strict=True))
        unexplained = np.argsort(proposal.log_density(points) - log_densities)
        self._walkers = points[unexplained[np.isfinite(log_densities[unexplained])]]
        self._spent = self._drawn = 0
        self.settled = self.stopped = False
        self._promising, self._hard, self._rounds = True, False, 0

    def advance(self) -> None:
        """Refit, draw and probe once. It settles if the draws reach the goal, and a probe then finds nothing new."""
        before, proposal = self._target.evaluations, self._proposal
        first = self.draws if self._rounds == 1 and not self._hard else None
        if first and len(self._proposal.fits[0].mixture.shares) == 1:
            self._earlier = [interpolated(self.draws, self._proposal, self._target, self._rng)]
        if self._rounds:
            self._refit()
        self.draws = self._draw(max(100, min(round(self._goal / 2), 400)) * (1 + 2 * self._hard))
        # In many dimensions, a fit to a few draws can be far worse than the peak's own Gaussian.
        if first and _efficiency(self.draws) < _efficiency(first) / 2 and not self.stopped:
            self._proposal, self.draws = proposal, first
        # A poor proposal is worth finishing with only once improving it has cost as much.
        affordable = (3 * self._goal + 0.8 * self._spent) * self._promising if self._rounds else 1.4 * self._goal
        while not self.stopped and len(self.draws) < (needed := len(self.draws) * self._goal / self.draws.effective):
            # One heavy draw in a tail spoils a small sample, and is diluted in a large one.
            soonest = len(self.draws) * self._goal * (self.draws.weights @ self.draws.weights)
            if max(math.sqrt(needed * soonest), len(self.draws)) > affordable:
                break
            more = np.clip(needed - len(self.draws), 0.03 * len(self.draws) + 5, 0.3 * len(self.draws))
            self.draws = Draws.joined([self.draws, self._draw(round(more))])
        complete = self.draws.effective >= self._goal
        self._rounds += 1
        self._earlier = [*self._earlier[-2:], self.draws]
        # A posterior that its peak describes well needs only a short probe, and only of its last draws.
        uneven = _efficiency(self.draws) < _EASY
        self._hard = self._hard or uneven or bool(self.draws.long_tailed.any()) or self._rounds > 3
        if complete or (self._hard and not self.stopped):
            probe = self._probe(*(_LONG_PROBE if self._hard else _SHORT_PROBE))
            # After many failures, one probe may pass by luck.
            for _ in range(complete * (self._rounds // _ROUNDS_FOR_A_PROBE)):
                if not probe.found_nothing:
                    break
                probe = self._probe(*_LONG_PROBE)
            self._probes.append(probe.points)
            self._hard = self._hard or not probe.found_nothing
            self.settled, self._promising = complete and probe.found_nothing, probe.lost < 2 * _MOST_LOST
        self._spent += self._target.evaluations - before

    @property
    def is_even(self) -> bool:
        """Whether the draws reach the goal with nearly equal weights, which proves nothing of the tails."""
        return self.draws.effective >= self._goal and _efficiency(self.draws) > _EVEN

    def learn_from(self, other: "Replica") -> None:
        """Unsettle this replica after the two have disagreed, and add the other's draws to its next fit."""
        self._earlier.insert(0, other.draws)
        self._probes.append(other.draws.points[self._rng.choice(len(other.draws), 500, p=other.draws.weights)])
        self.settled, self._hard = False, True

    def _draw(self, size: int) -> Draws:
        """`size` new draws from the proposal, repeated until at least one has a posterior above zero."""
        points = self._proposal.draw(size, self._rng)[: max(1, int(min(size, self._most_draws - self._drawn)))]
        log_density, values, rows = self._target.at(points)
        self._drawn += len(points)
        self.stopped = self._drawn + 1 > self._most_draws
        draws = Draws(points, values, rows, log_density - self._proposal.log_density(points))
        return draws if np.isfinite(log_density).any() else Draws.joined([draws, self._draw(size)])

    def _probe(self, count: int, steps: int) -> Probe:
        """Run a Markov probe of `count` Metropolis walkers, for `steps` each.

        They sample the posterior times its importance weight, up to a cap, so they seek what the draws miss.
        Even weights prove nothing, since a thin tail that no draw has reached leaves no trace in them.
        """
        draws, rng = self.draws, self._rng
        # As many draws as this proposal would need in the end.
        heavy = math.log(max(_HEAVY * len(draws) * np.clip(self._goal / draws.effective, 1, 20), 10))

        def visit(points: Array) -> Array:
            log_density, values, _ = self._target.at(points)
            return described(log_density, log_density - self._proposal.log_density(points), values)

        def described(log_density: Array, log_weights: Array, values: Array) -> Array:
            log_weights, squares = log_weights - draws.log_evidence, draws.pulls(values) ** 2
            farthest = np.maximum(squares.max(axis=1) / 4, 1)
            influence = log_weights + np.log(farthest)
            attraction = influence.clip(0, heavy) + np.log(np.minimum(farthest, 10))
            return np.column_stack([log_density, influence, attraction, squares])

        chances = draws.weights * np.exp(described(draws.log_weights, draws.log_weights, draws.values)[:, 2])
        # A ridge is cut short at its far end, so scouts start evenly over the decades of the tails' probability.
        order = np.argsort(-np.abs(draws.pulls(draws.values)).max(axis=1))
        rarity = draws.weights[order] / (np.cumsum(draws.weights[order]) + 3e-4)
        scouts, kept = order[rng.choice(len(draws), count // 3, p=rarity / rarity.sum())], self._walkers[: count // 4]
        others = rng.choice(len(draws), count - len(kept) - len(scouts), p=chances / chances.sum())
        points = np.vstack([draws.points[others], draws.points[scouts], kept])
        state, path = visit(points), []
        for _ in range(steps):
            trials, hastings = self._proposal.move(points, rng)
            trial = visit(trials)
            moved = (trial[:, 0] + trial[:, 2] + hastings + rng.exponential(size=count) > state[:, 0] + state[:, 2])[
                :, None
            ]
            points, state = np.where(moved, trials, points), np.where(moved, trial, state)
            path.append((points, state))
        self._walkers = points[np.argsort(-state[:, 1])]
        points, state = (np.concatenate(part) for part in zip(*path[steps // 3 :], strict=True))
        masses = np.exp(-state[:, 2])
        # Where a parameter has long tails, its variance is easily found too small, so the test is stricter there.
        shares = np.maximum(state[:, 3:], 1) * masses[:, None] / masses.sum()
        missed = (shares * (state[:, 1:2] > heavy - _STRICTER * draws.long_tailed)).sum(axis=0)
        lost = float(np.mean(state[:, 1] > heavy + _LOST))
        return Probe(points, bool(missed.max() < _MOST_MISSED and lost < _MOST_LOST), lost)

    def _refit(self) -> None:
        """Fit the proposal to the latest draws and to every probe, so that no place once missed is lost again."""
        weights = []
        for draws in self._earlier:
            # Errors rest on the tails, so those get more than their share. No one draw may rule (Ionides 2008).
            wanted = draws.weights * np.sqrt(1 + (draws.pulls(draws.values) ** 2).max(axis=1) ** 2 / 64)
            capped = np.minimum(wanted, wanted.sum() / math.sqrt(len(draws)))
            weights.append(capped * capped.sum() / (capped @ capped))
        points, ess = [draws.points for draws in self._earlier], float(sum(map(np.sum, weights)))
        if self._probes:
            recency = np.concatenate(
                [np.full(len(probe), 0.05 + 0.4**age) for age, probe in enumerate(self._probes[::-1])]
            )
            probes_ess = len(recency) / _PROBE_CORRELATION
            # Draws with a small effective sample size do not get their full share.
            weights.append(max(_PROBES_WEIGHT * ess, probes_ess / 3) * recency / recency.sum())
            points, ess = [*points, *self._probes[::-1]], ess + probes_ess
        fitted = fit_posterior(np.vstack(points), np.concatenate(weights), ess, self._target.flat, self._rng)
        self._proposal = self._proposal.updated(fitted)


def _efficiency(draws: Draws) -> float:
    """Kish's effective sample size for each draw."""
    return effective_sample_size(draws.weights) / len(draws)
