"""What other people's theories and likelihoods do, emulated or not. The truth is analytic, or a sum on a grid."""

import logging
import sys
import time
from pathlib import Path

import cobaya
import numpy as np
import pytest
import yaml
from awkward_theories import run_of, theory_of
from scipy import stats

import ladder_likelihoods as ll

# a = 1 +/- 0.1 and b = 2 +/- 0.2, under priors that are 50 sigma wide on each side.
PARAMS = {"a": {"prior": [-4, 6], "ref": 1.1, "proposal": 0.1}, "b": {"prior": [-8, 12], "ref": 1.9, "proposal": 0.2}}
LOG_EVIDENCE = np.log(2 * np.pi * 0.1 * 0.2 / (10 * 20))
BOTH_WAYS = pytest.mark.parametrize("emulate", [True, False])


def pair(a, b):
    return np.array([a, b])


def measured(y):
    return -0.5 * (((y[0] - 1) / 0.1) ** 2 + ((y[1] - 2) / 0.2) ** 2)


def assert_limit(limit, mean, sigma):
    assert (limit.mean, limit.sigma) == (pytest.approx(mean, abs=0.1 * sigma), pytest.approx(sigma, rel=0.07))


def assert_right(result):
    assert result.problems == []
    assert_limit(result.limits()["a"], 1, 0.1)
    assert_limit(result.limits()["b"], 2, 0.2)
    assert result.log_evidence == pytest.approx(LOG_EVIDENCE, abs=0.1)


def failing(function, where, how):
    def changed(*arguments, **values):
        y = function(*arguments, **values)
        if where(*(arguments[0] if arguments else y)):
            how()
        return y

    return changed


def crash():
    raise ValueError("the solver failed")


def test_arrays_may_run_past_what_is_used_by_any_amount():
    def spectrum(a, b):
        ell = np.arange(int(np.clip(30 + 40 * (a - 1) - 10 * (b - 2), 10, 60)))
        return {"ell": ell, "table": np.column_stack([a + 0 * ell, b * (1 + ell)])}

    result = ll.run(
        run_of(theory_of(spectrum, "ab"), lambda y: measured(y["table"][y["ell"] == 9][0] / [1, 10]), PARAMS)
    )
    assert_right(result)
    assert result.theory_calls < 100


def test_a_likelihood_that_needs_the_whole_of_a_changing_array_is_not_emulated():
    theory = theory_of(lambda a, b: np.linspace([0, 0], [a, b], max(2, int(20 + 30 * (a - b + 1)))), "ab")
    with pytest.raises(ll.InputError, match="cannot be emulated"):
        ll.run(run_of(theory, lambda y: measured(y[-1]), PARAMS))


def test_a_constant_grid_is_kept_bit_for_bit():
    z = np.array([0.1, 0.51, 0.7, 1.48, np.inf])

    def log_likelihood(y):
        assert y[0].tolist() == z.tolist()
        return measured(y[1][np.searchsorted(y[0], [0.51, 0.7])])

    assert_right(ll.run(run_of(theory_of(lambda a, b: (z, np.array([0, a, b, 0, 0])), "ab"), log_likelihood, PARAMS)))


@BOTH_WAYS
def test_a_derived_parameter_has_limits_where_it_is_defined(emulate):
    theory = theory_of(lambda a, b: (pair(a, b), a if a > 0.9326 else np.nan, np.nan), "ab", ["turn", "never"])
    result = ll.run(run_of(theory, measured, PARAMS, emulate))
    assert_right(result)
    turn, truth = result.limits()["turn"], stats.truncnorm(-0.674, np.inf, 1, 0.1)
    assert_limit(turn, truth.mean(), truth.std())
    assert int(turn.note.removeprefix("undefined in ").removesuffix("%")) == pytest.approx(25, abs=3)
    assert result.notes[1] == "never is undefined in 100% of the samples. It has no limits."
    assert not emulate or result.theory_calls < 100
    panels = result.triangle(params=["a", "turn"]).axes
    assert panels[0].get_xlim()[0] < 0.8 and panels[2].get_xlim()[0] > 0.85


