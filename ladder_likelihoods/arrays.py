"""Array types, and the checks that turn a user's numbers into them."""

import hashlib
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ladder_likelihoods.errors import InputError

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
Labels = NDArray[np.str_]
Mask = NDArray[np.bool_]


def finite_array(values: ArrayLike, name: str) -> Array:
    """`values` as floats, refusing text, masked entries, NaN and infinity."""
    if np.ma.is_masked(values):
        raise InputError(f"{name} has masked entries. Remove those rows or fill them in.")
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers only: {error}.") from None
    # Unlike isfinite, min and max need no second array of the same shape.
    if array.size and not (np.isfinite(array.min()) and np.isfinite(array.max())):
        index = tuple(np.argwhere(~np.isfinite(array))[0])
        place = f" at index {', '.join(map(str, index))}" if index else ""
        value = "NaN" if np.isnan(array[index]) else "infinite"
        raise InputError(f"{name} is {value}{place}. Give a finite number, or remove that entry.")
    return array


def finite_number(value: object, name: str) -> float:
    """An option's value as one finite float."""
    if isinstance(value, bool) or not isinstance(value, Real) or not np.isfinite(float(value)):
        raise InputError(f"{name} must be a finite number, not {value!r}.")
    return float(value)


def whole_number(value: object, name: str, least: int) -> int:
    """An option's value as an integer of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def checksum(*arrays: NDArray[Any]) -> str:
    """A short fingerprint of the arrays' contents."""
    digest = hashlib.sha256()
    for array in arrays:
        for part in array if array.ndim == 2 and not array.flags.c_contiguous else [array]:
            digest.update(np.ascontiguousarray(part).data)
    # The prefix keeps YAML from reading a digest such as 12e345 as a number.
    return f"sha256-{digest.hexdigest()[:16]}"
