"""Quasars with ultraviolet and X-ray fluxes, from a user's table such as that of Lusso et al. 2020."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ladder_likelihoods.arrays import Array, Labels, Mask
from ladder_likelihoods.datasets.candles import Relation, relation_outliers
from ladder_likelihoods.datasets.columns import Columns, TableQuantity, redshift
from ladder_likelihoods.datasets.dataset import DataKind, Dataset
from ladder_likelihoods.datasets.io.table_files import read_table
from ladder_likelihoods.datasets.outliers import Outliers
from ladder_likelihoods.datasets.packages import locate_table
from ladder_likelihoods.datasets.repeats import copies, namesakes
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import PathLike

_ROLES = ("z", "logFUV", "logFUV_err", "logFX", "logFX_err", "name")
_REDSHIFT = redshift()
# Table 3 of Lusso et al. 2020, which CDS serves without a header.
_CDS_COLUMNS = "Name RAdeg DEdeg z logFUV e_logFUV logFX e_logFX Group gammax e_gammax DM e_DM".split()  # noqa: SIM905
_LX_LUV = Relation(slope=0.6, slope_error=0.15, scatter=0.23, area_power=0.4)
# Flux-limited samples have medians near -27.5 and -31.5.
_PLAUSIBLE = {"logFUV": (-30.0, -24.5), "logFX": (-33.5, -28.5)}
_LOCAL_GROUP, _LOWEST_CLEAN_REDSHIFT = 7, 0.7


@dataclass(frozen=True)
class QuasarFluxes(Dataset):
    """Two rows each, for log10 of the rest-frame flux density in erg/s/cm^2/Hz and for its error."""

    names: Labels
    z: Array
    ultraviolet: Array  # at 2500 Angstrom
    x_ray: Array  # at 2 keV
    recommended: Mask  # the rows that pass the cut of Lusso et al. 2020

    trend_name = "the relation of X-rays to ultraviolet"

    def columns(self) -> dict[str, Any]:
        return {"name": self.names, **dict(zip(_ROLES, (self.z, *self.ultraviolet, *self.x_ray), strict=False))}

    def outliers(self) -> Outliers:
        """The quasars that are far from the L_X - L_UV relation of the others."""
        return relation_outliers(_LX_LUV, self.z, self.ultraviolet, self.x_ray)


def read_quasars(source: Any, columns: Any = None, packages_path: PathLike | None = None) -> QuasarFluxes:
    """Read a table of z, and of log10 F_UV and log10 F_X in erg/s/cm^2/Hz with their errors."""
    if source is None:
        raise InputError(
            "No quasars are shipped. Set `data` to a table with z, logFUV, e_logFUV, logFX and e_logFX, such as "
            "table 3 of Lusso et al. 2020 (VizieR J/A+A/642/A150)."
        )
    path = locate_table(source, {}, "quasar table", packages_path)
    table = read_table(path, _REDSHIFT.spellings, columns, _ROLES, [_CDS_COLUMNS])
    read = Columns(table)
    z, fluxes = read.redshifts(_REDSHIFT, 15), []
    for name, (low, high) in _PLAUSIBLE.items():
        quantity = TableQuantity(name, (name,), "log10|log|dex|erg|cm|hz|mw|[sm12]")
        values, _ = flux = read.measured(quantity, logarithm=True)
        if not low < np.median(values) < high:
            raise InputError(
                f"The median {name} of {path.name} is {np.median(values):.3g}. Give log10 of erg/s/cm^2/Hz."
            )
        table.refuse(read.find(quantity), (values < low - 3) | (values > high + 3), "is a flux that no quasar has")
        fluxes.append(flux)
    names = read.names(["name", "id"], [f"{table.unit}{line}" for line in table.lines])
    repeated = np.append(copies([z, fluxes[0][0]], fluxes[1][0], _LX_LUV.scatter)[1], namesakes(names, z)[1])
    fault = "is in a row that is listed twice, so it would count twice"
    table.refuse(table.headings[0], np.isin(np.arange(len(z)), repeated), fault)
    # Below z = 0.7 the host galaxy spoils the ultraviolet flux, so Lusso et al. keep only their local group there.
    group = table.find(["Group"])
    recommended = np.ones(len(z), dtype=bool)
    if group:
        recommended = (z > _LOWEST_CLEAN_REDSHIFT) | (table.numbers(group) == _LOCAL_GROUP)
    return QuasarFluxes(names, z, fluxes[0], fluxes[1], recommended, label=path.stem, origin=read.origin)


KIND = DataKind("quasars", read_quasars, ("columns",))
