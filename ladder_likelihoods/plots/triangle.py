"""The triangle plot of one or more runs, by GetDist."""

from collections.abc import Mapping, Sequence
from typing import Any

from getdist import plots
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator

from ladder_likelihoods.plots.marks import plain


def triangle(samples: Sequence[Any], labels: Mapping[str, str]) -> Figure:
    """Filled 68% and 95% contours of the parameters that have `labels`. A run is left out of panels that it lacks."""
    parameters = {}
    for each in samples:
        for parameter in each.getParamNames().names:
            parameter.label = labels[parameter.name]
            parameters[parameter.name] = parameter
    plotter = plots.get_subplot_plotter(subplot_size=1.8 if len(labels) > 1 else 3.6)
    plotter.triangle_plot(
        list(samples),
        [parameters[name] for name in labels],
        filled=True,
        legend_labels=[plain(each.label) for each in samples],
    )
    # GetDist's search for ticks is slow, and would run again at each of several passes of drawing.
    for axes in plotter.fig.axes:
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(FixedLocator(axis.get_majorticklocs()))
    # Like our other figures, it then belongs to the caller alone.
    pyplot.close(plotter.fig)
    return plotter.fig
