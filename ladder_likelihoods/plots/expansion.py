"""Functions of redshift with their bands: the expansion history, and w(z)."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from scipy import special
from scipy.interpolate import CubicSpline

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.bands import Band, Rates
from ladder_likelihoods.constants import SPEED_OF_LIGHT
from ladder_likelihoods.curve.kinematics import volume_distance
from ladder_likelihoods.plots.axes import BARS, legend_above
from ladder_likelihoods.plots.marks import mark_problems
from ladder_likelihoods.plots.style import COLUMN, INK, colour, new_figure, paper_style

_LABELS = {
    "H": r"$H(z)\,/\,(1+z)$ [km/s/Mpc]",
    "q": "Deceleration $q(z)$",
    "Om": r"$\mathrm{Om}(z)$",
    "DM": r"$D_\mathrm{M}(z)$ [Mpc]",
    "DV": r"$D_\mathrm{V}(z)$ [Mpc]",
    "j": "Jerk $j(z)$",
    "w": "$w(z)$",
    "f_de": r"$\rho_\mathrm{DE}(z)\,/\,\rho_\mathrm{DE}(0)$",
}
# w has a pole where a draw's density passes through 0, and j is noisy, so their panels end here at the farthest.
_WIDEST = {"w": (-3, 1), "j": (-4, 6), "f_de": (-3, 5)}
_PLANCK_H0, _PLANCK_OMEGAM = 67.36, 0.3153  # Planck 2018 VI, arXiv:1807.06209, with lensing
_SCALED_MARKER: dict[str, Any] = {"marker": "s", "mec": INK, "mew": 0.4}
_DIRECT_MARKER: dict[str, Any] = {
    "marker": "o",
    "mfc": "w",
    "ms": 2.5,
    "color": "0.55",
    "elinewidth": 0.5,
    "zorder": 0.5,
}
# A curve's band ends where its supernovae give out: where the 95% interval of H spans more than this factor.
_VAGUEST = 1.6
_FEWEST_FOR_BAND = 10  # redshifts


class History(NamedTuple):
    """A run's bands, and the measurements behind them. That of H, `hubble`, tells where they end.

    A curve also has its `knots`, as redshifts.
    """

    label: str
    z: Array
    bands: Mapping[str, Band]
    hubble: Band
    problems: Sequence[str]
    rates: Sequence[Rates]
    knots: Array | None


@paper_style()
def expansion_figure(histories: Sequence[History]) -> Figure:
    """A panel for each quantity, which holds the whole of every band, beside Planck's LCDM."""
    names = list(dict.fromkeys(name for history in histories for name in history.bands))
    figure = new_figure(COLUMN, 1.2 + 1.25 * len(names))
    heights = [1.6 if name == "H" else 1 for name in names]
    grid = figure.subplots(len(names), sharex=True, height_ratios=heights, squeeze=False)[:, 0]
    panels = dict(zip(names, grid, strict=True))
    ends = [_draw_history(panels, history, colour(index), len(histories)) for index, history in enumerate(histories)]
    entries = [(_swatch(grid[0], colour(index)), history.label) for index, history in enumerate(histories)]
    low, high = min(history.z.min() for history in histories), max(ends)
    data, reach = _draw_rates(panels["H"], histories, low, high) if "H" in panels else ([], high)
    z = np.linspace(low, max(high, reach), 200)
    for name, values in _planck(z).items():
        if name in panels:
            (reference,) = panels[name].plot(z, values, color=INK, ls="--", lw=0.8)
            panels[name].set(
                ylabel=_LABELS[name], xmargin=0.04 * any(len(each.z) < _FEWEST_FOR_BAND for each in histories)
            )
    for name in panels.keys() & _WIDEST:
        panels[name].set_ylim(np.clip(panels[name].get_ylim(), *_WIDEST[name]))
    if "q" in panels:
        panels["q"].axhline(0, color="0.6", lw=0.5, zorder=0)
    grid[-1].set_xlabel("Redshift $z$")
    legend_above(figure, [*entries, (reference, "Planck ΛCDM"), *data], "Medians, with 68% and 95% bands")
    figure.align_ylabels()
    return mark_problems(figure, [(history.label, history.problems) for history in histories])


def _draw_history(panels: Mapping[str, Axes], history: History, color: str, runs: int) -> float:
    """Returns the redshift at which the bands end."""
    z, order = np.unique(history.z, return_index=True)
    bands = {name: np.array(band)[:, order] / (1 + z if name == "H" else 1) for name, band in history.bands.items()}
    finite = np.all([np.isfinite(band).all(axis=0) for band in bands.values()], axis=0)
    spread = (history.hubble.high95 / history.hubble.low95)[order]
    # A wide prior on the scale widens the band at every redshift, and is no reason to end it.
    known = finite & (spread <= _VAGUEST * spread.min())
    kept = slice(1 + np.flatnonzero(known).max() if known.any() else None)
    for name, values in bands.items():
        at, band = z[kept], Band(*values[:, kept])
        if len(z) < _FEWEST_FOR_BAND:
            for low, high, thickness in ((band.low95, band.high95, 0.7), (band.low68, band.high68, 2.5)):
                panels[name].vlines(at, low, high, color=color, lw=thickness)
            panels[name].plot(at, band.median, "_", ms=7, color=color)
            continue
        if name == "w" and history.knots is not None:
            # Beyond this, the density of many draws passes through 0, and their w jumps from one infinity to the other.
            is_known = np.cumprod((band.low95 > _WIDEST["w"][0]) & (band.high95 < _WIDEST["w"][1])) > 0
            if is_known.sum() >= _FEWEST_FOR_BAND:
                at, band = at[is_known], Band(*np.array(band)[:, is_known])
        if name in ("q", "w") and history.knots is not None:
            band = _without_scallops(at, band, history.knots)
        if runs == 1:
            band.draw(panels[name], at, color, "")
        else:  # several pairs of shades would blend into one
            panels[name].fill_between(at, band.low68, band.high68, color=color, alpha=0.3, lw=0)
            panels[name].plot(at, np.transpose([band.low95, band.high95]), color=color, lw=0.4)
            panels[name].plot(at, band.median, color=color)
    return float(z[kept][-1])


