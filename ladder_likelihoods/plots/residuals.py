"""Residuals of supernovae, BAO and chronometers from a curve, over the curve's own band."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ladder_likelihoods.arrays import Array, Mask
from ladder_likelihoods.constants import LOG_DISTANCE_PER_MAG
from ladder_likelihoods.curve.geometry import log_hubble_gradient
from ladder_likelihoods.curve.reconstruction import Reconstruction
from ladder_likelihoods.datasets.bao import BAOData
from ladder_likelihoods.datasets.bao_observables import power_laws
from ladder_likelihoods.datasets.supernovae import Catalogue
from ladder_likelihoods.moments import weighted_mean
from ladder_likelihoods.plots.axes import BARS, legend_above, log_redshift_axis
from ladder_likelihoods.plots.binning import binned, inverse_variance_mean
from ladder_likelihoods.plots.style import COLUMN, GREY, INK, WARNING, colour, new_figure, paper_style

# The symbol and the marker of each observable, in the order of their panels.
_OBSERVABLES = {
    "DM_over_rs": (r"$D_\mathrm{M}/r_\mathrm{d}$", "o"),
    "DA_over_rs": (r"$D_\mathrm{A}/r_\mathrm{d}$", "o"),
    "theta_deg": (r"$\theta_\mathrm{BAO}$", "v"),
    "DH_over_rs": (r"$D_\mathrm{H}/r_\mathrm{d}$", "s"),
    "Hz_rs": (r"$H r_\mathrm{d}$", "s"),
    "DV_over_rs": (r"$D_\mathrm{V}/r_\mathrm{d}$", "D"),
    "rs_over_DV": (r"$r_\mathrm{d}/D_\mathrm{V}$", "D"),
    "F_AP": (r"$D_\mathrm{M}/D_\mathrm{H}$", "^"),
}
_RINGS: dict[str, Any] = {"ls": "none", "marker": "o", "ms": 7, "mfc": "none", "color": WARNING, "zorder": 5}
_NARROWEST = 0.04  # mag, for half of the binned panel
_WIDEST_SHARE = 0.5  # of a distance. Past that, a first-order error says nothing.


@paper_style()
def supernova_residuals(
    curve: Reconstruction, catalogue: Catalogue, residuals: Array, outliers: Mask, labels: Sequence[str]
) -> Figure:
    """Each supernova above, and their bins below. Their mean is taken out. `labels` name the data and the curve."""
    figure = new_figure(COLUMN, 3.6)
    top, bottom = figure.subplots(2, sharex=True, height_ratios=(2, 3))
    z, shown, residuals = (
        catalogue.z,
        catalogue.typical | outliers,
        residuals - inverse_variance_mean(catalogue, residuals),
    )
    entries = [(draw_supernovae(top, z[shown], residuals[shown]), labels[0])]
    top.axhline(0, color=colour(0), lw=0.8, zorder=3)
    top.set_ylabel("Residual [mag]")
    band, bins = draw_bins(bottom, curve, catalogue, residuals, free_offset=True)
    entries += [(bins, "Binned"), (band, f"{labels[1]} curve, 68%")]
    if outliers.any():
        entries.append((top.plot(z[outliers], residuals[outliers], **_RINGS)[0], "Outlier"))
    legend_above(figure, entries)
    figure.align_ylabels()
    return figure


def draw_supernovae(panel: Axes, z: Array, values: Array) -> Any:
    """Dots that fade as they crowd, under all else. Returns one for a legend."""
    size, alpha = np.clip(80 / len(z) ** 0.5, 0.8, 3), np.clip(50 / len(z) ** 0.5, 0.1, 1)
    panel.plot(z, values, "o", ms=size, mew=0, color="0.45", alpha=alpha, rasterized=len(z) > 2000, zorder=1)
    return panel.plot([], [], "o", ms=2.5, mew=0, color=GREY)[0]


def draw_bins(
    panel: Axes, curve: Reconstruction, catalogue: Catalogue, residuals: Array, free_offset: bool
) -> tuple[Any, Any]:
    """The curve's band and the bins, on a scale that just holds both. Returns the two for a legend."""
    z = np.geomspace(catalogue.z.min(), catalogue.z.max(), 200)
    bins, effects = binned(catalogue, residuals, free_offset), curve.basis.design(z) @ curve.modes
    if free_offset:  # the band too is then for the curve less its mean over the rows, here taken on the grid
        cells = np.searchsorted(np.sqrt(z[1:] * z[:-1]), catalogue.z)
        weights = np.bincount(cells, 1 / catalogue.covariance.variance, len(z)).astype(float)
        effects -= weighted_mean(effects, weights)
    error = np.linalg.norm(effects, axis=1)
    band = _draw_band(panel, z, -error, error)
    points = panel.errorbar(*bins, marker="o", color=INK, **BARS)
    reach = 1.08 * max(_NARROWEST, error.max(), (np.abs(bins.mean) + bins.error).max())
    panel.set(ylim=(-reach, reach), ylabel="Binned residual [mag]")
    panel.yaxis.set_major_locator(MaxNLocator(8, steps=[1, 2, 4, 5, 10]))
    log_redshift_axis(panel, z[0], z[-1])
    return band, points


