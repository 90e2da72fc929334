"""`ll.check`: any supernovae, BAO or chronometers against any curve."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ladder_likelihoods.consistency.report import check_text
from ladder_likelihoods.consistency.statistics import Consistency, consistency_of
from ladder_likelihoods.curve.reconstruction import Reconstruction, as_curve
from ladder_likelihoods.datasets.dataset import Dataset
from ladder_likelihoods.datasets.lookup import read as read_data
from ladder_likelihoods.datasets.supernovae import Catalogue
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import PathLike
from ladder_likelihoods.plots.residuals import distance_residuals, supernova_residuals
from ladder_likelihoods.plots.style import checked_labels
from ladder_likelihoods.probes.shared_errors import CORRELATION, bao_covariance, shift_columns


@dataclass(frozen=True, repr=False)
class Check(Consistency):
    """The outcome of `ll.check`. Printed, it is the report of `ladder check`.

    Attributes:
        consistent: Whether the data pass all three tests, and are an independent test of the curve.
        p_values: For the scatter ('chi2'), a tilt in ln(1+z) ('tilt') and the worst row ('outlier').
        chi2, freedom: With the curve's covariance added to that of the data.
        offset: The best offset in mag, or r_d in Mpc for BAO, or M_B for chronometers; and its error.
        tilt: In mag per unit of ln(1+z), and its error.
        names, z, residuals, pulls, outliers: For each row. Residuals are from the curve of the supernovae alone, in
            mag, or for BAO and chronometers as a share of its value. Their pulls allow for what the other rows say.
    """

    curve: Any = None
    reading: str = ""  # the columns and cuts that were taken from a file

    def __repr__(self) -> str:
        return f"{self.reading}\n{check_text(self, self.curve)}".lstrip()

    @property
    def consistent(self) -> bool:
        return self.independent and not self.failed

    def figure(self, labels: Sequence[str] | None = None) -> Figure:
        """The residuals against redshift, over the curve's own band. `labels` name the data and then the curve."""
        names = checked_labels(labels, [self.label, self.curve.label], "the data and the curve")
        if isinstance(self.rows, Catalogue):
            return supernova_residuals(self.curve, self.rows, self.residuals, self.outliers, names)
        scale = rf"At the best $r_\mathrm{{d}}$, {self.offset[0]:.1f} Mpc" if self.kind == "BAO" else ""
        return distance_residuals(self.curve, self.rows, self.residuals, self.outliers, names, scale)


def check(
    data: PathLike | Dataset | pd.DataFrame, model: PathLike | Reconstruction = "pantheonplus", **options: Any
) -> Check:
    """Test whether supernovae, BAO or chronometers are consistent with a curve, at a free scale.

    Args:
        data: A name such as 'desi_dr2', the path of a table, what `ll.data` returns, or a pandas table such as one
            from `ll.mock`. Supernovae that the curve was trained on are left out.
        model: A shipped curve, the path of one, or a `Reconstruction`.
        **options: Those of `ll.data`, such as `covariance`, `columns` and `z_max`.

    Returns:
        A `Check`, with the verdict, the p-values, the residuals and their figure.

    Raises:
        InputError: The data cannot be read, are of another kind, or lie outside the curve's range.
    """
    curve, rows = as_curve(model), _read(data, options)
    reading = rows.summary if rows.origin.source else ""
    return Check(**vars(consistency_of(rows, curve)), curve=curve, reading=reading)


def _read(data: Any, options: dict[str, Any]) -> Dataset:
    if isinstance(data, Dataset):
        if options:
            raise InputError(f"These data are already read, so give {', '.join(options)} to ll.data.")
        return data
    if not isinstance(data, pd.DataFrame):
        return read_data(data, **options)
    # Through a file, so that a table in memory meets the same reader and the same checks.
    with tempfile.TemporaryDirectory() as folder:
        path, shared, shifts = Path(folder) / "table", Path(folder) / "shared.npy", shift_columns(data)
        data.drop(columns=shifts).to_csv(path, index=False)
        if shifts or (CORRELATION in data and {"z", "error", "observable"} <= set(data)):
            np.save(shared, data[shifts] if shifts else bao_covariance(data))
            options = {"systematics" if shifts else "covariance": shared} | options
        return read_data(path, **options)
