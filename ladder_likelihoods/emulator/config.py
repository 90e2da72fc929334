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


@dataclass(frozen=True)
class Config:
    """Checked, and in plain types, so that it can be saved as JSON. `source` is the mapping that was given."""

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
        return self.source["theory"]

    @property
    def settings(self) -> dict[str, Any]:
        """All that the build held fixed, as parameters or as the theory's extra_args."""
        return ((next(iter(self.theory.values())) or {}).get("extra_args") or {}) | self.fixed

    @property
    def renames(self) -> dict[str, str]:
        """The user's own names for the theory's parameters."""
        return (next(iter(self.theory.values())) or {}).get("renames") or {}

    @cached_property
    def k(self) -> Array:
        return np.geomspace(_LOWEST_K, self.k_max, int(_K_PER_DECADE * np.log10(self.k_max / _LOWEST_K)))

    @classmethod
    def of(cls, source: Any) -> "Config":
        source = _mapping(
            source,
            "An emulator's configuration",
            ("theory", "params", "products", "likelihood", "runs", "hold_out", "seed"),
        )
        if len(_mapping(source.get("theory"), "theory")) != 1:
            raise InputError("`theory` must name one Cobaya theory, such as camb or classy.")
        if "likelihood" in source:
            _mapping(source["likelihood"], "likelihood")
        box, fixed = _parameters(_mapping(source.get("params"), "params"))
        products = _mapping(source.get("products"), "products", ("Cl", "Pk_grid", "Pk_interpolator", "derived"))
        cl = _mapping(products["Cl"], "Cl", SPECTRA) if "Cl" in products else {}
        # te is emulated as a correlation coefficient, so it brings tt and ee with it.
        spectra = tuple(name for name in SPECTRA if name in cl or (name in ("tt", "ee") and "te" in cl))
        lmax = max(
            (whole_number(value, f"The highest multipole of {name}", 2) for name, value in cl.items()), default=0
        )
        derived = products.get("derived") or []
        derived = tuple(map(str, [derived] if isinstance(derived, str) else derived))
        default_runs = next(size for size in design_sizes(len(box.ranges)) if size >= 20 * len(box.ranges))
        runs = whole_number(source.get("runs", default_runs), "runs", 1)
        hold_out = whole_number(source.get("hold_out", max(8, runs // 4)), "hold_out", 4)
        if max(runs, hold_out) > MOST_RUNS:
            raise InputError(f"runs and hold_out are limited to {MOST_RUNS}, since a fit grows as their cube.")
        power = _power(products.get("Pk_grid", products.get("Pk_interpolator")))
        return cls(
            source,
            box,
            fixed,
            spectra,
            lmax,
            *power,
            derived,
            runs,
            hold_out,
            whole_number(source.get("seed", 0), "seed", 0),
        )


def _mapping(value: Any, name: str, keys: tuple[str, ...] = ()) -> dict[str, Any]:
    if not isinstance(value, Mapping) or not value:
        raise InputError(f"{name} must be a block of entries, not {value!r}. See the shipped configuration, lcdm.")
    for key in value if keys else ():
        require_choice(f"entry in {name}", key, keys)
    return dict(value)


def _parameters(params: dict[str, Any]) -> tuple[Box, dict[str, Any]]:
    ranges, logarithmic, fixed = {}, [], {}
    for name, entry in params.items():
        if isinstance(entry, int | float):
            fixed[name] = finite_number(entry, name)
            continue
        limits = entry.get("prior", entry) if isinstance(entry, Mapping) and not entry.get("drop") else None
        limits = (
            dict(zip(("min", "max"), entry, strict=True)) if isinstance(entry, list) and len(entry) == 2 else limits
        )
        if not isinstance(limits, Mapping) or not {"min", "max"} <= set(limits):
            raise InputError(
                f"{name} must be a number or a range, {{min: ..., max: ...}}, of one of the theory's own parameters. "
                "In place of logA, give As with `log: true`. Derived parameters go under products."
            )
        ranges[name] = low, high = (
            finite_number(limits["min"], f"min of {name}"),
            finite_number(limits["max"], f"max of {name}"),
        )
        if isinstance(entry, Mapping) and entry.get("log"):
            logarithmic.append(name)
        if not low < high or (name in logarithmic and low <= 0):
            raise InputError(
                f"The range of {name} must have min < max, and with `log` min > 0. It is {low:g} to {high:g}."
            )
    if not 1 <= len(ranges) <= _MOST_PARAMETERS:
        raise InputError(f"An emulator varies from 1 to {_MOST_PARAMETERS} parameters, not {len(ranges)}.")
    return Box(ranges, tuple(logarithmic)), fixed


def _power(request: Any) -> tuple[tuple[float, ...], float, tuple[str, ...]]:
    if request is None:
        return (), 0.0, ()
    request = _mapping(request, "Pk_grid", ("z", "k_max", "nonlinear"))
    z, k_max = (
        np.unique(finite_array(request.get("z", 0), "z of Pk_grid")),
        finite_number(request.get("k_max"), "k_max"),
    )
    if not z.size or z[0] < 0 or k_max < 0.01:
        raise InputError("Pk_grid needs redshifts of 0 or more, and k_max of at least 0.01 / Mpc.")
    return tuple(z.tolist()), k_max, power_kinds(request)


def power_kinds(request: Mapping[str, Any]) -> tuple[str, ...]:
    """Which spectra a requirement of Cobaya's asks for. Its default is the nonlinear one."""
    return tuple(
        ("linear", "nonlinear")[flag]
        for flag in sorted({int(bool(flag)) for flag in np.atleast_1d(request.get("nonlinear", True))})
    )
