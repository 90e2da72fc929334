"""The triangle plot of one or more runs, by GetDist."""

from collections.abc import Sequence

from getdist import plots
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator

from ladder_likelihoods.plots.files import plain
from ladder_likelihoods.runs.chains import Run

# Past this, panels are too small to read, and each extra row costs seconds.
MOST_BY_DEFAULT = 8
# Labels for the parameters that users add to a run themselves, often without one.
_LABELS = {
    "Mb": "M_B",
    "rdrag": r"r_\mathrm{d}",
    "H0": "H_0",
    "omegam": r"\Omega_\mathrm{m}",
    "ombh2": r"\Omega_\mathrm{b} h^2",
    "omch2": r"\Omega_\mathrm{c} h^2",
    "omk": r"\Omega_k",
    "wa": "w_a",
    "ddr_epsilon": r"\epsilon",
    "Mb_slope": r"\mathrm{d}M_B/\mathrm{d}\ln(1+z)",
    "amati_a_z": r"a^\prime_z",
    "amati_b_z": "b_z",
}


def triangle(runs: Sequence[Run], names: Sequence[str]) -> Figure:
    """Filled 68% and 95% contours of these parameters. A run is left out of the panels that it lacks."""
    parameters = {}
    for run in reversed(runs):
        for parameter in run.samples.getParamNames().names:
            if parameter.label in ("", parameter.name, parameter.name.replace("_", r"\ ")):
                parameter.label = _LABELS.get(parameter.name, parameter.label)
            parameters[parameter.name] = parameter
    labels = [run.root.name for run in runs]
    if len(set(labels)) < len(labels):
        labels = [str(run.root.parent) for run in runs]
    plotter = plots.get_subplot_plotter(subplot_size=1.8)
    plotter.triangle_plot(
        [run.samples for run in runs],
        [parameters[name] for name in names],
        filled=True,
        legend_labels=list(map(plain, labels)),
    )
    # GetDist's search for ticks is slow, and would run again at each of several passes of drawing.
    for axes in plotter.fig.axes:
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(FixedLocator(axis.get_majorticklocs()))
    return plotter.fig
