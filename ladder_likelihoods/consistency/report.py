"""A consistency check as text."""

import numpy as np

from ladder_likelihoods.consistency.statistics import FALSE_ALARM, Consistency
from ladder_likelihoods.curve.reconstruction import Reconstruction
from ladder_likelihoods.text_tables import TextTable, with_error

_MOST_LISTED = 20
_FAULTS = {"chi2": "the scatter is too large", "tilt": "the data are tilted", "outlier": "there are outliers"}


def check_text(check: Consistency, curve: Reconstruction) -> str:
    p = check.p_values
    lines = [f"{check.label} against the {curve.label} curve: {len(check.z)} rows of {check.kind}."]
    if check.left_out:
        lines.append(f"{check.left_out} more rows are left out, since the curve was trained on those supernovae.")
    lines += [
        f"  {_scale_text(check, curve)}, left free",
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


def _scale_text(check: Consistency, curve: Reconstruction) -> str:
    value, error = check.offset
    if check.kind == "BAO":
        return f"r_d = {with_error(value, error)} Mpc at {'mu = m' if curve.holds_moduli else 'Mb = -19.253'}"
    if check.kind == "supernovae" or curve.holds_moduli:
        return f"offset = {with_error(value, error)} mag"
    return f"Mb = {with_error(value, error)} mag"
