"""A theory's products, in nested dicts, tuples and lists, as one vector and back."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ladder_likelihoods.arrays import Array, Indices
from ladder_likelihoods.emulator.power import regrid_power

_FEW_COLUMNS = 8  # a table with no more holds several quantities, as CAMB's of the spectra does
ABSENT = float(np.finfo(float).min)  # fills the places past the end of an array that is shorter than the example's


class NotEmulable(Exception):
    """The message completes 'The theory cannot be emulated, since'."""


class _Slot(NamedTuple):
    """Where one array, or one real number, lies in the vector."""

    place: slice
    shape: tuple[int, ...]


class _PowerSlot(NamedTuple):
    """A Boltzmann code chooses a new grid for each P(k), so each is interpolated to this one."""

    k: Array
    z: Array
    values: _Slot


@dataclass(frozen=True)
class Layout:
    """The place in one vector of each real number among a theory's products.

    `tree` is an example of the products, with a slot in place of each array and each real number. Whole numbers and
    text stay as they were. Other objects are left out, which serves if no likelihood asks for them.
    """

    tree: Any
    size: int
    defaults: Mapping[Any, Any]  # for the products that may be absent

    @classmethod
    def of(cls, products: Mapping[Any, Any], optional: Collection[Any] = ()) -> "Layout":
        """The layout of all products shaped like these. The arrays named in `optional` are NaN when absent."""
        size = 0

        def next_slot(value: Any) -> _Slot:
            nonlocal size
            start, size = size, size + np.size(value)
            return _Slot(slice(start, size), np.shape(value))

        def branch(value: Any, key: Any = None) -> Any:
            if isinstance(key, tuple) and key[:1] == ("Pk_grid",):
                return _PowerSlot(value[0], value[1], next_slot(value[2]))
            if isinstance(value, Mapping):
                return {name: branch(part, name) for name, part in value.items() if _is_plain(part)}
            if isinstance(value, tuple | list):
                return _like(value, [branch(part) if _is_plain(part) else None for part in value])
            return next_slot(value) if _is_real(value) else value

        tree = branch(products)
        return cls(tree, size, {name: np.full(np.shape(products[name]), np.nan) for name in optional})

    def vector(self, products: Mapping[Any, Any], any_length: bool = False) -> Array:
        """The numbers of these products. Raises `NotEmulable` if they are not shaped like the example.

        With `any_length`, an array that is longer than the example's is cut, and a shorter one is filled with ABSENT.
        CAMB's spectra, for one, run past the l that was asked for by an amount that changes with the cosmology.
        """
        vector = np.empty(self.size)
        try:
            for slot, value in _slots_and_values(self.tree, {**self.defaults, **products}):
                if np.shape(value) == slot.shape:
                    vector[slot.place] = np.ravel(value)
                elif any_length:
                    vector[slot.place] = _resized(np.asarray(value), slot.shape).ravel()
                else:
                    raise ValueError
        except (KeyError, IndexError, TypeError, ValueError):
            raise NotEmulable("its products change their shape with the parameters") from None
        return vector

    def products(self, vector: Array) -> Any:
        """The inverse of `vector`. Its arrays are views of the one that it is given, and end where that is ABSENT."""
        return _filled(self.tree, vector)

    def place(self, name: Any) -> slice:
        """Where the array or number with this name, at the top level of the products, lies in the vector."""
        return self.tree[name].place

    @cached_property
    def quantities(self) -> Indices:
        """For each number, the index of its quantity: one spectrum, one distance at all its redshifts, one scalar."""
        starts = np.empty(self.size, dtype=int)
        for slot, _ in _slots_and_values(self.tree, self.products(np.ones(self.size))):
            is_narrow_table = len(slot.shape) == 2 and 0 < slot.shape[1] <= _FEW_COLUMNS
            columns = slot.shape[1] if is_narrow_table else 1
            starts[slot.place] = slot.place.start + np.arange(math.prod(slot.shape)) % columns
        return np.unique(starts, return_inverse=True)[1]


def _is_plain(value: Any) -> bool:
    return value is None or isinstance(value, Mapping | tuple | list | np.ndarray | np.generic | float | int | str)


def _is_real(value: Any) -> bool:
    return isinstance(value, float | np.floating | np.ndarray) and np.asarray(value).dtype.kind == "f"


def _like(original: Any, parts: list[Any]) -> Any:
    """`parts` as the same kind of list, tuple or named tuple as `original`."""
    return original._make(parts) if hasattr(original, "_make") else type(original)(parts)


def _resized(array: Array, shape: tuple[int, ...]) -> Array:
    """The array, cut or filled with ABSENT to this shape. Raises ValueError if it has another number of axes."""
    common = tuple(slice(min(lengths)) for lengths in zip(array.shape, shape, strict=True))
    resized = np.full(shape, ABSENT)
    resized[common] = array[common]
    return resized


def _present_part(array: Array) -> Array:
    """The inverse of `_resized`, for an array that was filled."""
    if not (array.size and array.item(-1) == ABSENT):
        return array
    first_lines = (np.moveaxis(array, axis, -1)[(0,) * (array.ndim - 1)] for axis in range(array.ndim))
    return array[tuple(slice(np.count_nonzero(line != ABSENT)) for line in first_lines)]


def _filled_together(parts: Collection[Any], vector: Array) -> list[Any]:
    """The parts of one dict or list. An array of whole numbers, such as l, is cut like those that it labels."""
    filled = [_filled(part, vector) for part in parts]
    for place, labels in enumerate(parts):
        if isinstance(labels, np.ndarray) and labels.ndim == 1:
            beside = zip(parts, filled, strict=True)
            lengths = [len(own) for part, own in beside if isinstance(part, _Slot) and part.shape[:1] == labels.shape]
            filled[place] = labels[: min(lengths, default=None)]
    return filled


def _filled(tree: Any, vector: Array) -> Any:
    """The tree with its numbers from `vector` in place of each slot."""
    if isinstance(tree, _Slot):
        return _present_part(vector[tree.place].reshape(tree.shape)) if tree.shape else float(vector[tree.place.start])
    if isinstance(tree, dict):
        return dict(zip(tree, _filled_together(tree.values(), vector), strict=True))
    if isinstance(tree, _PowerSlot):
        return tree.k, tree.z, _filled(tree.values, vector)
    if isinstance(tree, tuple | list):
        return _like(tree, _filled_together(tree, vector))
    return tree


def _slots_and_values(tree: Any, products: Any) -> Iterator[tuple[_Slot, Any]]:
    """Each slot of the tree, with what `products` hold in its place."""
    if isinstance(tree, _Slot):
        yield tree, products
    elif isinstance(tree, _PowerSlot):
        k, z, power = products
        yield tree.values, regrid_power(k, z, power, tree.k, tree.z)
    elif isinstance(tree, dict):
        for name, part in tree.items():
            yield from _slots_and_values(part, products[name])
    elif isinstance(tree, tuple | list):
        for part, value in zip(tree, products, strict=True):
            yield from _slots_and_values(part, value)
