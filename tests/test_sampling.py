"""The sampler's numerics, on posteriors with exact answers. A case fails if the sampler gives up."""

import numpy as np
import oscillation
import pytest
import wave_packet
from scipy import special, stats

from ladder_likelihoods.sampling.adaptive import Failure, sample_posterior
from ladder_likelihoods.sampling.draws import Draws
from ladder_likelihoods.sampling.evidence import Evidence
from ladder_likelihoods.sampling.fitting import fit_posterior
from ladder_likelihoods.sampling.laplace import laplace_fit
from ladder_likelihoods.sampling.markov import MarkovSampler
from ladder_likelihoods.sampling.mixture import Move
from ladder_likelihoods.sampling.proposal import Proposal
from ladder_likelihoods.sampling.regression import fit_bent_gaussian
from ladder_likelihoods.sampling.scouts import Scouts
from ladder_likelihoods.sampling.search import PeakSearch
from ladder_likelihoods.sampling.target import Evaluated, is_inside, log_prior
from ladder_likelihoods.sampling.umbrella import Umbrella
from ladder_likelihoods.validation.hard_cases import CASES, HardCase, correlated, log_normal, second_mode, skewed
from ladder_likelihoods.validation.held_out_cases import HELD_OUT
from ladder_likelihoods.validation.sampler import exact_answer, hard_case, summary, target_of, worst_errors


def assert_right(case, seed, most_evaluations):
    found, exact = hard_case(case, seed), exact_answer(case)
    assert not found["problem"] and found["evaluations"] < most_evaluations
    assert (worst_errors(found["summary"], exact["summary"]) < (0.1, 0.07, 0.25)).all()
    log_evidence, error = found["evidence"]
    assert log_evidence == pytest.approx(exact["log_evidence"], abs=min(0.1, 0.005 + 3 * error))


def box(log_density, size):
    return target_of(HardCase(log_density, [-10] * size, [10] * size, None))


@pytest.mark.parametrize(
    ("name", "most_evaluations"),
    [
        ("curved ridge", 38_000),
        ("curved ridge, 10 times thinner, in 8 dimensions", 50_000),
        ("funnel", 66_000),
        ("peak in a corner of the prior", 10_000),
        ("peak against a wall, in 8 dimensions", 17_000),
        ("faint curved tail", 70_000),
        ("two modes in 8 dimensions", 6600),
        ("30 correlated dimensions", 21_000),
        pytest.param("39 dimensions, with six amplitudes near zero", 60_000, marks=pytest.mark.long),
        ("a tenth in a mode apart in 1 of 27 dimensions", 30_000),
        ("a narrower mode apart in 2 of 30 dimensions", 30_000),
        ("two rings", 60_000),
    ],
)
def test_a_hard_case_has_its_exact_answer(name, most_evaluations):
    assert_right(CASES[name], 0, most_evaluations)


@pytest.mark.long
def test_markov_chains_weigh_two_skewed_modes():
    assert_right(second_mode(2, 0.3, skewed(14, shape=3)), 0, 100_000)


@pytest.mark.parametrize("apart", [1, 2, 3])
@pytest.mark.parametrize("seed", range(3))
def test_the_search_finds_a_mode_that_differs_in_a_few_of_30_parameters(apart, seed):
    rng, search = np.random.default_rng(seed), PeakSearch(target_of(second_mode(apart, 0.1, correlated(30 - apart))))
    search.climb_from(np.where(np.arange(30) < apart, special.ndtri(0.3), 0)[None], rng)
    search.look_for_modes(rng.spawn(2))
    assert sorted(special.ndtr(mode.point[0]) for mode in search.modes) == pytest.approx([0.3, 0.7], abs=0.005)


@pytest.mark.parametrize("seed", range(3))
def test_a_search_that_starts_at_a_faint_peak_of_a_ridge_still_finds_the_other_mode(seed):
    rng, search = np.random.default_rng(seed), PeakSearch(wave_packet.target())
    search.climb_from(wave_packet.coordinates(0.21, 0.26, 1.05)[None], rng)
    assert search.target.parameters(search.peaks[0].point[None])[0, 2] == pytest.approx(1.2, abs=0.25)
    search.look_for_modes(rng.spawn(2))
    phases = search.target.parameters(np.array([peak.point for peak in search.peaks]))[:, 2]
    assert phases.min() < 0.7 and phases.max() > 2.2


@pytest.mark.long
@pytest.mark.parametrize("seed", range(3))
def test_thin_curved_modes_of_a_wave_packet_have_their_exact_weights(seed):
    outcome, (exact, log_evidence) = (
        sample_posterior(wave_packet.target(), 2000, np.random.default_rng(seed)),
        wave_packet.exact(),
    )
    found = summary(outcome.draws.at.values[:, :3], outcome.draws.weights)
    assert outcome.failure is None and (worst_errors(found, exact) < (0.1, 0.07, 0.25)).all()
    assert outcome.evidence.log == pytest.approx(log_evidence, abs=0.1)


