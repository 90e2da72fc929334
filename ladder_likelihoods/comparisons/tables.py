"""A table of runs as text, as LaTeX and as a pandas table."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from ladder_likelihoods.comparisons.rows import Row
from ladder_likelihoods.results.limits import PRIOR, UNCONSTRAINED, Limit
from ladder_likelihoods.results.limits_table import LimitText
from ladder_likelihoods.text_tables import TextTable, latex_math, latex_text

_ROWS_ON_A_PAGE = 36


class _Form(NamedTuple):
    """How one form of the table writes its numbers and headings."""

    number: str
    empty: str
    headings: tuple[str, str, str, str]


_TEXT = _Form("{}", "-", ("tension [sigma]", "delta chi2", "its sigma", "ln B"))
_LATEX = _Form("${}$", "--", (r"Tension [$\sigma$]", r"$\Delta\chi^2$", r"Its $\sigma$", r"$\ln B$"))


def heading(rows: Sequence[Row], name: str) -> tuple[str, str, str]:
    """A parameter's name, its label in LaTeX if it has one, and its unit."""
    row = next(row for row in rows if name in row.limits)
    return name, row.latex[name] if latex_math(row.latex[name]) else "", row.limits[name].unit


def as_text(axes: Sequence[str], rows: Sequence[Row], params: Sequence[str]) -> str:
    titles = [f"{name} [{unit}]" if unit else name for name, _, unit in (heading(rows, name) for name in params)]
    headings, cells = _numbers(rows, params, titles, _TEXT)
    notes, marks = _notes(rows)
    body = [[*row.labels, *numbers, mark] for row, numbers, mark in zip(rows, cells, marks, strict=True)]
    footnote = "\n".join([*_legend(rows), *(f"[{number}] {note}" for note, number in notes.items())])
    return TextTable("", [*axes, *headings, "notes" if notes else ""], body, footnote, labels=len(axes)).text()


def as_latex(axes: Sequence[str], rows: Sequence[Row], params: Sequence[str]) -> str:
    titles = [
        (latex_math(label) or latex_text(name)) + (f" [{unit}]" if unit else "")
        for name, label, unit in (heading(rows, name) for name in params)
    ]
    headings, cells = _numbers(rows, params, titles, _LATEX)
    notes, marks = _notes(rows)
    lines = [
        # The braces keep a label that starts with [ or * from being read as part of the line break before it.
        "{}" + " & ".join([*map(latex_text, row.labels), *numbers, *([mark] if notes else [])]) + r" \\"
        for row, numbers, mark in zip(rows, cells, marks, strict=True)
    ]
    top = [*(latex_text(axis[:1].upper() + axis[1:]) for axis in axes), *headings, *(["Notes"] if notes else [])]
    start = [rf"\begin{{tabular}}{{{'l' * len(axes)}{'c' * (len(top) - len(axes))}}}", r"\hline"]
    pages = [
        [*start, " & ".join(top) + r" \\", r"\hline", *lines[first : first + _ROWS_ON_A_PAGE], r"\hline\end{tabular}"]
        for first in range(0, len(lines), _ROWS_ON_A_PAGE)
    ]
    footnotes = [*_legend(rows), *(f"[{number}] {note}" for note, number in notes.items())]
    below = [rf"{{\footnotesize\noindent {latex_text(text)}\par}}" for text in footnotes]
    return (
        "\n\n".join(
            ["\n".join([r"\noindent{\footnotesize\setlength{\tabcolsep}{4pt}%", *page, "}"]) for page in pages]
            + ["\n".join(below)] * bool(below)
        )
        + "\n"
    )


def as_frame(axes: Sequence[str], rows: Sequence[Row], params: Sequence[str]) -> pd.DataFrame:
    names = dict.fromkeys([*params, *(name for row in rows for name in row.limits)])
    frame = pd.DataFrame([_entries(row, list(names)) for row in rows])
    for index, axis in enumerate(axes):
        frame.insert(index, f"{axis}_label" if axis in frame else axis, [row.labels[index] for row in rows])
    return frame


