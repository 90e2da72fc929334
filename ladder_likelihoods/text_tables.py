"""Tables of results, as aligned text, Markdown, CSV and LaTeX. Users' text stays text in each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ladder_likelihoods.files import PathLike, write_text

_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
}


@dataclass(frozen=True)
class TextTable:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""

    def text(self) -> str:
        """With the first column to the left and the rest to the right."""
        rows = [self.headings, *self.rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in rows]
        return "\n".join(filter(None, [self.title, *lines, self.note]))

    def markdown(self) -> str:
        rows = [self.headings, ["---"] * len(self.headings), *self.rows]
        body = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        return "\n\n".join(filter(None, [f"## {self.title}", body, self.note]))


def csv_text(frame: Any) -> str:
    """A pandas table as CSV. Text that a spreadsheet would take for a formula gets an apostrophe."""
    return frame.replace(r"^([=+\-@\t\r])", r"'\1", regex=True).to_csv(
        index=False, float_format="%.10g", lineterminator="\n"
    )


def latex_text(text: str) -> str:
    return re.sub(r"[\\~^<>|&%$#_{}]", lambda found: _LATEX.get(found[0], f"\\{found[0]}"), text)


def latex_math(label: str) -> str:
    """The label between dollars; or nothing, if it is empty or would break out of them or of its cell."""
    bare, depth = re.sub(r"\\[{}%&#$]", "", label), 0
    for character in bare:
        if (depth := depth + (character == "{") - (character == "}")) < 0:
            return ""
    return "" if not label or depth or re.search(r"[%&#$]|\\\\|\\$", bare) else f"${label}$"


def written(text: str, path: PathLike | None) -> str:
    if path is not None:
        write_text(path, text)
    return text


def decimals(sigma: float, digits: int = 3) -> int:
    """The decimal places that show this many digits of an error."""
    return max(0, digits - 1 - int(np.floor(np.log10(sigma)))) if 0 < sigma < np.inf else 4


def with_error(value: float, sigma: float) -> str:
    places = decimals(sigma, 2)
    return f"{value:.{places}f} +/- {sigma:.{places}f}"
