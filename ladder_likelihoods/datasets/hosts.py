"""Galaxies with a known distance and a supernova, each as one measurement of the absolute magnitude M_B."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ladder_likelihoods.arrays import Array, Labels, Mask, checksum
from ladder_likelihoods.datasets.dataset import Dataset, Measurements, Origin
from ladder_likelihoods.datasets.galaxies import MASER_HOST, AnchorGalaxies, galaxy_name
from ladder_likelihoods.datasets.selection import not_excluded
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import as_input, shipped

CEPHEIDS = "sh0es"


class FlowTerms(NamedTuple):
    """How hosts depend on the supernovae of the Hubble flow, with which they share a covariance matrix.

    The flow is a vector: the remainder r at the knots, and then any offsets, in mag. With d = flow - reference, the
    hosts measure M_B - response @ d, and chi-squared also gains (gradient + curvature @ d) @ d.
    """

    reference: Array
    response: Array
    gradient: Array
    curvature: Array


@dataclass(frozen=True)
class Hosts(Dataset, Measurements):
    """M_B in mag from each host, with its covariance."""

    names: Labels
    Mb: Array
    covariance: Array
    label: str
    on_maser: bool = True  # the distances rest on that of NGC 4258
    on_pantheonplus: bool = True  # the magnitudes are ours, and so on that catalogue's zero point
    flow: FlowTerms | None = None
    origin: Origin = field(default_factory=Origin)

    @property
    def checksum(self) -> str:
        # A solver's last digits differ between machines.
        return checksum(self.Mb.round(6), self.covariance.round(8) + 0.0)

    @property
    def footprint(self) -> AnchorGalaxies:
        return AnchorGalaxies.of([*self.names.tolist(), *[MASER_HOST] * self.on_maser])

    def __len__(self) -> int:
        return len(self.names)

    @property
    def summary(self) -> str:
        taken = ", ".join(f"{role} from {heading}" for role, heading in self.origin.headings.items())
        listed = f": {', '.join(self.names)}" if len(self) <= 40 else ""
        magnitudes = " Their magnitudes are the shipped ones." * (self.on_pantheonplus and bool(taken))
        return f"Using {len(self)} hosts of {self.label}{listed}." + f" Took {taken}." * bool(taken) + magnitudes

    def columns(self) -> dict[str, Any]:
        return {"host": self.names, "Mb": self.Mb, "Mb_err": np.sqrt(self.covariance.diagonal())}

    def without(self, exclude: Sequence[object]) -> "Hosts":
        keep = hosts_kept(self.names, exclude)
        flow = self.flow and self.flow._replace(response=self.flow.response[keep])
        covariance = self.covariance[np.ix_(keep, keep)]
        return replace(self, names=self.names[keep], Mb=self.Mb[keep], covariance=covariance, flow=flow)


def hosts_kept(names: Labels, exclude: Sequence[object]) -> Mask:
    """The rows whose host `exclude` does not name, in any of its spellings."""
    keep = not_excluded(names, [galaxy_name(name) if isinstance(name, str) else name for name in exclude], "host")
    if not keep.any():
        raise InputError("exclude leaves no host. Keep at least one.")
    return keep


def read_cepheids() -> Hosts:
    """The shipped fit to the Cepheid hosts of Pantheon+, given the rest of its supernovae."""
    with np.load(as_input(shipped("trained/anchors", ".npz")[CEPHEIDS])) as fit:
        flow = FlowTerms(*(fit[name] for name in FlowTerms._fields))
        return Hosts(fit["names"], fit["Mb"], fit["covariance"], CEPHEIDS, flow=flow)
