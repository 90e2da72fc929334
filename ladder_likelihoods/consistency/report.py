"""A consistency check as text and as a figure."""

import numpy as np
from matplotlib.figure import Figure

from ladder_likelihoods.consistency.statistics import FALSE_ALARM, Comparison
from ladder_likelihoods.curve.reconstruction import Reconstruction
from ladder_likelihoods.plots.style import plain
from ladder_likelihoods.text_tables import TextTable, with_error

_MOST_LISTED = 20
_FAULTS = {"chi2": "the scatter is too large", "tilt": "the data are tilted", "outlier": "there are outliers"}


def check_text(check: Comparison, curve: Reconstruction) -> str:
    p, scale = check.p_values, "mu = m" if curve.holds_moduli else "Mb = -19.253"
    offset = (
        f"r_d = {with_error(*check.offset)} Mpc at {scale}"
        if check.kind == "BAO"
        else f"offset = {with_error(*check.offset)} mag"
    )
    lines = [f"{check.label} against the {curve.label} curve: {len(check.z)} rows of {check.kind}."]
    if check.left_out:
        lines.append(f"{check.left_out} more rows are left out, since the curve was trained on those supernovae.")
    lines += [
        f"  {offset}, left free",
        f"  chi2 = {check.chi2:.1f} for {check.freedom} degrees of freedom, p = {p['chi2']:.3g}",
        f"  tilt = {with_error(*check.tilt)} mag per unit of ln(1+z), p = {p['tilt']:.3g}",
        f"  worst row = {np.abs(check.pulls).max():.1f} sigma, p = {p['outlier']:.3g} among this many",
    ]
    if check.outliers.any():
        worst = np.argsort(-np.abs(check.pulls))[: min(_MOST_LISTED, check.outliers.sum())]
        rows = [
            [check.names[i] or "-", f"{check.z[i]:g}", f"{check.residuals[i]:+.3f}", f"{check.pulls[i]:+.1f}"]
            for i in worst
        ]
        lines.append(TextTable(f"Outliers ({check.outliers.sum()}):", ["name", "z", "residual", "sigma"], rows).text())
    faults = " and ".join(_FAULTS[test] for test in check.failed)
    if not check.independent:
        lines.append(
            "NOT AN INDEPENDENT TEST: the curve was trained on supernovae of this set, so agreement proves nothing."
        )
    if faults:
        lines.append(f"INCONSISTENT at the {FALSE_ALARM:.0%} level: {faults}.")
    elif check.independent:
        lines.append(f"Consistent at the {FALSE_ALARM:.0%} level.")
    if p["chi2"] > 1 - FALSE_ALARM / 3:
        lines.append("The scatter is smaller than the errors imply, so they may be too large.")
    return "\n".join(lines)


def residual_figure(check: Comparison, curve: Reconstruction) -> Figure:
    """The residuals above, with the curve's error for supernovae, and the same in sigma below."""
    figure = Figure(figsize=(6.5, 5), layout="constrained")
    top, bottom = figure.subplots(2, sharex=True, height_ratios=(3, 2))
    few = len(check.z) <= 200
    shown = check.errors < 10 * np.median(check.errors)
    dots = {
        "fmt": "o",
        "ms": 4 if few else 1.5,
        "mew": 0,
        "color": "0.3" if few else "0.55",
        "elinewidth": 0.8,
        "rasterized": True,
    }
    top.errorbar(check.z[shown], check.residuals[shown], check.errors[shown] if few else None, **dots)
    bottom.errorbar(check.z, check.pulls, **dots)
    bottom.plot(check.z[check.outliers], check.pulls[check.outliers], "x", color="C3")
    if check.kind == "supernovae":
        z = np.geomspace(check.z.min(), check.z.max(), 200)
        top.fill_between(
            z, -curve.error(z), curve.error(z), color="C0", alpha=0.6, lw=0, zorder=3, label="Error of the curve"
        )
        if not few:
            bins = np.array_split(np.flatnonzero(shown)[np.argsort(check.z[shown])], 12)
            means = [np.average([check.z[b], check.residuals[b]], axis=1, weights=check.errors[b] ** -2) for b in bins]
            top.plot(*np.transpose(means), "s", color="C1", ms=4, zorder=4, label="Binned")
        top.legend(frameon=False)
    for panel in (top, bottom):
        panel.axhline(0, color="k", lw=0.6)
    top.set(
        title=plain(f"{check.label} against the {curve.label} curve"),
        ylabel="Data / fit $-$ 1" if check.kind == "BAO" else "Residual [mag]",
    )
    bottom.set(xlabel="$z$", ylabel=r"Residual / $\sigma$", xscale="linear" if check.kind == "BAO" else "log")
    return figure
