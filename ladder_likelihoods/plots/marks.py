"""A parameter's label in a figure, and the mark of a run's problems."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from contextlib import suppress

from matplotlib.figure import Figure
from matplotlib.mathtext import MathTextParser

from ladder_likelihoods.plots.style import WARNING, paper_style, plain

_SIZE = 8  # points


def drawable(latex: str, name: str) -> str:
    """The label, without dollars, if Matplotlib can draw it; or else the parameter's name."""
    with suppress(ValueError):
        if latex and "$" not in latex:
            MathTextParser("path").parse(f"${latex}$")
            return latex
    return r"\mathrm{" + re.sub(r"[^A-Za-z0-9]", r"\\_", name) + "}"


@paper_style()
def mark_problems(
    figure: Figure, problems: Mapping[str, Sequence[str]] | Sequence[tuple[str, Sequence[str]]]
) -> Figure:
    """List each run's problems in red, in a new strip below the figure."""
    width, height = figure.get_size_inches()
    lines = [
        line
        for name, marks in (problems.items() if isinstance(problems, Mapping) else problems)
        if marks
        for line in textwrap.wrap(f"Problems in {name}: {'; '.join(marks)}", int(16 * width), subsequent_indent="    ")
    ]
    if not lines:
        return figure
    strip = 0.1 + 1.2 * _SIZE / 72 * len(lines)
    share = strip / (height + strip)
    figure.set_figheight(height + strip)
    if figure.get_constrained_layout():
        figure.set_layout_engine("constrained", rect=(0, share, 1, 1 - share))
    else:
        for axes in figure.axes:
            left, bottom, across, up = axes.get_position().bounds
            axes.set_position((left, share + (1 - share) * bottom, across, (1 - share) * up))
    figure.text(
        0.01, 0.05 / (height + strip), plain("\n".join(lines)), color=WARNING, size=_SIZE, va="bottom", linespacing=1.2
    )
    return figure
