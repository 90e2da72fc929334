"""The shipped emulator against CAMB, and the two longest runs that need no Boltzmann code."""

import numpy as np
from cobaya import get_model
from timing import LADDER, command, compare, per_call, show

from ladder_likelihoods.emulator.file import load_emulator
from ladder_likelihoods.validation.emulator import planck_runs
from ladder_likelihoods.validation.runs import EMULATOR, model_of


def steps(rng):
    info, camb = planck_runs()
    models = {"emulator": model_of(info), "CAMB": model_of(camb)}
    points = [models["CAMB"].draw_near_reference(rng) for _ in range(5)]
    compare(
        "The log-posterior of planck_fast",
        per_call({name: model.log_posterior for name, model in models.items()}, points, 15),
        "emulator",
    )

    with_loop = get_model({key: block for key, block in info.items() if key != "sampler"})
    functions = {
        "ours": models["emulator"].log_posterior,
        "with Cobaya's loop over plik-lite's bins": with_loop.logpost,
    }
    compare("The same on the emulator", per_call(functions, points, 15), "ours")

    def spectra(theory):
        params = {
            name: info["params"][name]
            for name in ("theta_MC_100", "cosmomc_theta", "ombh2", "omch2", "logA", "As", "ns", "tau")
        }
        model = get_model({"theory": theory, "likelihood": {"one": None}, "params": params})
        model.add_requirements({"Cl": dict.fromkeys(("tt", "te", "ee"), 2508)})
        return lambda point: (model.logpost(point[:6]), model.provider.get_Cl(ell_factor=True))

    functions = {"emulator": spectra({EMULATOR: None}), "CAMB": spectra(load_emulator("lcdm").config.theory)}
    compare("TT, TE and EE through Cobaya", per_call(functions, points, 15), "emulator")


if __name__ == "__main__":
    steps(np.random.default_rng(0))
    print()
    for name in ("planck_fast", "gp_dark_energy"):
        for seed in range(3):
            show(f"ladder run {name} --seed {seed}", command(*LADDER, "run", name, "--seed", seed)[0])
