"""Tables of results, as aligned text and as Markdown."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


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
        lines = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]
        return "\n".join(filter(None, [self.title, *lines, self.note]))

    def markdown(self) -> str:
        rows = [self.headings, ["---"] * len(self.headings), *self.rows]
        body = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        return "\n\n".join(filter(None, [f"## {self.title}", body, self.note]))


def decimals(sigma: float, digits: int = 3) -> int:
    """The decimal places that show this many digits of an error."""
    return max(0, digits - 1 - int(np.floor(np.log10(sigma)))) if 0 < sigma < np.inf else 4


def with_error(value: float, sigma: float) -> str:
    places = decimals(sigma, 2)
    return f"{value:.{places}f} +/- {sigma:.{places}f}"
