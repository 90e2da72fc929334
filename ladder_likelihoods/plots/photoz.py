"""Photometric redshifts against the true ones, and the calibration of their intervals."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.bands import Band
from ladder_likelihoods.plots.style import GREY, INK, PAGE, colour, new_figure, paper_style

_Z_PHOT = r"$z_\mathrm{phot}$"


@paper_style()
def photoz_figure(z: Array, z_phot: Array, probabilities: Mapping[str, Array], note: str, far: float) -> Figure:
    """`probabilities` are those below the true redshift, for all the galaxies and then for groups of them.

    Dashes mark where a redshift is `far` times 1 + z from the truth.
    """
    figure = new_figure(PAGE, 3.3)
    panels = figure.subplot_mosaic([["truth", "residuals"], ["truth", "calibration"]], width_ratios=[1.15, 1])
    _against_truth(panels["truth"], z, z_phot, note, far)
    _residuals(panels["residuals"], z_phot, (z_phot - z) / (1 + z))
    _calibration(panels["calibration"], probabilities)
    return figure


def _against_truth(panel: Axes, z: Array, z_phot: Array, note: str, far: float) -> None:
    ends = np.array([0, 1.03 * max(z.max(), z_phot.max())])
    edges = np.linspace(0, ends[1], int(np.clip(2 * np.sqrt(len(z)), 40, 150)))
    counts = np.histogram2d(z_phot, z.clip(0), edges)[0]
    norm = LogNorm(1, max(counts.max(), 3))
    image = panel.imshow(counts, origin="lower", extent=(*ends, *ends), norm=norm, interpolation="none", aspect="auto")
    bar = panel.figure.colorbar(image, label="Galaxies in a cell", pad=0.02, aspect=30, ticks=LogLocator(subs=(1, 3)))
    bar.ax.yaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
    panel.plot(ends, ends, color=GREY, lw=0.6)
    for side in (-far, far):
        panel.plot(ends, ends + side * (1 + ends), "--", color=GREY, lw=0.6)
    panel.text(0.04, 0.96, note, transform=panel.transAxes, va="top", fontsize=8)
    panel.set(xlim=ends, ylim=ends, xlabel="True $z$", ylabel=_Z_PHOT)


def _residuals(panel: Axes, z_phot: Array, residuals: Array) -> None:
    """The median and the central 68% and 95%, in bins of equal count."""
    bins = np.array_split(np.argsort(z_phot), np.clip(len(z_phot) // 150, min(2, len(z_phot)), 20))
    band = Band(*np.array([Band.of(residuals[rows]) for rows in bins]).T)
    band.draw(panel, np.array([np.median(z_phot[rows]) for rows in bins]), colour(0), "Median, 68% and 95%")
    panel.axhline(0, color=GREY, lw=0.6)
    panel.margins(x=0, y=0.25)
    panel.legend(loc="upper right", borderpad=0.1)
    panel.set(xlabel=_Z_PHOT, ylabel=r"$(z_\mathrm{phot} - z)\,/\,(1 + z)$")


def _calibration(panel: Axes, probabilities: Mapping[str, Array]) -> None:
    """By how much each central interval holds more than it should. Chance keeps a third within the grey, at 2 sigma."""
    levels = np.linspace(0, 1, 101)
    chance = 200 * np.sqrt(levels * (1 - levels) / min(map(len, probabilities.values())))
    panel.fill_between(100 * levels, -chance, chance, color="0.9", lw=0)
    panel.axhline(0, color=GREY, lw=0.6)
    reach = chance.max()
    for index, (name, values) in enumerate(probabilities.items()):
        excess = 100 * (np.searchsorted(np.sort(np.abs(2 * values - 1)), levels, "right") / len(values) - levels)
        style: dict[str, Any] = {"color": colour(index - 1), "lw": 0.8} if index else {"color": INK, "zorder": 3}
        panel.plot(100 * levels, excess, label=name.split()[0].capitalize(), **style)
        reach = max(reach, np.abs(excess).max())
    panel.text(0.5, 0.06, r"Grey: $\pm 2\sigma$ for a third", fontsize=7, ha="center", transform=panel.transAxes)
    panel.legend(loc="upper center", ncols=4, handlelength=1, columnspacing=0.8, borderpad=0.1)
    panel.set(xlim=(0, 100), ylim=(-1.6 * reach, 1.8 * reach))
    panel.set(xlabel="Central interval [%]", ylabel="Excess cover [%]")
