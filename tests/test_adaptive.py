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
from ladder_likelihoods.sampling.fitting import fit_posterior
from ladder_likelihoods.sampling.proposal import Proposal
from ladder_likelihoods.sampling.target import OUTSIDE, log_prior
from ladder_likelihoods.validation.sampler import exact_answer, hard_case, worst_errors

ADAPTIVE = "ladder_likelihoods.Adaptive"
LCDM = {
    "theory": {BACKGROUND: None},
    "likelihood": {SN: None, BAO: None},
    "params": {"H0": 68, "omegam": {"prior": {"min": 0.05, "max": 0.9}}, "rdrag": {"prior": {"min": 100, "max": 200}}},
    "sampler": {ADAPTIVE: {"seed": 0}},
}


def toy(likelihood, params, **blocks):
    return {"likelihood": {"toy": likelihood}, "params": params, "sampler": {ADAPTIVE: {"seed": 0}}} | blocks


@pytest.mark.parametrize(
    "name",
    [
        "curved ridge",
        "curved ridge, 10 times thinner, in 8 dimensions",
        "funnel",
        "peak in a corner of the prior",
        "two modes in 8 dimensions",
        "30 correlated dimensions",
    ],
)
def test_a_hard_case_has_its_exact_answer(name):
    found, exact = hard_case(name, 0), exact_answer(name)
    assert not found["problem"]
    assert (worst_errors(found["summary"], exact["summary"]) < (0.1, 0.07, 0.25)).all()
    assert found["evidence"][0] == pytest.approx(exact["log_evidence"], abs=0.01 + 3 * found["evidence"][1])


@pytest.mark.parametrize("seed", range(3))
def test_a_peak_against_a_wall_costs_little_more_than_a_free_one(seed):
    found, exact = hard_case(name := "peak against a wall, in 8 dimensions", seed), exact_answer(name)
    assert not found["problem"] and found["evaluations"] < 40_000
    assert (worst_errors(found["summary"], exact["summary"]) < (0.1, 0.07, 0.25)).all()


def test_a_tour_that_passes_by_luck_does_not_cut_off_a_deep_funnel():
    """At this seed, one tour of each replica misses the neck, and the error of its axis would be 15% too small."""
    found, exact = hard_case(name := "funnel in 10 dimensions", 6), exact_answer(name)
    assert found["problem"] or found["summary"][1] == pytest.approx(exact["summary"][1], rel=0.07)


def test_a_fitted_proposal_has_the_density_of_its_draws_and_its_moves_keep_a_target():
    rng, flat = np.random.default_rng(0), np.array([True, True, False])
    x = 0.3 * rng.standard_normal(4000)
    points = np.column_stack([x, x**2 + 0.1 * rng.standard_normal(4000), np.exp(x) * rng.standard_normal(4000) / 3])
    proposal = Proposal((fit_posterior(points, np.ones(4000), 4000, flat, rng),))
    assert proposal.fits[0].transport.rules and proposal.fits[0].transport.unwarped.any()

    def log_target(at):
        return log_prior(at / 0.2) - 3 * np.log(0.2)

    drawn = proposal.draw(200_000, rng)
    drawn_inside = drawn[np.abs(drawn).max(axis=1) < OUTSIDE]
    assert np.exp(log_target(drawn_inside) - proposal.log_density(drawn_inside)).sum() / len(drawn) == pytest.approx(
        1, abs=0.02
    )
    walkers = 0.2 * rng.standard_normal((5000, 3))
    for _ in range(40):
        trials, hastings = proposal.move(walkers, rng)
        moved = log_target(trials) - log_target(walkers) + hastings > -rng.exponential(size=5000)
        walkers[moved] = trials[moved]
    assert moved.mean() > 0.3
    assert min(stats.kstest(column / 0.2, "norm").pvalue for column in walkers.T) > 1e-3


def test_the_thin_tail_of_wcdm_is_found():
    """The values are those of nautilus."""
    result = ll.run("cc_grb_wcdm", {"likelihood.GRBAmati.data": "a118"}, seed=0)
    limits = result.limits()
    assert result.problems == []
    assert limits["omegam"][:2] == pytest.approx((0.261, 0.102), abs=0.007)
    assert limits["w"][:2] == pytest.approx((-0.843, 0.379), abs=0.03)
    assert result.log_evidence == pytest.approx(-87.38, abs=0.06)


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


def test_a_posterior_that_it_cannot_manage_is_a_problem():
    result = ll.run(toy("lambda x, y: 30 * np.cos(3 * x) * np.cos(3 * y)", {"x": free(-9, 9), "y": free(-9, 9)}))
    assert "could not manage" in result.problems[0]
    assert np.isnan(result.log_evidence)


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
    assert 200 < len(np.loadtxt("out/run.1.txt")) <= 300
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
    assert Path("mpi/slow.1.txt").read_bytes() == Path("cores/slow.1.txt").read_bytes()


def test_an_error_under_mpi_ends_every_process(mpi, tmp_path):
    yaml_dump_file(str(tmp_path / "bad.yaml"), toy("lambda x: -x**2 if x < 5 else {}['missing']", {"x": free(-9, 9)}))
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
