"""A theory's products as three blocks of smooth numbers, and back.

`Cl` holds ln D_l from l = 2 for each spectrum, but for te the ratio te / sqrt(tt ee). `Pk` holds ln P on a fixed
grid. `scalars` holds the derived parameters and the background's. In these, A_s and tau act almost linearly.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline

from ladder_likelihoods.arrays import Array, Indices
from ladder_likelihoods.constants import CMB_TEMPERATURE
from ladder_likelihoods.cosmology.expansion import Cosmology
from ladder_likelihoods.emulator.config import Config

BACKGROUND = ("H0", "ombh2", "omch2", "w", "wa", "omk", "mnu", "nnu")
# Where the build compares our background with the theory's.
CHECK_Z = np.array([0.1, 0.5, 1.0, 2.5, 8.0, 1100.0])


def scalar_names(config: Config) -> list[str]:
    return list(dict.fromkeys([*BACKGROUND, "TCMB", *config.derived]))


def cosmology_of(scalars: Mapping[str, float]) -> Cosmology:
    return Cosmology(scalars["H0"], scalars["ombh2"] + scalars["omch2"], *(scalars[name] for name in BACKGROUND[3:]))  # type: ignore[arg-type]


def encode(config: Config, run: Mapping[str, Any]) -> dict[str, Array]:
    """The blocks of one run, whose spectra are D_l in muK^2 from l = 0."""
    blocks = {"scalars": np.array([run[name] for name in scalar_names(config)], dtype=float)}
    if config.spectra:
        parts = (
            run[name][2:] / np.sqrt(run["tt"][2:] * run["ee"][2:]) if name == "te" else np.log(run[name][2:])
            for name in config.spectra
        )
        blocks["Cl"] = np.concatenate(list(parts))
    if config.power_kinds:
        blocks["Pk"] = np.log([run[kind] for kind in config.power_kinds]).ravel()
    return blocks


def decode_spectra(names: tuple[str, ...], values: Array) -> dict[str, Array]:
    """D_l from l = 0, from the leading rows of the block."""
    table = np.zeros((len(names), len(values) // len(names) + 2))
    spectra = dict(zip(names, table, strict=True))
    for (name, spectrum), row in zip(spectra.items(), values.reshape(len(names), -1), strict=True):
        spectrum[2:] = row * np.sqrt(spectra["tt"][2:] * spectra["ee"][2:]) if name == "te" else np.exp(row)
    return spectra


def groups(config: Config, block: str, size: int) -> Indices:
    """Which outputs share components. Reionisation would swamp those of the peaks, and lensing has its own."""
    if block == "Cl":
        ell = np.arange(2, config.lmax + 1)
        return np.concatenate([np.where(ell < 120, 0, 1 + (name in ("bb", "pp"))) for name in config.spectra])
    return np.arange(size) * (block == "scalars")


def tolerances(config: Config, block: str, mean: Array) -> Array:
    """For each output, an error so large that all of them together are 1 sigma to a demanding experiment.

    That is cosmic variance for tt, te and ee; 1% r.m.s. for bb, pp and P(k); and 0.03% for a scalar.
    """
    if block == "Cl":
        ell = np.arange(2, config.lmax + 1)
        percent = np.full(len(ell), 0.01 * np.sqrt(len(ell)))
        variance = {"tt": 2, "ee": 2, "te": 1}
        return np.concatenate(
            [np.sqrt(variance[name] / (2 * ell + 1)) if name in variance else percent for name in config.spectra]
        )
    return np.full(len(mean), 0.01 * np.sqrt(len(mean))) if block == "Pk" else 3e-4 * np.where(mean, np.abs(mean), 1)


def at_redshifts(z: ArrayLike, rows: Array, wanted: ArrayLike) -> Array:
    """Rows of ln P at other redshifts, by a spline in ln(1+z)."""
    order = np.argsort(z)
    return rows if len(order) == 1 else CubicSpline(np.log1p(z)[order], rows[order])(np.log1p(wanted))


def in_units(spectra: dict[str, Array], ell_factor: bool, units: str, temperature: float) -> dict[str, Any]:
    """Copies of the spectra, as CAMB gives them through Cobaya."""
    kelvin = {
        "FIRASmuK2": 1e6 * CMB_TEMPERATURE,
        "FIRASK2": CMB_TEMPERATURE,
        "muK2": 1e6 * temperature,
        "K2": temperature,
        "1": 1,
    }
    scale, ell = (kelvin[units] / kelvin["FIRASmuK2"]) ** 2, np.arange(len(next(iter(spectra.values()))))
    factor = 1 if ell_factor else 2 * np.pi / np.maximum(ell * (ell + 1.0), 1)
    lensing = 1 if ell_factor else factor**2 / (2 * np.pi)
    scaled = {name: values * (lensing if name == "pp" else scale * factor) for name, values in spectra.items()}
    return {"ell": ell, **scaled} | ({"et": scaled["te"]} if "te" in scaled else {})
