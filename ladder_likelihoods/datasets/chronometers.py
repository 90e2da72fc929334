"""Cosmic chronometers: the 32 published measurements of H(z) by name, or a user's table."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ladder_likelihoods.arrays import Array, Indices, Labels, Mask, checksum
from ladder_likelihoods.datasets.columns import Columns, TableQuantity, redshift
from ladder_likelihoods.datasets.covariance import Covariance, require_few_points
from ladder_likelihoods.datasets.dataset import Dataset, Measurements, Origin
from ladder_likelihoods.datasets.expansion import ROUGHNESS, log_hubble
from ladder_likelihoods.datasets.io.table_files import read_table
from ladder_likelihoods.datasets.outliers import find_outliers, linear_pulls, refuse_outliers
from ladder_likelihoods.datasets.overlap import ChronometerRows
from ladder_likelihoods.datasets.table_errors import table_covariance
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import locate, shipped

_REDSHIFT = redshift("zeff")
_RATE = TableQuantity("H(z)", ("H", "Hz", "Hubble"), "km|sec|mpc|[zs1]")
# H / (1+z) is near 65 km/s/Mpc in any sample.
_PLAUSIBLE_RATE = (20, 200)
_TINY_ERROR = 3.0  # km/s/Mpc


@dataclass(frozen=True)
class HubbleData(Dataset, Measurements):
    """H in km/s/Mpc, with its total covariance."""

    names: Labels
    z: Array
    hubble: Array
    covariance: Array
    label: str
    origin: Origin = field(default_factory=Origin)

    @property
    def checksum(self) -> str:
        return checksum(self.z, self.hubble, self.covariance)

    @property
    def footprint(self) -> ChronometerRows:
        return ChronometerRows(self.z, self.hubble)

    def __len__(self) -> int:
        return len(self.z)

    def columns(self) -> dict[str, Any]:
        return {"name": self.names, "z": self.z, "H": self.hubble, "H_err": np.sqrt(self.covariance.diagonal())}

    def take(self, keep: Mask) -> "HubbleData":
        columns = {name: getattr(self, name)[keep] for name in ("names", "z", "hubble")}
        return replace(self, covariance=self.covariance[np.ix_(keep, keep)], origin=self.origin.take(keep), **columns)

    def screen(self) -> None:
        """Refuse rows that are far from the smooth H(z) through the others."""
        central, changes = log_hubble(self.z)
        rate = np.exp(central)
        covariance = Covariance(self.covariance + np.diag((ROUGHNESS * rate) ** 2))

        def pulls(rows: Indices) -> Array:
            return linear_pulls((self.hubble - rate)[rows], (rate[:, None] * changes)[rows], covariance.take(rows))

        refuse_outliers(find_outliers(pulls, np.arange(len(self)), 0), self.origin, self.names, self.z, "a smooth H(z)")


def read_chronometers(source: Any, covariance_file: Any = None, columns: Any = None) -> HubbleData:
    """A table of z, H and total errors. Rows with 1 in a column `correlated` share the known systematics."""
    known = shipped("datasets/tables/cc", ".csv")
    path = locate(source, known, "chronometer data")
    table = read_table(path, _REDSHIFT.spellings, columns, ("z", "H", "H_err", "correlated", "name"))
    require_few_points(len(table), str(path))
    read = Columns(table)
    z, heading = read.redshifts(_REDSHIFT, 10), read.find(_RATE)
    hubble = read.values(_RATE, heading)
    if not _PLAUSIBLE_RATE[0] < np.median(hubble / (1 + z)) < _PLAUSIBLE_RATE[1]:
        raise InputError(f"The median H of {path} is {np.median(hubble):.3g}. Give H in km/s/Mpc.")
    covariance = table_covariance(read, _RATE, heading, covariance_file, _TINY_ERROR, hubble).matrix
    read.refuse_repeats(heading, z, hubble)
    if covariance_file is None and (flag := table.find(["correlated"])):
        flags = read.values(TableQuantity("the flag", ("correlated",), ".*"), flag, positive=False)
        table.refuse(flag, ~np.isin(flags, (0, 1)), "must be 0 or 1")
        shared = shared_systematics(z, hubble * flags)
        too_small = covariance.diagonal() < 0.8 * shared.diagonal()
        table.refuse(heading, too_small, "has a total error below the systematics that a correlated row shares")
        covariance = covariance + shared - np.diag(shared.diagonal())
    Covariance(covariance, f"The covariance of {path.name}").cholesky()
    if not 0.002 < (relative := np.median(np.sqrt(covariance.diagonal()) / hubble)) < 1:
        raise InputError(
            f"The median error of {path} is {relative:.2g} times H, which no chronometer gives. Give errors in "
            "km/s/Mpc, and a covariance and not its inverse."
        )
    names = read.names(["name"], [f"z{value:g}" for value in z])
    return HubbleData(names, z, hubble, covariance, path.stem, Origin() if source in known else read.origin)


def shared_systematics(z: Array, hubble: Array) -> Array:
    """The covariance from the initial mass function and the population model (Moresco et al. 2020)."""
    table = read_table(shipped("datasets/tables", ".csv")["cc_systematics"])
    shifts = [hubble * np.interp(z, table.numbers("z"), table.numbers(name)) / 100 for name in ("imf", "population")]
    return np.transpose(shifts) @ shifts
