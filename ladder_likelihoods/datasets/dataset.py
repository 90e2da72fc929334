"""The base of every kind of data, and the declaration by which `ll.data` knows a kind."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self, runtime_checkable

import numpy as np

from ladder_likelihoods.arrays import Array, Indices, Labels, Mask, checksum
from ladder_likelihoods.datasets.covariance import Covariance
from ladder_likelihoods.datasets.footprint import Footprint, MeasuredRows
from ladder_likelihoods.datasets.outliers import NO_OUTLIERS, Outliers, Trend
from ladder_likelihoods.datasets.rows import Origin, in_redshift_range, not_excluded
from ladder_likelihoods.errors import HasOutliers, InputError

if TYPE_CHECKING:
    import pandas as pd

MOST_LISTED = 40  # names in a summary
_MOST_EXCLUDED = 100  # names in the advice on outliers


@runtime_checkable
class _ByRow(Protocol):
    def take(self, rows: Indices) -> Any: ...


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """Rows of measurements. The base selects them, screens them, and gives their checksum, table and summary.

    A kind of data is a frozen dataclass with the fields `names` and `z`, and its measurements::

        @dataclass(frozen=True)
        class GrowthRates(Dataset):
            names: Labels
            z: Array
            values: Array
            covariance: Array

        data = GrowthRates(names, z, values, covariance, label="growth").select(z_max=1)

    An array has one entry for each row, along its last axis. `covariance` is a matrix of rows by rows, or a
    `Covariance`. Any other field is cut along with the rows if it has a method `take(rows)`, and is otherwise shared
    by all of them, as a number or a tuple is. To have outliers refused, define `trend`.
    """

    label: str = "data"
    origin: Origin = field(default_factory=Origin)
    cuts: Mapping[str, Any] = field(default_factory=dict)  # the options that `select` was given
    cut_rows: int = 0  # how many rows they left out

    noun: ClassVar[str] = "row"  # what messages call one row
    has_redshifts: ClassVar[bool] = True
    trend_name: ClassVar[str] = "a smooth expansion history"  # what messages call the fit that rows are screened by

    if TYPE_CHECKING:  # as real fields, these would fix the order of every kind's own

        @property
        def names(self) -> Labels: ...

        @property
        def z(self) -> Array: ...

    def __post_init__(self) -> None:
        """Turn lists and pandas columns into arrays, and refuse an array that does not match the rows."""
        for name, value in self._own_fields().items():
            if name == "names" or isinstance(value, list) or hasattr(value, "to_numpy"):
                value = np.asarray(value, dtype=str if name == "names" else None)
                object.__setattr__(self, name, value)
            if isinstance(value, np.ndarray):
                expected = (len(self), len(self)) if name == "covariance" else (*value.shape[:-1], len(self))
                if value.shape != expected:
                    raise InputError(
                        f"{self.label} has {len(self)} rows, so its {name} must have the shape {expected}, and not "
                        f"{value.shape}."
                    )

    def __len__(self) -> int:
        return len(self.names)

    # Selecting rows

    def take(self, rows: Indices | Mask) -> Self:
        """The rows at these indices, in that order, or those that a mask marks. Nothing is checked or recorded."""
        indices = np.arange(len(self))[rows]
        taken: dict[str, Any] = {}
        for name, value in self._own_fields().items():
            if isinstance(value, np.ndarray):
                taken[name] = value[np.ix_(indices, indices)] if name == "covariance" else value[..., indices]
            elif isinstance(value, _ByRow):
                taken[name] = value.take(indices)
        return replace(self, origin=self.origin.take(indices), **taken)

    def kept(
        self,
        z_min: float | None = None,
        z_max: float | None = None,
        exclude: Sequence[object] = (),
        eligible: Mask | None = None,
    ) -> Mask:
        """Mark the rows that `select` keeps."""
        keep = np.ones(len(self), dtype=bool)
        if z_min is not None or z_max is not None:
            if not self.has_redshifts:
                raise InputError(f"The rows of {self.label} have no redshifts. Leave out z_min and z_max.")
            keep &= in_redshift_range(self.z, z_min, z_max)
        if isinstance(exclude, str):
            raise InputError(f"exclude takes a list of names. Give [{exclude!r}].")
        if len(exclude):
            keep &= self.rows_not_named(self.names, exclude)
        if eligible is not None:
            keep &= eligible
        if not keep.any():
            raise InputError("No row is left once all the cuts are made. Loosen one of them.")
        return keep

    def select(
        self,
        z_min: float | None = None,
        z_max: float | None = None,
        exclude: Sequence[object] = (),
        eligible: Mask | None = None,
    ) -> Self:
        """The rows that pass every cut, with the cuts recorded for the `summary`.

        Args:
            z_min, z_max: Keep z_min <= z <= z_max. None is no limit.
            exclude: A list of the names of rows to leave out.
            eligible: Marks the rows that pass any further cut of the caller's.

        Raises:
            InputError: No row is left, or a name in `exclude` matches no row.
        """
        keep = self.kept(z_min, z_max, exclude, eligible)
        limits = {"z_min": z_min, "z_max": z_max}
        cuts: dict[str, Any] = {name: float(limit) for name, limit in limits.items() if limit is not None}
        if len(exclude):
            cuts["exclude"] = list(exclude)
        selected = self if keep.all() else self.take(keep)
        return replace(selected, cuts={**self.cuts, **cuts}, cut_rows=self.cut_rows + len(self) - len(selected))

    @classmethod
    def rows_not_named(cls, names: Labels, exclude: Sequence[object]) -> Mask:
        """Mark the `names` that are not in `exclude`. A kind whose names have several spellings extends this."""
        return not_excluded(names, exclude, cls.noun)

    # Screening rows

    def trend(self) -> Trend | None:
        """The loose model that every row should follow, or None if the rows are not screened."""
        return None

    def outliers(self) -> Outliers:
        """The rows that are far from the `trend` as fitted to the others."""
        trend = self.trend()
        return NO_OUTLIERS if trend is None else trend.outliers()

    def screen(self) -> Self:
        """Refuse the data if they have `outliers`, and otherwise hand them back."""
        found = self.outliers()
        if found.rows.size:
            raise HasOutliers(self._refusal(found))
        return self

    def _refusal(self, found: Outliers) -> str:
        listed = found.listed(self.origin, self.names, self._listed_redshifts)
        names = sorted(set(self.names[found.rows[:_MOST_EXCLUDED]].tolist()))
        return (
            f"{self.origin.source or self.label} has rows that are far from {self.trend_name} through the others:\n"
            f"{listed}\nCorrect or remove them. In a likelihood, exclude: {names} leaves them out."
        )

    @property
    def _listed_redshifts(self) -> Array | None:
        """The redshifts by which a user knows the rows."""
        return self.z if self.has_redshifts else None

    # Describing the data

    @property
    def checksum(self) -> str:
        """A fingerprint of the kind's own fields but `names`, in their order.

        Saved runs hold it, so that they do not resume with other data. It must not change between releases.
        """
        parts = [_fingerprinted(value) for name, value in self._own_fields().items() if name != "names"]
        return checksum(*[array for part in parts for array in part])

    @property
    def footprint(self) -> Footprint:
        """What the guard against double counting compares. By default, the numbers of each row but its covariance."""
        arrays = self._row_arrays()
        quantities = tuple(sorted(name for name, array in arrays.items() if array.dtype.kind in "fi"))
        return MeasuredRows(self.names, quantities, np.vstack([arrays[name] for name in quantities]).T)

    def columns(self) -> dict[str, Any]:
        """The columns of `to_frame`. A kind that has a reader gives them the headings which that reader knows."""
        columns = {"name": self.names} | {name: array for name, array in self._row_arrays().items() if array.ndim == 1}
        covariance = self._own_fields().get("covariance")
        if covariance is not None:
            variance = covariance.variance if isinstance(covariance, Covariance) else covariance.diagonal()
            columns["error"] = np.sqrt(variance)
        return columns

    def to_frame(self) -> "pd.DataFrame":
        """The rows as a pandas table. Its errors are the roots of the covariance's diagonal."""
        import pandas as pd  # here, so that loading a curve does not wait for it

        return pd.DataFrame(self.columns())

    @property
    def summary(self) -> str:
        """One line on the rows, columns and cuts in use. It names the rows of a short set that is not a user's file."""
        using = f"Using {len(self)} rows of {self.label}"
        if self.has_redshifts:
            using += f", from z = {self.z.min():g} to {self.z.max():g}"
        if not self.origin.source:
            names = list(dict.fromkeys(filter(None, self.names.tolist())))
            if 0 < len(names) <= MOST_LISTED:
                using += f": {', '.join(names)}"
        cuts = [f"{name} = {_shown(value)}" for name, value in self.cuts.items() if value not in (None, [])]
        return " ".join(filter(None, [f"{using}.", self.origin.columns_taken, f"Cuts: {', '.join(cuts) or 'none'}."]))

    def _own_fields(self) -> dict[str, Any]:
        """The fields that the kind adds to those of the base."""
        return {each.name: getattr(self, each.name) for each in fields(self)[len(fields(Dataset)) :]}

    def _row_arrays(self) -> dict[str, Any]:
        """The kind's own arrays, but for the names and the covariance."""
        arrays = {name: value for name, value in self._own_fields().items() if isinstance(value, np.ndarray)}
        return {name: array for name, array in arrays.items() if name not in ("names", "covariance")}


def _fingerprinted(value: Any) -> list[Any]:
    """A field as arrays whose bytes are the same in every process, which those of Python objects are not."""
    if isinstance(value, Covariance):
        return [np.array(value.checksum.encode()), value.kept]
    array = np.asarray(value)
    return [array if array.dtype.kind in "fiub" else np.array(repr(array.tolist()).encode())]


def _shown(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)


@dataclass(frozen=True)
class DataKind:
    """What `ll.data` needs to know of a kind of data. Each kind's module has one, named KIND.

    Attributes:
        name: The value of the option `kind`.
        reader: Called as reader(source, packages_path=..., **options), with a shipped name or a path.
        options: The keywords that the reader takes besides those.
        cuts: The keywords that go to `Dataset.select` once the data are read.
        shipped: Gives the names of the sets that need no path.
        recognises: Given the words at the start of a file, says whether it holds this kind of data.
    """

    name: str
    reader: Callable[..., Dataset]
    options: tuple[str, ...] = ()
    cuts: tuple[str, ...] = ()
    shipped: Callable[[], Collection[str]] = tuple
    recognises: Callable[[Sequence[str]], bool] | None = None
