"""The parameters that we know: their other names, labels and units, and what each is to a run."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple


class Quantity(NamedTuple):
    latex: str = ""
    unit: str = ""
    aliases: tuple[str, ...] = ()  # in CLASS, or among Cobaya's own renames


# Under CAMB's names.
QUANTITIES = {
    "H0": Quantity("H_0", "km/s/Mpc"),
    "H0_ladder": Quantity(r"H_0^\mathrm{ladder}", "km/s/Mpc"),
    "Mb": Quantity("M_B", "mag"),
    "Mb_ladder": Quantity(r"M_B^\mathrm{ladder}", "mag"),
    "q0_ladder": Quantity(r"q_0^\mathrm{ladder}"),
    "Mb_rd": Quantity(unit="mag"),
    "Mb_slope": Quantity(r"\mathrm{d}M_B/\mathrm{d}\ln(1+z)", "mag"),
    "ddr_epsilon": Quantity(r"\epsilon"),
    "lens_lambda": Quantity(r"\lambda_\mathrm{lens}"),
    "rdrag": Quantity(r"r_\mathrm{d}", "Mpc", ("rs_drag",)),
    "hrd": Quantity(r"h r_\mathrm{d}", "Mpc"),
    "hrd_ladder": Quantity(r"h r_\mathrm{d}", "Mpc"),
    "rstar": Quantity("r_*", "Mpc"),
    "DAstar": Quantity("D_M(z_*)", "Gpc"),
    "age": Quantity("t_0", "Gyr"),
    "omegam": Quantity(r"\Omega_\mathrm{m}", aliases=("Omega_m",)),
    "ombh2": Quantity(r"\Omega_\mathrm{b} h^2", aliases=("omega_b", "omegabh2")),
    "omch2": Quantity(r"\Omega_\mathrm{c} h^2", aliases=("omega_cdm", "omegach2")),
    "omk": Quantity(r"\Omega_k", aliases=("Omega_k", "omegak")),
    "w": Quantity("w", aliases=("w0_fld",)),
    "wa": Quantity("w_a", aliases=("wa_fld",)),
    "mnu": Quantity(r"\Sigma m_\nu", "eV"),
    "m_ncdm": Quantity(r"m_\nu", "eV"),
    "nnu": Quantity(r"N_\mathrm{eff}", aliases=("Neff",)),
    "N_ur": Quantity(r"N_\mathrm{ur}", aliases=("N_eff",)),  # massless species alone, as older CLASS calls them
    "YHe": Quantity(r"Y_\mathrm{He}", aliases=("yhe", "yheused")),
    "TCMB": Quantity(r"T_\mathrm{CMB}", "K", ("T_cmb",)),
    "ns": Quantity(r"n_\mathrm{s}", aliases=("n_s",)),
    "tau": Quantity(r"\tau", aliases=("tau_reio",)),
    "sigma8": Quantity(r"\sigma_8"),
    "amati_a_z": Quantity(r"a^\prime_z"),
    "amati_b_z": Quantity("b_z"),
    **{f"{kind}_sigma{axis}": Quantity(unit="dex") for kind in ("amati", "qso") for axis in ("", "_x", "_y")},
}
_STANDARD = {alias: name for name, quantity in QUANTITIES.items() for alias in (name, *quantity.aliases)}

# Whitened modes with unit normal priors. Those of the curve stand for its supernovae.
MODE = re.compile(r"(ladder|w_mode|emulator)_\d+")
CURVE_MODE = re.compile(r"ladder_\d+")


class Names:
    """What a run's theories call things, and what they fix through `extra_args`."""

    def __init__(self, theories: Iterable[Mapping[str, Any]]):
        self._renames: dict[str, str] = {}
        self.extra_args: dict[str, Any] = {}
        for options in theories:
            self._renames |= options.get("renames") or {}
            self.extra_args |= options.get("extra_args") or {}

    def standard(self, name: str) -> str:
        """CAMB's name for a parameter that we know. Any other keeps its own."""
        return _STANDARD.get(str(self._renames.get(name))) or _STANDARD.get(name, name)

    def among(self, names: Iterable[str], quantity: str) -> list[str]:
        """Those of the names that stand for this quantity."""
        return [name for name in names if self.standard(name) == self.standard(quantity)]
