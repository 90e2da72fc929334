"""What every kind of data has: a checksum, a table, and a footprint by which it knows its overlaps."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ladder_likelihoods.arrays import Array, Labels

if TYPE_CHECKING:
    import pandas as pd


class Footprint(ABC):
    """Where a set's measurements come from, in enough detail to recognise them in another set."""

    advice = "Remove one of the two, or part them with z_min, z_max or exclude."

    @abstractmethod
    def overlap(self, other: "Footprint") -> str | None:
        """What the two sets would count twice, as words that follow their names. None if they are independent."""


@dataclass(frozen=True)
class Rows(Footprint):
    """Objects of one `kind`, each known by its redshift and one measured value."""

    kind: str
    names: Labels
    z: Array
    values: Array

    def overlap(self, other: Footprint) -> str | None:
        if not isinstance(other, Rows) or other.kind != self.kind:
            return None
        same = np.isin(self.z, other.z) & np.isin(self.values, other.values)
        return f"would count {same.sum()} rows twice, such as {self.names[same][0]}" if same.any() else None


class Measurements(ABC):
    """Data that read as a table."""

    @abstractmethod
    def columns(self) -> dict[str, Any]:
        """The table's columns, under the headings that the readers know."""

    def to_frame(self) -> "pd.DataFrame":
        """The rows as a pandas table. Its errors are the roots of the covariance's diagonal."""
        import pandas as pd

        return pd.DataFrame(self.columns())


class Dataset(ABC):
    """The data of a likelihood."""

    @abstractmethod
    def __len__(self) -> int:
        """How many numbers were measured."""

    @property
    @abstractmethod
    def checksum(self) -> str:
        """A fingerprint, so that a run does not resume with other data."""

    @property
    @abstractmethod
    def footprint(self) -> Footprint:
        """What the guard against double counting compares."""