def test_a_derived_parameter_that_the_emulator_cannot_follow_is_said_to_be_approximate():
    theory = theory_of(lambda a, b: (pair(a, b), b if np.sin(300 * a) > 0 else np.nan), "ab", ["turn"])
    result = ll.run(run_of(theory, measured, PARAMS))
    assert_right(result)
    assert "The emulator's turn is only approximate" in result.notes[0]


def test_a_theory_that_fails_by_giving_nan_has_its_edge_learnt():
    result = ll.run(
        run_of(
            theory_of(lambda a, b: pair(a if a < 1.1 else np.nan, b), "ab"),
            measured,
            PARAMS | {"a": PARAMS["a"] | {"ref": 0.9}},
        )
    )
    truth = stats.truncnorm(-np.inf, 1, 1, 0.1)
    assert_limit(result.limits()["a"], truth.mean(), truth.std())
    assert result.log_evidence == pytest.approx(LOG_EVIDENCE + stats.norm.logcdf(1), abs=0.05)


def test_a_likelihood_may_raise_at_what_only_a_rough_emulator_gives():
    """The real y[2] is never under 1, but the plane through the first three calls is."""
    refused = []

    def log_likelihood(y):
        if y[2] < 0.5:
            refused.append(y)
            raise KeyError("out of range")
        return measured(y)

    theory = theory_of(lambda a, b: np.array([a, b, 1 + 50 * (a - 1) ** 2]), "ab")
    assert_right(ll.run(run_of(theory, log_likelihood, PARAMS)))
    assert refused


@pytest.mark.parametrize(
    ("emulate", "part", "how"),
    [
        (False, "theory", crash),
        (False, "likelihood", sys.exit),
        (True, "theory", sys.exit),
        (True, "likelihood", crash),
    ],
)
def test_an_error_far_from_the_posterior_only_rejects_the_point(emulate, part, how, capsys):
    met = []

    def fail():
        met.append(1)
        how()

    functions = {"theory": pair, "likelihood": measured}
    functions[part] = failing(functions[part], lambda a, b: not 0.4 < a < 2.03, fail)
    # From this far off, the emulator's first step lands among the errors too.
    params = PARAMS | {"a": PARAMS["a"] | {"ref": 2}}
    info = run_of(theory_of(functions["theory"], "ab"), functions["likelihood"], params, emulate, stop_at_error=True)
    assert_right(ll.run(info))
    assert met and "Error at evaluation" not in capsys.readouterr().out


@BOTH_WAYS
@pytest.mark.parametrize("part", ["theory", "likelihood"])
@pytest.mark.parametrize(
    ("where", "has_ref"),
    [(lambda a, b: a > 1.9, True), (lambda a, b: True, False), (lambda a, b: b > 2.4, True)],
    ids=["at the start", "everywhere", "at 2 sigma"],
)
def test_an_error_that_matters_stops_the_run(emulate, part, where, has_ref):
    functions = {"theory": pair, "likelihood": measured}
    functions[part] = failing(functions[part], where, crash)
    params = {
        name: {"prior": entry["prior"]} | {"ref": 2} if has_ref else {"prior": entry["prior"]}
        for name, entry in PARAMS.items()
    }
    with pytest.raises(ValueError, match="the solver failed"):
        ll.run(
            run_of(theory_of(functions["theory"], "ab"), functions["likelihood"], params, emulate, stop_at_error=True)
        )


def test_an_exit_inside_the_posterior_is_never_a_success():
    theory = theory_of(failing(pair, lambda a, b: b > 2.3, lambda: sys.exit(0)), "ab")
    with pytest.raises(ll.InputError, match=r"called sys.exit\(0\) at a = "):
        ll.run(run_of(theory, measured, PARAMS, emulate=False))


