"""Small Cobaya models, and expected values from outside the package."""

import sys

import numpy as np
from astropy.cosmology import FlatLambdaCDM
from cobaya import get_model
from scipy.optimize import minimize

COMMAND = [sys.executable, "-m", "ladder_likelihoods.cli"]
LADDER = "ladder_likelihoods.LadderDistances"
CALIBRATION = "ladder_likelihoods.BAOCalibration"
GRB = "ladder_likelihoods.GRBAmati"
BACKGROUND = "ladder_likelihoods.Background"
BAO = "ladder_likelihoods.BAO"
CC = "ladder_likelihoods.Chronometers"
CMB = "ladder_likelihoods.CompressedCMB"
SN = "ladder_likelihoods.Supernovae"
HOSTS = "ladder_likelihoods.Calibrators"
LENSES = "ladder_likelihoods.TimeDelayLenses"
DISTANCES = "ladder_likelihoods.AbsoluteDistances"
THEORIES = {
    "background": {BACKGROUND: None},
    "camb": {"camb": {"path": "global"}},
    "classy": {"classy": {"path": "global", "extra_args": {"N_ncdm": 1, "m_ncdm": 0.06, "N_ur": 2.0308}}},
}
PLANCK = {"H0": 67.36, "ombh2": 0.02237, "omch2": 0.12}
AMATI = {"amati_a": 5.1, "amati_b": 1.2, "amati_sigma": 0.4}
MB = -19.253
C = 299792.458
LCDM = FlatLambdaCDM(H0=70, Om0=0.3)
FREE_RDRAG = {"prior": {"min": 100, "max": 200}, "ref": 140}
FREE_MB = {"prior": {"min": -20, "max": -18.5}, "ref": -19.25, "proposal": 0.02}


def magnitudes(cosmology, z, Mb=-19.35):
    return cosmology.distmod(z).value + Mb


def model_of(info):
    """Cobaya's own model of a run."""
    return get_model({key: value for key, value in info.items() if key not in ("sampler", "output")})


def ladder_model(likelihood, params, packages=None, other_theories=None, **theory):
    info = {"theory": {LADDER: theory, **(other_theories or {})}, "likelihood": likelihood, "params": params}
    return get_model(info | ({"packages_path": str(packages)} if packages else {}))


def cosmology_model(likelihood, params, packages=None, code="background", other_theories=None):
    """A model on one of THEORIES, with parameters under CAMB's names."""
    if code == "classy":
        names = {"ombh2": "omega_b", "omch2": "omega_cdm", "omk": "Omega_k"}
        params = {names.get(name, name): value for name, value in params.items()}
    info = {"theory": THEORIES[code] | (other_theories or {}), "likelihood": likelihood, "params": params}
    return get_model(info | ({"packages_path": str(packages)} if packages else {}))


def free(low, high, proposal=None):
    return {"prior": {"min": low, "max": high}, "ref": (low + high) / 2, "proposal": proposal or (high - low) / 50}


def point(model, **values):
    """A point with these values, and every other sampled parameter at 0."""
    return dict.fromkeys(model.parameterization.sampled_params(), 0.0) | values


def random_modes(model, rng, scale=1.0):
    names = [name for name in model.parameterization.sampled_params() if name.startswith("ladder_")]
    return dict(zip(names, scale * rng.standard_normal(len(names)), strict=True))


def chi2s(model, values):
    return {name: -2 * value for name, value in model.loglikes(values, as_dict=True)[0].items()}


def laplace(model, **start):
    """The peak of the posterior and its Gaussian errors, as {name: (value, sigma)}."""
    names = list(model.parameterization.sampled_params())
    infos = model.parameterization.sampled_params_info()
    scale = np.array([infos[name].get("proposal") or 1.0 for name in names])
    origin = np.array(list(point(model, **start).values()))

    def cost(steps):
        return min(-model.logpost(origin + scale * steps), 1e10)

    best = minimize(cost, np.zeros(len(names)), method="BFGS", jac="3-point").x
    h = 0.02 * np.eye(len(names))
    hessian = [
        [cost(best + a + b) - cost(best + a - b) - cost(best - a + b) + cost(best - a - b) for a in h] for b in h
    ]
    sigma = scale * np.sqrt(np.diag(np.linalg.inv(np.array(hessian) / (4 * 0.02**2))))
    return dict(zip(names, zip(origin + scale * best, sigma, strict=True), strict=True))


def small_catalogue(count=60, seed=0):
    """Noisy LCDM supernovae with a shared systematic: z, m and their covariance."""
    rng = np.random.default_rng(seed)
    z = np.sort(rng.uniform(0.02, 1.0, count)).round(5)
    covariance = np.diag(rng.uniform(0.1, 0.15, count) ** 2) + 0.03**2 * np.exp(-np.abs(z[:, None] - z) / 0.3)
    return z, rng.multivariate_normal(magnitudes(LCDM, z), covariance).round(5), covariance