def _without_scallops(z: Array, band: Band, knots: Array) -> Band:
    """The band of q or w, drawn through its widths at the knots.

    They follow the spline's second derivative, which is linear between knots. Their errors dip there for that alone.
    """
    knots = knots[(knots > z[0]) & (knots < z[-1])]
    if len(knots) < 2 or len(z) < 2 * len(knots) or not np.isfinite(band).all():
        return band
    # The nearest redshift to a knot stands for it, unless it is next to an end.
    nearest = np.abs(z[:, None] - knots).argmin(axis=0).clip(2, len(z) - 3)
    rows = np.unique([0, *nearest[(nearest > 2) & (nearest < len(z) - 3)], len(z) - 1])
    return Band(*CubicSpline(np.log1p(z[rows]), np.array(band)[:, rows], axis=1)(np.log1p(z)))


def _draw_rates(
    panel: Axes, histories: Sequence[History], low: float, high: float
) -> tuple[list[tuple[Any, str]], float]:
    """BAO take their run's colour, since its r_d sets their scale. Returns the legend, and the z that holds them."""
    entries: dict[str, Any] = {}
    drawn, reach = set(), high
    for index, history in enumerate(histories):
        for rates in history.rates:
            rows = (rates.z >= low) & (rates.z <= 1.05 * high)
            if not rows.any() or rates.hubble.tobytes() in drawn:
                continue
            drawn.add(rates.hubble.tobytes())
            z = rates.z[rows]
            style = BARS | (_SCALED_MARKER | {"color": colour(index)} if rates.takes_scale else _DIRECT_MARKER)
            bars = panel.errorbar(z, rates.hubble[rows] / (1 + z), rates.error[rows] / (1 + z), **style)
            entries.setdefault(f"{rates.kind}, at the run's scale" if rates.takes_scale else rates.kind, bars)
            reach = max(reach, 1.02 * z.max())
    return [(bars, label) for label, bars in entries.items()], reach


def _planck(z: Array) -> dict[str, Array]:
    matter = _PLANCK_OMEGAM * (1 + z) ** 3
    squared = matter + 1 - _PLANCK_OMEGAM
    hubble, one = _PLANCK_H0 * np.sqrt(squared), np.ones(len(z))
    # The integral of 1 / H in flat LCDM, from 1 + z = 0, is a hypergeometric function.
    ends = np.append(1, 1 + z)
    integrals = ends * special.hyp2f1(1 / 3, 1 / 2, 4 / 3, -_PLANCK_OMEGAM / (1 - _PLANCK_OMEGAM) * ends**3)
    transverse = SPEED_OF_LIGHT / _PLANCK_H0 / np.sqrt(1 - _PLANCK_OMEGAM) * (integrals[1:] - integrals[0])
    distances = {"DM": transverse, "DV": volume_distance(z, transverse, hubble)}
    rates = {"H": hubble / (1 + z), "q": 1.5 * matter / squared - 1, "j": one}
    return distances | rates | {"Om": _PLANCK_OMEGAM * one, "w": -one, "f_de": one}


def _swatch(panel: Axes, color: str) -> Any:
    return Patch(color=color, alpha=0.4, lw=0), panel.plot([], [], color=color)[0]


@paper_style()
def dark_energy_figure(z: Array, bands: Mapping[str, Band], label: str) -> Figure:
    """w(z) of the 'posterior' over that of the 'prior'."""
    figure = new_figure(COLUMN, 2.5)
    panel, prior = figure.subplots(), bands["prior"]
    shade = panel.fill_between(z, prior.low95, prior.high95, color="0.93", lw=0)
    edges = panel.plot(z, np.transpose([prior.low68, prior.high68]), color="0.5", ls=":", lw=0.8)
    bands["posterior"].draw(panel, z, colour(0), "")
    constant = panel.axhline(-1, color=INK, ls="--", lw=0.8)
    panel.set(xlabel="Redshift $z$", ylabel="Equation of state $w(z)$", xlim=z[[0, -1]])
    entries = [(_swatch(panel, colour(0)), label), (constant, "Cosmological constant")]
    legend_above(figure, [*entries, (edges[0], "Prior, 68%"), (shade, "Prior, 95%")], "Median, with 68% and 95% bands")
    return figure
