"""Quasars with ultraviolet and X-ray fluxes, from a user's table such as that of Lusso et al. 2020."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ladder_likelihoods.arrays import Array, Labels, Mask
from ladder_likelihoods.data.dataset import Measurements
from ladder_likelihoods.data.io.table_files import REDSHIFT, read_table
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import locate

_ROLES = ("z", "logFUV", "logFUV_err", "logFX", "logFX_err", "name")
# Flux-limited samples have medians near -27.5 and -31.5.
_PLAUSIBLE = {"logFUV": (-30.0, -24.5), "logFX": (-33.5, -28.5)}
_LOCAL_GROUP, _LOWEST_CLEAN_REDSHIFT = 7, 0.7


@dataclass(frozen=True)
class QuasarFluxes(Measurements):
    """Two rows each, for log10 of the rest-frame flux density in erg/s/cm^2/Hz and for its error."""

    names: Labels
    z: Array
    ultraviolet: Array  # at 2500 Angstrom
    x_ray: Array  # at 2 keV
    recommended: Mask
    label: str

    def columns(self) -> dict[str, Any]:
        return {"name": self.names, **dict(zip(_ROLES, (self.z, *self.ultraviolet, *self.x_ray), strict=False))}


def read_quasars(source: Any, columns: Any = None) -> QuasarFluxes:
    if source is None:
        raise InputError(
            "No quasars are shipped. Set `data` to a table with z, logFUV, e_logFUV, logFX and e_logFX, such as "
            "table 3 of Lusso et al. 2020 (VizieR J/A+A/642/A150)."
        )
    path = locate(source, {}, "quasar table")
    table = read_table(path, REDSHIFT, columns, _ROLES)
    z = table.numbers(table.require(REDSHIFT, "the redshift"), positive=True)
    fluxes = [table.measured([name], name, positive=False) for name in _PLAUSIBLE]
    for (name, (low, high)), (values, _) in zip(_PLAUSIBLE.items(), fluxes, strict=True):
        if not low < np.median(values) < high:
            raise InputError(
                f"The median {name} of {path.name} is {np.median(values):.3g}. Give log10 of erg/s/cm^2/Hz."
            )
    table.refuse_repeats(table.headings[0], z, fluxes[0][0], fluxes[1][0])
    # Below z = 0.7 the host galaxy spoils the ultraviolet flux, so Lusso et al. keep only their local group there.
    group = table.find(["Group"])
    recommended = (z > _LOWEST_CLEAN_REDSHIFT) | (table.numbers(group) == _LOCAL_GROUP if group else True)
    names = table.names(["name", "id"], [f"{table.unit}{line}" for line in table.lines])
    return QuasarFluxes(names, z, fluxes[0], fluxes[1], recommended, path.stem)
