"""Markov chains: the general way, for a posterior that no proposal fits well enough for importance sampling.

Where the proposal is good, their moves are independent draws. Where it is poor, they are local steps. The replicas are
two ensembles of walkers. Each one's proposal is fitted to the other, since a fit to its own steps would bias it.
"""

import math
from collections.abc import Generator, Iterator
from functools import partial
from itertools import chain

import numpy as np

from ladder_likelihoods.arrays import Array, Indices
from ladder_likelihoods.sampling.draws import Draws
from ladder_likelihoods.sampling.ensemble import WalkerEnsemble
from ladder_likelihoods.sampling.evidence import Evidence
from ladder_likelihoods.sampling.faint import FaintPeaks
from ladder_likelihoods.sampling.fitting import fit_posterior
from ladder_likelihoods.sampling.proposal import Proposal, TransportedMixture
from ladder_likelihoods.sampling.regression import fit_bent_gaussian, fit_gaussians
from ladder_likelihoods.sampling.replicas import Estimate, agree, pooled
from ladder_likelihoods.sampling.scouts import MOST_DIMENSIONS_SCOUTED, Scouts
from ladder_likelihoods.sampling.target import Evaluated, Target
from ladder_likelihoods.sampling.umbrella import LEAST_GOAL_IN_TAILS, Umbrella
from ladder_likelihoods.sampling.walkers import Tilt

# These decide what is accepted.
_BURN_IN, _FEWEST_BURNT = 0.3, 2  # the share of the steps, and the windows
_POWERS = (0.25, 0.3, 0.45, 0.7)  # of the likelihood, each for one window before the burn-in
_SAMPLES_PER_WALKER = 4  # at the least. A walker that never moved would count as one
_MARGIN = 1.01  # on the goal, since the weights are later rounded
_EVIDENCE_ERROR = 0.04  # of each replica

# These only tune the cost.
_FEW_WALKERS, _MANY_WALKERS, _LARGE_GOAL = 32, 64, 1000  # in each ensemble, and the goal from which there are many
_FIRST_STEPS, _GROWTH = 20, 1.25  # of the first window, and the factor on each later one
_REFIT = 1.35  # the factor by which the steps must have grown for a new fit
_SHORTEST_WINDOW = 0.08  # of all the steps so far
_ROWS_PER_SAMPLE, _FEWEST_ROWS = 0.75, 1200  # of a window, for each effective sample of the goal
_MOST_RARITY = 20
_SUSPECTS = 4  # walkers of each ensemble, that start where importance sampling failed, or where scouts ended
_FIRST_SCOUTING, _SCOUTING = 1500, 0.12  # evaluations; and before each later fit, as a share of those of a window
_TRAP = 3.0  # in ln(posterior / proposal), above that of most samples
_LATEST_SHARE = 0.25  # of a proposal, that is kept for the latest fit to the samples
_COVER_SHARE = 0.12  # for each of the scouts' fits
_MODES_SHARE = 0.1  # and for the Gaussians of the peaks if there are several
_FIT_OPTIMISM = 1.5  # a fit rests on second moments, which decorrelate sooner than means
_MOST_STACKED = 2000  # samples
_BRIDGE_DRAWS, _MOST_BRIDGE_COST = 250, 0.025  # in a batch, and in all as a share of the evaluations so far


