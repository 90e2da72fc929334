"""From a theory's products to the smooth numbers that a surrogate fits, and back.

A `Layout` puts the products in one vector, and a `Transform` makes that vector nearly linear in the parameters. A built
emulator knows its transforms in advance. One that is learnt during a run chooses its own from the calls.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ladder_likelihoods.arrays import Array, Mask
from ladder_likelihoods.emulator.products import Layout


class CrossSpectrum(NamedTuple):
    """The places in a vector of a cross-spectrum, such as te, and of its two auto-spectra."""

    cross: slice
    first: slice
    second: slice

    def bound(self, vectors: Array) -> Array:
        """The cross-spectrum of perfectly correlated fields, such as sqrt(tt ee)."""
        return np.sqrt(vectors[..., self.first] * vectors[..., self.second])


@dataclass(frozen=True)
class Transform:
    """Takes the logarithm of the entries marked `logarithmic`, and each cross-spectrum's correlation coefficient."""

    logarithmic: Mask
    cross_spectra: tuple[CrossSpectrum, ...] = ()

    def forward(self, vectors: Array) -> Array:
        """The smooth form of one vector of products, or of one in each row."""
        smooth = np.where(self.logarithmic, np.log(np.where(self.logarithmic, vectors, 1)), vectors)
        for spectrum in self.cross_spectra:
            smooth[..., spectrum.cross] /= spectrum.bound(vectors)
        return smooth

    def invert(self, smooth: Array) -> Array:
        """Undo `forward` and return the result. It overwrites `smooth`, since it runs at every step of a sampler."""
        np.exp(smooth, where=self.logarithmic, out=smooth)
        for spectrum in self.cross_spectra:
            smooth[..., spectrum.cross] *= spectrum.bound(smooth)
        return smooth


@dataclass(frozen=True)
class Encoding:
    """A layout together with its transform, for products whose names are known in advance."""

    layout: Layout
    transform: Transform

    @classmethod
    def of(
        cls,
        example: Mapping[str, Any],
        logarithmic: Collection[str] = (),
        cross_spectra: Collection[tuple[str, str, str]] = (),
    ) -> "Encoding":
        """For products shaped like `example`. Each of `cross_spectra` is three names, such as te, tt and ee."""
        layout = Layout.of(example)
        mask = np.zeros(layout.size, dtype=bool)
        for name in logarithmic:
            mask[layout.place(name)] = True
        return cls(layout, Transform(mask, tuple(CrossSpectrum(*map(layout.place, names)) for names in cross_spectra)))

    def encode(self, products: Mapping[str, Any]) -> Array:
        """The smooth vector of these products. Any that the example lacked are ignored."""
        return self.transform.forward(self.layout.vector(products))

    def decode(self, smooth: Array) -> dict[str, Any]:
        """The products by name. It overwrites `smooth`."""
        return self.layout.products(self.transform.invert(smooth))
