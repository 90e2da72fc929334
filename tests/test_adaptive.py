"""The sampler Adaptive: its answers, its files, and what it does when it cannot manage."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import cobaya
import getdist
import numpy as np
import pytest
from cobaya.yaml import yaml_dump_file
from helpers import BACKGROUND, BAO, CC, COMMAND, SN, cosmology_model, free
from scipy import integrate, special, stats

import ladder_likelihoods as ll

ADAPTIVE = "ladder_likelihoods.Adaptive"
LCDM = {
    "theory": {BACKGROUND: None},
    "likelihood": {SN: None, BAO: None},
    "params": {"H0": 68, "omegam": {"prior": {"min": 0.05, "max": 0.9}}, "rdrag": {"prior": {"min": 100, "max": 200}}},
    "sampler": {ADAPTIVE: {"seed": 0}},
}


def toy(likelihood, params, **blocks):
    return {"likelihood": {"toy": likelihood}, "params": params, "sampler": {ADAPTIVE: {"seed": 0}}} | blocks


@pytest.mark.long
def test_the_thin_tail_of_wcdm_is_found():
    """The values are those of nautilus."""
    result = ll.run("cc_grb_wcdm", {"likelihood.GRBAmati.data": "a118"}, seed=0)
    limits = result.limits()
    assert result.problems == []
    assert limits["omegam"][:2] == pytest.approx((0.261, 0.102), abs=0.007)
    assert limits["w"][:2] == pytest.approx((-0.843, 0.379), abs=0.03)
    assert result.log_evidence == pytest.approx(-87.38, abs=0.06)


@pytest.mark.long
def test_the_evidence_is_that_of_quadrature_and_its_error_is_honest():
    model = cosmology_model(LCDM["likelihood"], LCDM["params"])
    omegam, rdrag = np.linspace(0.26, 0.35, 50), np.linspace(142, 155, 50)
    exact = special.logsumexp([model.logpost([a, b]) for a in omegam for b in rdrag]) + np.log(0.09 * 13 / 49**2)
    results = [ll.run(LCDM, {"sampler.Adaptive.effective_samples": 300}, seed=seed) for seed in range(10)]
    pulls = [(result.log_evidence - exact) / result.log_evidence_error for result in results]
    assert 0.5 < np.sqrt(np.mean(np.square(pulls))) < 1.7
    assert ll.run(LCDM, {"sampler": {"mcmc": {"max_tries": np.inf}}}, max_samples=50).log_evidence == pytest.approx(
        exact, abs=0.05
    )


@pytest.mark.parametrize(
    ("prior", "density"),
    [
        ("lambda x: 0 if x < 0.5 else -np.inf", stats.uniform(-5, 5.5)),
        ("lambda x: 7 - 0.5 * ((x - 1) / 0.01) ** 2", stats.norm(1, 0.01)),
    ],
)
def test_an_external_prior_is_normalised(prior, density):
    result = ll.run(toy("lambda x: -0.5 * x**2", {"x": free(-5, 5)}, prior={"cut": prior}))
    exact = integrate.quad(lambda x: np.exp(-0.5 * x**2) * density.pdf(x), *density.interval(1 - 1e-9))[0]
    assert result.log_evidence == pytest.approx(np.log(exact), abs=0.05)


def test_any_prior_a_rejected_region_and_derived_parameters():
    params = {"x": {"prior": {"dist": "loguniform", "a": 0.1, "b": 100}}, "twice": {"derived": "lambda x: 2 * x"}}
    result = ll.run(toy("lambda x: -0.5 * np.log(x) ** 2 if x > 1 else -np.inf", params))
    assert result.samples.mean("twice") == pytest.approx(2 * stats.halfnorm.expect(np.exp, ub=np.log(100)), rel=0.04)
    assert result.log_evidence == pytest.approx(np.log(np.sqrt(np.pi / 2) / np.log(1000)), abs=0.05)


def test_too_many_modes_are_a_problem_whose_advice_works():
    info = toy("lambda x, y: 30 * np.cos(3 * x) * np.cos(3 * y)", {"x": free(-9, 9), "y": free(-9, 9)})
    result = ll.run(info)
    assert "32 separate modes or more. Narrow the priors" in result.problems[0]
    assert np.isnan(result.log_evidence)
    assert ll.run(info | {"params": {"x": free(-0.5, 0.5), "y": free(-0.5, 0.5)}}).problems == []


@pytest.mark.long
def test_a_chain_of_markov_moves_is_right_for_getdist_and_post(ladder):
    """Each of 14 parameters is the logarithm of a gamma variable, and `post` adds 1 to the shape of the first."""
    names = [f"x{index}" for index in range(14)]
    likelihood = f"lambda {', '.join(names)}: {' + '.join(f'2 * {x} - np.exp({x})' for x in names)}"
    info = toy(likelihood, dict.fromkeys(names, free(-10, 5)))
    info["sampler"][ADAPTIVE]["effective_samples"] = 1000
    result, truth = ll.run(info, output="out"), stats.loggamma(2)
    assert result.problems == [] and 1000 <= result.chains.findings.effective_samples < 1500
    assert result.posterior.effective_samples <= result.chains.findings.effective_samples
    assert result.log_evidence == pytest.approx(14 * (special.gammaln(2) - np.log(15)), abs=0.1)
    assert [result.best_fit[x] for x in names] == pytest.approx([np.log(2)] * 14, abs=0.05)
    samples = getdist.loadMCSamples(str(Path("out/run").absolute()))
    assert samples.getMeans()[:14] == pytest.approx([truth.mean()] * 14, abs=0.1 * truth.std())
    assert np.sqrt(samples.getVars()[:14]) == pytest.approx([truth.std()] * 14, rel=0.07)
    more = {"likelihood": {"more": "lambda x0: x0"}}
    cobaya.run({"output": "out/run", "post": {"suffix": "more", "thin": 2, "add": more}})
    added, truth = ll.load_run("out/run.post.more").limits()["x0"], stats.loggamma(3)
    assert (added.mean, added.sigma) == pytest.approx((truth.mean(), truth.std()), abs=0.1 * truth.std())


@pytest.mark.long
def test_the_tail_of_bao_alone_to_low_omegam_is_found():
    """The values are sums over 4 million points of the prior, with r_d integrated analytically."""
    params = {"H0": 67.36, "rdrag": free(14.85, 1485), "omegam": free(0.05, 0.99), "w": free(-3, 1), "wa": free(-3, 2)}
    result = ll.run(LCDM | {"likelihood": {BAO: {"data": "desi_dr2"}}, "params": params})
    omegam = result.limits()["omegam"]
    assert (omegam.mean, omegam.sigma) == (pytest.approx(0.3473, abs=0.005), pytest.approx(0.0490, rel=0.07))
    assert result.log_evidence == pytest.approx(-17.79, abs=0.05)


@pytest.mark.parametrize("centres", [[0.02], [6.2, 3.1]])
def test_modes_may_lie_anywhere_on_a_circle(centres):
    def likelihood(phase, x):
        return special.logsumexp(50 * np.cos(phase - np.array(centres))) - 0.5 * (x - np.sin(phase)) ** 2

    result = ll.run(toy(likelihood, {"phase": free(0, 2 * np.pi) | {"periodic": True}, "x": free(-9, 9)}))
    phases, weights = result.posterior.values("phase"), result.posterior.weights
    assert phases.min() >= 0 and phases.max() <= 2 * np.pi and result.evaluations < 12_000
    is_first = np.cos(phases - centres[0]) > 0
    assert weights @ is_first == pytest.approx(1 / len(centres), abs=0.04)
    assert weights @ (np.sin(phases - centres[0]) * is_first) == pytest.approx(0, abs=0.01)
    exact = np.log(len(centres) * special.i0(50) * np.sqrt(2 * np.pi) / 18)
    assert result.log_evidence == pytest.approx(exact, abs=0.05)


@pytest.mark.parametrize("cap", [2, 150, 1500, 4000])
def test_max_samples_bounds_every_evaluation(cap):
    calls = []

    def likelihood(x, y):
        calls.append(x)
        return -0.5 * (x**2 + ((y - x**2) / 0.1) ** 2)

    sampler = cobaya.run(
        toy(likelihood, {"x": free(-9, 9), "y": free(-9, 9)}, sampler={ADAPTIVE: {"max_samples": cap}})
    )[1]
    assert 0 < len(calls) <= cap and not sampler.converged


def test_profiles_of_a_sampled_and_a_derived_parameter_are_exact():
    params = {"x": free(-9, 9), "y": free(-9, 9), "total": {"derived": "lambda x, y: x + y"}}
    result = ll.run(toy("lambda x, y: -0.5 * (x - 1) ** 2 - 0.5 * ((y - x**2 / 10) / 0.5) ** 2", params))
    assert result.profile("x", [-1, 0.5, 3]).delta_chi2 == pytest.approx([4, 0.25, 4], abs=0.01)
    assert result.profile("x").interval(2) == pytest.approx((-1, 3), abs=0.01)
    x, profile = np.linspace(-5, 7, 5000), result.profile("total")
    exact = [((x - 1) ** 2 + 4 * (total - x - x**2 / 10) ** 2).min() for total in profile.values]
    assert profile.delta_chi2 == pytest.approx(exact, abs=0.03)
    assert profile.problems == []


def test_the_profile_of_the_main_jobs_hubble_constant_has_the_width_of_its_posterior():
    low, high = ll.run("bao_calibration", seed=0).profile("H0", np.linspace(71, 75, 5)).interval()
    assert ((low + high) / 2, (high - low) / 2) == pytest.approx((73.1, 0.99), abs=0.1)


def test_its_chains_are_ordinary_ones(ladder):
    info = LCDM | {"output": "out/mine"}
    sampler = cobaya.run(info)[1]
    mean = sampler.samples().mean()[0]
    assert getdist.loadMCSamples(str(Path("out/mine").absolute())).mean("omegam") == pytest.approx(mean)
    assert ll.load_run("out").limits()["omegam"].mean == pytest.approx(mean)
    assert sampler.products(to_getdist=True)["sample"].std("omegam") == pytest.approx(0.0076, rel=0.06)
    assert sorted(path.suffix for path in Path("out").iterdir()) == [".checkpoint", ".covmat", ".txt", ".yaml", ".yaml"]
    assert len(cobaya.run(info, resume=True)[1].samples()) == len(sampler.samples())
    with pytest.raises(cobaya.LoggedError, match="Delete the previous output"):
        cobaya.run(info)

    cobaya.run({"output": "out/mine", "post": {"suffix": "cc", "thin": 2, "add": {"likelihood": {CC: None}}}})
    added, direct = ll.load_run("out/mine.post.cc"), ll.run(LCDM, {"likelihood.Chronometers": {}})
    assert added.problems == []
    assert added.best_fit == pytest.approx(direct.best_fit, rel=1e-4)
    assert added.log_evidence == pytest.approx(direct.log_evidence, abs=0.05)

    mcmc = {"covmat": "out/mine.covmat", "max_samples": 200, "seed": 0}
    chain = ll.run(LCDM, {"sampler": {"mcmc": mcmc}, "params.omegam.ref": 0.3, "params.rdrag.ref": 148.5})
    assert chain.evaluations < 5 * 200


def test_max_samples_stops_it_and_a_resume_finishes_it(ladder):
    short = ll.run(LCDM, output="out", max_samples=300)
    assert 50 < len(np.loadtxt("out/run.1.txt")) <= 300
    assert "Continue it with --resume" in short.problems[0]
    assert ll.run(LCDM, output="out", resume=True).problems == []
    ll.run(LCDM, output="whole")
    assert Path("out/run.1.txt").read_bytes() == Path("whole/run.1.txt").read_bytes()


SLOW = """
import os, time
def slow(x, y):
    with open(f"calls_{os.getpid()}", "a") as stream:
        stream.write(".")
    time.sleep(float(os.environ.get("PAUSE", 0)))
    return -0.5 * (x**2 + (y - x) ** 2)
