"""Finding the separator, the header and the rows of a text table, however it was saved."""

import csv
import re
from collections.abc import Sequence

import numpy as np

from ladder_likelihoods.arrays import Labels
from ladder_likelihoods.data.io.table import Table, fold
from ladder_likelihoods.errors import InputError

_SEPARATORS = ("\t", ";", "|", ",", None)  # None stands for runs of blanks
_LONGEST_PREAMBLE = 1000  # lines
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_FILLER = ' \t,;|"-=+`'  # a line of these alone is an empty row or a rule
# A spreadsheet's error codes also start with '#', but a row that holds one must not vanish as a comment.
_COMMENT = re.compile(r'(^"?|\s)#(?!N/A|DIV/0|VALUE!|REF!|NAME\?|NUM!|NULL!).*')
_SUMMARY = re.compile(r"(grand )?(total|sum|mean|average|median)s?:?", re.IGNORECASE)

Lines = list[tuple[int, str]]
Layouts = Sequence[Sequence[str]]


def parse_text(source: str, text: str, key: Sequence[str], default_headings: Layouts) -> Table:
    """The header is the last line above the data that names a column in `key` and has as many fields as the data.

    It may start with '#'. Titles above it, a row of units below it, comments and empty rows are passed over. A
    format with fixed columns gives `default_headings`, one choice for each width.
    """
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip(_FILLER)]
    separator, headings, start = _layout(source, lines, key, default_headings)
    body = [(number, _without_comment(line)) for number, line in lines[start:] if not _is_comment(line)]
    while not any(map(_NUMBER.fullmatch, _split(body[0][1], separator))):
        del body[0]
    width, points = len(headings), False
    for number, line in body:
        row = _split(line, separator)
        if len(row) < width or any(row[width:]):
            raise InputError(
                f"{source}, line {number}: {len(row)} values under {width} columns. Correct that row, or start it "
                "with '#' if it is a comment."
            )
        if _SUMMARY.fullmatch(row[0]):
            raise InputError(
                f"{source}, line {number}: '{row[0]}' is a summary and not a measurement. Remove that row."
            )
        points = points or any("." in cell and _NUMBER.fullmatch(cell) for cell in row)

    def column(index: int) -> Labels:
        return np.array([_split(line, separator, index + 1)[index] for _, line in body], dtype=str)

    return Table(source, tuple(headings), column, np.array([number for number, _ in body]), decimal_comma=not points)


def _layout(
    source: str, lines: Lines, key: Sequence[str], default_headings: Layouts
) -> tuple[str | None, Sequence[str], int]:
    """The separator under which a header fits the first row of numbers; the headings; and where the rows start."""
    wanted = set(map(fold, key))
    fault = f"{source} holds no rows of numbers. Save the table as CSV or plain text, in UTF-8."
    for separator in _SEPARATORS:
        head = ((i, line) for i, (_, line) in enumerate(lines[:_LONGEST_PREAMBLE]) if not _is_comment(line))
        rows = ((i, _split(_without_comment(line), separator)) for i, line in head)
        first, row = next(((i, row) for i, row in rows if _mostly_numbers(row)), (0, []))
        if not row:
            continue
        for index in reversed(range(first)):
            line = lines[index][1]
            headings = _split(line.lstrip(" ").removeprefix("#"), separator)
            if headings[len(row) :] == ["biascor"]:  # CosmoMC's supernova tables name this column but lack it.
                headings.pop()
            folded = set(map(fold, headings))
            # In a format with fixed columns, a comment is a header only if it names them all.
            remark = default_headings and _is_comment(line) and not folded.issuperset(default_headings[0])
            if len(headings) >= len(row) and not any(headings[len(row) :]) and wanted & folded and not remark:
                return separator, headings[: len(row)], index + 1
        for choice in default_headings:
            if len(choice) == len(row) and not any(" " in cell for cell in row):
                return separator, choice, 0
        fault = (
            f"{source} has no header that fits its first row (line {lines[first][0]}, {len(row)} values). Put a line "
            f"with one name for each column above the data, with '{key[0]}' among them."
        )
    raise InputError(fault)


def _split(line: str, separator: str | None, most: int = -1) -> list[str]:
    """The cells of a line. With `most`, only that many need be right."""
    if '"' not in line:
        return line.split(None, most) if separator is None else [cell.strip() for cell in line.split(separator, most)]
    if separator is None:
        line, separator = " ".join(line.split()), " "
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error:  # not text at all
        return []


def _is_comment(line: str) -> bool:
    return not _without_comment(line).strip(' \t"')


def _without_comment(line: str) -> str:
    return _COMMENT.sub("", line) if "#" in line else line


def _mostly_numbers(cells: list[str]) -> bool:
    count = sum(map(bool, map(_NUMBER.fullmatch, cells)))
    return count >= 2 and 3 * count >= sum(map(bool, cells)) - 2
