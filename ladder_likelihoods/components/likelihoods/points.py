"""What the likelihoods of single points share: their cuts, and where their distances come from."""

from typing import Any

import numpy as np
from cobaya.likelihood import Likelihood

from ladder_likelihoods.arrays import Array, Labels, Mask
from ladder_likelihoods.components.base import Component, Options, as_list
from ladder_likelihoods.data.selection import in_redshift_range, not_excluded
from ladder_likelihoods.errors import InputError


class PointLikelihood(Component, Likelihood):
    """A likelihood of named rows, which `z_min`, `z_max` and `exclude` can cut."""

    data: Any
    columns: dict[str, str] | None
    z_min: float | None
    z_max: float | None
    exclude: list[str] | str | None

    def _log_kept(self, label: str, names: Labels, z: Array) -> None:
        distinct = list(dict.fromkeys(names.tolist()))
        listed = f": {', '.join(distinct)}" if len(distinct) <= 40 else ""
        self.mpi_info("Using %d rows of %s, from z = %g to %g%s.", len(z), label, z.min(), z.max(), listed)


def kept_rows(options: Options, names: Labels, z: Array, eligible: Mask | bool = True) -> Mask:
    """The eligible rows that the cuts among the options leave."""
    keep = in_redshift_range(z, options["z_min"], options["z_max"])
    keep &= not_excluded(names, as_list(options["exclude"])) & eligible
    if not np.any(keep):
        raise InputError("No row is left once all the cuts are made. Loosen one of them.")
    return keep
