"""What the figures against redshift share: their axis, their error bars and their legend."""

import textwrap
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from ladder_likelihoods.plots.style import plain

BARS: dict[str, Any] = {"ls": "none", "elinewidth": 0.7, "zorder": 4}
_LETTERS_PER_INCH = 16  # in a legend


def log_redshift_axis(panel: Axes, low: float, high: float) -> None:
    """From `low` to `high`, with ticks at plain numbers such as 0.03."""
    panel.set(xscale="log", xlim=(low / 1.1, high * 1.1), xlabel="Redshift $z$")
    steps = (1,) if high > 2000 * low else (1, 3) if high > 50 * low else (1, 2, 5)
    panel.xaxis.set(
        major_locator=LogLocator(subs=steps, numticks=99) if high > 5 * low else MaxNLocator(5),
        major_formatter=StrMethodFormatter("{x:g}"),
        minor_formatter=NullFormatter(),
    )


def legend_above(figure: Figure, entries: Sequence[tuple[Any, str]], title: str | None = None) -> None:
    """Above the panels, where it can hide no data. The figure grows to hold it. The labels are plain text."""
    room = int(_LETTERS_PER_INCH * figure.get_figwidth())
    labels = [textwrap.fill(label, room - 6) for _, label in entries]
    rows = (len(labels) + 1) // 2
    widest = [max(map(len, column), default=0) for column in (labels[:rows], labels[rows:])]
    columns = 2 if sum(widest) + 6 <= room else 1
    lines = rows if columns == 2 else sum(1 + label.count("\n") for label in labels)
    figure.set_figheight(figure.get_figheight() + 0.15 * (lines + bool(title)))
    handles = [handle for handle, _ in entries]
    legend = figure.legend(handles, list(map(plain, labels)), loc="outside upper center", ncols=columns, title=title)
    for text in legend.get_texts():
        text.set_linespacing(1.1)
