"""The contours of one or more runs in a pair of parameters: as a figure, or as one panel of a triangle."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ladder_likelihoods.plots.axes import legend_above
from ladder_likelihoods.plots.density import contours, marginal, part_to_draw
from ladder_likelihoods.plots.marks import Label, lcdm_entry
from ladder_likelihoods.plots.style import COLUMN, REFERENCE, colour, new_figure, paper_style

_FAINTEST = 0.004  # of its peak, where a density leaves the frame
_MOST_FILLED = 2  # runs. More fills than these blend into one.


@paper_style()
def contour_figure(samples: Sequence[Any], labels: Mapping[str, Label]) -> Figure:
    """One panel of 68% and 95% contours of GetDist's `samples`, in the two parameters of `labels`."""
    (x, across), (y, up) = labels.items()
    figure = new_figure(COLUMN, 3.0)
    panel = figure.subplots()
    limits = [span([marginal(run, name) for run in samples], label) for name, label in labels.items()]
    panel.set(xlim=limits[0], ylim=limits[1], xlabel=across.title, ylabel=up.title)
    panel.locator_params(nbins=6)
    draw_contours(panel, samples, x, y, line=1.1)
    entries = [(swatch(index, len(samples)), run.label) for index, run in enumerate(samples)]
    legend_above(figure, entries + [lcdm_entry()] * draw_lcdm(panel, across, up))
    return figure


def span(densities: Sequence[Any], label: Label) -> tuple[float, float]:
    """The ends of an axis that holds these 1D densities, of which some may be None."""
    known = [each for each in densities if each is not None]
    seen = np.concatenate([each.x[_FAINTEST * each.P.max() < each.P] for each in known])
    low, high = seen.min(), seen.max()
    # A density that is cut off, by the edge of its prior, ends on the frame.
    cut_low, cut_high = (any(each.x[end] in (low, high) and each.P[end] > 0.1 for each in known) for end in (0, -1))
    margin = 0.04 * (high - low)
    return label.reaching_lcdm(low - margin * (not cut_low), high + margin * (not cut_high))


def draw_contours(panel: Axes, samples: Sequence[Any], x: str, y: str, line: float) -> None:
    """One or two runs are filled. More have outlines, which stay apart; the inner one is `line` points wide."""
    for index, run in enumerate(samples):
        if (part := part_to_draw(run, x, y)) is None:
            continue
        *grid, density, levels = contours(part, x, y)
        shades = [to_rgba(colour(index), shade) for shade in _shades(len(samples))]
        filled = panel.contourf(*grid, density, [*levels, 2 * density.max()], colors=shades, antialiased=True)
        filled.set(edgecolor=colour(index), linewidth=[0.6] if len(samples) <= _MOST_FILLED else [0.45 * line, line])


def draw_lcdm(panel: Axes, across: Label, up: Label) -> bool:
    """A line at each parameter's value in LCDM. Returns whether the panel shows any."""
    xs, ys = across.lcdm_within(panel.get_xlim()), up.lcdm_within(panel.get_ylim())
    lines = [Line2D([x, x], [0, 1], transform=panel.get_xaxis_transform(), **REFERENCE) for x in xs]
    lines += [Line2D([0, 1], [y, y], transform=panel.get_yaxis_transform(), **REFERENCE) for y in ys]
    for line in lines:
        panel.add_artist(line)
    return bool(lines)


def swatch(index: int, runs: int) -> Patch:
    """The legend's sign for the run at this place among so many."""
    return Patch(fc=to_rgba(colour(index), _shades(runs)[1]), ec=colour(index), lw=0.6 if runs <= _MOST_FILLED else 1)


def _shades(runs: int) -> tuple[float, float]:
    """How opaque the 95% and 68% regions are."""
    return (0.25, 0.6) if runs <= _MOST_FILLED else (0.0, 0.55 / runs)
