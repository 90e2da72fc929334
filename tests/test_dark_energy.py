"""w(z) as a Gaussian process."""

from pathlib import Path

import numpy as np
import pytest
from cobaya import get_model
from cobaya.log import LoggedError
from helpers import BACKGROUND, BAO, CMB, PLANCK, SN, C, chi2s, cosmology_model, point
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicSpline

import ladder_likelihoods as ll
from ladder_likelihoods.components.theories.w_process import process_of, w_bands
from ladder_likelihoods.cosmology.w_process import EquationOfState


def gp_model(likelihood, params, **options):
    return get_model(
        {"theory": {BACKGROUND: {"dark_energy": "gp", **options}}, "likelihood": likelihood, "params": params}
    )


@pytest.mark.parametrize(("nodes", "z_max"), [(10, 2.5), (25, 4.0), (4, 1.0)])
def test_distances_match_direct_integration(nodes, z_max):
    z, rng = np.array([0.01, 0.3, 1, 2.33, 8]), np.random.default_rng(0)
    model = gp_model({"one": None}, {"H0": 70, "omegam": 0.3, "mnu": 0}, w_nodes=nodes, w_z_max=z_max)
    model.add_requirements({"comoving_radial_distance": {"z": z}, "Hubble": {"z": z}})
    x = np.linspace(0, np.log1p(z_max), nodes)
    radiation = 2.4728e-5 * (1 + 0.22711 * 3.044) / 0.49
    for kappa, rho, *normals in model.prior.sample(5, random_state=rng):
        model.logpost([kappa, rho, *normals])
        covariance = kappa**2 * rho ** (np.abs(np.expm1(x)[:, None] - np.expm1(x)) ** 1.5)
        w = CubicSpline(x, -1 + np.linalg.cholesky(covariance) @ normals, bc_type=("natural", "clamped"))

        def hubble(at, exponent):
            return 70 * np.sqrt(
                0.3 * np.exp(3 * at) + radiation * np.exp(4 * at) + (0.7 - radiation) * np.exp(exponent)
            )

        def slopes(at, state, w=w):
            return 3 * (1 + w(min(at, x[-1]))), C * np.exp(at) / hubble(at, state[0])

        exponent, distance = solve_ivp(
            slopes, (0, 2.2), (0, 0), "DOP853", np.log1p(z), rtol=1e-10, atol=1e-10, max_step=0.02
        ).y
        np.testing.assert_allclose(model.provider.get_comoving_radial_distance(z), distance, rtol=1e-5)
        np.testing.assert_allclose(model.provider.get_Hubble(z), hubble(np.log1p(z), exponent), rtol=1e-5)


def test_with_no_modes_excited_it_is_wcdm_for_every_likelihood():
    likelihoods, params = {SN: None, BAO: None, CMB: None}, PLANCK | {"w": -0.95}
    model = gp_model(likelihoods, params)
    assert chi2s(model, point(model, w_kappa=0.3, w_rho=0.5)) == pytest.approx(
        chi2s(cosmology_model(likelihoods, params), {}), rel=1e-6
    )


def test_the_nodes_have_the_covariance_of_the_slides():
    process = EquationOfState(2.0, 6, 1.2)
    factor = np.transpose([process.values(0, 0.4, 0.7, unit) for unit in np.eye(6)])
    z = np.expm1(process.nodes)
    np.testing.assert_allclose(factor @ factor.T, 0.16 * 0.7 ** (np.abs(z[:, None] - z) ** 1.2), atol=1e-8)


def test_a_run_draws_the_posterior_inside_the_prior(ladder):
    assert ladder("run", "gp_dark_energy", "-o", "out", "--max-samples", 1500, "--sampler", "mcmc", "--seed", 0)[0] == 0
    assert Path("out/w_of_z.pdf").exists()
    result = ll.load_run("out")
    process = process_of(result.record.cosmologies[0].options)
    bands = {
        name: band.high68 - band.low68 for name, band in w_bands(process, result.posterior, np.array([0.2])).items()
    }
    # The prior's variance is that of the mean, 0.3^2, plus the mean square of kappa.
    assert bands["prior"] / 2 == pytest.approx(np.sqrt(0.09 + 0.35**2 + 0.5**2 / 12), rel=0.08)
    assert bands["posterior"] < 0.25 * bands["prior"]


@pytest.mark.parametrize(
    ("params", "options", "message"),
    [
        ({"wa": 0}, {}, "Remove wa"),
        ({}, {"w_alpha": 3}, "w_alpha <= 2"),
        ({}, {"dark_energy": "GP"}, "Did you mean 'gp'"),
    ],
)
def test_bad_options_stop_at_set_up(params, options, message):
    with pytest.raises(LoggedError, match=message):
        gp_model({SN: None}, PLANCK | params, **options)
