"""The triangle plot of one or more runs, by GetDist."""

from collections.abc import Mapping, Sequence
from typing import Any

from getdist import plots
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator

from ladder_likelihoods.plots.style import plain

_PANEL, _MARGINS = 1.7, (1.15, 0.9, 0.2)  # inches: left, bottom, and the other two


def triangle(samples: Sequence[Any], labels: Mapping[str, str]) -> Figure:
    """Filled 68% and 95% contours of the parameters that have `labels`. A run is left out of panels that it lacks."""
    parameters = {}
    for each in samples:
        for parameter in each.getParamNames().names:
            parameter.label = labels[parameter.name]
            parameters[parameter.name] = parameter
    plotter = plots.get_subplot_plotter(width_inch=(width := _MARGINS[0] + max(_PANEL * len(labels), 4)))
    # Fitting the page to its labels would take as long as drawing them.
    plotter.settings.tight_layout = False
    plotter.triangle_plot(
        list(samples),
        [parameters[name] for name in labels],
        filled=True,
        legend_labels=[plain(each.label) for each in samples],
    )
    for legend in plotter.fig.legends:
        legend.set_loc("upper right")
        legend.set_bbox_to_anchor((0, 0, 0.99, 0.995), plotter.fig.transFigure)
    # With few panels, the empty corner is too small for the legend.
    left, bottom, edge = _MARGINS
    height = width - left + bottom + 0.33 * len(samples) * (len(labels) < 3)
    plotter.fig.set_figheight(height)
    top = (width - left + bottom - edge) / height
    plotter.fig.subplots_adjust(left / width, bottom / height, 1 - edge / width, top, wspace=0, hspace=0)
    # GetDist's search for ticks is slow, and would run again at each of several passes of drawing.
    for axes in plotter.fig.axes:
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(FixedLocator(axis.get_majorticklocs()))
    # Like our other figures, it then belongs to the caller alone.
    pyplot.close(plotter.fig)
    return plotter.fig
