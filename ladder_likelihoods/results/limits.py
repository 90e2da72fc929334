"""The table of a run's limits, as numbers, text, CSV and LaTeX."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ladder_likelihoods.adapter.internals import prior_pdf
from ladder_likelihoods.files import PathLike
from ladder_likelihoods.parameters import CURVE_MODE
from ladder_likelihoods.results.edges import CUTS_68, CUTS_95, Edge
from ladder_likelihoods.results.posterior import Posterior
from ladder_likelihoods.text_tables import TextTable, csv_text, decimals, latex_math, latex_text, written

UNCONSTRAINED, PRIOR, AT_EDGE = "unconstrained", "its prior", "at an edge"
_LEVELS = ((0.6827, CUTS_68), (0.95, CUTS_95))


class Limit(NamedTuple):
    """The mean, the standard deviation, and the equal-tailed 68% and 95% intervals of one parameter.

    An interval that reaches an edge is one-sided, and its open end is infinite. If the 68% interval is, the mean and
    sigma would mislead, and are NaN. `note` is empty, 'at an edge', 'unconstrained' or 'its prior'.
    """

    mean: float
    sigma: float
    low68: float
    high68: float
    low95: float
    high95: float
    unit: str
    note: str


def limit_of(posterior: Posterior, column: str, edges: Sequence[Edge]) -> Limit:
    values, unit = posterior.table[column].to_numpy(), posterior.quantity(column).unit
    own = [edge for edge in edges if edge.parameter == column and not edge.shared]
    below, above = (max((edge.density for edge in own if edge.side == side), default=0) for side in (-1, 1))
    mean, sigma = posterior.moments(values)
    if below and above:
        return Limit(math.nan, math.nan, -math.inf, math.inf, -math.inf, math.inf, unit, UNCONSTRAINED)
    order = np.argsort(values)
    total = np.cumsum(posterior.weights[order])

    def quantile(share: float) -> float:
        return float(values[order[min(int(np.searchsorted(total, share)), len(order) - 1)]])

    ends: list[float] = []
    for level, cuts in _LEVELS:
        if below > cuts:
            ends += [-math.inf, quantile(level)]
        elif above > cuts:
            ends += [quantile(1 - level), math.inf]
        else:
            ends += [quantile((1 - level) / 2), quantile((1 + level) / 2)]
    note = AT_EDGE if any(edge.origin != "natural" for edge in own) else ""
    note = PRIOR if _is_its_prior(posterior, column) else note
    if max(below, above) > CUTS_68:
        mean = sigma = math.nan
    return Limit(mean, sigma, ends[0], ends[1], ends[2], ends[3], unit, note)


def _is_its_prior(posterior: Posterior, column: str) -> bool:
    """A derived parameter is, if it follows one sampled parameter that is."""
    record, table = posterior.record, posterior.table
    if column not in record.sampled:
        with np.errstate(all="ignore"):
            following = np.abs(np.corrcoef(table[[column, *record.sampled]].to_numpy().T)[0, 1:])
        if not following.max() > 0.999:
            return False
        column = record.sampled[int(following.argmax())]
        if CURVE_MODE.fullmatch(column):  # whose prior is the supernovae's measurement
            return False
    (mean, sigma), pdf = posterior.moments(table[column].to_numpy()), prior_pdf(record.params[column]["prior"])
    return bool(sigma > 0.9 * pdf.std() and abs(mean - pdf.mean()) < 0.3 * pdf.std())


@dataclass(frozen=True, repr=False)
class Limits(Mapping[str, Limit]):
    """A `Limit` for each parameter, by name. It prints as a table, and every form of it carries the run's problems."""

    title: str
    rows: dict[str, Limit]
    labels: dict[str, str]
    problems: list[str]
    footnote: str = ""
    notes: Sequence[str] = ()

    def __getitem__(self, name: str) -> Limit:
        return self.rows[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return "\n".join([self.table(), *(f"{kind}: {text}" for kind, text in self._remarks)])

    @property
    def _remarks(self) -> list[tuple[str, str]]:
        return [*(("Note", note) for note in self.notes), *(("PROBLEM", problem) for problem in self.problems)]

    def table(self) -> str:
        """The text without the problems, for a caller that prints them later."""
        rows = [[name, *_cells(limit, "{} to {}"), limit.unit, limit.note] for name, limit in self.rows.items()]
        headings = ["parameter", "mean", "sigma", "68% interval", "95% interval", "unit", "note"]
        return TextTable(self.title, headings, rows, self.footnote).text()

    def to_frame(self) -> pd.DataFrame:
        """A pandas table with a row for each parameter, the fields of `Limit`, and a column of the run's problems."""
        frame = pd.DataFrame(self.rows.values(), pd.Index(self.rows, name="parameter"), Limit._fields)
        return frame.assign(problems=" ".join(self.problems), **({"notes": " ".join(self.notes)} if self.notes else {}))

    def to_csv(self, path: PathLike | None = None) -> str:
        """The same as CSV, which is also written to `path` if one is given. An open end is an empty cell."""
        return written(csv_text(self.to_frame().reset_index().replace([math.inf, -math.inf], math.nan)), path)

    def to_latex(self, path: PathLike | None = None) -> str:
        """A tabular that needs no package, which is also written to `path` if one is given."""
        lines = [r"\begin{tabular}{lccc}", r"\hline", r"Parameter & Mean & 68\% & 95\% \\", r"\hline"]
        for name, limit in self.rows.items():
            mean, sigma, *intervals = _cells(limit, "[{}, {}]")
            label = latex_math(self.labels[name]) or latex_text(name)
            label += "".join(form.format(text) for form, text in ((" [{}]", limit.unit), (" ({})", limit.note)) if text)
            cells = [rf"{mean} \pm {sigma}" if mean != "-" else mean, *intervals]
            lines.append(" & ".join([label, *("--" if cell == "-" else f"${cell}$" for cell in cells)]) + r" \\")
        lines.append(r"\hline")
        for kind, text in self._remarks:
            lines.append(
                rf"\multicolumn{{4}}{{p{{0.8\linewidth}}}}{{\textbf{{{kind.title()}:}} {latex_text(text)}}} \\"
            )
        return written("\n".join([*lines, r"\end{tabular}"]) + "\n", path)


def _cells(limit: Limit, form: str) -> list[str]:
    """The mean, sigma and the two intervals, to three digits of the error."""
    if limit.note == UNCONSTRAINED:
        return ["-"] * 4
    side = limit.high95 - limit.high68 if math.isfinite(limit.high95) else limit.low68 - limit.low95
    spread = side if math.isnan(limit.sigma) else limit.sigma
    places = decimals(spread)

    def number(value: float) -> str:
        if places > 7:
            return f"{value:.{max(2, places + math.floor(math.log10(abs(value) or spread)))}e}"
        return f"{value:.{places}f}"

    def interval(low: float, high: float) -> str:
        if math.isinf(low):
            return f"< {number(high)}"
        return f"> {number(low)}" if math.isinf(high) else form.format(number(low), number(high))

    moments = ["-" if math.isnan(value) else number(value) for value in (limit.mean, limit.sigma)]
    return [*moments, interval(limit.low68, limit.high68), interval(limit.low95, limit.high95)]
