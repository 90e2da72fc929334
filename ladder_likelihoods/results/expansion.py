"""H(z), q(z) and Om(z) with their bands, as a table and a figure."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ladder_likelihoods.arrays import Array, finite_array
from ladder_likelihoods.bands import Band, Rates
from ladder_likelihoods.curve.draws import CurveDraws
from ladder_likelihoods.curve.predictions import format_columns
from ladder_likelihoods.curve.reconstruction import Reconstruction, as_curve
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import PathLike
from ladder_likelihoods.text_tables import csv_text, written

if TYPE_CHECKING:
    from matplotlib.figure import Figure

GRID = 100  # redshifts, by default
_BATCH = 100
_MOST_REDSHIFTS = 10_000


@dataclass(frozen=True, repr=False)
class Expansion(Mapping[str, Band]):
    """The `Band` of 'H' in km/s/Mpc, of 'q' and of 'Om', at the redshifts `z`.

    A band has the arrays `median`, `low68`, `high68`, `low95` and `high95`. `problems` are those of the run, in a few
    words each, and every form of the table carries them.
    """

    label: str
    z: Array
    bands: dict[str, Band]
    problems: Sequence[str] = ()
    knots: Array | None = None  # of a curve, as redshifts
    rates: Callable[[], Sequence[Rates]] = tuple  # reads the run's measurements of H, which only a figure needs

    @classmethod
    def of(cls, label: str, z: Array, draws_at: Callable[[Array], dict[str, Array]]) -> "Expansion":
        """From the function that gives equally weighted draws of each quantity, for a few redshifts at a time."""
        batches = np.array_split(z, 1 + (len(z) - 1) // _BATCH)
        parts = [{name: Band.of(draws) for name, draws in draws_at(batch).items()} for batch in batches]
        return cls(label, z, {name: Band(*np.hstack([part[name] for part in parts])) for name in parts[0]})

    def __getitem__(self, name: str) -> Band:
        return self.bands[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.bands)

    def __len__(self) -> int:
        return len(self.bands)

    def __repr__(self) -> str:
        marks = [f"# PROBLEMS: {'; '.join(self.problems)}"] if self.problems else []
        return "\n".join([format_columns(self._columns(), csv=False), *marks])

    def to_frame(self) -> pd.DataFrame:
        """A pandas table with the columns z, H, H_low68, ..., and `problems` if the run has any."""
        frame = pd.DataFrame(self._columns())
        return frame.assign(problems="; ".join(self.problems)) if self.problems else frame

    def to_csv(self, path: PathLike | None = None) -> str:
        """The same as CSV, which is also written to `path` if one is given."""
        return written(csv_text(self.to_frame()), path)

    def figure(self, *others: "Expansion", labels: Sequence[str] | None = None) -> "Figure":
        """A panel for each of H / (1+z), q and Om, with the run's BAO and chronometers, and Planck's LCDM.

        A curve's bands end where the 95% interval of H has widened by a factor of 1.6, as its data give out.

        Args:
            others: The bands of more runs, to draw on top. A run's colour is set by its place in this order.
            labels: The name of each in the legend, as plain text.
        """
        from ladder_likelihoods.plots.expansion import History, expansion_figure
        from ladder_likelihoods.plots.style import checked_labels

        runs = [self, *others]
        if not all(isinstance(run, Expansion) for run in others):
            raise InputError("Give the bands of each other run, as in one.expansion().figure(other.expansion()).")
        names = [run.label for run in runs]
        names = names if len(set(names)) == len(names) else [f"{name} {n}" for n, name in enumerate(names, 1)]
        return expansion_figure(
            [
                History(name, run.z, run.bands, run.problems, run.rates(), run.knots)
                for name, run in zip(checked_labels(labels, names), runs, strict=True)
            ]
        )

    def _columns(self) -> dict[str, Array]:
        return {"z": self.z} | {key: value for name, band in self.items() for key, value in band.columns(name).items()}


def checked_redshifts(z: ArrayLike) -> Array:
    z = finite_array(z, "z").ravel()
    if not 0 < len(z) <= _MOST_REDSHIFTS:
        raise InputError(f"Bands take from 1 to {_MOST_REDSHIFTS} redshifts, not {len(z)}. Between them, interpolate.")
    return z


def curve_expansion(draws: CurveDraws, label: str, z: ArrayLike | None) -> Expansion:
    """The bands of these draws of a curve: at the redshifts `z`, or by default across its range."""
    curve = draws.curve
    z = np.linspace(curve.z_min, curve.z_max, GRID) if z is None else curve.checked(checked_redshifts(z))
    return replace(Expansion.of(label, z, draws.history), knots=np.expm1(curve.basis.knots))


def expansion(
    model: PathLike | Reconstruction = "pantheonplus",
    z: ArrayLike | None = None,
    *,
    Mb: float | None = None,
    H0: float | None = None,
) -> Expansion:
    """H(z) in km/s/Mpc, q(z) and Om(z) of a curve alone, in a flat universe. `Result.expansion` gives a run's.

    Args:
        model: A shipped curve, the path of one, or a `Reconstruction`.
        z: The redshifts. The default is 100 across the curve's range.
        Mb, H0: The scale, whose own error is left out. The default is Mb = -19.253.
    """
    curve = as_curve(model)
    return curve_expansion(CurveDraws.alone(curve, curve.scale(Mb, H0)), f"{curve.label} alone", z)
