"""Grids from the command to the table and plot: the shipped ones, against mcmc, and as they grow."""

import sys
import tempfile
from pathlib import Path

import yaml
from timing import LADDER, command, compare, show

from ladder_likelihoods.files import shipped


def timed(grid, *options):
    """The seconds, and the peak memory in MB of the largest process."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "grid.yaml").write_text(yaml.safe_dump(grid, sort_keys=False))
        return command(*LADDER, "grid", "grid.yaml", "--seed", 0, *options, folder=folder)


def named(name):
    return yaml.safe_load(shipped("yaml/grids", ".yaml")[name].read_text())


def whole():
    for name in shipped("yaml/grids", ".yaml"):
        seconds, memory = timed(named(name))
        show(f"ladder grid {name}", seconds, f"{memory:9.0f} MB")


def against_mcmc():
    """Every anchor, on the first curve and with the first BAO."""
    grid = named("hubble_tension")
    for axis in ("curve", "BAO"):
        grid["axes"][axis] = dict(list(grid["axes"][axis].items())[:1])
    times = {sampler: timed(grid, "--sampler", sampler)[0] for sampler in ("adaptive", "mcmc")}
    compare("9 cells of hubble_tension", times, "adaptive")


def growth():
    times = {}
    for count in (2, 20):
        axes = {"params.rdrag.prior.loc": [140 + step / 2 for step in range(20)]}
        axes |= {"params.rdrag.prior.scale": [0.2 + step / 50 for step in range(count)]}
        axes |= {"likelihood.Supernovae": [None], "sampler.Adaptive.effective_samples": [300]}
        seconds, memory = timed({"base": "sn_bao_lcdm", "params": ["H0"], "axes": axes})
        times[f"{20 * count} cells, in {memory:.0f} MB"] = seconds
    compare("Grids of sn_bao_lcdm without supernovae", times, next(iter(times)))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (whole, against_mcmc, growth)}
    for name in sys.argv[1:] or parts:
        parts[name]()
