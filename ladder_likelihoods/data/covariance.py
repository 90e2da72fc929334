"""Covariances of measurements: reading them, checking them, and the few operations that a fit needs."""

import io
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from ladder_likelihoods.arrays import Array, Indices, finite_array
from ladder_likelihoods.data.table import Table
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import PathLike, read_text

# Pantheon+ is printed with an asymmetry of 2e-6 in correlation.
_MAX_ASYMMETRY = 1e-3


@dataclass(frozen=True)
class Covariance:
    """A full matrix, or just the variances of independent measurements. `source` names it in errors."""

    values: Array
    source: str = "The covariance"

    @property
    def variance(self) -> Array:
        return self.values if self.values.ndim == 1 else self.values.diagonal()

    @property
    def matrix(self) -> Array:
        return np.diag(self.values) if self.values.ndim == 1 else self.values

    def take(self, rows: Indices) -> "Covariance":
        return Covariance(self.values[np.ix_(*[rows] * self.values.ndim)], self.source)

    def whiten(self, columns: Array) -> Array:
        """L^-1 `columns`, where C = L L^T."""
        if self.values.ndim == 1:
            return columns / np.sqrt(self.values)[:, None]
        return linalg.solve_triangular(self.cholesky(), columns, lower=True, check_finite=False)

    def cholesky(self) -> Array:
        factor, failed_row = linalg.lapack.dpotrf(self.matrix, lower=True)
        if not failed_row:
            # A singular matrix can slip through the factorisation on rounding error.
            singular = factor.diagonal() ** 2 < 1e-10 * self.variance
            failed_row = int(np.argmax(singular)) + 1 if singular.any() else 0
        if failed_row:
            raise InputError(
                f"{self.source} is not positive definite (it fails at row {failed_row} of those in use). "
                "Give the total covariance, statistical plus systematic, with no repeated rows."
            )
        return factor


def checked_matrix(values: ArrayLike, size: int, source: str) -> Array:
    """`values` as a finite, symmetric `size` x `size` matrix."""
    matrix = finite_array(values, source)
    if matrix.shape != (size, size):
        raise InputError(
            f"{source} has shape {matrix.shape}, but the data have {size} rows. Give a {size} x {size} "
            "matrix, in the order of the rows."
        )
    scale = np.sqrt(np.abs(matrix.diagonal()))
    asymmetric = np.abs(matrix - matrix.T) > _MAX_ASYMMETRY * np.outer(scale, scale) + 1e-12 * scale.max() ** 2
    if asymmetric.any():
        i, j = np.argwhere(asymmetric)[0]
        raise InputError(
            f"{source} is not symmetric: row {i + 1}, column {j + 1} holds {matrix[i, j]:g}, and its mirror "
            f"{matrix[j, i]:g}. Give the whole matrix, not a triangle or a Cholesky factor."
        )
    return (matrix + matrix.T) / 2


def table_covariance(
    table: Table, errors: Sequence[str], path: PathLike | None, add_errors: bool = False
) -> Covariance:
    """The total covariance of a table: the matrix in `path`, the column that `errors` spell, or their sum."""
    if path is None:
        if add_errors:
            raise InputError("--add-errors adds the table's errors to a matrix. Give --covariance too.")
        heading = table.require(errors, "the error, and no covariance was given")
        return Covariance(table.numbers(heading, positive=True) ** 2)
    matrix = read_matrix(path, len(table))
    if add_errors:
        matrix += np.diag(table.numbers(table.require(errors, "the error to add"), positive=True) ** 2)
    elif (quoted := table.find(errors)) and np.mean(matrix.diagonal() < 0.8 * table.numbers(quoted) ** 2) > 0.25:
        raise InputError(
            f"The diagonal of {path} is smaller than the errors in the column '{quoted}', so it seems to hold the "
            "systematics only. Add --add-errors to sum the two. If it is the total covariance, remove that column."
        )
    return Covariance(matrix, f"The covariance {path}")


def read_matrix(path: PathLike, size: int) -> Array:
    """A `size` x `size` matrix from .npy, from DES's .npz, or from text: square, or flat with or without its size."""
    if Path(path).suffix.lower() == ".npz":
        with np.load(path) as archive:
            matrix = np.zeros((size, size))
            matrix[np.triu_indices(size)] = archive["cov"]
        return invert(matrix + np.triu(matrix, 1).T, f"The inverse covariance {path}")
    numbers = _binary_numbers(path) if Path(path).suffix.lower() == ".npy" else _text_numbers(path)
    if numbers.size == size**2 + 1 and numbers[0] == size:
        numbers = numbers[1:]
    if numbers.size != size**2:
        side = int(np.sqrt(numbers.size))
        shape = f" (a {side} x {side} matrix)" if numbers.size - side**2 <= 1 else ""
        raise InputError(
            f"The covariance {path} has the wrong size: {numbers.size} numbers{shape}, where the {size} rows "
            f"of the table need {size} x {size}. Give the matrix of this table, before any cuts."
        )
    return checked_matrix(numbers.reshape(size, size), size, f"The covariance {path}")


def invert(matrix: Array, source: str) -> Array:
    """The inverse of a positive definite matrix."""
    return linalg.cho_solve((Covariance(matrix, source).cholesky(), True), np.eye(len(matrix)))


def _binary_numbers(path: PathLike) -> Array:
    try:
        return np.asarray(np.load(Path(path).expanduser(), allow_pickle=False), dtype=float).ravel()
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read the covariance {path}: {error}. Save it with numpy.save.") from None


def _text_numbers(path: PathLike) -> Array:
    text = read_text(path).replace("\N{MINUS SIGN}", "-").replace('"', "")
    if "#" in text:
        text = "\n".join(line.partition("#")[0] for line in io.StringIO(text))
    decimal_comma = "." not in text and (";" in text or "\t" in text)
    text = text.replace(",", "." if decimal_comma else " ").replace(";", " ").replace("|", " ")
    try:
        return np.array(text.split(), dtype=float)
    except ValueError as error:
        raise InputError(
            f"The covariance {path} must hold numbers only ({str(error)[:80]}). Remove any row and column "
            "labels, and save it as UTF-8 text or .npy."
        ) from None
