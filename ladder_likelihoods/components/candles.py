"""What GRBs and quasars share: a relation calibrated on the curve, and then used to probe the cosmology."""

from typing import Any

import numpy as np

from ladder_likelihoods.arrays import Array, Labels, Mask, finite_number
from ladder_likelihoods.components.base import Options
from ladder_likelihoods.components.ladder_distances import CURVE
from ladder_likelihoods.components.points import PointLikelihood, kept_rows
from ladder_likelihoods.constants import FIDUCIAL_MB
from ladder_likelihoods.errors import InputError, require_choice
from ladder_likelihoods.probes.relation import Candles, Points


def select_candles(options: Options, label: str, names: Labels, z: Array, observed: Points) -> Candles:
    """The objects that the cuts leave, split between the curve and the cosmology."""
    require_choice("source", options["source"], ("ladder", "cosmology"))
    split = finite_number(options["z_split"], "z_split")
    on_curve: Mask = (z < split) & (options["source"] == "ladder")
    keep = kept_rows(options, names, z)
    if options["source"] == "ladder":
        if (keep & on_curve).sum() < 3:
            raise InputError(
                f"{(keep & on_curve).sum()} rows of {label} lie below z_split = {split:g}, and a calibration "
                "needs at least 3. Raise z_split, or loosen the cuts."
            )
        if options["high_z"] and not (keep & ~on_curve).any():
            raise InputError(f"high_z is set, but no row lies above z_split = {split:g}. Lower it, or unset high_z.")
        keep &= on_curve | bool(options["high_z"])
    rows = np.flatnonzero(keep)[np.argsort(z[keep], kind="stable")]
    points = Points(*(column[rows] for column in vars(observed).values()))
    return Candles(names[rows], z[rows], points, int(on_curve[rows].sum()), label)


class CandleLikelihood(PointLikelihood):
    """A likelihood whose objects need luminosity distances: from the curve, the cosmology, or both."""

    z_split: float
    high_z: bool
    source: str

    def _prepare(self, content: Candles) -> None:
        self.candles = content
        self._near, self._far = np.split(content.z, [content.calibrators])
        self._log_kept(content.label, content.names, content.z)

    def get_requirements(self) -> dict[str, Any]:
        near = {CURVE: None, "ladder_luminosity_distance": {"z": self._near}} if self._near.size else {}
        return near | ({"angular_diameter_distance": {"z": self._far}} if self._far.size else {})

    def get_can_support_params(self) -> list[str]:
        return ["ddr_epsilon"] if self._near.size else ["ddr_epsilon", "Mb"]

    def _luminosity_distances(self, params: dict[str, float]) -> Array:
        """D_L in Mpc. A breach of distance duality dims these objects as it dims supernovae."""
        parts = [self.provider.get_ladder_luminosity_distance(self._near)] if self._near.size else []
        if self._far.size:
            dimming = (1 + self._far) ** (2 + params.get("ddr_epsilon", 0.0))
            parts.append(dimming * self.provider.get_angular_diameter_distance(self._far))
        return np.concatenate(parts)

    def _absolute_magnitude(self, params: dict[str, float]) -> float:
        """The M_B that turns those distances into supernova magnitudes."""
        if not self._near.size:
            return params.get("Mb", FIDUCIAL_MB)
        theory = self.provider.requirement_providers[CURVE]
        return theory.get_result(CURVE).Mb + (FIDUCIAL_MB if theory.curve.holds_moduli else 0.0)
