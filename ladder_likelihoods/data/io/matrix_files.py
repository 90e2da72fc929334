"""Covariance files, in the forms in which they are published."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.data.covariance import (
    Covariance,
    checked_matrix,
    checked_shifts,
    invert,
    mirror_lower,
    require_dense_size,
)
from ladder_likelihoods.data.io.table import Table
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import PathLike, as_input, open_text

# Leading lines that are empty or start with a word.
_TITLE = re.compile(r"([ \t,;|]*(?!nan|inf)([^\W\d].*)?\n)*", re.IGNORECASE)
_CHUNK = 1 << 22  # characters
# SNANA packs covariances and their inverses alike. No supernova has a variance this large, or a weight this small.
_LEAST_WEIGHT = 2.0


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
    column = table.require(errors, "the error to add") if add_errors else table.find(errors)
    quoted = table.numbers(column) ** 2 if column else np.zeros(len(table))
    if add_errors:
        matrix[np.diag_indices(len(table))] += quoted
    elif np.mean(matrix.diagonal() < 0.8 * quoted) > 0.25:
        raise InputError(
            f"The diagonal of {path} is smaller than the errors in the column '{column}', so it seems to hold the "
            "systematics only. Add --add-errors to sum the two. If it is the total covariance, remove that column."
        )
    return Covariance(matrix, f"The covariance {path}")


def read_matrix(path: PathLike, size: int) -> Array:
    """A `size` x `size` matrix from text, .npy or .npz: square, flat with or without its size, or packed by SNANA."""
    require_dense_size(size)
    numbers, label = _read_numbers(path, size**2 + 1)
    numbers = numbers.ravel()
    inverse = "inv" in label or "precision" in label
    if label == "packed" and numbers.size == size * (size + 1) // 2:
        numbers = _unpack(numbers, size)
        inverse = bool(np.median(numbers.diagonal()) > _LEAST_WEIGHT)
    elif numbers.size == size**2 + 1 and numbers[0] == size:
        numbers = numbers[1:]
    if numbers.size != size**2:
        side = int(np.sqrt(numbers.size))
        shape = f" (a {side} x {side} matrix)" if numbers.size - side**2 <= 1 else ""
        raise InputError(
            f"The covariance {path} has the wrong size: {numbers.size} numbers{shape}, where the {size} rows "
            f"of the table need {size} x {size}. Give the matrix of this table, before any cuts."
        )
    matrix = mirror_lower(checked_matrix(numbers.reshape(size, size), size, f"The covariance {path}"))
    return invert(matrix, f"The inverse covariance {path}") if inverse else matrix


def read_shifts(path: PathLike, size: int) -> Array:
    """Columns of systematic shifts, with one row for each of the `size` rows of a table."""
    numbers, label = _read_numbers(path, size)
    if label == "text":
        width = len(next(filter(None, map(str.split, next(_plain_text(path), "").splitlines())), "1"))
        numbers = numbers if numbers.size % width else numbers.reshape(-1, width)
    return checked_shifts(numbers, size, f"The systematics file {path}")


def _read_numbers(path: PathLike, expected: int) -> tuple[Array, str]:
    """The numbers of a file, and what it calls them."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".npy", ".npz"):
        return _text_numbers(path, expected), "text"
    with _numpy_errors(path):
        content = np.load(as_input(path), allow_pickle=False)
        if isinstance(content, np.ndarray):
            return content.astype(float, copy=False), ""
        with content:
            arrays = {name: array for name, array in content.items() if array.size > 1}
            if len(arrays) != 1:
                raise ValueError(f"it must hold one matrix, but holds: {', '.join(arrays) or 'none'}")
            name, array = arrays.popitem()
            return array.astype(float, copy=False), "packed" if "nsn" in content and array.ndim == 1 else name.lower()


@contextmanager
def _numpy_errors(path: PathLike) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"Cannot read the covariance {path}: {error}. Save it with numpy.save.") from None


def _unpack(upper: Array, size: int) -> Array:
    matrix, start = np.empty((size, size)), 0
    for row in range(size):
        matrix[row, row:] = upper[start : start + size - row]
        start += size - row
    return mirror_lower(matrix.T).T


def _text_numbers(path: PathLike, expected: int) -> Array:
    """Parsed piece by piece, since the text of a large matrix is several times its size."""
    numbers, count = np.empty(expected), 0
    for text in _plain_text(path):
        try:
            piece = np.array(text.split(), dtype=float)
        except ValueError as error:
            raise InputError(
                f"The covariance {path} must hold numbers only ({str(error)[:80]}). Remove any row and column "
                "labels, and save it as UTF-8 text or .npy."
            ) from None
        if count + piece.size > numbers.size:
            numbers.resize(2 * (count + piece.size), refcheck=False)
        numbers[count : count + piece.size] = piece
        count += piece.size
    return numbers[:count]


def _plain_text(path: PathLike) -> Iterator[str]:
    """Whole lines of the file, without comments, with blanks between the numbers and points for decimal marks."""
    decimal_comma = None
    with open_text(path) as stream:
        while text := stream.read(_CHUNK) + stream.readline():
            text = text.replace("\N{MINUS SIGN}", "-").replace('"', "").replace("`", "")
            if "#" in text:
                text = "\n".join(line.partition("#")[0] for line in text.splitlines())
            if decimal_comma is None:
                text = text[_TITLE.match(text).end() :]  # type: ignore[union-attr]
                # Without a point anywhere, commas part the numbers only if nothing else does.
                decimal_comma = "." not in text and all(
                    cell.count(",") <= 1 for cell in text[:10_000].replace(";", " ").replace("|", " ").split()
                )
            yield text.replace(",", "." if decimal_comma else " ").replace(";", " ").replace("|", " ")
