"""Minima that are minima, with the supernovae in their chi-squared."""

from functools import partial

import numpy as np
import pytest
from helpers import MB, SN
from test_cli import write_run

import ladder_likelihoods as ll
from ladder_likelihoods.sampling.peak import find_peak


def rosenbrock(x):
    return -100 * (x[1] - x[0] ** 2) ** 2 - (1 - x[0]) ** 2


@pytest.mark.parametrize(
    ("log_density", "high", "best"),
    [
        (rosenbrock, [np.inf, np.inf], 0),
        (rosenbrock, [0.5, 9], -0.25),  # on an edge
        (lambda x: -((x - 1) @ (x - 1)) if x.sum() < 1 else -np.inf, [9, 9], -0.5),  # against a wall
        (lambda x: -(x[0] ** 2), [9, 9], 0),  # with a flat direction
        (lambda x: -(x @ x) + 0.003 * np.sin(1e6 * x).sum(), [9, 9], 0),  # with numerical noise
    ],
)
@pytest.mark.parametrize("guess", [1e-3, 3.0])
def test_the_peak_is_found_from_a_poor_guess(log_density, high, best, guess):
    peak = find_peak(
        partial(np.apply_along_axis, log_density, 1),
        np.array([-1.2, 1.0]),
        guess * np.eye(2),
        np.array([-9, -np.inf]),
        np.array(high),
    )
    assert (peak.verified, peak.value) == (True, pytest.approx(best, abs=0.01))


@pytest.mark.parametrize(
    ("model", "expected"), [(None, -8.0), ("pantheonplus", -7.6), ("union3", -13.8), ("des_dovekie", -10.8)]
)
def test_w0wa_gains_what_a_tight_minimiser_finds(model, expected):
    changes = {f"likelihood.{SN}.model": model} if model else {"likelihood.Supernovae": None}
    w0wa, lcdm = (
        ll.run("sn_bao_cmb_w0wa", changes | fixed, sampler="minimize", seed=0)
        for fixed in ({}, {"params.w": -1, "params.wa": 0, "prior": {}})
    )
    assert w0wa.best_fit["chi2"] - lcdm.best_fit["chi2"] == pytest.approx(expected, abs=0.1)
    assert w0wa.problems == []
    assert model or w0wa.best_fit["w"] == pytest.approx(-0.445, abs=0.01)


def test_every_road_to_the_best_fit_keeps_the_curves_supernovae():
    fixed = {"params.Mb": MB, "theory.LadderDistances.modes": "all"}
    least_squares = ll.check("desi_dr2")
    for changes in (
        {"sampler": {"minimize": {"ignore_prior": True}}},
        {"sampler": {"mcmc": {"max_samples": 100}}},
        {"sampler": {"evaluate": {"override": {"rdrag": least_squares.offset[0]}}}},
    ):
        best = ll.run("bao_calibration", fixed | changes).best_fit
        assert (best["chi2"], best["rdrag"]) == pytest.approx((least_squares.chi2, least_squares.offset[0]), abs=0.01)


def test_a_minimum_says_if_it_is_on_an_edge_or_unverified():
    assert "edge of its prior" in ll.run("theta_bao", {"params.rdrag.prior.max": 143}, sampler="minimize").problems[0]
    assert (
        "do not constrain Mb"
        in ll.run("grb_calibration", {"sampler": {"minimize": {"ignore_prior": True}}}).problems[0]
    )
    assert "could not be shown" in ll.run("theta_bao", {"sampler": {"minimize": {"max_evals": 30}}}).problems[0]


def test_the_command_minimises_with_the_options_of_a_chain(ladder):
    status, output, _ = ladder("run", write_run(), "--sampler", "minimize", "--max-samples", 5, "--seed", 1)
    assert status == 0
    assert f"{np.loadtxt('chains/mine/mine.minimum.txt')[2]:.6g}" in output
    assert ll.load_run("chains/mine").best_fit["rdrag"] == pytest.approx(145.0, abs=0.4)