"""


@pytest.fixture
def counted(ladder, monkeypatch):
    """A run whose likelihood counts its calls in each process; and the function that takes those counts."""
    Path("slow.py").write_text(SLOW)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(Path.cwd()), os.environ.get("PYTHONPATH", "")]))
    info = toy("import_module('slow').slow", {"x": free(-9, 9), "y": free(-9, 9)}, sampler={ADAPTIVE: None})
    yaml_dump_file("slow.yaml", info)

    def calls():
        counts = [path.stat().st_size for path in Path().glob("calls_*")]
        for path in Path().glob("calls_*"):
            path.unlink()
        return sorted(counts)

    return calls


def cobaya_run(*arguments, **environment):
    clean = {key: value for key, value in os.environ.items() if not key.startswith(("OMPI_", "PMIX_"))}
    return subprocess.Popen(
        [*COMMAND[:2], "cobaya", "run", *arguments], env=clean | environment, stdout=subprocess.DEVNULL
    )


def test_a_killed_run_goes_on_from_its_evaluations(counted):
    process, journal = (
        cobaya_run("slow.yaml", "-o", "out/slow", PAUSE="1e-3", LOKY_MAX_CPU_COUNT="1"),
        Path("out/slow.evaluations"),
    )
    while process.poll() is None and not (journal.exists() and journal.stat().st_size > 2000 * 32):
        time.sleep(0.02)
    process.send_signal(signal.SIGKILL)
    process.wait()
    journal.write_bytes(journal.read_bytes() + b"cut")
    counted()
    assert subprocess.run([*COMMAND, "run", "slow.yaml", "-o", "out", "--resume"], capture_output=True).returncode == 0
    result = ll.load_run("out")
    assert sum(counted()) < result.evaluations - 1500
    assert (result.problems, result.limits()["y"].sigma) == ([], pytest.approx(np.sqrt(2), rel=0.07))


@pytest.mark.skipif(os.cpu_count() < 2, reason="needs two cores")
def test_cores_and_mpi_share_the_work_and_change_no_number(counted, mpi, monkeypatch):
    options = ("slow.yaml", "--seed", "1", "--set", "sampler.Adaptive.effective_samples=3000")
    mpi("run", *options, "-o", "mpi")
    assert min(counts := counted()) > 0.3 * max(counts) and len(counts) == 2
    monkeypatch.setenv("PAUSE", "2e-3")
    subprocess.run([*COMMAND, "run", *options, "-o", "cores"], check=True, capture_output=True)
    assert counted()[-2] > 200
    halves = [np.loadtxt(f"mpi/slow.{number}.txt") for number in (1, 2)]
    assert np.array_equal(np.vstack(halves), np.loadtxt("cores/slow.1.txt"))


def test_an_error_under_mpi_ends_every_process(mpi, tmp_path):
    yaml_dump_file(str(tmp_path / "bad.yaml"), toy("lambda x: -x**2 if x < 0.5 else {}['missing']", {"x": free(-9, 9)}))
    assert "KeyError: 'missing'" in mpi("run", "bad.yaml", status=2)


def test_a_chain_of_release_0_2_0_opens_and_resumes_as_it_began(ladder):
    shutil.copytree(Path(__file__).parent / "fixtures/chain_0.2.0", "old")
    before = Path("old/bao_calibration.1.txt").read_bytes()
    assert ll.load_run("old").best_fit["rdrag"] == pytest.approx(136.3, abs=0.3)
    assert ll.run("bao_calibration", output="old", resume=True, max_samples=60).chains.sampler == "mcmc"
    assert (
        len(cobaya.run("old/bao_calibration", override={"sampler": {"mcmc": {"max_samples": 70}}})[1].samples()) == 70
    )
    assert Path("old/bao_calibration.1.txt").read_bytes().startswith(before)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sampler.Adaptive.effective_samples": 10**9}, "limited to 200000"),
        ({"sampler.Adaptive.effective_samples": "many"}, "whole number"),
        ({"sampler.Adaptive.effective_sample": 500}, "did you mean 'effective_samples'"),
        ({"params.omegam": 0.3, "params.rdrag": 147}, "nothing to sample"),
        ({"prior.never": "lambda rdrag: -np.inf"}, "zero at all of"),
    ],
)
def test_bad_input_is_refused(changes, message):
    with pytest.raises(ll.InputError, match=message):
        ll.run(LCDM, changes)


def test_a_chain_from_before_the_option_emulate_resumes(tmp_path):
    ll.run("sn_bao_lcdm", output=tmp_path, seed=0, max_samples=100)
    record = tmp_path / "sn_bao_lcdm.updated.yaml"
    assert "    emulate: auto\n" in record.read_text()
    record.write_text(record.read_text().replace("    emulate: auto\n", ""))
    assert not ll.run("sn_bao_lcdm", output=tmp_path, resume=True).problems


def test_a_prior_that_is_flat_in_the_logarithm_gives_the_exact_posterior():
    """The likelihood is normal in ln x, so ln x is too."""
    info = {"likelihood": {"x": "lambda x: -0.5 * (np.log(x) / 0.5) ** 2"}}
    info["params"] = {"x": {"prior": {"dist": "loguniform", "a": 1e-3, "b": 1e3}}}
    result = ll.run(info, sampler="adaptive", seed=0)
    assert result.limits()["x"].mean == pytest.approx(np.exp(0.125), abs=0.05)
    assert result.record.model().row_at(np.array([2.0]))[0] == pytest.approx(cobaya.get_model(info).logprior([2.0]))
    assert result.log_evidence == pytest.approx(np.log(0.5 * np.sqrt(2 * np.pi) / np.log(1e6)), abs=0.03)


def test_a_faint_far_peak_is_in_the_chains_error_and_does_not_coarsen_its_contours():
    """It holds 2 parts in 10^5, which is less than one row of the usual weight would, and lies 300 sigma out."""

    def likelihood(a, b):
        return np.logaddexp(-0.5 * a**2, np.log(2e-5) - 0.5 * (a - 300) ** 2) - 0.5 * b**2

    result = ll.run(toy(likelihood, {"a": {"prior": [-50, 350], "ref": 0}, "b": {"prior": [-10, 10]}}))
    assert not result.problems and (result.posterior.table["weight"] % 1 == 0).all()
    assert result.limits()["a"].sigma == pytest.approx(np.sqrt(1 + 2e-5 * 300**2), rel=0.07)
    (panel,) = result.contours("a", "b").axes
    outer = max(np.hypot(*path.vertices.T).max() for each in panel.collections for path in each.get_paths())
    assert outer == pytest.approx(stats.chi(2).ppf(0.95), rel=0.07)
