"""Cosmic chronometers: the 32 published measurements of H(z) by name, or a user's table."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ladder_likelihoods.arrays import Array, Labels, Mask, checksum
from ladder_likelihoods.data.covariance import Covariance
from ladder_likelihoods.data.dataset import Dataset, Measurements, Rows
from ladder_likelihoods.data.io.matrix_files import table_covariance
from ladder_likelihoods.data.io.table_files import REDSHIFT, read_table
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import locate, shipped

_ERROR = ("H_err", "Hz_err", "errHz", "sigma_H", "e_H", "e_Hz", "dH", "err", "error", "sigma")
# The median of H / (1+z) is near 65 km/s/Mpc in any sample.
_PLAUSIBLE_RATE = (20, 200)


@dataclass(frozen=True)
class HubbleData(Dataset, Measurements):
    """H in km/s/Mpc, with its total covariance."""

    names: Labels
    z: Array
    hubble: Array
    covariance: Array
    label: str

    @property
    def checksum(self) -> str:
        return checksum(self.z, self.hubble, self.covariance)

    @property
    def footprint(self) -> Rows:
        return Rows("chronometers", self.names, self.z, self.hubble)

    def __len__(self) -> int:
        return len(self.z)

    def columns(self) -> dict[str, Any]:
        return {"name": self.names, "z": self.z, "H": self.hubble, "H_err": np.sqrt(self.covariance.diagonal())}

    def take(self, keep: Mask) -> "HubbleData":
        columns = {name: getattr(self, name)[keep] for name in ("names", "z", "hubble")}
        return replace(self, covariance=self.covariance[np.ix_(keep, keep)], **columns)


def read_chronometers(source: Any, covariance_file: Any = None, columns: Any = None) -> HubbleData:
    """A table of z, H and total errors. Rows with 1 in a column `correlated` share the known systematics."""
    path = locate(source, shipped("data/tables/cc", ".csv"), "chronometer data")
    table = read_table(path, REDSHIFT, columns, ("z", "H", "H_err", "correlated", "name"))
    z = table.numbers(table.require(REDSHIFT, "the redshift"), positive=True)
    hubble = table.numbers(table.require(("H", "Hz", "Hubble"), "H(z)"), positive=True)
    if not _PLAUSIBLE_RATE[0] < np.median(hubble / (1 + z)) < _PLAUSIBLE_RATE[1]:
        raise InputError(f"The median H of {path} is {np.median(hubble):.3g}. Give H in km/s/Mpc.")
    covariance = table_covariance(table, _ERROR, covariance_file).matrix
    if covariance_file is None and (heading := table.find(["correlated"])):
        flags = table.numbers(heading)
        table.refuse(heading, ~np.isin(flags, (0, 1)), "must be 0 or 1")
        shared = shared_systematics(z, hubble * flags)
        covariance = covariance + shared - np.diag(shared.diagonal())
    Covariance(covariance, f"The covariance of {path.name}").cholesky()
    table.refuse_repeats(table.headings[0], z, hubble)
    if not 0.002 < (relative := np.median(np.sqrt(covariance.diagonal()) / hubble)) < 1:
        raise InputError(
            f"The median error of {path} is {relative:.2g} times H, which no chronometer gives. Give errors in "
            "km/s/Mpc, and a covariance and not its inverse."
        )
    names = table.names(["name"], [f"z{value:g}" for value in z])
    return HubbleData(names, z, hubble, covariance, path.stem)


def shared_systematics(z: Array, hubble: Array) -> Array:
    """The covariance from the initial mass function and the population model (Moresco et al. 2020)."""
    table = read_table(shipped("data/tables", ".csv")["cc_systematics"])
    shifts = [hubble * np.interp(z, table.numbers("z"), table.numbers(name)) / 100 for name in ("imf", "population")]
    return np.transpose(shifts) @ shifts
