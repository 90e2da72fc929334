"""The one source of distances for every likelihood: the curve or the cosmology, at fixed redshifts."""

from functools import partial
from typing import Any

from ladder_likelihoods.adapter.parts import supplier
from ladder_likelihoods.arrays import Array, Labels
from ladder_likelihoods.components.theories.ladder_distances import CURVE, LadderDistances
from ladder_likelihoods.errors import require_choice

_PREFIXES = {"ladder": "ladder_", "cosmology": ""}
ANGULAR, BETWEEN, HUBBLE = "angular_diameter_distance", "angular_diameter_distance_2", "Hubble"


def require_source(source: object) -> None:
    require_choice("source", source, _PREFIXES)


class Distances:
    """The `products`, ANGULAR or HUBBLE or both, of a `source` at the redshifts `z`.

    Once connected, `angular()` gives D_A in Mpc and `hubble()` gives H in km/s/Mpc, at the sampler's current point.
    With `pairs` of redshifts, `between()` gives D_A from the first of each to the second. `names` are those of the
    pairs, for the curve to say which ones it cannot reach.
    """

    def __init__(self, source: str, z: Array, *products: str, pairs: Array | None = None, names: Labels | None = None):
        self.source, self.z, self._pairs = source, z, pairs
        self._between = _PREFIXES[source] + BETWEEN
        self._pair_options = {"z_pairs": pairs} | ({"names": names} if source == "ladder" else {})
        self._names = {product: _PREFIXES[source] + product for product in products}

    @property
    def requirements(self) -> dict[str, Any]:
        curve: dict[str, Any] = {CURVE: None} if self.source == "ladder" else {}
        between = {} if self._pairs is None else {self._between: self._pair_options}
        return curve | between | {name: {"z": self.z} for name in self._names.values()}

    def connect(self, provider: Any) -> None:
        self._provider = provider
        getters = {product: getattr(provider, f"get_{name}") for product, name in self._names.items()}
        if ANGULAR in getters:
            self.angular = partial(getters[ANGULAR], self.z)
        if HUBBLE in getters:
            self.hubble = partial(getters[HUBBLE], self.z)
        if self._pairs is not None:
            self.between = partial(getattr(provider, f"get_{self._between}"), self._pairs)
        self._redshifting = (1 + self.z) ** 2

    @property
    def theory(self) -> LadderDistances:
        """The theory that serves the curve."""
        return supplier(self._provider, CURVE)

    def luminosity(self, ddr_epsilon: float = 0.0) -> Array:
        """D_L = (1+z)^(2 + ddr_epsilon) D_A, in Mpc."""
        return self.angular() * (self._redshifting ** (1 + ddr_epsilon / 2) if ddr_epsilon else self._redshifting)