def test_two_modes_that_are_together_as_wide_as_the_prior_are_fitted_as_two():
    rng = np.random.default_rng(0)
    points = rng.normal(0, (0.1, 0.2), (4000, 2)) + np.outer(rng.choice([-1, 1], 4000), (0, 1))
    fit = fit_posterior(points, np.ones(4000), 4000, np.zeros(2, bool), rng)
    exact = log_normal(np.abs(points), (0, 1), np.array([0.1, 0.2])) - np.log(2)
    assert np.mean(exact - fit.log_density(points)) < 0.25  # one Gaussian loses 0.94


@pytest.mark.parametrize("share", [0, 0.02])
def test_scouts_find_a_tail_that_the_samples_have_missed_and_their_fits_cover_it(share):
    """The tail lies 6 sigma out, where a few trials have been. The samples and the proposal know only of the bulk."""
    rng, far = np.random.default_rng(0), np.array([6.0, 3, 0, 0])
    target = box(lambda p: np.log((1 - share) * np.exp(log_normal(p, 0, 1)) + share * np.exp(log_normal(p, far, 1))), 4)
    bulk, tail = (target.at(special.ndtri(rng.normal(mean, 1, (2000, 4)).clip(-9, 9) / 20 + 0.5)) for mean in (0, far))
    samples = Draws(bulk, np.zeros(2000))
    narrow = Proposal.of(fit_posterior(bulk.points, np.ones(2000), 2000, target.flat, rng))
    scouts = Scouts(target, bulk.take(slice(8)), rng)
    scouts.explore(narrow, samples, [bulk, tail.take(slice(30))], 1500)
    assert scouts.are_followed_by(samples) == (share == 0)
    if share:
        assert scouts.are_followed_by(Draws(Evaluated.joined([bulk, tail.take(slice(400))]), np.zeros(2400)))
        for cover in scouts.covers(bulk.points, 500):
            assert np.median(cover.log_density(tail.points) - narrow.log_density(tail.points)) > 2


def markov_estimates(target, starts, rng):
    """For a goal of 500, about the peaks above the starts, with no importance sampling first."""
    search = PeakSearch(target)
    search.climb_from(starts, rng)
    proposal = Proposal.of(modes := laplace_fit(target, search.peaks))
    at = target.at(proposal.draw(400, rng))
    chains = MarkovSampler(proposal, modes, Draws(at, proposal.log_weights(at)), rng)
    return chains.estimates(target, 500, at.take(slice(8)), search.faint_peaks)


def test_chains_are_drawn_into_a_long_tail_and_give_it_its_true_weight():
    """One sample in 25 has a first parameter from a wide Gaussian far below the rest, as DES's alignment does."""
    rng, shares, tail = np.random.default_rng(0), np.array([0.96, 0.04]), stats.norm(-3, 1.2)
    bulk = stats.norm(0, 0.5)

    def log_density(p):
        return np.log(shares @ [bulk.pdf(p[:, 0]), tail.pdf(p[:, 0])]) + log_normal(p[:, 1:], 0, 1)

    *_, last = markov_estimates(box(log_density, 3), np.zeros((1, 3)), rng)
    values, weights = last.draws.at.values[:, 0], last.draws.weights
    assert last.is_settled and last.draws.effective >= 2000
    assert weights @ (values < -2) == pytest.approx(shares[1] * tail.cdf(-2), rel=0.15) and np.mean(values < -2) > 0.1
    assert last.draws.moments[1][0] == pytest.approx(np.sqrt(shares @ [0.25, 9 + 1.44] - 0.12**2), rel=0.04)
    assert last.evidence.log == pytest.approx(-3 * np.log(20), abs=0.1)


@pytest.mark.parametrize("periodic", [False, True])
def test_the_noise_peaks_of_an_oscillation_add_to_the_error_of_its_frequency(periodic):
    """Without them it would be 0.54."""
    target, (means, errors) = oscillation.target(periodic), oscillation.exact()
    outcome = sample_posterior(target, 2000, np.random.default_rng(10))
    assert errors[1] == pytest.approx(0.96, abs=0.01)
    assert outcome.failure is None and outcome.adaptation.modes == 1 and target.evaluations < 120_000
    assert (np.abs(outcome.draws.moments[0][:2] - means) < 0.1 * errors).all()
    assert outcome.draws.moments[1][:2] == pytest.approx(errors, rel=0.07)


