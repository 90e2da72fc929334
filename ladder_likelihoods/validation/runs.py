"""Short ways to write the Cobaya inputs of the studies, and to run them."""

import logging
from typing import Any

from ladder_likelihoods.adapter.inputs import Info, with_defaults
from ladder_likelihoods.adapter.logs import silence
from ladder_likelihoods.adapter.model import ModelView
from ladder_likelihoods.results.result import Result
from ladder_likelihoods.runs.inputs import read_input
from ladder_likelihoods.runs.run import run

EMULATOR = "ladder_likelihoods.Emulator"
# 30,000 samples fix a mean to about 0.03 sigma, long before R-1 is this low in many dimensions.
_MCMC = {
    "max_samples": 30_000,
    "Rminus1_stop": 0.005,
    "oversample_power": 0,
    "measure_speeds": False,
    "learn_every": "100d",
    "seed": 0,
}


def shipped_run(name: str) -> Info:
    return read_input(name)[1]


def flat(low: float, high: float, start: float, step: float) -> Info:
    return {"prior": {"min": low, "max": high}, "ref": start, "proposal": step}


def gaussian(mean: float, sigma: float) -> Info:
    return {"prior": {"dist": "norm", "loc": mean, "scale": sigma}, "ref": mean, "proposal": sigma / 2}


def curve_run(likelihoods: Info, params: Info, **curve: Any) -> Info:
    """Our likelihoods, by their class names, on a curve with these options."""
    return {
        "theory": {"ladder_likelihoods.LadderDistances": curve},
        "likelihood": {f"ladder_likelihoods.{name}": options for name, options in likelihoods.items()},
        "params": params,
    }


def on_background(info: Info) -> Info:
    return info | {"theory": {**info.get("theory", {}), "ladder_likelihoods.Background": None}}


def model_of(info: Info) -> ModelView:
    with silence():
        return ModelView.built_from(with_defaults({key: value for key, value in info.items() if key != "sampler"}))


def sample(info: Info, **options: Any) -> Result:
    """A chain by mcmc, with quick options and then these."""
    mcmc = _MCMC | options
    return run(info | {"sampler": {"mcmc": mcmc}, "debug": logging.ERROR})


def posterior_moments(info: Info) -> dict[str, Any]:
    """The mean and standard deviation of each parameter of a Cobaya model."""
    samples = sample(info).samples
    return {name: (samples.mean(name), samples.std(name)) for name in samples.getParamNames().list()}
