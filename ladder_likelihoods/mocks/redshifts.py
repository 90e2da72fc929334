"""The redshifts of a mock survey."""

from collections.abc import Sequence

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.datasets.io.table_files import REDSHIFT, read_table
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import PathLike
from ladder_likelihoods.mocks.universe import Universe
from ladder_likelihoods.probes.shared_errors import CORRELATION

SHAPES = ("catalogue", "uniform", "volume", "even")


def draw_redshifts(
    universe: Universe, shape: str, size: int, z_min: float, z_max: float, rng: np.random.Generator
) -> Array:
    """`shape` is one of SHAPES, where volume is a constant rate per comoving volume; or a file of z and n(z)."""
    if shape == "even":
        return np.linspace(z_min, z_max, size)
    grid = np.linspace(z_min, z_max, 4001)
    if shape == "uniform":
        density = np.ones(len(grid))
    elif shape == "volume":
        transverse, hubble = universe.distances(grid)
        density = transverse**2 / hubble / (1 + grid)
    elif shape == "catalogue":
        edges = np.unique(np.quantile(universe.curve.trained_z, np.linspace(0, 1, 101)))
        density = np.diff(np.interp(np.append(grid, 2 * grid[-1] - grid[-2]), edges, np.linspace(0, 1, len(edges))))
    else:
        density = np.interp(grid, *read_distribution(shape), left=0, right=0)
    total = np.append(0, np.cumsum(density[1:] + density[:-1]))
    if not total[-1] > 0:
        raise InputError(f"The distribution {shape} is empty from z = {z_min:g} to {z_max:g}. Widen that range.")
    return np.sort(np.interp(rng.uniform(0, total[-1], size), total, grid)).round(6).clip(z_min, z_max)


def read_distribution(path: PathLike) -> tuple[Array, Array]:
    table = read_table(path)
    z = table.numbers(table.require(REDSHIFT, "the redshift"))
    heading = table.require(("n", "nz", "dNdz", "weight", "density", "count"), "the number at each redshift")
    density = table.numbers(heading)
    table.refuse(heading, density < 0, "is negative")
    return np.sort(z), density[np.argsort(z)]


def read_redshifts(path: PathLike, observables: Sequence[str]) -> dict[str, Array]:
    """A table's `z`, and what it has of `error`, of `correlation`, and of each BAO observable's own error."""
    redshift = (*REDSHIFT, "zHD")
    table = read_table(path, redshift)
    spellings = {"error": ("error", "err", "sigma", "m_err", "mu_err"), CORRELATION: (CORRELATION, "corr", "rho")}
    spellings |= {name: (f"{name}_err", f"{name}_error", f"sigma_{name}") for name in observables}
    headings = {"z": table.require(redshift, "the redshift")} | {
        name: heading for name, known in spellings.items() if (heading := table.find(known))
    }
    return {name: table.numbers(heading, positive=name != CORRELATION) for name, heading in headings.items()}