class MarkovSampler:
    """Windows of steps, each with a better proposal than the last. All but the first few make up the estimate."""

    def __init__(self, proposal: Proposal, modes: TransportedMixture, draws: Draws, rng: np.random.Generator):
        """It goes on from importance sampling's last `proposal` and `draws`. `modes` covers each peak."""
        self._modes, self._steps, self._steps_at_refit = modes, 0, 0
        self._is_spread, self._umbrella = False, Umbrella.closed(draws.at.points.shape[1])
        self._scouts: Scouts | None = None
        self._faint = FaintPeaks(draws.at.points[:0])
        self._ensembles = [
            WalkerEnsemble(_first_walkers(draws, stream), _names(place, _FEW_WALKERS), proposal, stream)
            for place, stream in enumerate(rng.spawn(2))
        ]

    @property
    def proposal(self) -> Proposal:
        return self._ensembles[0].proposal

    def estimates(self, target: Target, goal: float, suspects: Evaluated, faint: FaintPeaks) -> Iterator[Estimate]:
        """Better and better estimates, which end only when one of `goal` effective samples is settled.

        A few walkers start from the first of the `suspects`. The others go on from any earlier, similar target.
        """
        count, self._faint = _MANY_WALKERS if goal >= _LARGE_GOAL else _FEW_WALKERS, faint
        self._place_walkers(target, suspects)
        if not self._is_spread:
            self._spread_out(target)
        if target.dimensions <= MOST_DIMENSIONS_SCOUTED:
            self._send_scouts(target, suspects)
        for place, ensemble in enumerate(self._ensembles):
            ensemble.at, ensemble.names = ensemble.at.take(np.arange(count) % _FEW_WALKERS), _names(place, count)
        goal = max(goal, 2 * count * _SAMPLES_PER_WALKER)
        while wider := (yield from self._under_umbrella(target, goal)):
            # The walkers need a new burn-in, and their proposals new fits.
            self._umbrella = wider
            self._steps = self._steps_at_refit = _FIRST_STEPS

    def rough_estimate(self, target: Target) -> Estimate:
        """One more short window, with no test. It counts as settled unless it is the first.

        The walkers spread out before the second, since only then is the target known to have lasted.
        """
        self._place_walkers(target, None)
        is_settled = bool(self._ensembles[0].windows)
        if is_settled and not self._is_spread:
            self._spread_out(target)
        self._add_windows(target, _FIRST_STEPS, _FEWEST_ROWS, self._umbrella)
        return pooled([Estimate(each.windows[-1]) for each in self._ensembles], is_settled)

    def _under_umbrella(self, target: Target, goal: float) -> Generator[Estimate, None, Umbrella | None]:
        """Estimates from new windows, until one is settled, or else shows that a wider umbrella pays. Returns that."""
        least_goal = LEAST_GOAL_IN_TAILS if self._umbrella.covered.any() else 0
        goal = _MARGIN * max(goal, least_goal)
        lengths, rows, rarity = [_FIRST_STEPS], max(_ROWS_PER_SAMPLE * goal, _FEWEST_ROWS), 1.0
        while True:
            self._add_windows(target, lengths[-1], rarity * rows, self._umbrella)
            used = _windows_after_burn_in(lengths)
            replicas = [Estimate(Draws.joined(each.windows[-used:])) for each in self._ensembles]
            estimate = pooled(replicas)._replace(least_goal=least_goal)
            yield estimate
            if wider := self._wider_umbrella(target, estimate.draws, goal):
                return wider
            if estimate.draws.effective >= goal and self._is_sound(estimate.draws, replicas, used):
                replicas = [_with_evidence(target, *each, used) for each in zip(replicas, self._ensembles, strict=True)]
                if agree(*replicas):
                    yield pooled(replicas, is_settled=True)
                    return None
            rarity = _rarity(estimate.draws)
            lengths.append(_next_length(lengths, used, goal / estimate.draws.effective))

    def _is_sound(self, draws: Draws, replicas: list[Estimate], windows: int) -> bool:
        """Whether the samples of the last few `windows` pass each test that costs no evaluations."""
        is_whole = self._scouts is None or self._scouts.are_followed_by(draws)
        return is_whole and agree(*replicas) and _is_steady([each.windows[-windows:] for each in self._ensembles])

    def _wider_umbrella(self, target: Target, draws: Draws, goal: float) -> Umbrella | None:
        """One for a new long tail, if there is any, and the samples are so far from enough that a new start pays."""
        wider = self._umbrella.widened(draws, target.values(self._faint.points))
        is_early = draws.effective < max(goal, LEAST_GOAL_IN_TAILS) / 2
        return wider if is_early and (wider.covered > self._umbrella.covered).any() else None

    def _place_walkers(self, target: Target, suspects: Evaluated | None) -> None:
        """Give each ensemble its few first walkers, where this target allows them."""
        self._scouts = None
        for place, ensemble in enumerate(self._ensembles):
            at = target.at(ensemble.at.points) if ensemble.windows else ensemble.at
            ensemble.at, ensemble.names = _led_by(suspects, place, at), _names(place, _FEW_WALKERS)
            ensemble.trials.clear()

    def _send_scouts(self, target: Target, suspects: Evaluated) -> None:
        """Start some walkers where the first scouts end.

        If the proposal misses such a place, they stay there, and no estimate is settled until it is covered.
        """
        self._scouts = Scouts(target, suspects, self._ensembles[0].rng)
        # A scout that never moved may still hold the ln p of an earlier target.
        ends = target.at(self._explore(self._scouts, _FIRST_SCOUTING).points[: 2 * _SUSPECTS])
        for place, ensemble in enumerate(self._ensembles):
            ensemble.at = _led_by(ends, place, ensemble.at)

    def _explore(self, scouts: Scouts, evaluations: float) -> Evaluated:
        latest = Draws.joined([each.windows[-1] for each in self._ensembles])
        trials = [trial for each in self._ensembles for trial in each.trials]
        return scouts.explore(self.proposal, latest, trials or [latest.at], evaluations)

    def _spread_out(self, target: Target) -> None:
        """Walk over tempered likelihoods, so that the walkers and the proposals start too wide and not too narrow.

        Chains that start too narrow leak slowly into the tails, and no test of their own steps shows it.
        """
        for ensemble in self._ensembles:
            ensemble.windows.clear()
        self._steps = self._steps_at_refit = 0
        for power in _POWERS:
            self._add_windows(target, _FIRST_STEPS, _FEWEST_ROWS, partial(_tempering, power))
        self._is_spread, self._steps_at_refit = True, 0

    def _add_windows(self, target: Target, steps: int, most_rows: float, tilt: Tilt) -> None:
        """So many more steps of each ensemble, over the tilted posterior. Any refit comes first."""
        is_due = self._steps > _REFIT * self._steps_at_refit
        if is_due:
            self._steps_at_refit = self._steps
        self._steps += steps
        regressions = self._regressions(target) if is_due else []
        if is_due and self._scouts:
            self._explore(self._scouts, _SCOUTING * steps * sum(len(each.names) for each in self._ensembles))
        for ensemble, other in zip(self._ensembles, self._ensembles[::-1], strict=True):
            if is_due:
                ensemble.proposal = self._refitted(target, ensemble, other, regressions)
            ensemble.walk(target, tilt, steps, most_rows)

    def _regressions(self, target: Target) -> list[TransportedMixture]:
        """Fits to the values of ln p. They hardly depend on where the walkers were, so both ensembles share them."""
        trials = list(chain.from_iterable(zip(*(each.trials for each in self._ensembles), strict=True)))
        if not trials:
            return []
        evaluated = Evaluated.joined(trials)
        samples = Draws.joined([window for each in self._ensembles for window in _later_half(each)]).at
        fits = (
            fit_gaussians(evaluated, samples, self._modes, target.flat),
            fit_bent_gaussian(evaluated, samples, target.flat),
        )
        return [fit for fit in fits if fit]

    def _refitted(
        self, target: Target, ensemble: WalkerEnsemble, other: WalkerEnsemble, regressions: list[TransportedMixture]
    ) -> Proposal:
        """The mixture of all fits, with a new one to the `other` ensemble, that best predicts this one's samples."""
        seen, rng = Draws.joined(_later_half(other)), ensemble.rng
        ess = _FIT_OPTIMISM * len(seen) / float(np.median(seen.correlation_lengths))
        points = np.vstack([seen.at.points, _trapped(ensemble)])
        latest = fit_posterior(points, np.ones(len(points)), ess, target.flat, rng)
        covers = self._scouts.covers(points, ess) if self._scouts else []
        fits = [latest, *covers, *ensemble.proposal.fits, *regressions]
        own = Draws.joined(_later_half(ensemble)).at.points
        # A Gaussian may predict most samples best, and yet cut off the ends of a curved ridge.
        proposal = Proposal.stacked(fits, rng.permutation(own)[:_MOST_STACKED], rng).including(latest, _LATEST_SHARE)
        for cover in covers:
            proposal = proposal.including(cover, _COVER_SHARE)
        proposal = self._faint.added_to(proposal)
        return proposal.including(self._modes, _MODES_SHARE) if len(self._modes.mixture.shares) > 1 else proposal


