"""What every kind of data has: a checksum, a table, and a footprint by which it knows its overlaps."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from ladder_likelihoods.arrays import Array, Indices, Mask

if TYPE_CHECKING:
    import pandas as pd


class Footprint(ABC):
    """Where a set's measurements come from, in enough detail to recognise them in another set."""

    advice = "Remove one of the two, or part them with z_min, z_max or exclude."
    inferred = True  # the overlap is a judgement, which a user may overrule

    @abstractmethod
    def overlap(self, other: "Footprint") -> str | None:
        """What the two sets would count twice, as words that follow their names. None if they are independent."""


@dataclass(frozen=True)
class Origin:
    """Where in which file the rows are, and the heading that each quantity was taken from. Empty for arrays."""

    source: str = ""
    unit: str = "index"
    lines: Indices | None = None
    headings: Mapping[str, str] = field(default_factory=dict)

    def take(self, rows: Indices | Mask) -> "Origin":
        return self if self.lines is None else replace(self, lines=self.lines[rows])

    def place(self, row: int) -> str:
        return f"{self.unit} {row if self.lines is None else self.lines[row]}"


def summary(label: str, z: Array, origin: Origin, cuts: Mapping[str, object], names: Sequence[str] = ()) -> str:
    """One line on the rows, columns and cuts in use."""
    listed = f": {', '.join(names)}" if names else ""
    line = f"Using {len(z)} rows of {label}, from z = {z.min():g} to {z.max():g}{listed}."
    if origin.headings:
        line += f" Took {', '.join(f'{role} from {heading}' for role, heading in origin.headings.items())}."
    made = [f"{name} = {value}" for name, value in cuts.items() if value not in (None, [])]
    return f"{line} Cuts: {', '.join(made) or 'none'}."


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
