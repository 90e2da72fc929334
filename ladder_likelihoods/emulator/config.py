"""What an emulator is built from: a theory, ranges, fixed values and products."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ladder_likelihoods.arrays import Array, finite_array, finite_number, whole_number
from ladder_likelihoods.emulator.design import MOST_RUNS, Box, design_sizes
from ladder_likelihoods.errors import InputError, require_choice

SPECTRA = ("tt", "ee", "te", "bb", "pp")
_MOST_PARAMETERS = 12
_LOWEST_K, _K_PER_DECADE = 1e-4, 90  # 1/Mpc; enough to follow the acoustic wiggles
_LEAST_K_MAX = 0.01  # 1/Mpc
_RUNS_PER_PARAMETER = 20  # at least, by default
_KEYS = ("theory", "params", "products", "likelihood", "runs", "hold_out", "seed")


@dataclass(frozen=True)
class Config:
    """An emulator's checked configuration. `source` is the mapping that was given, which its file keeps as JSON."""

    source: dict[str, Any]
    box: Box
    fixed: dict[str, Any]
    spectra: tuple[str, ...]
    lmax: int
    power_z: tuple[float, ...]
    k_max: float
    power_kinds: tuple[str, ...]  # of linear and nonlinear
    derived: tuple[str, ...]
    runs: int
    hold_out: int
    seed: int

    @property
    def theory(self) -> dict[str, Any]:
        """Cobaya's `theory` block, with one entry."""
        return self.source["theory"]

    @property
    def settings(self) -> dict[str, Any]:
        """All that the build held fixed, as parameters or as the theory's extra_args."""
        return (self._theory_options.get("extra_args") or {}) | self.fixed

    @property
    def renames(self) -> dict[str, str]:
        """The user's own names for the theory's parameters."""
        return self._theory_options.get("renames") or {}

    @property
    def _theory_options(self) -> dict[str, Any]:
        return next(iter(self.theory.values())) or {}

    @cached_property
    def k(self) -> Array:
        """The wavenumbers at which P(k) is kept, in 1/Mpc."""
        return np.geomspace(_LOWEST_K, self.k_max, int(_K_PER_DECADE * np.log10(self.k_max / _LOWEST_K)))

    @classmethod
    def of(cls, source: Any) -> "Config":
        """Read the contents of a configuration file. Raises `InputError` at its first fault."""
        source = _mapping(source, "An emulator's configuration", _KEYS)
        if len(_mapping(source.get("theory"), "theory")) != 1:
            raise InputError("`theory` must name one Cobaya theory, such as camb or classy.")
        if "likelihood" in source:
            _mapping(source["likelihood"], "likelihood")
        box, fixed = _parameters(_mapping(source.get("params"), "params"))
        products = _mapping(source.get("products"), "products", ("Cl", "Pk_grid", "Pk_interpolator", "derived"))
        spectra, lmax = _spectra(products)
        derived = products.get("derived") or []
        derived = tuple(map(str, [derived] if isinstance(derived, str) else derived))
        runs, hold_out = _run_counts(source, len(box.ranges))
        power_z, k_max, kinds = _power(products.get("Pk_grid", products.get("Pk_interpolator")))
        seed = whole_number(source.get("seed", 0), "seed", 0)
        return cls(source, box, fixed, spectra, lmax, power_z, k_max, kinds, derived, runs, hold_out, seed)


def power_kinds(request: Mapping[str, Any]) -> tuple[str, ...]:
    """Which of 'linear' and 'nonlinear' Cobaya's requirement of P(k) asks for. Its default is the nonlinear one."""
    flags = np.atleast_1d(request.get("nonlinear", True))
    return tuple(sorted({"nonlinear" if flag else "linear" for flag in flags}))


