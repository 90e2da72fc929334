"""The triangle plot of one or more runs, by GetDist."""

from collections.abc import Mapping, Sequence
from typing import Any

from getdist import plots
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator

from ladder_likelihoods.plots.marks import plain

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
        legend_loc="upper right",
    )
    left, bottom, edge = (margin / width for margin in _MARGINS)
    plotter.fig.subplots_adjust(left=left, bottom=bottom, right=1 - edge, top=1 - edge, wspace=0, hspace=0)
    # GetDist's search for ticks is slow, and would run again at each of several passes of drawing.
    for axes in plotter.fig.axes:
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(FixedLocator(axis.get_majorticklocs()))
    # Like our other figures, it then belongs to the caller alone.
    pyplot.close(plotter.fig)
    return plotter.fig
