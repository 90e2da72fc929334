"""Functions of redshift with their bands: the expansion history, and w(z)."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.bands import Band
from ladder_likelihoods.plots.marks import mark_problems
from ladder_likelihoods.plots.style import plain

_LABELS = {"H": r"$H(z)\,/\,(1+z)$ [km/s/Mpc]", "q": "$q(z)$", "Om": r"$\mathrm{Om}(z)$"}


def expansion_figure(label: str, z: Array, bands: Mapping[str, Band], problems: Sequence[str]) -> Figure:
    """A panel shows its whole 95% band, unless that flares where a curve has few supernovae."""
    order = np.argsort(z)
    figure = Figure(figsize=(6, 2.4 * len(bands)), layout="constrained")
    panels = figure.subplots(len(bands), sharex=True)
    for panel, (name, band) in zip(panels, bands.items(), strict=True):
        band = Band(*(np.array(band) / (1 + z) if name == "H" else np.array(band))[:, order])
        band.draw(panel, z[order], "C0", plain(f"{label}: median, 68% and 95%"))
        inner = np.array([band.low68, band.high68])[:, : 1 + 3 * len(z) // 4]
        low, high = inner[np.isfinite(inner)].min(), inner[np.isfinite(inner)].max()
        whole, reach = (band.low95.min(), band.high95.max()), high - low
        if whole[1] - whole[0] > 3 * reach:
            panel.set_ylim(low - 0.4 * reach, high + 0.4 * reach)
        panel.set_ylabel(_LABELS[name])
        panel.margins(x=0)
    panels[0].legend(frameon=False, loc="upper left")
    panels[1].axhline(0, color="k", lw=0.6)
    panels[-1].set_xlabel("$z$")
    return mark_problems(figure, {label: problems})


def dark_energy_figure(z: Array, bands: Mapping[str, Band]) -> Figure:
    """w(z) of the 'posterior' over that of the 'prior'."""
    figure = Figure(figsize=(6.5, 4.2), layout="constrained")
    panel = figure.subplots()
    bands["prior"].draw(panel, z, "0.5", "Prior", alpha=0.6)
    bands["posterior"].draw(panel, z, "C0", "Posterior")
    panel.axhline(-1, color="k", ls="--", lw=0.8)
    panel.set(xlabel="$z$", ylabel="$w(z)$", xlim=z[[0, -1]])
    panel.legend(frameon=False, title="Median, 68% and 95%", loc="lower left")
    return figure
