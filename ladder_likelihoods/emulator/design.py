"""The box of parameters that an emulator covers, and the points at which the theory is run."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.stats import qmc

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.errors import InputError

MOST_RUNS = 2048
_PRIMES = (3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43)


@dataclass(frozen=True)
class Box:
    """The range of each parameter. Those in `logarithmic` are spread, and emulated, in their logarithm."""

    ranges: dict[str, tuple[float, float]]
    logarithmic: tuple[str, ...] = ()

    def coordinates(self, params: dict[str, float]) -> Array:
        """The coordinates of these parameters: from -1 to 1 across the box, and beyond that outside it."""
        return (np.array([self._scaled(name, params[name]) for name in self.ranges]) - self._centre) / self._half_width

    def parameters(self, coordinates: Array) -> dict[str, float]:
        """The inverse of `coordinates`."""
        values = zip(self.ranges, (self._centre + self._half_width * coordinates).tolist(), strict=True)
        return {name: math.exp(value) if name in self.logarithmic else value for name, value in values}

    def _scaled(self, name: str, value: float) -> float:
        if name not in self.logarithmic:
            return value
        return math.log(value) if value > 0 else -math.inf

    @cached_property
    def _ends(self) -> Array:
        return np.array([[self._scaled(name, end) for end in ends] for name, ends in self.ranges.items()]).T

    @cached_property
    def _centre(self) -> Array:
        return self._ends.mean(axis=0)

    @cached_property
    def _half_width(self) -> Array:
        return self._ends[1] - self._centre


def design_sizes(dimensions: int) -> list[int]:
    """The numbers of runs that have a design, and are enough for a quadratic mean with room to spare."""
    sizes = {2**power for power in range(3, 12)} | {prime**2 for prime in _PRIMES if dimensions <= prime + 1}
    return sorted(size for size in sizes if size >= (dimensions + 1) * (dimensions + 2))


def orthogonal_latin_hypercube(size: int, dimensions: int, seed: int) -> Array:
    """Coordinates with one point in each of `size` slices of every axis, and even over every pair of axes.

    A prime squared uses an orthogonal array of strength 2 (Tang 1993). A power of two uses a scrambled Sobol' net,
    which is such an array with 2^k levels (Owen 1995).
    """
    if size not in (sizes := design_sizes(dimensions)):
        raise InputError(
            f"No design has {size} runs in {dimensions} parameters. Choose from: {', '.join(map(str, sizes))}."
        )
    is_power_of_two = size.bit_count() == 1
    if is_power_of_two:
        sampler = qmc.Sobol(dimensions, seed=seed)
    else:
        sampler = qmc.LatinHypercube(dimensions, strength=2, seed=seed)
    return 2 * sampler.random(size) - 1


def held_out_points(size: int, dimensions: int, seed: int) -> Array:
    """Coordinates for the hold-out test: a Latin hypercube that is independent of the design with this seed."""
    return 2 * qmc.LatinHypercube(dimensions, seed=seed + 1).random(size) - 1
