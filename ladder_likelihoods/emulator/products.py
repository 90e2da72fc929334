"""Whatever numbers a theory computed, in nested dicts, tuples and lists, as one vector and back."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from ladder_likelihoods.arrays import Array, Indices
from ladder_likelihoods.emulator.outputs import at_redshifts

_FEW_COLUMNS = 8  # a table with no more holds several quantities, as CAMB's of the spectra does


class NotEmulable(Exception):
    """The message completes 'The theory cannot be emulated, since'."""


class _Numbers(NamedTuple):
    start: int
    shape: tuple[int, ...]

    @property
    def place(self) -> slice:
        return slice(self.start, self.start + math.prod(self.shape))


class _Power(NamedTuple):
    """A Boltzmann code chooses a new grid for each P(k), so each is interpolated to that of the first."""

    k: Array
    z: Array
    values: _Numbers


@dataclass(frozen=True)
class Layout:
    """`tree` is the first products, with their place in the vector for each array and each real number.

    Whole numbers and text stay as they were. Other objects are left out, which serves if no likelihood asks for them.
    """

    tree: Any
    size: int

    @classmethod
    def of(cls, products: Mapping[Any, Any]) -> "Layout":
        size = 0

        def numbers(value: Any) -> _Numbers:
            nonlocal size
            size += np.size(value)
            return _Numbers(size - np.size(value), np.shape(value))

        def branch(value: Any, key: Any = None) -> Any:
            if isinstance(key, tuple) and key[:1] == ("Pk_grid",):
                return _Power(value[0], value[1], numbers(value[2]))
            if isinstance(value, Mapping):
                return {name: branch(part, name) for name, part in value.items() if _is_plain(part)}
            if isinstance(value, tuple | list):
                return _like(value, [branch(part) if _is_plain(part) else None for part in value])
            is_real = isinstance(value, float | np.floating | np.ndarray) and np.asarray(value).dtype.kind == "f"
            return numbers(value) if is_real else value

        tree = branch(products)
        return cls(tree, size)

    def vector(self, products: Mapping[Any, Any]) -> Array:
        vector = np.empty(self.size)
        try:
            for numbers, value in _leaves(self.tree, products):
                if np.shape(value) != numbers.shape:
                    raise ValueError
                vector[numbers.place] = np.ravel(value)
        except (KeyError, IndexError, TypeError, ValueError):
            raise NotEmulable("its products change their shape with the parameters") from None
        return vector

    def products(self, vector: Array) -> Any:
        def branch(tree: Any) -> Any:
            if isinstance(tree, _Numbers):
                return vector[tree.place].reshape(tree.shape) if tree.shape else float(vector[tree.start])
            if isinstance(tree, _Power):
                return tree.k, tree.z, branch(tree.values)
            if isinstance(tree, dict):
                return {name: branch(part) for name, part in tree.items()}
            return _like(tree, list(map(branch, tree))) if isinstance(tree, tuple | list) else tree

        return branch(self.tree)

    @cached_property
    def quantities(self) -> Indices:
        """For each number, the quantity that it is of: one spectrum, one distance at all its redshifts, one scalar."""
        starts = np.empty(self.size, dtype=int)
        for numbers, _ in _leaves(self.tree, self.products(np.ones(self.size))):
            columns = numbers.shape[-1] if len(numbers.shape) == 2 and numbers.shape[-1] <= _FEW_COLUMNS else 1
            starts[numbers.place] = numbers.start + np.arange(numbers.place.stop - numbers.start) % max(columns, 1)
        return np.unique(starts, return_inverse=True)[1]


def _is_plain(value: Any) -> bool:
    return value is None or isinstance(value, Mapping | tuple | list | np.ndarray | np.generic | float | int | str)


def _like(original: Any, parts: list[Any]) -> Any:
    return original._make(parts) if hasattr(original, "_make") else type(original)(parts)


def _leaves(tree: Any, products: Any) -> Iterator[tuple[_Numbers, Any]]:
    if isinstance(tree, _Numbers):
        yield tree, products
    elif isinstance(tree, _Power):
        k, z, power = products
        is_positive = (power > 0).all()
        table = CubicSpline(np.log(k), np.log(power) if is_positive else power, axis=1)(np.log(tree.k))
        table = table if np.array_equal(z, tree.z) else at_redshifts(z, table, tree.z)
        yield tree.values, np.exp(table) if is_positive else table
    elif isinstance(tree, dict):
        for name, part in tree.items():
            yield from _leaves(part, products[name])
    elif isinstance(tree, tuple | list):
        for part, value in zip(tree, products, strict=True):
            yield from _leaves(part, value)
