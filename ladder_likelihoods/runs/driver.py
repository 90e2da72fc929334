"""Driving Cobaya from the layers above, which do not import it."""

import logging
from pathlib import Path
from typing import Any

import cobaya
from cobaya.yaml import InputSyntaxError, yaml_load_file

from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import PathLike, read_text

Info = dict[str, Any]
_QUIET = {"output": None, "debug": logging.ERROR}
# 30,000 samples fix a mean to about 0.03 sigma, long before R-1 is this low in many dimensions.
_MCMC = {
    "max_samples": 30_000,
    "Rminus1_stop": 0.005,
    "oversample_power": 0,
    "measure_speeds": False,
    "learn_every": "100d",
    "seed": 0,
}


def read_yaml(path: PathLike) -> Any:
    """As Cobaya reads it, so that 2e-9 is a number."""
    try:
        return yaml_load_file(str(path), read_text(path))
    except InputSyntaxError as error:
        raise InputError(f"{path} is not valid YAML. {error}") from None


def model_of(info: Info) -> Any:
    return cobaya.get_model({key: value for key, value in info.items() if key != "sampler"} | _QUIET)


def sample(info: Info, root: Path | None = None, **options: Any) -> Any:
    """GetDist's samples of a chain, with the run's own sampler options or quick ones, and then these."""
    mcmc = (info["sampler"]["mcmc"] if "sampler" in info else _MCMC) | options
    sampler = cobaya.run(info | _QUIET | {"sampler": {"mcmc": mcmc}, "output": root and str(root)})[1]
    return sampler.samples(skip_samples=0.3, to_getdist=True)


def posterior_moments(info: Info) -> dict[str, Any]:
    """The mean and standard deviation of each parameter of a Cobaya model."""
    samples = sample(info)
    return {name: (samples.mean(name), samples.std(name)) for name in samples.getParamNames().list()}
