"""The Amati plane and the Hubble diagram of the bursts in a run."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.plots.axes import legend_above, log_redshift_axis
from ladder_likelihoods.plots.style import COLUMN, GREY, INK, colour, new_figure, paper_style
from ladder_likelihoods.probes.relation import Candles, evolving

_DOTS: dict[str, Any] = {"fmt": "o", "ms": 2.5, "elinewidth": 0.5, "ecolor": GREY, "color": INK, "mew": 0.5}


@paper_style()
def burst_figures(
    bursts: Candles,
    calibrators: int,
    params: Mapping[str, Array],
    magnitude: Callable[[Array], Array],
    z_range: tuple[float, float],
    label: str,
) -> dict[str, Figure]:
    """The first `calibrators` bursts are on the curve, m = magnitude(z). `params` hold a column of draws each."""
    near, scatter, seen = slice(calibrators), params["amati_sigma"].mean(), bursts.observed
    intercept, slope = (evolving(params, name, np.log1p(bursts.z)) for name in ("amati_a", "amati_b"))
    line = intercept + slope * seen.x

    plane = new_figure(COLUMN, 2.7)
    panel, x = plane.subplots(), np.linspace(seen.x[near].min() - 0.1, seen.x[near].max() + 0.1, 50)
    typical = np.log1p(bursts.z[near]).mean()
    lines = evolving(params, "amati_a", typical) + evolving(params, "amati_b", typical) * x
    centre = lines.mean(axis=0)
    cloud = panel.fill_between(x, centre - scatter, centre + scatter, color=colour(0), alpha=0.15, lw=0)
    band = panel.fill_between(x, *np.quantile(lines, (0.1587, 0.8413), axis=0), color=colour(0), alpha=0.5, lw=0)
    y = seen.y[near] + 0.4 * magnitude(bursts.z[near])
    dots = panel.errorbar(seen.x[near], y, np.sqrt(seen.y_variance[near]), np.sqrt(seen.x_variance[near]), **_DOTS)
    panel.set(
        xlabel=r"$\log_{10}(E_\mathrm{p}\,/\,300\ \mathrm{keV})$",
        ylabel=r"$\log_{10}[S_\mathrm{bolo}\,/\,(1+z)] + 0.4\,m(z)$" "\n" r"[$S_\mathrm{bolo}$ in erg/cm², $m$ in mag]",
        xlim=x[[0, -1]],
    )
    legend_above(plane, [(band, f"{label}, 68%"), (cloud, "Intrinsic scatter"), (dots, "Calibrating bursts")])

    diagram = new_figure(COLUMN, 2.7)
    panel, z = diagram.subplots(), np.geomspace(max(bursts.z.min() / 1.3, z_range[0]), z_range[1], 200)
    m = 2.5 * (line.mean(axis=0) - seen.y)
    error = 2.5 * np.sqrt(scatter**2 + seen.y_variance + (slope**2).mean(axis=0) * seen.x_variance + line.var(axis=0))
    entries = [
        (panel.errorbar(bursts.z[part], m[part], error[part], mfc=face, **_DOTS), name)
        for part, face, name in ((near, INK, "Calibrating bursts"), (slice(near.stop, None), "w", "Distant bursts"))
        if len(m[part])
    ]
    (curve,) = panel.plot(z, magnitude(z), color=colour(0), lw=1.5, zorder=3)
    panel.set_ylabel("$m$ of a supernova at that distance [mag]")
    log_redshift_axis(panel, z[0], max(z[-1], bursts.z.max()))
    legend_above(diagram, [*entries, (curve, "Supernova curve")])
    return {"amati_plane": plane, "grb_hubble_diagram": diagram}
