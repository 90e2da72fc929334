"""A table's total covariance, from its column of errors, a matrix, or both; and whether the two belong together."""

import numpy as np
from scipy import linalg

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.datasets.columns import Columns, TableQuantity
from ladder_likelihoods.datasets.covariance import Covariance
from ladder_likelihoods.datasets.io.matrix_files import read_matrix
from ladder_likelihoods.datasets.io.table import fold
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import PathLike


def table_covariance(
    columns: Columns,
    quantity: TableQuantity,
    heading: str,
    path: PathLike | None,
    tiny: float,
    values: Array | None = None,
    add_errors: bool | None = None,
) -> Covariance:
    """The total covariance of the `quantity` in the column `heading`, in the square of its unit.

    Args:
        path: A file with the matrix. Without one, the table's column of errors is used.
        tiny: An error that no survey goes below.
        values: The column's numbers. With them, the errors may be in percent or dex.
        add_errors: Whether the table's errors are added to the matrix. None for data that have no such option.
    """
    if add_errors and path is None:
        raise InputError("--add-errors adds the table's errors to a matrix. Give --covariance too.")
    uses_column = path is None or bool(add_errors)
    headings = columns.error_headings(quantity, heading, required=uses_column)
    # Pantheon+ lists errors that are only for plots: they are neither its statistical errors nor its diagonal.
    if headings and path is not None and fold(headings[0]).endswith("diag"):
        if add_errors:
            raise InputError(f"'{headings[0]}' is already in {path}, so it would count twice. Leave out --add-errors.")
        headings = []
    errors = columns.errors(quantity, headings, values, positive=path is None) if headings else np.zeros(0)
    if uses_column and errors.all():
        columns.refuse_tiny_errors(headings[0], errors, tiny)
    if path is None:
        return Covariance(errors**2, f"The column '{headings[0]}'")
    matrix = read_matrix(path, len(columns.table))
    if errors.any():
        _require_match(matrix, errors**2, f"the errors in the column '{headings[0]}'", path, add_errors)
    role = quantity.error_role
    columns.taken[role] = f"{columns.taken[role]} plus the matrix {path}" if add_errors else f"the matrix {path}"
    if add_errors:
        matrix[np.diag_indices(len(errors))] += errors**2
    return Covariance(matrix, f"The covariance {path}")


def _require_match(matrix: Array, quoted: Array, errors: str, path: PathLike, add_errors: bool | None) -> None:
    """A total covariance holds each row's `quoted` variance, and a matrix of systematics does not."""
    diagonal = matrix.diagonal()
    short = diagonal < 0.8 * quoted
    holds_them = np.mean(np.sort(diagonal) >= 0.95 * np.sort(quoted)) > 0.9
    if holds_them and short.mean() > 0.05 and short.sum() > 1:
        raise InputError(
            f"The diagonal of {path} matches {errors} only after sorting, so the rows are not in the matrix's order. "
            "Put the table back in the order in which it was published."
        )
    if add_errors and holds_them and np.median(diagonal) < 2 * np.median(quoted) and _has_full_rank(matrix, quoted):
        raise InputError(
            f"{path} already holds {errors}, so adding them would count them twice. Leave out --add-errors."
        )
    if not add_errors and short.mean() > 0.25:
        advice = (
            "Give the total covariance" if add_errors is None else "Add --add-errors (add_errors=True) to sum the two"
        )
        raise InputError(
            f"The diagonal of {path} is smaller than {errors}, so it seems to hold the systematics only. {advice}. "
            "If it is the total covariance, remove that column."
        )


def _has_full_rank(matrix: Array, quoted: Array) -> bool:
    """Whether half the quoted variances can be taken out of it. Systematics have too few directions for that."""
    rest = matrix.copy()
    rest[np.diag_indices(len(rest))] -= quoted / 2
    return not linalg.lapack.dpotrf(rest.T, overwrite_a=True)[1]