def test_an_umbrella_covers_only_the_parameters_in_which_a_faint_peak_is_far_out():
    values = np.random.default_rng(0).standard_normal((2000, 3))
    samples = Draws(Evaluated(values, log_prior(values), values, values), np.zeros(2000))
    assert not Umbrella.closed(3).widened(samples, np.empty((0, 3))).covered.any()
    assert Umbrella.closed(3).widened(samples, np.array([[1, -40, 3]])).covered.tolist() == [False, True, False]


@pytest.mark.long
def test_chains_in_too_many_dimensions_for_scouts_weigh_a_faint_peak_that_is_far_out():
    """It holds 2 parts in 10^5, at 200 sigma."""
    share, centres = 2e-5, np.outer([-5, 5], np.arange(22) == 0)
    target = box(
        lambda p: np.logaddexp(log_normal(p, centres[0], 0.05), log_normal(p, centres[1], 0.05) + np.log(share)), 22
    )
    *_, last = markov_estimates(target, special.ndtri(centres / 20 + 0.5), np.random.default_rng(0))
    assert last.is_settled
    assert last.draws.moments[1][0] == pytest.approx(np.sqrt(0.05**2 + share * 10**2), rel=0.07)


def test_chains_give_their_last_samples_before_they_spend_more_on_the_evidence():
    """So a cap that falls in between loses no sample."""
    target = box(lambda p: log_normal(p, 0, 1), 2)
    *_, (before, cost), (last, _) = (
        (each, target.evaluations) for each in markov_estimates(target, np.zeros((1, 2)), np.random.default_rng(0))
    )
    assert np.array_equal(before.draws.at.points, last.draws.at.points) and cost < target.evaluations
    assert last.is_settled and not before.is_settled


def test_only_a_maximum_that_rivals_the_peak_makes_the_search_longer():
    def evaluations(depth):
        target = box(lambda p: np.logaddexp(log_normal(p, -5, 0.2), log_normal(p, 5, 0.2) - depth), 2)
        rng, search = np.random.default_rng(0), PeakSearch(target)
        search.climb_from(np.full((1, 2), -0.6), rng)
        search.look_for_modes(rng.spawn(2))
        assert len(search.peaks) == 1
        return target.evaluations

    assert evaluations(depth=20) > 1.5 * evaluations(depth=500)


def test_negligible_peaks_do_not_count_towards_giving_up():
    """Ripples give a peak every 0.3 in each coordinate. All but the one at the origin are under e^-25 of it."""
    target = box(lambda p: np.logaddexp(log_normal(p, 0, 0.5), -35 + 5 * np.cos(20 * p).sum(axis=1) / 2), 2)
    outcome = sample_posterior(target, 2000, np.random.default_rng(0))
    assert outcome.failure is None
    assert outcome.draws.moments[1] == pytest.approx([0.5, 0.5], rel=0.07)


def test_replicas_that_disagree_are_not_averaged():
    """The posterior moves by 0.4 sigma once the first replica has its draws. Each alone looks sound."""
    reports = []
    target = box(lambda points: log_normal(points, 0.4 * bool(reports), 1), 2)
    outcome = sample_posterior(target, 2000, np.random.default_rng(0), report=reports.append)
    assert outcome.failure is None and outcome.draws.walkers is not None
    assert outcome.draws.moments[0] == pytest.approx([0.4, 0.4], abs=0.08)


def test_a_cap_just_after_a_round_keeps_the_draws_of_that_round():
    def sampled(cap, report=lambda effective: None):
        target.evaluations, target.most_evaluations = 0, cap
        target.trail.clear()
        return sample_posterior(target, 600, np.random.default_rng(0), report=report)

    target, reports = box(lambda points: log_normal(points, 0, 1), 2), []
    sampled(np.inf, lambda effective: reports.append((target.evaluations, effective)))
    (_, first), (second_ends, _) = reports[:2]
    for cap in np.linspace(reports[0][0], second_ends, 12).round():
        outcome = sampled(cap)
        assert outcome.failure is Failure.STOPPED and outcome.draws.effective >= 0.99 * first


def test_a_posterior_that_never_stops_drifting_is_given_up(monkeypatch):
    monkeypatch.setattr("ladder_likelihoods.sampling.adaptive._PATIENCE", 100)
    target = target_of(HardCase(lambda points: log_normal(points, target.evaluations / 700, 1), [-10], [2000], None))
    assert sample_posterior(target, 500, np.random.default_rng(0)).failure in (Failure.NOT_MIXED, Failure.DISAGREED)