@paper_style()
def distance_residuals(
    curve: Reconstruction, data: BAOData, residuals: Array, outliers: Mask, labels: Sequence[str], scale: str
) -> Figure:
    """A panel for each observable. `residuals` are shares of the curve's values, at the `scale` that was fitted.

    Chronometers come as H r_d with no scale to state.
    """
    names = [name for name in _OBSERVABLES if name in data.observables]
    figure = new_figure(COLUMN, 1.3 + 0.95 * len(names))
    panels = figure.subplots(len(names), sharex=True, squeeze=False)[:, 0]
    z = np.linspace(curve.z_min, min(1.04 * data.z.max(), curve.z_max), 200)
    errors = np.sqrt(data.covariance.diagonal()) / data.values * (1 + residuals)
    for panel, name in zip(panels, names, strict=True):
        (symbol, marker), rows = _OBSERVABLES[name], data.observables == name
        _, (transverse,), (radial,) = power_laws(np.ones(1), np.array([name]), 1.0)
        share = _curve_error(curve, z, transverse, radial)
        # The error is even in a distance, and so uneven in its inverse, such as H.
        power, known = -1 if transverse + radial < 0 else 1, share < _WIDEST_SHARE
        band = _draw_band(panel, z[known], *(100 * ((1 + side * share[known]) ** power - 1) for side in (-1, 1)))
        points = panel.errorbar(
            data.z[rows], 100 * residuals[rows], 100 * errors[rows], fmt=marker, ms=2.8, c=INK, **BARS
        )
        (rings,) = panel.plot(data.z[rows & outliers], 100 * residuals[rows & outliers], **_RINGS)
        panel.set_ylabel(symbol if scale else "$H(z)$")
        _share_axis(panel, 100 * np.median(errors[rows]))
        if name == names[0]:
            entries = [(points, labels[0]), (band, f"{labels[1]} curve, 68%")]
    figure.align_ylabels()
    panels[-1].set(xlabel="Redshift $z$", xlim=(curve.z_min, 1.04 * data.z.max()))
    figure.supylabel("Data / curve $-$ 1 [%]", size=9)
    legend_above(figure, entries + [(rings, "Outlier")] * bool(outliers.any()), scale or None)
    return figure


def _share_axis(panel: Axes, typical_error: float) -> None:
    """Where a band dwarfs the error bars, the axis is linear near 0 and logarithmic beyond."""
    reach = 1.15 * np.abs(panel.dataLim.intervaly).max()
    if reach > max(10 * typical_error, 12):
        panel.set_yscale("asinh", linear_width=3)
        panel.set_yticks(
            ticks := [-30, -10, -3, 0, 3, 10, 30], [f"{tick}".replace("-", "\N{MINUS SIGN}") for tick in ticks]
        )
        panel.set_yticks([], minor=True)
    else:
        panel.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    panel.set_ylim(-reach, reach)


def _draw_band(panel: Axes, z: Array, low: Array, high: Array) -> Any:
    panel.axhline(0, color=colour(0), lw=0.8, zorder=3)
    return panel.fill_between(z, low, high, color=colour(0), alpha=0.3, lw=0, zorder=2)


def _curve_error(curve: Reconstruction, z: Array, transverse: float, radial: float) -> Array:
    """The error of ln(D_M^transverse D_H^radial), less the part common to all z, which the free scale takes up."""
    basis, x = curve.basis, np.log1p(z)
    level, slope = basis.design(z), basis.design(z, 1)
    response = (transverse + radial) * level + radial * log_hubble_gradient(x, slope @ curve.values)[:, None] * slope
    # The amplitudes of the modes that add up to a shift of 1 mag.
    common = np.linalg.lstsq(curve.modes, np.ones(basis.size), rcond=None)[0]
    variance = ((response @ curve.modes) ** 2).sum(axis=1) - (transverse + radial) ** 2 / (common @ common)
    return LOG_DISTANCE_PER_MAG * np.sqrt(np.maximum(variance, 0))
