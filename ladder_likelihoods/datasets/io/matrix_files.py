"""Covariance files, in the forms in which they are published."""

import re
import zipfile
import zlib
from pathlib import Path

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.datasets.covariance import (
    checked_matrix,
    checked_shifts,
    invert,
    mirror_lower,
    require_dense_size,
)
from ladder_likelihoods.datasets.io.text import read_cells, separators, text_pieces
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import PathLike, as_input

# Leading lines that are empty, comments, or start with a word.
_TITLE = re.compile(r'([ \t,;|"]*(?!nan|inf)(([^\W\d]|#).*)?\n)*', re.IGNORECASE)
# SNANA packs covariances and their inverses alike. No supernova has a variance this large, or a weight this small.
_LEAST_WEIGHT = 2.0


def read_matrix(path: PathLike, size: int) -> Array:
    """A `size` x `size` matrix from text, .npy or .npz: square, flat with or without its size, or packed by SNANA."""
    require_dense_size(size)
    numbers, label = _read_numbers(path, size)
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
    return checked_shifts(_read_numbers(path, size)[0], size, f"The systematics file {path}")


def read_bordered(path: PathLike) -> tuple[Array, Array, Array] | None:
    """z, the moduli and their covariance, if the FITS file is an image with those around the inverse, as Union3's."""
    from astropy.io import fits

    try:
        image = np.array(fits.getdata(as_input(path), 0, memmap=False), dtype=float)
    except (OSError, IndexError, TypeError, ValueError):  # a table, whose own reader will speak
        return None
    if image.ndim != 2 or image.shape[0] != image.shape[1]:
        return None
    source = f"The inverse covariance inside {path}"
    return image[0, 1:], image[1:, 0], invert(checked_matrix(image[1:, 1:], len(image) - 1, source), source)


def _read_numbers(path: PathLike, size: int) -> tuple[Array, str]:
    """The numbers of a file, and what it calls them."""
    if Path(path).suffix.lower() not in (".npy", ".npz"):
        return _text_numbers(path, size), ""
    try:
        content = np.load(as_input(path), allow_pickle=False)
        if isinstance(content, np.ndarray):
            return content.astype(float, copy=False), ""
        with content:
            arrays = {name: array for name, array in content.items() if array.size > 1}
            if len(arrays) != 1:
                raise ValueError(f"it must hold one matrix, but holds: {', '.join(arrays) or 'none'}")
            name, array = arrays.popitem()
            return array.astype(float, copy=False), "packed" if "nsn" in content and array.ndim == 1 else name.lower()
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"Cannot read the covariance {path}: {error}. Save it with numpy.save.") from None


def _unpack(upper: Array, size: int) -> Array:
    matrix, start = np.empty((size, size)), 0
    for row in range(size):
        matrix[row, row:] = upper[start : start + size - row]
        start += size - row
    return mirror_lower(matrix.T).T


def _text_numbers(path: PathLike, size: int) -> Array:
    """Parsed piece by piece, since the text of a large matrix is several times its size."""
    pieces: list[Array] = []
    for text in text_pieces(path):
        if not pieces:
            text = re.sub(rf"\A\s*{size}[ \t,;]*\n(?=.)", "", _TITLE.sub("", text, count=1))
            head = text[:2000].split("\n")[:-1] or [text[:2000]]
            separator = next((found for found, _ in separators(head)), " ")
            if "." not in text and max(line.count(",") for line in head) == 1:  # one number to a line
                separator = " " if separator == "," else separator
            decimal = "," if separator != "," and "." not in text else "."
        try:
            options = {"comment": "#", "decimal": decimal, "na_values": [""], "float_precision": "round_trip"}
            cells = read_cells(text.encode(), separator, dtype=float, **options)
        except ValueError as error:
            raise InputError(
                f"The covariance {path} must hold numbers only, as many in each line ({str(error).strip()[:80]}). "
                "Remove any row and column labels, and write exponents with E."
            ) from None
        values = cells.to_numpy()
        empty = np.isnan(values)
        values = values[~empty.all(axis=1)][:, ~empty.all(axis=0)] if empty.any() else values
        pieces.append(values)
    if len({piece.shape[1] for piece in pieces}) == 1 and not np.isnan(sum(piece.sum() for piece in pieces)):
        return np.concatenate(pieces)
    return np.concatenate([np.empty(0), *(piece[~np.isnan(piece)] for piece in pieces)])  # a list in lines of any width
