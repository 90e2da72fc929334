"""The reader of users' text tables: it finds the header and the separator, and keeps every cell as text."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ladder_likelihoods.arrays import Array, Indices, Labels, Mask
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import PathLike, read_text

_MISSING_VALUE_FLAGS = (-9.0, -99.0, -999.0, -9999.0)
_SEPARATORS = ("\t", ";", "|", ",", None)  # None stands for runs of blanks
_LONGEST_PREAMBLE = 1000  # lines
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_UNIT = re.compile(r"\s*[(\[].*[)\]]$")


@dataclass(frozen=True)
class Table:
    """Text cells under their column headings. `lines` holds the line of the file for each row."""

    source: str
    headings: tuple[str, ...]
    cells: Labels
    lines: Indices

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: Mask) -> "Table":
        return Table(self.source, self.headings, self.cells[rows], self.lines[rows])

    def find(self, spellings: Sequence[str]) -> str | None:
        """The heading that matches one of the spellings, in any case. Two matches are refused."""
        wanted = set(map(fold, spellings))
        matches = [heading for heading in self.headings if fold(heading) in wanted]
        if len(matches) > 1:
            raise InputError(
                f"{self.source} has the columns {' and '.join(map(repr, matches))}, which could hold the "
                "same quantity. Rename or remove the one that is not to be used."
            )
        return matches[0] if matches else None

    def require(self, spellings: Sequence[str], meaning: str) -> str:
        heading = self.find(spellings)
        if heading is None:
            raise InputError(
                f"{self.source} has no column for {meaning}. Name it {' or '.join(map(repr, spellings))}. "
                f"Its columns are: {', '.join(self.headings)}."
            )
        return heading

    def text(self, heading: str) -> Labels:
        return self.cells[:, self.headings.index(heading)]

    def numbers(self, heading: str, positive: bool = False) -> Array:
        """A column as finite floats."""
        text = self.text(heading)
        # A comma is a decimal mark only in a table whose numbers never use a point: '1,221' could be a thousand.
        decimal_comma = (np.char.find(text, ",") >= 0).any() and not self._uses_points()
        spelt = np.char.replace(text, ",", ".") if decimal_comma else text
        spelt = np.char.replace(spelt, "\N{MINUS SIGN}", "-")
        self.refuse(heading, ~np.isfinite(pd.to_numeric(spelt, errors="coerce")), "is not a plain, finite number")
        values = spelt.astype(float)
        self.refuse(heading, np.isin(values, _MISSING_VALUE_FLAGS), "marks a missing value")
        if positive:
            self.refuse(heading, values <= 0, "must be positive")
        return values

    def _uses_points(self) -> bool:
        return any(map(_NUMBER.fullmatch, self.cells[np.char.find(self.cells, ".") >= 0].tolist()))

    def refuse(self, heading: str, bad: Mask, fault: str) -> None:
        """Stop at the first bad row, naming its line and value."""
        if bad.any():
            row = int(np.argmax(bad))
            raise InputError(
                f"{self.source}, line {self.lines[row]}: {heading} = '{self.text(heading)[row]}' {fault}. "
                f"Correct or remove that row ({bad.sum()} in all)."
            )


def fold(heading: str) -> str:
    """A heading without its case, punctuation and trailing unit."""
    return re.sub(r"[\s_\-.]", "", _UNIT.sub("", heading)).lower()


def read_table(path: PathLike, key: Sequence[str], default_headings: Sequence[Sequence[str]] = ()) -> Table:
    """Read a delimited or whitespace table.

    The header is the last line above the data that names a column in `key` and has as many fields as the data. It
    may start with '#'. Titles above it, comments and empty rows are passed over. A format with fixed columns gives
    `default_headings`, one choice for each width; there, a line that starts with '#' is only a comment.
    """
    numbered = enumerate(read_text(path).splitlines(), 1)
    lines = [
        (n, line) for n, line in numbered if line.strip(' \t,;|"') and not (default_headings and _is_comment(line))
    ]
    separator, headings, start = _layout(path, lines, key, default_headings)
    width = len(headings)
    body = [(n, line) for n, line in lines[start:] if not _is_comment(line)]
    rows = [_split(line.partition(" #")[0], separator) for _, line in body]
    for (number, _), row in zip(body, rows, strict=True):
        if len(row) < width or any(row[width:]):
            raise InputError(
                f"{path}, line {number}: {len(row)} values under {width} columns. Correct that row, or start it "
                "with '#' if it is a comment."
            )
    cells = np.array([row[:width] for row in rows], dtype=str)
    return Table(str(path), tuple(headings), cells, np.array([number for number, _ in body]))


def _layout(
    path: PathLike, lines: list[tuple[int, str]], key: Sequence[str], default_headings: Sequence[Sequence[str]]
) -> tuple[str | None, Sequence[str], int]:
    """The separator under which a header fits the first row of numbers; the headings; and where the rows start."""
    wanted = set(map(fold, key))
    fault = f"{path} holds no rows of numbers. Save the table as CSV or plain text, in UTF-8."
    for separator in _SEPARATORS:
        rows = enumerate(_split(line.partition(" #")[0], separator) for _, line in lines[:_LONGEST_PREAMBLE])
        first, row = next(((i, r) for i, r in rows if not _is_comment(lines[i][1]) and _mostly_numbers(r)), (0, []))
        if not row:
            continue
        for index in reversed(range(first)):
            headings = _split(lines[index][1].lstrip().removeprefix("#"), separator)
            if headings[len(row) :] == ["biascor"]:  # CosmoMC's supernova tables name this column but lack it.
                headings.pop()
            if len(headings) == len(row) and wanted.intersection(map(fold, headings)):
                return separator, headings, index + 1
        for choice in default_headings:
            if len(choice) == len(row) and not any(" " in cell for cell in row):
                return separator, choice, 0
        fault = (
            f"{path} has no header that fits its first row (line {lines[first][0]}, {len(row)} values). Put a line "
            f"with one name for each column above the data, with '{key[0]}' among them."
        )
    raise InputError(fault)


def _split(line: str, separator: str | None) -> list[str]:
    if separator is None:
        line, separator = " ".join(line.split()), " "
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _is_comment(line: str) -> bool:
    return line.lstrip(' \t"').startswith("#")


def _mostly_numbers(cells: list[str]) -> bool:
    count = sum(map(bool, map(_NUMBER.fullmatch, cells)))
    return count >= 2 and 3 * count >= sum(map(bool, cells))