def test_a_chain_of_mcmc_has_an_evidence_and_a_best_fit_though_the_theory_raises_far_from_it():
    theory = theory_of(failing(pair, lambda a, b: abs(a - 1) > 1.5, crash), "ab")
    mcmc = {"mcmc": {"max_samples": 300, "seed": 0, "measure_speeds": False}}
    result = ll.run(run_of(theory, measured, PARAMS, stop_at_error=True, sampler=mcmc))
    assert result.log_evidence == pytest.approx(LOG_EVIDENCE, abs=0.1)
    assert result.best_fit["a"] == pytest.approx(1, abs=0.01)


def test_a_best_fit_that_an_error_holds_back_is_not_reported():
    theory = theory_of(failing(pair, lambda a, b: a < 1.05, crash), "ab")
    with pytest.raises(ValueError, match="the solver failed"):
        ll.run(run_of(theory, measured, PARAMS, stop_at_error=True), sampler="minimize")


@pytest.mark.parametrize(
    ("predict", "low", "high"),
    [(lambda x: x**2, -1, 1), (lambda x: abs(x) ** 2.5, -0.53, 1), (lambda x: (x - 2) ** 2 + 0.01 * x, 1, 3)],
    ids=["even", "with a mirror that the prior cuts", "mirrored about 2"],
)
def test_a_second_mode_in_a_slow_parameter_is_found(predict, low, high):
    def log_likelihood(y):
        return -0.5 * ((y - 0.25) / 0.03) ** 2

    params = {"x": {"prior": [low, high], "ref": high - 0.6, "proposal": 0.03}}
    result = ll.run(run_of(theory_of(predict, "x"), log_likelihood, params))
    x = np.linspace(low, high, 20_000)
    density = np.exp(log_likelihood(predict(x)))
    mean = np.average(x, weights=density)
    assert_limit(result.limits()["x"], mean, np.sqrt(np.average((x - mean) ** 2, weights=density)))
    assert result.log_evidence == pytest.approx(np.log(density.mean()), abs=0.05)
    assert "not_converged" not in [problem.code for problem in result.problems] and result.theory_calls < 200


def wave(**entries):
    """The phase is 0.05 +/- 0.1, so that its posterior straddles the ends of its range."""
    angles = np.linspace(0, 2 * np.pi, 50, endpoint=False)
    theory = theory_of(lambda size, phase: size * np.sin(angles + phase), ["size", "phase"])
    params = {
        "size": {"prior": [0, 3], "ref": 1, "proposal": 0.1},
        "phase": {"prior": [0, 2 * np.pi], "periodic": True, "ref": 6.2, "proposal": 0.1},
    }
    return run_of(theory, lambda y: -2 * np.sum((y - np.sin(angles + 0.05)) ** 2), params, **entries)


@BOTH_WAYS
def test_a_posterior_may_straddle_the_ends_of_a_periodic_parameter(emulate):
    result = ll.run(wave(emulate=emulate))
    assert result.problems == [] and (not emulate or result.theory_calls < 100)
    assert_limit(result.limits()["phase"], 0.05, 0.1)
    assert result.log_evidence == pytest.approx(np.log(2 * np.pi * 0.1 * 0.1 / (3 * 2 * np.pi)), abs=0.1)
    assert result.best_fit["phase"] == pytest.approx(0.05, abs=0.01)


def test_a_minimum_is_found_across_the_ends_of_a_periodic_parameter():
    result = ll.run(wave(), sampler="minimize")
    assert result.problems == [] and result.best_fit["phase"] == pytest.approx(0.05, abs=0.005)


def delayed(function, seconds):
    def slow(*arguments, **values):
        time.sleep(seconds)
        return function(*arguments, **values)

    return slow


def test_auto_goes_by_the_time_of_the_whole_run():
    def is_emulated(theory_seconds, likelihood_seconds, effective_samples):
        """Only the first calls are slow, which are those that are timed."""
        theory = theory_of(lambda a, b: delayed(pair, theory_seconds * (a == 1.1))(a, b), "ab")
        info = run_of(theory, lambda y: delayed(measured, likelihood_seconds * (y[0] == 1.1))(y), PARAMS, "auto")
        changes = {"sampler.Adaptive.effective_samples": effective_samples}
        return bool(ll.run(info, changes, max_samples=20).chains.findings.emulated)

    assert is_emulated(0.02, 0, 2000)
    assert not is_emulated(0.02, 0, 100)
    assert not is_emulated(0.02, 0.05, 2000)


