"""A step with each kind of dark energy, against one with w0wa, and against CAMB with a table of the same w(z)."""

import logging

import camb
import numpy as np
from cobaya import get_model
from timing import compare, per_call

from ladder_likelihoods.validation.runs import shipped_run

FORMULAS = {
    "w": "lambda z, w, wa: w + wa * z / (1 + z)**2",
    "density": "lambda z, w, wa: (1 + z)**(3 + 3 * w) * np.exp(1.5 * wa * (z / (1 + z))**2)",
    "friedmann": "lambda z, standard, omega_de, w, wa: standard + omega_de * (1 + z)**(3 + 3 * w + wa * z / (1 + z))",
}
STEP = {"density": "lambda z, w, wa: np.where(z < 3 + wa, (1 + z)**(3 + 3 * w), -1)"}


def model_with(dark_energy):
    info = shipped_run("sn_bao_cmb_w0wa")
    theory = {"ladder_likelihoods.Background": {"dark_energy": dark_energy}}
    return get_model({"theory": theory, "debug": logging.ERROR} | {key: info[key] for key in ("likelihood", "params")})


def camb_step(point):
    """Its background alone, with r_d and theta*, and with none of Cobaya's cost or the likelihoods'."""
    w, wa, H0, ombh2, omch2 = point
    inputs, a = camb.set_params(H0=H0, ombh2=ombh2, omch2=omch2), np.geomspace(1e-8, 1, 500)
    inputs.DarkEnergy = camb.dark_energy.DarkEnergyPPF()
    inputs.DarkEnergy.set_w_a_table(a, w + wa * a * (1 - a))
    camb.get_background(inputs).get_derived_params()


if __name__ == "__main__":
    kinds = {"w0wa": "w0wa", "jbp": "jbp", **{role: {role: text} for role, text in FORMULAS.items()}, "a step": STEP}
    models = {name: model_with(kind) for name, kind in kinds.items()}
    rng = np.random.default_rng(0)
    points = [models["w0wa"].prior.reference(random_state=rng) for _ in range(20)]
    steps = {name: model.logposterior for name, model in models.items()} | {"CAMB": camb_step}
    compare("Pantheon+, DESI DR2 and the compressed CMB", per_call(steps, points, seconds=8), "w0wa")