@pytest.mark.long
def test_a_similar_posterior_is_solved_sooner_from_an_earlier_outcome():
    case, rng = skewed(20, shape=3), np.random.default_rng(0)
    first = target_of(case)
    earlier = sample_posterior(first, 500, rng)
    second = target_of(case._replace(log_density=lambda points: case.log_density(points - 0.02)))
    chains = earlier.adaptation.chains
    outcome = sample_posterior(second, 500, rng, earlier=earlier)
    assert outcome.failure is None and chains is not None and outcome.adaptation.chains is chains
    assert second.evaluations < first.evaluations
    mean, sigma = exact_answer(case)["summary"][:2]
    assert np.abs((outcome.draws.moments[0] - 0.02 - mean) / sigma).max() < 0.15


@pytest.fixture(scope="module")
def proposal():
    rng, flat = np.random.default_rng(0), np.array([True, True, False])
    x = 0.3 * rng.standard_normal(4000)
    points = np.column_stack([x, x**2 + 0.1 * rng.standard_normal(4000), np.exp(x) * rng.standard_normal(4000) / 3])
    fit = fit_posterior(points, np.ones(4000), 4000, flat, rng)
    assert fit.transport.rules and fit.transport.unwarped.any()
    return Proposal.of(fit)


def narrow_normal(points):
    return log_prior(points / 0.2) - 3 * np.log(0.2)


def test_a_fitted_proposal_has_the_density_of_its_draws(proposal):
    drawn = proposal.draw(200_000, np.random.default_rng(0))
    inside = drawn[is_inside(drawn)]
    assert np.exp(narrow_normal(inside) - proposal.log_density(inside)).sum() / len(drawn) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("kind", Move)
def test_each_move_keeps_a_target(proposal, kind):
    rng = np.random.default_rng(0)
    walkers = 0.2 * rng.standard_normal((5000, 3))
    for _ in range(30):
        trials, hastings = proposal.move(walkers, kind, rng.uniform(size=5000), rng)
        moved = narrow_normal(trials) - narrow_normal(walkers) + hastings > -rng.exponential(size=5000)
        walkers[moved] = trials[moved]
    assert moved.mean() > 0.15
    assert min(stats.kstest(column / 0.2, "norm").pvalue for column in walkers.T) > 1e-3


def autoregressive_chains(rng, correlation, walkers=200, steps=500):
    values = [rng.standard_normal(walkers)]
    for _ in range(steps - 1):
        values.append(correlation * values[-1] + np.sqrt(1 - correlation**2) * rng.standard_normal(walkers))
    column = np.concatenate(values)[:, None]
    at = Evaluated(column, log_prior(column), column, column)
    return Draws(at, np.zeros(len(column)), np.tile(np.arange(walkers), steps))


def test_the_effective_sample_size_of_chains_is_that_of_their_autocorrelation():
    chains = autoregressive_chains(np.random.default_rng(0), 0.9)
    assert chains.effective == pytest.approx(len(chains) * (1 - 0.9) / (1 + 0.9), rel=0.25)


def test_the_bridge_gives_the_evidence_and_an_honest_error():
    rng, wide, pulls = np.random.default_rng(0), stats.norm(1, 2), []
    for _ in range(40):
        chains = autoregressive_chains(rng, 0.8, walkers=50, steps=60)
        ratios = [3 + stats.norm.logpdf(x) - wide.logpdf(x) for x in (chains.at.values[:, 0], wide.rvs(500, rng))]
        evidence = Evidence.by_bridge(chains, *ratios)
        pulls.append((evidence.log - 3) / evidence.error)
    assert abs(np.mean(pulls)) < 0.5 and 0.7 < np.std(pulls) < 1.35


def test_least_squares_learn_how_one_parameter_bends_all_the_others():
    """They lean on the square of the last. No plain Gaussian is within 0.41, in Kullback-Leibler divergence."""

    def log_density(p):
        return log_normal(p[:, -1:], 0, 1) + log_normal(p[:, :-1], 0.15 * p[:, -1:] ** 2, 1)

    values = np.random.default_rng(0).standard_normal((6000, 30))
    values[:, :-1] += 0.15 * values[:, -1:] ** 2
    target = target_of(HardCase(log_density, [-30] * 30, [30] * 30, None))
    at = target.at(stats.norm.ppf((values + 30) / 60))
    seen, fresh = at.take(slice(4000)), at.take(slice(4000, None))
    fit = fit_bent_gaussian(seen, seen, target.flat)
    assert np.mean(fresh.log_densities + 30 * np.log(60) - fit.log_density(fresh.points)) < 0.25


def test_the_peak_is_found_from_far_out_in_tails_that_have_no_curvature():
    case = HELD_OUT["mixed logistic tails in 60 dimensions"]
    search = PeakSearch(target := target_of(case))
    search.climb_from(np.random.default_rng(2).standard_normal((1, 60)), np.random.default_rng(0))
    (peak,) = search.peaks
    assert target.at(peak.point[None]).rows[0, 0] == pytest.approx(case.log_density(np.zeros((1, 60)))[0], abs=1)
    assert target.evaluations < 60_000