def test_a_theory_that_only_the_clock_chose_is_sampled_if_its_emulator_fails(capsys):
    noise = np.random.default_rng(0)
    theory = theory_of(lambda a, b: (delayed(pair, 0.1 * (a == 1.1))(a, b), noise.normal()), "ab", ["noise"])
    result = ll.run(run_of(theory, measured, PARAMS, "auto"))
    assert_right(result)
    assert result.emulator_test is None and "Sampling the real one" in capsys.readouterr().out


@pytest.mark.parametrize("cap", [2, 12, 40])
def test_max_samples_caps_the_calls_of_an_emulated_run_and_not_its_samples(cap):
    info = run_of(theory := theory_of(pair, "ab"), measured, PARAMS)
    stopped = ll.run(info, max_samples=cap)
    assert stopped.theory_calls == cap == theory.calls
    assert "max_samples" in stopped.problems[0]


def test_a_cap_that_the_calls_do_not_reach_changes_nothing():
    assert_right(ll.run(run_of(theory_of(pair, "ab"), measured, PARAMS), max_samples=100))


@pytest.mark.parametrize(
    "ref",
    [
        {"dist": "norm", "loc": 1.2, "scale": 0},
        {"dist": "cauchy", "loc": 1.2, "scale": 0.1},
        {"dist": "t", "df": 2, "loc": 1.2, "scale": 0.1},
    ],
)
def test_a_ref_may_have_no_variance(ref):
    theory = theory_of(lambda a, b: (first.append(a), pair(a, b))[1], "ab")
    first = []
    assert_right(ll.run(run_of(theory, measured, PARAMS | {"a": {"prior": [-4, 6], "ref": ref}})))
    assert first[0] == pytest.approx(1.2)


@BOTH_WAYS
def test_progress_is_shown_without_a_terminal_and_under_cobaya(emulate, monkeypatch, capsys, caplog):
    monkeypatch.setattr("ladder_likelihoods.adapter.logs.PROGRESS_EVERY", 0.02)
    info, words = run_of(theory_of(pair, "ab"), measured, PARAMS, emulate), "calls" if emulate else "evaluations"
    ll.run(info)
    assert len({line for line in capsys.readouterr().err.splitlines() if words in line}) > 3
    with caplog.at_level(logging.INFO):
        cobaya.run(info)
    assert len({line for line in caplog.messages if line.startswith("Progress") and words in line}) > 3


def test_post_works_under_mpi_and_the_run_goes_on_with_one_process(ladder, mpi):
    params = {"x": {"prior": [-9, 9]}}
    info = {
        "likelihood": {"one_": "lambda x: -x**2 / 2"},
        "params": params,
        "sampler": {"ladder_likelihoods.Adaptive": {"seed": 0}},
    }
    Path("run.yaml").write_text(yaml.safe_dump(info))
    post = {"suffix": "more", "add": {"likelihood": {"other": "lambda x: -(x - 1)**2 / 2"}}}
    Path("post.yaml").write_text(yaml.safe_dump({"output": "out/run", "post": post}))
    mpi("run", "run.yaml", "-o", "out")
    mpi("post.yaml", command=[sys.executable, "-m", "cobaya", "run"])
    reweighted = ll.load_run("out/run.post.more")
    assert reweighted.problems == []
    assert_limit(reweighted.limits()["x"], 0.5, 0.5**0.5)
    whole = len(ll.load_run("out/run").posterior.table)
    assert len(ll.run("run.yaml", output="out", resume=True).posterior.table) == whole
    ll.run("run.yaml", {"sampler.Adaptive.effective_samples": 3000}, output="out", resume=True)
    assert not Path("out/run.2.txt").exists() and len(ll.load_run("out/run").posterior.table) > whole
