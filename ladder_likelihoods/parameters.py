"""What a parameter means, and the vocabulary that all of cosmology shares. Components declare their own."""

from collections.abc import Iterable, Mapping
from enum import Enum, auto
from typing import Any, NamedTuple


class Role(Enum):
    """What a parameter is to a run."""

    ORDINARY = auto()  # a Gaussian prior on it is a measurement, and may well be all that is known
    FITTED = auto()  # the data must measure it, as they must a relation's slope
    NUISANCE = auto()  # its prior may set its limits
    MODE = auto()  # a whitened amplitude with a unit normal prior, which no table shows
    CURVE_MODE = auto()  # one of the curve's, whose priors stand for its supernovae


class Meaning(NamedTuple):
    """What tables, figures and checks need to know of a parameter.

    Attributes:
        latex, unit: Its label and unit.
        aliases: Its other names, in CLASS or among Cobaya's renames.
        floor: If it cannot be negative, the highest value at which a prior may start and still be that natural floor.
        lcdm: Its value in LCDM, if it extends that model.
        late_time: What to call it in a message, if only the distances of a cosmology can measure it.
        summarises: The types of likelihood of which a Gaussian prior on it is most likely a summary.
    """

    latex: str = ""
    unit: str = ""
    aliases: tuple[str, ...] = ()
    role: Role = Role.ORDINARY
    floor: float | None = None
    lcdm: float | None = None
    late_time: str = ""
    summarises: tuple[str, ...] = ()

    @property
    def is_mode(self) -> bool:
        return self.role in (Role.MODE, Role.CURVE_MODE)

    @property
    def needs_data(self) -> bool:
        """Whether it is a fault if the posterior is only the prior, even a Gaussian one."""
        return self.role is Role.FITTED or self.lcdm is not None


_LIGHTEST_NEUTRINOS = 0.1  # eV: a sum of masses that starts here or below starts where oscillations put it

# Under CAMB's names. These mean the same whichever theory or likelihood takes them.
COSMOLOGICAL = {
    "H0": Meaning("H_0", "km/s/Mpc", summarises=("Mb", "H0")),
    "Mb": Meaning("M_B", "mag", summarises=("Mb",)),
    "Mb_slope": Meaning(r"\mathrm{d}M_B/\mathrm{d}\ln(1+z)", "mag", lcdm=0),
    "ddr_epsilon": Meaning(r"\epsilon", lcdm=0),
    "rdrag": Meaning(r"r_\mathrm{d}", "Mpc", ("rs_drag",), summarises=("CMB",)),
    "hrd": Meaning(r"h r_\mathrm{d}", "Mpc"),
    "rstar": Meaning("r_*", "Mpc"),
    "DAstar": Meaning("D_M(z_*)", "Gpc"),
    "age": Meaning("t_0", "Gyr"),
    "omegam": Meaning(r"\Omega_\mathrm{m}", aliases=("Omega_m",), floor=0),
    "ombh2": Meaning(r"\Omega_\mathrm{b} h^2", aliases=("omega_b", "omegabh2"), floor=0),
    "omch2": Meaning(r"\Omega_\mathrm{c} h^2", aliases=("omega_cdm", "omegach2"), floor=0),
    "omk": Meaning(r"\Omega_k", aliases=("Omega_k", "omegak"), lcdm=0),  # not late_time, since the curve shares it
    "w": Meaning("w", aliases=("w0_fld",), lcdm=-1, late_time="w"),
    "wa": Meaning("w_a", aliases=("wa_fld",), lcdm=0, late_time="wa"),
    "mnu": Meaning(r"\Sigma m_\nu", "eV", floor=_LIGHTEST_NEUTRINOS, lcdm=0.06, late_time="mnu"),
    "m_ncdm": Meaning(r"m_\nu", "eV", floor=_LIGHTEST_NEUTRINOS, lcdm=0.06, late_time="m_ncdm"),
    "meffsterile": Meaning(floor=0),
    "nnu": Meaning(r"N_\mathrm{eff}", aliases=("Neff",), lcdm=3.044),
    # The massless species alone, which older CLASS calls N_eff.
    "N_ur": Meaning(r"N_\mathrm{ur}", aliases=("N_eff",), floor=0),
    "YHe": Meaning(r"Y_\mathrm{He}", aliases=("yhe", "yheused")),
    "TCMB": Meaning(r"T_\mathrm{CMB}", "K", ("T_cmb",)),
    "ns": Meaning(r"n_\mathrm{s}", aliases=("n_s",)),
    "r": Meaning(floor=0),
    "tau": Meaning(r"\tau", aliases=("tau_reio",)),
    "sigma8": Meaning(r"\sigma_8"),
    "S8": Meaning("S_8"),
}
_STANDARD = {alias: name for name, meaning in COSMOLOGICAL.items() for alias in (name, *meaning.aliases)}


class Names(NamedTuple):
    """What a run's theories call things, through Cobaya's `renames`, and what they fix through `extra_args`."""

    renames: Mapping[str, str] = {}
    extra_args: Mapping[str, Any] = {}

    def standard(self, name: str) -> str:
        """CAMB's name for a cosmological parameter. Any other keeps its own."""
        return _STANDARD.get(str(self.renames.get(name))) or _STANDARD.get(name, name)

    def among(self, names: Iterable[str], quantity: str) -> list[str]:
        """Those of the names that stand for this quantity."""
        return [name for name in names if self.standard(name) == self.standard(quantity)]