def _mapping(value: Any, name: str, keys: tuple[str, ...] = ()) -> dict[str, Any]:
    """`value` as a dict. It must have entries, and if `keys` are given, none but those."""
    if not isinstance(value, Mapping) or not value:
        raise InputError(f"{name} must be a block of entries, not {value!r}. See the shipped configuration, lcdm.")
    if keys:
        for key in value:
            require_choice(f"entry in {name}", key, keys)
    return dict(value)


def _parameters(params: dict[str, Any]) -> tuple[Box, dict[str, Any]]:
    """The box of the parameters that vary, and the values of those that are fixed."""
    ranges, logarithmic, fixed = {}, [], {}
    for name, entry in params.items():
        if isinstance(entry, int | float):
            fixed[name] = finite_number(entry, name)
            continue
        ranges[name] = low, high = _range(name, entry)
        if isinstance(entry, Mapping) and entry.get("log"):
            logarithmic.append(name)
        if not low < high or (name in logarithmic and low <= 0):
            raise InputError(
                f"The range of {name} must have min < max, and with `log` min > 0. It is {low:g} to {high:g}."
            )
    if not 1 <= len(ranges) <= _MOST_PARAMETERS:
        raise InputError(f"An emulator varies from 1 to {_MOST_PARAMETERS} parameters, not {len(ranges)}.")
    return Box(ranges, tuple(logarithmic)), fixed


def _range(name: str, entry: Any) -> tuple[float, float]:
    """The ends of a range, written as [min, max], as {min, max}, or as a `prior` with those two."""
    limits = None
    if isinstance(entry, list) and len(entry) == 2:
        limits = {"min": entry[0], "max": entry[1]}
    elif isinstance(entry, Mapping) and not entry.get("drop"):
        limits = entry.get("prior", entry)
    if not isinstance(limits, Mapping) or not {"min", "max"} <= set(limits):
        raise InputError(
            f"{name} must be a number or a range, {{min: ..., max: ...}}, of one of the theory's own parameters. "
            "In place of logA, give As with `log: true`. Derived parameters go under products."
        )
    return finite_number(limits["min"], f"min of {name}"), finite_number(limits["max"], f"max of {name}")


def _spectra(products: dict[str, Any]) -> tuple[tuple[str, ...], int]:
    """The spectra to emulate, in the order of SPECTRA, and their highest multipole."""
    if "Cl" not in products:
        return (), 0
    request = _mapping(products["Cl"], "Cl", SPECTRA)
    lmax = max(whole_number(value, f"The highest multipole of {name}", 2) for name, value in request.items())
    wanted = set(request)
    if "te" in wanted:  # which is emulated as a correlation coefficient
        wanted |= {"tt", "ee"}
    return tuple(name for name in SPECTRA if name in wanted), lmax


def _run_counts(source: dict[str, Any], dimensions: int) -> tuple[int, int]:
    """The numbers of runs to fit and to hold out."""
    default_runs = next(size for size in design_sizes(dimensions) if size >= _RUNS_PER_PARAMETER * dimensions)
    runs = whole_number(source.get("runs", default_runs), "runs", 1)
    hold_out = whole_number(source.get("hold_out", max(8, runs // 4)), "hold_out", 4)
    if max(runs, hold_out) > MOST_RUNS:
        raise InputError(f"runs and hold_out are limited to {MOST_RUNS}, since a fit grows as their cube.")
    return runs, hold_out


def _power(request: Any) -> tuple[tuple[float, ...], float, tuple[str, ...]]:
    """The redshifts, highest wavenumber and kinds of P(k) to emulate."""
    if request is None:
        return (), 0.0, ()
    request = _mapping(request, "Pk_grid", ("z", "k_max", "nonlinear"))
    z = np.unique(finite_array(request.get("z", 0), "z of Pk_grid"))
    k_max = finite_number(request.get("k_max"), "k_max")
    if not z.size or z[0] < 0 or k_max < _LEAST_K_MAX:
        raise InputError(f"Pk_grid needs redshifts of 0 or more, and k_max of at least {_LEAST_K_MAX} / Mpc.")
    return tuple(z.tolist()), k_max, power_kinds(request)
