"""The Amati plane and the Hubble diagram of the bursts in a run."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.components.likelihoods.grb_amati import GRBAmati
from ladder_likelihoods.constants import FIDUCIAL_MB
from ladder_likelihoods.curve.basis import leading_term
from ladder_likelihoods.probes.relation import evolving
from ladder_likelihoods.runs.chains import Run
from ladder_likelihoods.runs.expansion import CurveDraws

_DOTS: dict[str, Any] = {"fmt": "o", "ms": 3.5, "elinewidth": 0.7}


def burst_figures(run: Run) -> dict[str, Figure]:
    """Both figures, if the run calibrates bursts on a curve. The Hubble diagram has the distant bursts too."""
    options = run.options("GRBAmati")
    if options is None or options["source"] != "ladder":
        return {}
    options = options | {"data": run.nearby(options["data"])}
    bursts, near = GRBAmati.read(options | {"source": "cosmology"}), slice(GRBAmati.read(options).calibrators)
    draws, rows = CurveDraws.in_run(run), run.draw_rows(4000, np.random.default_rng(0))
    params = {name: run.values([name], rows, 0.0)[:, None] for name in ("amati_a", "amati_b", "amati_a_z", "amati_b_z")}
    scatter, seen = run.values(["amati_sigma"], rows).mean(), bursts.observed
    intercept, slope = (evolving(params, name, np.log1p(bursts.z)) for name in ("amati_a", "amati_b"))
    line = intercept + slope * seen.x

    def magnitude(z: Array) -> Array:
        """That of a supernova which does not evolve."""
        remainder = draws.curve.basis.spline(draws.values.mean(axis=0))(np.log1p(z))
        evolution = run.values(["Mb_slope"], rows, 0.0).mean() * np.log1p(z)
        return leading_term(z) + remainder - evolution + FIDUCIAL_MB * draws.curve.holds_moduli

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
    panel, z = diagram.subplots(), np.geomspace(max(bursts.z.min() / 2, draws.curve.z_min), draws.curve.z_max, 200)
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
