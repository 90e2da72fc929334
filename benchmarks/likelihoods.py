"""Pantheon+ and DESI DR2 through Cobaya, against CAMB with the stock likelihoods and against cosmologix."""

import os

import cobaya
import jax
import numpy as np
from cobaya.yaml import yaml_load_file
from cosmologix import likelihoods, parameters
from timing import LADDER, command, compare, once, per_call, show

from ladder_likelihoods.datasets.catalogues import read_catalogue
from ladder_likelihoods.files import shipped

QUIET = {"debug": 40, "packages_path": os.environ["COBAYA_PACKAGES_PATH"]}
OURS = {
    "theory": {"ladder_likelihoods.Background": None},
    "likelihood": {"ladder_likelihoods.Supernovae": None, "ladder_likelihoods.BAO": None},
}
STOCK = {"theory": {"camb": {"path": "global"}}, "likelihood": {"sn.pantheonplus": None, "bao.desi_dr2": None}}
PARAMS = {
    "H0": {"prior": {"min": 50, "max": 90}, "ref": 68.7, "proposal": 0.3},
    "omch2": {"prior": {"min": 0.01, "max": 0.3}, "ref": 0.12, "proposal": 0.002},
    "ombh2": 0.02237,
}


def cosmologix_loglike():
    """The same data in cosmologix, compiled by JAX, at a fixed sound horizon."""
    jax.config.update("jax_enable_x64", True)
    catalogue = read_catalogue("pantheonplus")
    supernovae = likelihoods.MuMeasurements(catalogue.z, catalogue.m + 19.4, catalogue.covariance.matrix)
    bao = likelihoods.DESIDR2(uncalibrated=True)

    @jax.jit
    def chi2(H0, omch2):
        values = parameters.get_cosmo_params("Planck18") | {"M": 0.0, "rd": 147.09}
        values |= {"H0": H0, "Omega_bc": (omch2 + 0.02237) / (H0 / 100) ** 2}
        return supernovae.negative_log_likelihood(values) + bao.negative_log_likelihood(values)

    return lambda point: float(chi2(*point))


def log_posteriors(rng):
    points = rng.normal((68.7, 0.12), (0.5, 0.003), (40, 2))
    floor = {"likelihood": {"one": None}}
    for title, params in (("r_d fixed", PARAMS | {"rdrag": 147.09}), ("r_d computed", PARAMS)):
        stacks = {"ours": OURS, "CAMB and the stock likelihoods": STOCK, "Cobaya with no likelihood": floor}
        functions = {
            name: cobaya.get_model(stack | QUIET | {"params": params}).logpost for name, stack in stacks.items()
        }
        if "rdrag" in params:
            functions["cosmologix, outside Cobaya"] = cosmologix_loglike()
        compare(f"One log-posterior, {title}", per_call(functions, points, 10), "ours")


def chains():
    info = QUIET | {"params": PARAMS, "sampler": {"mcmc": {"Rminus1_stop": 0.01, "seed": 0}}}
    times = {
        name: once(lambda stack=stack: cobaya.run(stack | info)) for name, stack in (("ours", OURS), ("stock", STOCK))
    }
    compare("A chain to R-1 < 0.01, set-up included", times, "ours")
    print()
    show("ladder run sn_bao_cmb_w0wa", command(*LADDER, "run", "sn_bao_cmb_w0wa", "--seed", 0)[0])


def planck_step(rng):
    for name in ("planck_inverse_ladder", "planck_bao_grb"):
        model = cobaya.get_model(yaml_load_file(str(shipped("yaml", ".yaml")[name])) | QUIET | {"timing": True})
        for _ in range(6):
            model.logpost(model.prior.reference(random_state=rng))
        times = {str(component): component.timer.get_time_avg() for component in model.components}
        ours = sum(seconds for component, seconds in times.items() if component.startswith("ladder_likelihoods"))
        show(f"Our components in a step of {name}", ours, f"{ours / sum(times.values()):9.3%} of it")


if __name__ == "__main__":
    log_posteriors(np.random.default_rng(0))
    chains()
    planck_step(np.random.default_rng(0))
