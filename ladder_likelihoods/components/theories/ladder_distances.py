"""The Cobaya theory that serves a reconstruction."""

from typing import Any

from numpy.typing import ArrayLike

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.components.base import Component, Options
from ladder_likelihoods.components.checks.priors import mode_count, unit_normal
from ladder_likelihoods.components.checks.settings import curvature_of
from ladder_likelihoods.components.internals import ask_for_requirements_again
from ladder_likelihoods.components.theories.redshifts import RedshiftPool, hubble_rate
from ladder_likelihoods.constants import SPEED_OF_LIGHT
from ladder_likelihoods.curve.basis import leading_term
from ladder_likelihoods.curve.geometry import line_of_sight_distance
from ladder_likelihoods.curve.modes import modes_needed
from ladder_likelihoods.curve.overlap import Trained
from ladder_likelihoods.curve.reconstruction import Reconstruction, load
from ladder_likelihoods.curve.sampling import Assumptions, CurveAtRedshifts, Draw
from ladder_likelihoods.errors import InputError, require_choice
from ladder_likelihoods.parameters import QUANTITIES

# The product that holds the whole draw. With this name, Cobaya's message for a run that lacks the theory
# says which theory to add.
CURVE = "ladder_likelihoods.LadderDistances"
_STANDARD = ("angular_diameter_distance", "comoving_radial_distance", "Hubble")


class LadderDistances(Component):
    r"""Distances and H(z) from a supernova magnitude curve learnt by LADDER \cite{Shah:2024slr}.

    The usual prior on Mb is that of Cepheids, on the zero point of Pantheon+ \cite{Riess:2021jrx}.
    """

    file_base_name = "ladder_distances"
    model: str
    anchor: str
    modes: int | str
    standard_products: bool

    @classmethod
    def read(cls, options: Options) -> Reconstruction:
        return load(options["model"])

    @classmethod
    def _parameters(cls, options: Options, content: Reconstruction) -> dict[str, Any]:
        require_choice("anchor", options["anchor"], ("Mb", "H0"))
        content.require_anchor(options["anchor"])
        derived = [] if content.z_min > 0 else ["H0_ladder" if options["anchor"] == "Mb" else "Mb_ladder", "q0_ladder"]
        if content.holds_moduli:
            derived.remove("Mb_ladder")
        return {name: {"derived": True, "latex": QUANTITIES[name].latex} for name in derived} | {
            name: unit_normal(rf"\xi_{{{index}}}") for index, name in enumerate(_mode_names(options["modes"], content))
        }

    def _prepare(self, content: Reconstruction) -> None:
        self.curve = content
        self._modes = _mode_names(self.modes, content)
        self._pool = RedshiftPool()
        self._curvature: str | float = 0.0
        self.mpi_info("%s, with %d modes.", content, len(self._modes))
        if not self._modes:
            self.mpi_warning("modes: 0 leaves out the error of the curve, so this run's errors will be too small.")

    @property
    def footprint(self) -> Trained:
        return Trained(self.curve)

    def get_requirements(self) -> list[str]:
        return [self.anchor, self._curvature] if isinstance(self._curvature, str) else [self.anchor]

    def get_can_support_params(self) -> list[str]:
        return list(Assumptions._fields)

    def initialize_with_params(self) -> None:
        with self._reporting():
            # H0 may still come from CAMB or CLASS, when they sample the acoustic scale.
            if self.anchor == "Mb" and "Mb" not in self.input_params:
                raise InputError(
                    "The curve needs an anchor, and the run has no parameter Mb. Add one to params, such as, for "
                    "Pantheon+, Mb: {prior: {dist: norm, loc: -19.253, scale: 0.027}}; or set `anchor: H0` and give H0."
                )

    def get_can_provide(self) -> list[str]:
        return [CURVE]

    def get_can_provide_methods(self) -> dict[str, Any]:
        methods = super().get_can_provide_methods()
        return {name: method for name, method in methods.items() if self.standard_products or name not in _STANDARD}

    def must_provide(self, **requirements: Any) -> None:
        super().must_provide(**requirements)
        with self._reporting():
            for product, options in requirements.items():
                if product in self.get_can_provide_methods():
                    advice = "Leave those data out: our likelihoods take `{name}: {limit}`."
                    self.curve.checked(self._pool.add(product, options), advice=advice)

    def initialize_with_provider(self, provider: Any) -> None:
        super().initialize_with_provider(provider)
        self._at = CurveAtRedshifts(self.curve, self._pool.z, len(self._modes))
        with self._reporting():
            curvature = curvature_of(provider.model, self)
            if curvature:
                self.curve.require_anchor("H0")
        if curvature != self._curvature:
            self._curvature = curvature
            # Claimed any earlier, the parameter would be withheld from CLASS. This declares the dependency.
            ask_for_requirements_again(provider.model)

    def calculate(self, state: dict[str, Any], want_derived: bool = True, **params: float) -> bool:
        omk = self.provider.get_param(self._curvature) if isinstance(self._curvature, str) else self._curvature
        assumptions = Assumptions(omk, params.get("ddr_epsilon", 0.0), params.get("Mb_slope", 0.0))
        draw = self._at.draw([params[name] for name in self._modes], params.get("Mb"), params.get("H0"), assumptions)
        if draw is None:
            return False
        state[CURVE] = draw
        state["derived"] = {"H0_ladder": draw.H0, "Mb_ladder": draw.Mb, "q0_ladder": draw.q0}
        return True

    def get_ladder_magnitude(self, z: ArrayLike) -> Array:
        rows = self._pool.find(z)
        return leading_term(self._pool.z[rows]) + self.draw.remainder[rows]

    def get_ladder_luminosity_distance(self, z: ArrayLike) -> Array:
        rows, draw = self._pool.find(z), self.draw
        return draw.transverse[rows] * (1 + self._pool.z[rows]) ** (1 + draw.assumptions.ddr_epsilon)

    def get_ladder_angular_diameter_distance(self, z: ArrayLike) -> Array:
        rows = self._pool.find(z)
        return self.draw.transverse[rows] / (1 + self._pool.z[rows])

    def get_ladder_comoving_radial_distance(self, z: ArrayLike) -> Array:
        draw = self.draw
        return line_of_sight_distance(draw.transverse[self._pool.find(z)], draw.assumptions.omk, draw.H0)

    def get_ladder_Hubble(self, z: ArrayLike, units: str = "km/s/Mpc") -> Array:
        return hubble_rate(SPEED_OF_LIGHT / self.draw.hubble_distance[self._pool.find(z)], units)

    get_angular_diameter_distance = get_ladder_angular_diameter_distance
    get_comoving_radial_distance = get_ladder_comoving_radial_distance
    get_Hubble = get_ladder_Hubble

    @property
    def draw(self) -> Draw:
        """The curve at the sampler's current point."""
        return self.current_state[CURVE]


def _mode_names(modes: int | str, curve: Reconstruction) -> list[str]:
    count = mode_count("modes", modes, curve.basis.size, modes_needed(curve.basis, curve.modes))
    return [f"ladder_{index}" for index in range(count)]
