"""Adaptive's emulation of a slow theory during the run, against sampling the real one."""

import os
import subprocess
import time
from collections import Counter
from pathlib import Path

import camb  # noqa: F401, for its OpenMP
import numpy as np
import pytest
import yaml
from helpers import BAO, COMMAND, SN, THEORIES, free, model_of
from threadpoolctl import threadpool_limits
from toy_theory import Wave

import ladder_likelihoods as ll

HERE = {"python_path": str(Path(__file__).parent)}


@pytest.fixture(autouse=True)
def one_core(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")


def wave(emulate, **options):
    """It starts over 10 sigma from the peak in each parameter."""
    starts = {"height": (3, 0.3), "phase": (0.06, 0.02), "tilt": (3, 0.5)}
    return {
        "theory": {"toy_theory.Wave": HERE | options},
        "likelihood": {"toy_theory.WaveData": HERE},
        "params": {name: {"prior": [-edge, edge], "ref": ref} for name, (edge, ref) in starts.items()},
        "sampler": {"ladder_likelihoods.Adaptive": {"emulate": emulate, "seed": 0}},
    }


def assert_same_limits(emulated, exact, names, shift=0.12):
    found, expected = emulated.limits(), exact.limits()
    for name in names:
        assert found[name].mean == pytest.approx(expected[name].mean, abs=shift * expected[name].sigma), name
        assert found[name].sigma == pytest.approx(expected[name].sigma, rel=0.08), name


def assert_same_posterior(emulated, exact):
    assert not emulated.problems
    assert_same_limits(emulated, exact, exact.limits())
    assert emulated.log_evidence == pytest.approx(exact.log_evidence, abs=0.1)


@pytest.mark.parametrize("fails", ["False", "tilt + height > 0.01", "(tilt / 0.04)**2 + (height / 0.02)**2 > 1"])
def test_the_posterior_is_that_of_the_real_theory_wherever_it_fails(tmp_path, fails):
    info = wave(True, fails=f"{fails} and tilt < 0.1", tally=str(tmp_path / "tally"))
    emulated, exact = ll.run(info), ll.run(wave(False, fails=f"{fails} and tilt < 0.1"))
    assert len((tmp_path / "tally").read_text().splitlines()) == emulated.theory_calls < 200
    assert "top" in exact.limits() and emulated.emulator_test.rms < 0.2
    assert_same_posterior(emulated, exact)
    assert exact.theory_calls == exact.evaluations > 3000 and exact.emulator_test is None


def test_a_start_at_which_the_theory_fails_is_left():
    assert_same_posterior(*(ll.run(wave(emulate, fails="tilt > 0.3")) for emulate in (True, False)))


def test_a_jump_inside_the_posterior_is_reported():
    result = ll.run(wave(True, jump=0.03))
    assert "may have a jump" in result.problems[0]
    assert not result.emulator_test.passes()


def test_a_product_that_cannot_be_emulated_is_sampled_or_refused(capsys):
    with pytest.raises(ll.InputError, match=r"cannot be emulated.*emulate: false"):
        ll.run(wave(True, hidden=True))
    info = wave("auto", hidden=True, seconds=0.06)
    # It is slow only at its start, so that sampling it is quick.
    info["theory"]["toy_theory.Wave"]["slow_where"] = "height == 0.3"
    result = ll.run(info)
    assert "Sampling the real one" in capsys.readouterr().out
    assert result.emulator_test is None and not result.problems


def test_auto_emulates_only_a_slow_theory():
    assert not ll.run(wave("auto"), max_samples=50).chains.findings.emulated
    assert ll.run(wave("auto", seconds=0.06), max_samples=10).chains.findings.emulated
    with pytest.raises(ll.InputError, match="auto, true or false"):
        ll.run(wave("yes please"))


def test_auto_emulates_a_theory_that_declares_itself_slow_however_quick_it_is():
    class DeclaredSlow(Wave):
        speed = 1

    assert ll.run(wave("auto") | {"theory": {"wave": DeclaredSlow}}, max_samples=10).chains.findings.emulated


def test_a_theory_that_is_quick_only_with_many_threads_is_emulated():
    one_thread = "max(pool['num_threads'] for pool in __import__('threadpoolctl').threadpool_info()) == 1"
    with threadpool_limits(4, "openmp"):
        assert ll.run(wave("auto", seconds=0.06, slow_where=one_thread), max_samples=10).chains.findings.emulated


def test_calls_are_shared_out_saved_and_never_reused_for_another_theory(ladder, mpi, monkeypatch):
    def tally():
        return [line.split(maxsplit=1) for line in Path("tally").read_text().splitlines()]

    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "2")
    Path("wave.yaml").write_text(yaml.safe_dump(wave(True, tally=str(Path("tally").absolute()), seconds=0.1)))
    Path("tally").touch()
    with subprocess.Popen([*COMMAND, "run", "wave.yaml", "-o", "out"], start_new_session=True) as process:
        while (len({process for process, _ in tally()}) < 2 or len(tally()) < 30) and process.poll() is None:
            time.sleep(0.01)
        os.killpg(process.pid, 9)
    killed = tally()
    assert len({process for process, _ in killed}) == 2
    assert "emulated, from" in mpi("run", "wave.yaml", "-o", "out", "--resume")
    resumed = tally()[len(killed) :]
    assert len({process for process, _ in resumed}) == 2
    # The saved calls are checked at the first and at 10 more, and the last round may not have been saved.
    assert len({point for _, point in killed} & {point for _, point in resumed}) <= 13
    assert ll.load_run("out").theory_calls > len(killed)

    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    more = {"sampler.Adaptive.effective_samples": 2500}
    with pytest.raises(ll.InputError, match="has changed"):
        ll.run("wave.yaml", more | {"theory.toy_theory.Wave.jump": 0.001}, output="out", resume=True)
    # A change in the theory's code, which its input does not show.
    monkeypatch.setattr("toy_theory.SCALE", 1.05)
    with pytest.raises(ll.InputError, match="have changed: at a point that was saved"):
        ll.run("wave.yaml", more, output="out", resume=True)


