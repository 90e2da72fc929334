"""The Hubble diagram of a curve."""

import numpy as np
from matplotlib.figure import Figure

from ladder_likelihoods.curve.reconstruction import LEAVE_OUT, Reconstruction
from ladder_likelihoods.data.supernovae import Catalogue
from ladder_likelihoods.plots.style import plain


def hubble_diagram(curve: Reconstruction, catalogue: Catalogue | None = None) -> Figure:
    """m(z) above. Below, the error of the curve, the scatter of one supernova, and any residuals."""
    figure = Figure(figsize=(6.5, 5.5), layout="constrained")
    top, bottom = figure.subplots(2, sharex=True, height_ratios=(3, 2))
    z = np.geomspace(curve.trained_z.min(), curve.z_max, 400)
    error, scatter = curve.error(z), curve.scatter(z)
    top.plot(z, curve.magnitude(z), color="C0", zorder=3, label=plain(f"Curve from {curve.label}"))
    bottom.fill_between(z, -scatter, scatter, color="C0", alpha=0.15, lw=0, label="Scatter of one supernova")
    bottom.fill_between(z, -error, error, color="C0", alpha=0.7, lw=0, zorder=3, label="Error of the curve")
    if catalogue is not None:
        dots = {"s": 4, "color": "0.45", "lw": 0, "rasterized": True}
        m, label = catalogue.m, plain(catalogue.label)
        residuals = m - curve.magnitude(curve.checked(catalogue.z, advice=LEAVE_OUT))
        # Moduli have an arbitrary offset.
        offset = np.median(residuals) if catalogue.holds_moduli or curve.holds_moduli else 0.0
        top.scatter(catalogue.z, m - offset, label=f"{label}, offset removed" if offset else label, **dots)
        bottom.scatter(catalogue.z, residuals - offset, **dots)
    top.set(xscale="log", ylabel=r"$\mu$" if curve.holds_moduli else "$m$")
    bottom.set(xlabel="$z$", ylabel="Residual [mag]")
    top.legend(frameon=False)
    bottom.legend(frameon=False, ncols=2, fontsize="small", loc="upper center")
    return figure
