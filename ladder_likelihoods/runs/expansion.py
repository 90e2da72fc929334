"""H(z), q(z) and Om(z) with their bands: from a curve alone, or after a run's data have constrained it."""

from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.bands import Band
from ladder_likelihoods.constants import CURVATURE_NAMES
from ladder_likelihoods.curve.geometry import absolute_magnitude, magnitude_tilt
from ladder_likelihoods.curve.kinematics import expansion_history
from ladder_likelihoods.curve.reconstruction import Reconstruction, load
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.plots.files import plain
from ladder_likelihoods.runs.chains import Run

_DRAWS = 20_000
_BATCH = 100  # redshifts
MOST_REDSHIFTS = 10_000


@dataclass(frozen=True)
class CurveDraws:
    """Equally weighted draws of a curve's values at the knots, each with its scale and assumptions."""

    curve: Reconstruction
    values: Array
    Mb: Array
    omk: Array
    tilt: Array
    label: str

    @classmethod
    def alone(cls, curve: Reconstruction, anchor: dict[str, float]) -> "CurveDraws":
        """At a fixed scale, {'Mb': ...} or {'H0': ...}, in a flat universe."""
        curve.comoving_distance(curve.z_min, **anchor)  # refuses a missing or unsuitable anchor
        values = curve.values + np.random.default_rng(0).standard_normal((_DRAWS, curve.basis.size)) @ curve.modes.T
        scale = {name: np.full(_DRAWS, value) for name, value in anchor.items()}
        return cls(
            curve, values, _magnitudes(values, scale), np.zeros(_DRAWS), np.zeros(_DRAWS), f"{curve.label} alone"
        )

    @classmethod
    def in_run(cls, run: Run) -> "CurveDraws":
        """The modes that the run did not sample are drawn from their prior, since q(z) depends on them."""
        options = run.options("LadderDistances")
        if options is None:
            raise InputError(
                f"{run.root} was run without LadderDistances, so it says nothing of a curve. Give a run that has it."
            )
        curve = load(run.nearby(options["model"]))
        if curve.checksum != options["checksum"]:
            raise InputError(f"The model {options['model']} has changed since {run.root} was run. Restore that file.")
        rng = np.random.default_rng(0)
        rows = run.draw_rows(_DRAWS, rng)
        amplitudes = rng.standard_normal((_DRAWS, curve.basis.size))
        for index in range(curve.basis.size):
            amplitudes[:, index] = run.values([f"ladder_{index}"], rows, amplitudes[:, index])
        values = curve.values + amplitudes @ curve.modes.T
        departures = (run.values([name], rows, 0.0) for name in ("ddr_epsilon", "Mb_slope"))
        tilt = magnitude_tilt(*departures)
        if options["anchor"] == "H0" and "Mb_ladder" in run.names:
            Mb = run.values(["Mb_ladder"], rows)
        else:
            Mb = _magnitudes(values, {options["anchor"]: run.values([options["anchor"]], rows)})
        return cls(curve, values, Mb, run.values(CURVATURE_NAMES, rows, 0.0), tilt, run.root.name)

    def bands(self, z: Array) -> dict[str, Band]:
        if len(z) > MOST_REDSHIFTS:
            raise InputError(
                f"Bands at {len(z)} redshifts are past the limit of {MOST_REDSHIFTS}. Ask for fewer, and interpolate."
            )
        parts = []
        for batch in np.array_split(self.curve.checked(z), 1 + len(z) // _BATCH):
            history = expansion_history(self.curve.basis, self.values, batch, self.Mb, self.omk, self.tilt)
            parts.append({name: Band.of(draws) for name, draws in history.items()})
        return {name: Band(*np.hstack([part[name] for part in parts])) for name in parts[0]}


def _magnitudes(values: Array, scale: dict[str, Array]) -> Array:
    return scale["Mb"] if "Mb" in scale else absolute_magnitude(values[:, 0], scale["H0"])


def expansion_figure(draws: CurveDraws) -> Figure:
    """Each panel is scaled to its 68% band over the lower three quarters of the range, where data are."""
    z = np.linspace(draws.curve.z_min, draws.curve.trained_z.max(), 100)
    bands = draws.bands(z)
    bands["H"] = Band(*np.array(bands["H"]) / (1 + z))
    labels = {"H": r"$H(z)\,/\,(1+z)$ [km/s/Mpc]", "q": "$q(z)$", "Om": r"$\mathrm{Om}(z)$"}
    figure = Figure(figsize=(6, 2.4 * len(bands)), layout="constrained")
    panels = figure.subplots(len(bands), sharex=True)
    for panel, (name, band) in zip(panels, bands.items(), strict=True):
        band.draw(panel, z, "C0", plain(f"{draws.label}: median, 68% and 95%"))
        inner = np.array([band.low68[:75], band.high68[:75]])
        low, high = inner[np.isfinite(inner)].min(), inner[np.isfinite(inner)].max()
        panel.set(ylabel=labels[name], ylim=(low - 0.4 * (high - low), high + 0.4 * (high - low)), xlim=z[[0, -1]])
    panels[0].legend(frameon=False, loc="upper left")
    panels[1].axhline(0, color="k", lw=0.6)
    panels[-1].set_xlabel("$z$")
    return figure
