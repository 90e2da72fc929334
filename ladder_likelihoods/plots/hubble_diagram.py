"""The Hubble diagram of a curve."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ladder_likelihoods.curve.reconstruction import LEAVE_OUT, Reconstruction, as_curve
from ladder_likelihoods.datasets.catalogues import read_catalogue
from ladder_likelihoods.datasets.supernovae import Catalogue
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import PathLike
from ladder_likelihoods.plots.axes import legend_above, log_redshift_axis
from ladder_likelihoods.plots.binning import inverse_variance_mean
from ladder_likelihoods.plots.residuals import draw_bins, draw_supernovae
from ladder_likelihoods.plots.style import COLUMN, checked_labels, colour, new_figure, paper_style


@paper_style()
def hubble_diagram(
    model: PathLike | Reconstruction = "pantheonplus",
    data: PathLike | Catalogue | None = None,
    labels: Sequence[str] | None = None,
) -> Figure:
    """m(z) above. Below, the error of the curve, with the binned residuals or else the scatter of one supernova.

    Args:
        model: A shipped curve, the path of one, or a `Reconstruction`.
        data: Supernovae to draw: a name, the path of a table, or what `ll.data` returns.
        labels: The names of the curve and of any data.
    """
    curve, catalogue = as_curve(model), read_catalogue(data) if isinstance(data, str | Path) else data
    if not isinstance(catalogue, Catalogue | None):
        raise InputError("A Hubble diagram takes supernovae: a name, a file, or what ll.data returns for them.")
    defaults = [curve.label] if catalogue is None else [curve.label, catalogue.label]
    names = checked_labels(labels, defaults, "the curve and for any data")
    figure = new_figure(COLUMN, 3.8)
    top, bottom = figure.subplots(2, sharex=True)
    span = curve.trained_z if catalogue is None else curve.checked(catalogue.z, advice=LEAVE_OUT)
    z = np.geomspace(span.min(), span.max(), 400)
    (line,) = top.plot(z, curve.magnitude(z), color=colour(0), zorder=3)
    if catalogue is None:
        error, scatter = curve.error(z), curve.scatter(z)
        cloud = bottom.fill_between(z, -scatter, scatter, color="0.88", lw=0)
        band = bottom.fill_between(z, -error, error, color=colour(0), alpha=0.3, lw=0)
        bottom.set_ylabel("Residual [mag]")
        log_redshift_axis(bottom, z[0], z[-1])
        others = [(cloud, "Scatter of one supernova")]
    else:
        residuals, shown = catalogue.m - curve.magnitude(catalogue.z), catalogue.typical
        # Moduli have an arbitrary offset.
        free = catalogue.holds_moduli or curve.holds_moduli
        offset = float(inverse_variance_mean(catalogue, residuals)) if free else 0.0
        dots = draw_supernovae(top, catalogue.z[shown], catalogue.m[shown] - offset)
        band, bins = draw_bins(bottom, curve, catalogue, residuals - offset, free)
        others = [(dots, f"{names[1]}, offset removed" if free else names[1]), (bins, "Binned")]
    top.set_ylabel(r"Distance modulus $\mu$ [mag]" if curve.holds_moduli else "Magnitude $m$ [mag]")
    legend_above(figure, [*others, ((band, line), f"{names[0]} curve, 68%")])
    figure.align_ylabels()
    return figure