def test_every_core_samples_the_emulated_posterior_and_the_samples_stay_the_same(tmp_path, monkeypatch):
    def chain(cores):
        monkeypatch.setenv("LOKY_MAX_CPU_COUNT", str(cores))
        # The calls wait long enough for the worker to start.
        info, tally = wave(True, seconds=0.1 * (cores - 1)), tmp_path / f"tally{cores}"
        info["likelihood"]["toy_theory.WaveData"] = HERE | {"tally": str(tally)}
        return ll.run(info).posterior.table, Counter(tally.read_text().split())

    (alone, one), (shared, two) = chain(1), chain(2)
    assert len(one) == 1 and len(two) == 2 and min(two.values()) > one.total() / 5
    np.testing.assert_array_equal(alone, shared)


@pytest.mark.parametrize("code", ["camb", "classy"])
def test_a_boltzmann_codes_distances_give_the_posterior_of_background(code):
    """CLASS goes under its own names."""
    names = ("ombh2", "omch2") if code == "camb" else ("omega_b", "omega_cdm")

    def info(theory, baryons, cold):
        params = {"H0": free(55, 85, 0.3), baryons: {"prior": {"dist": "norm", "loc": 0.0222, "scale": 0.0005}}}
        params |= {cold: free(0.05, 0.2, 0.002), "rdrag": None}
        sampler = {"ladder_likelihoods.Adaptive": {"emulate": True, "seed": 0}}
        return {"theory": theory, "likelihood": {BAO: None, SN: None}, "params": params, "sampler": sampler}

    emulated, exact = ll.run(info(THEORIES[code], *names)), ll.run(info(THEORIES["background"], "ombh2", "omch2"))
    assert emulated.theory_calls < 120 and not emulated.problems
    assert_same_limits(emulated, exact, ("H0", "rdrag"), shift=0.15)


def test_a_likelihood_of_the_power_spectrum_recovers_its_truth():
    """CAMB chooses another grid of k at each point."""
    k, needs = (
        np.geomspace(0.01, 0.3, 40),
        {"Pk_interpolator": {"z": [0, 0.3, 0.6, 1], "k_max": 0.5, "nonlinear": False}},
    )
    truth, fixed = {"omch2": 0.12, "ns": 0.96}, {"H0": 67, "ombh2": 0.022, "As": 2e-9}
    theory = {"camb": {"path": "global", "extra_args": {"num_massive_neutrinos": 0, "mnu": 0, "AccuracyBoost": 0.7}}}
    measured = []

    def power(_self=None):
        values = _self.provider.get_Pk_interpolator(nonlinear=False).P(0.5, k)
        measured.extend([values] * (not measured))
        return -0.5 * np.sum((np.log(values / measured[0]) / 0.03) ** 2)

    info = {"theory": theory, "likelihood": {"power": {"external": power, "requires": needs}}}
    model_of(info | {"params": truth | fixed}).loglike({})
    params = {"omch2": free(0.08, 0.18, 0.002), "ns": free(0.8, 1.2, 0.01)} | fixed
    result = ll.run(info | {"params": params, "sampler": {"ladder_likelihoods.Adaptive": {"emulate": True}}}, seed=0)
    assert not result.problems and result.theory_calls < 100
    for name, value in truth.items():
        assert result.limits()[name].mean == pytest.approx(value, abs=0.15 * result.limits()[name].sigma)


@pytest.mark.long
def test_planck_with_camb_takes_few_calls_and_agrees_with_the_shipped_emulator(packages):
    emulated, shipped = (ll.run(name, seed=0, packages_path=packages) for name in ("planck_bao_grb", "planck_fast"))
    assert not emulated.problems and emulated.theory_calls < 300 and emulated.emulator_test.rms < 0.2
    assert_same_limits(emulated, shipped, ("theta_MC_100", "ombh2", "omch2", "logA", "ns", "tau", "H0", "rdrag"))


def test_ladder_emulate_gives_its_verdict_where_likelihoods_are_named(ladder):
    config = {
        "theory": THEORIES["camb"],
        "params": {"H0": [60, 75], "omch2": [0.1, 0.14], "ombh2": 0.0224},
        "products": {"derived": ["rdrag"]},
        "likelihood": {BAO: None},
        "runs": 25,
    }
    Path("horizon.yaml").write_text(yaml.safe_dump(config))
    status, output, _ = ladder("emulate", "horizon.yaml", "-o", "horizon.npz", "-j", 1, "-q")
    assert status == 0 and "chi2 is off by 0.0" in output and "PROBLEM" not in output
    Path("horizon.yaml").write_text(yaml.safe_dump(config | {"likelihood": {BAO: {"data": "desi_dr9"}}}))
    status, _, errors = ladder("emulate", "horizon.yaml", "-o", "other.npz", "-j", 1, "-q")
    assert status == 2 and "desi_dr9" in errors and not Path("other_runs").exists()