def _entries(row: Row, names: list[str]) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for name in names:
        limit = row.limits.get(name) or Limit(*[math.nan] * 6, "", "")  # type: ignore[arg-type, call-arg]
        values = limit.mean, limit.sigma, limit.low95, limit.high95, limit.note
        entries |= zip((name + end for end in ("", "_err", "_low95", "_high95", "_note")), values, strict=True)
    sigma, is_bound = (row.tension.sigma, bool(row.tension.overlapping)) if row.tension else (math.nan, False)
    return entries | {
        "chi2": row.chi2,
        "log_evidence": row.log_evidence,
        "against": row.against,
        "tension_in": row.tension.parameter if row.tension else "",
        "tension": math.nan if is_bound else sigma,
        "least_tension": sigma,
        **dict(
            zip(("delta_chi2", "delta_chi2_sigma", "ln_B", "ln_B_err"), row.preference or [math.nan] * 4, strict=True)
        ),
        "problems": " ".join(row.problems),
        "notes": " ".join(row.notes),
        "refused": row.refused,
        "root": row.root,
    }


def _numbers(
    rows: Sequence[Row], params: Sequence[str], titles: list[str], form: _Form
) -> tuple[list[str], list[list[str]]]:
    """The headings and the cells, without the columns that are empty."""
    cells = [[*(_limit(row.limits.get(name), form) for name in params), *_contrast(row, form)] for row in rows]
    used = [index for index, column in enumerate(zip(*cells, strict=True)) if any(column)]
    headings = [*titles, *form.headings]
    return [headings[index] for index in used], [[row[index] or form.empty for index in used] for row in cells]


def _limit(limit: Limit | None, form: _Form) -> str:
    if limit is None or limit.note == UNCONSTRAINED:
        return limit.note if limit else ""
    text = LimitText(limit, digits=2, latex=form is _LATEX)
    if not text.mean_with_error:
        return form.number.format(text.interval(95)) + (r" (95\%)" if text.latex else " (95%)")
    return form.number.format(text.mean_with_error) + (" (prior)" if limit.note == PRIOR else "")


def _contrast(row: Row, form: _Form) -> list[str]:
    tension = f"{'> ' * bool(row.tension.overlapping)}{_rounded(row)}" if row.tension else ""
    preference = zip(row.preference or [math.nan] * 3, ("+.1f", ".1f", "+.1f"), strict=False)
    texts = [tension, *("" if math.isnan(value) else format(value, style) for value, style in preference)]
    return [text and form.number.format(text) for text in texts]


def _rounded(row: Row) -> str:
    """A lower bound is rounded down."""
    assert row.tension
    return f"{math.floor(10 * row.tension.sigma) / 10 if row.tension.overlapping else row.tension.sigma:.1f}"


def _legend(rows: Sequence[Row]) -> list[str]:
    """What each row was compared with, and how."""
    lines = []
    tensions = [(row, row.tension) for row in rows if row.tension]
    if tensions:
        names = " or else ".join(dict.fromkeys(tension.parameter for _, tension in tensions))
        lines.append(
            f"Tension is in {names}, against {_whom([row for row, _ in tensions])}, with shared data counted once."
        )
    if partly := dict.fromkeys(name for _, tension in tensions for name in tension.overlapping):
        lines.append(f"A tension after > is a lower bound, since the runs may share part of: {', '.join(partly)}.")
    if models := [row for row in rows if row.preference]:
        lines.append(
            f"Models are compared with {_whom(models)}. "
            "A negative change of chi-squared, or a positive ln B, favours the row."
        )
    return lines


def _whom(rows: Sequence[Row]) -> str:
    others = list(dict.fromkeys(row.against for row in rows))
    if len(others) == 1:
        return others[0]
    if len(rows[0].labels) == 1:
        return "the first run on the same data"
    first = others[0].removesuffix(", ".join(["", *rows[0].labels[1:]]))
    return f"the cell that has {first} and is otherwise the same"


def _notes(rows: Sequence[Row]) -> tuple[dict[str, int], list[str]]:
    """Each problem, note or refusal once, with its number; and the numbers of each row's."""
    own = [
        [f"Not run: {row.refused}"] if row.refused else [*(f"PROBLEM: {text}" for text in row.problems), *row.notes]
        for row in rows
    ]
    notes = {note: number for number, note in enumerate(dict.fromkeys(note for each in own for note in each), 1)}
    words = ["not run " if row.refused else "PROBLEM " if row.problems else "" for row in rows]
    return notes, [word + "".join(f"[{notes[note]}]" for note in each) for word, each in zip(words, own, strict=True)]
