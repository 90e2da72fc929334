"""The Amati plane and the Hubble diagram of the bursts in a run."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.probes.relation import Candles, evolving

_DOTS: dict[str, Any] = {"fmt": "o", "ms": 3.5, "elinewidth": 0.7}


def burst_figures(
    bursts: Candles,
    calibrators: int,
    params: Mapping[str, Array],
    magnitude: Callable[[Array], Array],
    z_range: tuple[float, float],
) -> dict[str, Figure]:
    """The first `calibrators` bursts are on the curve, m = magnitude(z). `params` hold a column of draws each."""
    near, scatter, seen = slice(calibrators), params["amati_sigma"].mean(), bursts.observed
    intercept, slope = (evolving(params, name, np.log1p(bursts.z)) for name in ("amati_a", "amati_b"))
    line = intercept + slope * seen.x

    plane = Figure(figsize=(5.5, 4.5), layout="constrained")
    panel, x = plane.subplots(), np.linspace(seen.x[near].min() - 0.1, seen.x[near].max() + 0.1, 50)
    typical = np.log1p(bursts.z[near]).mean()
    lines = evolving(params, "amati_a", typical) + evolving(params, "amati_b", typical) * x
    centre = lines.mean(axis=0)
    panel.fill_between(x, centre - scatter, centre + scatter, color="C0", alpha=0.15, lw=0, label="Intrinsic scatter")
    panel.fill_between(
        x, *np.quantile(lines, (0.1587, 0.8413), axis=0), color="C0", alpha=0.5, lw=0, label="Relation, 68%"
    )
    y = seen.y[near] + 0.4 * magnitude(bursts.z[near])
    panel.errorbar(
        seen.x[near], y, np.sqrt(seen.y_variance[near]), np.sqrt(seen.x_variance[near]), color="0.2", **_DOTS
    )
    panel.set(
        xlabel=r"$\log_{10}(E_\mathrm{p} / 300\,\mathrm{keV})$",
        ylabel=r"$\log_{10}[S_\mathrm{bolo} / (1+z)] + 0.4\,m(z)$",
    )
    panel.legend(frameon=False)

    diagram = Figure(figsize=(6.5, 4.5), layout="constrained")
    panel, z = diagram.subplots(), np.geomspace(max(bursts.z.min() / 2, z_range[0]), z_range[1], 200)
    m = 2.5 * (line.mean(axis=0) - seen.y)
    error = 2.5 * np.sqrt(scatter**2 + seen.y_variance + (slope**2).mean(axis=0) * seen.x_variance + line.var(axis=0))
    for part, color, label in ((near, "0.2", "Calibrating bursts"), (slice(near.stop, None), "C1", "Distant bursts")):
        panel.errorbar(bursts.z[part], m[part], error[part], color=color, label=label, **_DOTS)
    panel.plot(z, magnitude(z), color="C0", lw=2, zorder=3, label="Supernova curve")
    panel.set(xscale="log", xlabel="$z$", ylabel="$m$ of a supernova at that distance")
    panel.xaxis.set(
        major_locator=LogLocator(subs=(1, 2, 5)),
        major_formatter=StrMethodFormatter("{x:g}"),
        minor_formatter=NullFormatter(),
    )
    panel.legend(frameon=False)
    return {"amati_plane": plane, "grb_hubble_diagram": diagram}
