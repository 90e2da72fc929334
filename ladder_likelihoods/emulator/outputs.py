"""What a built emulator keeps of each run of its theory, as three blocks of smooth numbers.

A *run* maps names to products: the scalars; each spectrum as D_l in muK^2 from l = 0; each kind of P(k), in Mpc^3 on
the configuration's grid; and, if the theory has a background, `check`, with its H and D_A at CHECK_Z.

The block `scalars` holds the derived parameters and the background's. `Cl` holds ln D_l from l = 2 for each spectrum,
but for te the ratio te / sqrt(tt ee). `Pk` holds ln P. In these, A_s and tau act almost linearly.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ladder_likelihoods.arrays import Array, Indices
from ladder_likelihoods.constants import CMB_TEMPERATURE
from ladder_likelihoods.cosmology.expansion import Cosmology
from ladder_likelihoods.emulator.config import Config
from ladder_likelihoods.emulator.encoding import Encoding
from ladder_likelihoods.emulator.products import Layout

Run = Mapping[str, Any]

BACKGROUND = ("H0", "ombh2", "omch2", "w", "wa", "omk", "mnu", "nnu")
# Where the build compares our background with the theory's.
CHECK_Z = np.array([0.1, 0.5, 1.0, 2.5, 8.0, 1100.0])

_FIRST_ELL = 2
_REIONISATION_ELL = 120  # the multipoles below this have components of their own
_LENSING_SPECTRA = ("bb", "pp")

# The errors of a demanding experiment. Cosmic variance is this factor over 2l + 1, in ln D_l or te / sqrt(tt ee).
_COSMIC_VARIANCE = {"tt": 2, "ee": 2, "te": 1}
_CURVE_ERROR = 0.01  # r.m.s. over bb, pp or P(k), as a share
_SCALAR_ERROR = 3e-4  # as a share


def scalar_names(config: Config) -> list[str]:
    """The names of the numbers in the block `scalars`, in its order."""
    return list(dict.fromkeys([*BACKGROUND, "TCMB", *config.derived]))


def cosmology_of(scalars: Mapping[str, float]) -> Cosmology:
    """Our own background for these values of BACKGROUND."""
    return Cosmology(
        H0=scalars["H0"],
        ombch2=scalars["ombh2"] + scalars["omch2"],
        others={"w": scalars["w"], "wa": scalars["wa"]},
        omk=scalars["omk"],
        mnu=scalars["mnu"],
        nnu=scalars["nnu"],
        ombh2=scalars["ombh2"],
    )


def run_layout(config: Config) -> Layout:
    """The layout of a whole run, to keep it as one row of numbers. A run with no `check` gets one of NaN."""
    spectra = dict.fromkeys(config.spectra, np.zeros(config.lmax + 1))
    check = {"check": np.zeros((2, len(CHECK_Z)))}
    return Layout.of(_example_scalars(config) | spectra | _example_power(config) | check, optional=["check"])


def block_encodings(config: Config) -> dict[str, Encoding]:
    """The encoding of each block that this configuration has, by the block's name."""
    encodings = {"scalars": Encoding.of(_example_scalars(config))}
    if config.spectra:
        encodings["Cl"] = spectra_encoding(config.spectra, config.lmax)
    if config.power_kinds:
        encodings["Pk"] = Encoding.of(_example_power(config), logarithmic=config.power_kinds)
    return encodings


def spectra_encoding(names: tuple[str, ...], lmax: int) -> Encoding:
    """The encoding of D_l from l = 2. For the leading spectra of a configuration, it is the start of its block `Cl`."""
    return Encoding.of(
        dict.fromkeys(names, np.zeros(lmax + 1 - _FIRST_ELL)),
        logarithmic=[name for name in names if name != "te"],
        cross_spectra=[("te", "tt", "ee")] if "te" in names else [],
    )


def encode(config: Config, run: Run) -> dict[str, Array]:
    """The blocks of one run, by name."""
    products = {**run, **{name: run[name][_FIRST_ELL:] for name in config.spectra}}
    return {name: encoding.encode(products) for name, encoding in block_encodings(config).items()}


def groups(config: Config, block: str, size: int) -> Indices:
    """A label for each of a block's `size` outputs. Those with the same label share their principal components."""
    if block == "scalars":
        return np.arange(size)
    if block == "Pk":
        return np.zeros(size, dtype=int)
    # The components of reionisation would swamp those of the peaks, and lensing has its own.
    reionisation, peaks, lensing = range(3)
    is_low = np.arange(_FIRST_ELL, config.lmax + 1) < _REIONISATION_ELL
    return np.concatenate(
        [np.where(is_low, reionisation, lensing if name in _LENSING_SPECTRA else peaks) for name in config.spectra]
    )


def tolerances(config: Config, block: str, mean: Array) -> Array:
    """For each output of a block, an error so large that all of them together are 1 sigma to a demanding experiment.

    `mean` holds the outputs' means over the runs.
    """
    if block == "scalars":
        return _SCALAR_ERROR * np.where(mean, np.abs(mean), 1)
    if block == "Pk":
        return _curve_tolerances(len(mean))
    ell = np.arange(_FIRST_ELL, config.lmax + 1)
    return np.concatenate(
        [
            np.sqrt(_COSMIC_VARIANCE[name] / (2 * ell + 1)) if name in _COSMIC_VARIANCE else _curve_tolerances(len(ell))
            for name in config.spectra
        ]
    )


def in_units(spectra: dict[str, Array], ell_factor: bool, units: str, temperature: float) -> dict[str, Any]:
    """From D_l in muK^2 from l = 2, new arrays from l = 0, as CAMB gives them through Cobaya's `get_Cl`.

    `ell_factor` and `units` are that method's arguments, and `temperature` is the CMB's, in K.
    """
    unit_temperatures = {
        "FIRASmuK2": 1e6 * CMB_TEMPERATURE,
        "FIRASK2": CMB_TEMPERATURE,
        "muK2": 1e6 * temperature,
        "K2": temperature,
        "1": 1,
    }
    scale = (unit_temperatures[units] / unit_temperatures["FIRASmuK2"]) ** 2
    ell = np.arange(_FIRST_ELL + len(next(iter(spectra.values()))))
    cmb_factor: float | Array = scale
    lensing_factor: float | Array = 1.0
    if not ell_factor:
        to_cl = 2 * np.pi / (ell[_FIRST_ELL:] * (ell[_FIRST_ELL:] + 1.0))
        cmb_factor, lensing_factor = scale * to_cl, to_cl**2 / (2 * np.pi)
    found: dict[str, Any] = {"ell": ell}
    for name, values in spectra.items():
        found[name] = np.zeros(len(ell))
        np.multiply(values, lensing_factor if name == "pp" else cmb_factor, out=found[name][_FIRST_ELL:])
    if "te" in found:
        found["et"] = found["te"]
    return found


def _example_scalars(config: Config) -> dict[str, Any]:
    return dict.fromkeys(scalar_names(config), 0.0)


def _example_power(config: Config) -> dict[str, Any]:
    return {kind: np.zeros((len(config.power_z), len(config.k))) for kind in config.power_kinds}


def _curve_tolerances(size: int) -> Array:
    return np.full(size, _CURVE_ERROR * np.sqrt(size))
