"""A quick chain in memory, for the studies that need no more than means and errors."""

import logging
from typing import Any

import cobaya

_MCMC = {"Rminus1_stop": 0.005, "oversample_power": 0, "measure_speeds": False, "learn_every": "100d", "seed": 0}


def posterior_moments(info: dict[str, Any]) -> dict[str, Any]:
    """The mean and standard deviation of each parameter of a Cobaya model, from a converged chain."""
    sampler = cobaya.run(info | {"sampler": {"mcmc": _MCMC}, "output": None, "debug": logging.ERROR})[1]
    samples = sampler.samples(skip_samples=0.3, to_getdist=True)
    return {name: (samples.mean(name), samples.std(name)) for name in samples.getParamNames().list()}