def _names(place: int, count: int) -> Indices:
    return place * _MANY_WALKERS + np.arange(count)


def _led_by(suspects: Evaluated | None, place: int, walkers: Evaluated) -> Evaluated:
    """The first walkers of the ensemble in this place: its few of the `suspects`, and then those of its own."""
    if suspects:
        walkers = Evaluated.joined([suspects.take(slice(place, 2 * _SUSPECTS, 2)), walkers])
    return walkers.take(np.resize(np.flatnonzero(walkers.log_densities > -np.inf), _FEW_WALKERS))


def _windows_after_burn_in(lengths: list[int]) -> int:
    """How many of the last windows count, out of those with these numbers of steps. The very last always does."""
    burnt = int(np.searchsorted(np.cumsum(lengths), _BURN_IN * sum(lengths), side="right"))
    return max(len(lengths) - max(burnt, _FEWEST_BURNT), 1)


def _next_length(lengths: list[int], used: int, factor: float) -> int:
    """The steps of the next window, if the last few that are `used` must grow by this factor to reach the goal."""
    missing, longest = sum(lengths[-used:]) * (factor - 1), _GROWTH * max(lengths)
    return round(np.clip(missing, _SHORTEST_WINDOW * sum(lengths), longest) if missing > 0 else longest)


def _later_half(ensemble: WalkerEnsemble) -> list[Draws]:
    return ensemble.windows[len(ensemble.windows) // 2 :]


def _trapped(ensemble: WalkerEnsemble) -> Array:
    """The last window's points of any walker that stayed throughout where the proposal hardly reaches.

    It cannot jump out until a fit covers that place, and the other ensemble may never go there.
    """
    window = ensemble.windows[-1]
    assert window.walkers is not None
    log_ratios = ensemble.proposal.log_weights(window.at)
    is_explained = log_ratios < np.quantile(log_ratios, 0.75) + _TRAP
    return window.at.points[~np.isin(window.walkers, window.walkers[is_explained])]


def _first_walkers(draws: Draws, rng: np.random.Generator) -> Evaluated:
    """Draws that are chosen by their weights, which are capped so that many can be."""
    chances = np.minimum(
        draws.weights, np.sort(draws.weights)[-min(_FEW_WALKERS, int(np.count_nonzero(draws.weights)))]
    )
    return draws.at.take(rng.choice(len(draws), _FEW_WALKERS, p=chances / chances.sum()))


def _tempering(power: float, at: Evaluated) -> Array:
    """ln of the factor that raises the likelihood to this power."""
    return (power - 1) * np.where(at.log_densities > -np.inf, at.rows[:, 0], 0)


def _rarity(draws: Draws) -> float:
    """How many independent samples of this posterior are worth one of a Gaussian. A long tail makes it large.

    So many times more rows must be kept, or their thinning would cap the effective sample size.
    """
    return float(np.clip(len(draws) / Draws(draws.at, draws.log_weights).effective, 1, _MOST_RARITY))


def _is_steady(kept: list[list[Draws]]) -> bool:
    """Whether the earlier windows of the ensembles agree with their later ones."""
    middle = (len(kept[0]) + 1) // 2
    early, late = ([window for each in kept for window in each[part]] for part in (slice(middle), slice(middle, None)))
    return bool(late) and agree(Estimate(Draws.joined(early)), Estimate(Draws.joined(late)))


def _with_evidence(target: Target, replica: Estimate, ensemble: WalkerEnsemble, windows: int) -> Estimate:
    """The replica, which has the ensemble's last few `windows`, with ln Z.

    The last proposal was fitted to these very samples, which lowers ln Z in many dimensions. The first was not, but it
    fits worse. So ln Z is the mean of what the two give, and half of their difference is added to its error.
    """
    first, last = (_bridged(target, replica.draws, ensemble.proposals[place], ensemble.rng) for place in (-windows, -1))
    error = math.hypot(first.error, last.error, first.log - last.log) / 2
    return replica._replace(evidence=Evidence((first.log + last.log) / 2, error))


def _bridged(target: Target, samples: Draws, proposal: Proposal, rng: np.random.Generator) -> Evidence:
    """ln Z, by a bridge from the samples to new draws from a proposal."""
    at_chains, at_draws = proposal.log_weights(samples.at), np.empty(0)
    while True:
        at_draws = np.append(at_draws, proposal.log_weights(target.at(proposal.draw(_BRIDGE_DRAWS, rng))))
        evidence = Evidence.by_bridge(samples, at_chains, at_draws)
        if evidence.error < _EVIDENCE_ERROR or len(at_draws) > _MOST_BRIDGE_COST * target.evaluations:
            return evidence
