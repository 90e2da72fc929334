"""A user's table, with every cell as text until it is asked for as a number."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ladder_likelihoods.arrays import Array, Indices, Labels, Mask
from ladder_likelihoods.errors import InputError

_MISSING_VALUE_FLAGS = (-9.0, -99.0, -999.0, -9999.0)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_UNIT = re.compile(r"(?<=\w)\s*[(\[].*[)\]]$")


@dataclass(frozen=True)
class Table:
    """Columns under their headings. `lines` says where in the file each row is, counted in `unit`.

    A quantity is looked up by its spellings. The first is its role, for which `chosen` may name the heading.
    """

    source: str
    headings: tuple[str, ...]
    column: Callable[[int], Labels]
    lines: Indices
    unit: str = "line"
    # '1,221' could be a thousand, unless no number of the table has a point, or its column shows otherwise.
    decimal_comma: bool = False
    chosen: Mapping[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, spellings: Sequence[str]) -> str | None:
        """The heading that matches one of the spellings, in any case. Two matches are refused."""
        if spellings[0] in self.chosen:
            return self.chosen[spellings[0]]
        wanted = set(map(fold, spellings))
        matches = [
            heading for heading in self.headings if fold(heading) in wanted and heading not in self.chosen.values()
        ]
        if len(matches) > 1:
            raise InputError(
                f"{self.source} has the columns {' and '.join(map(repr, matches))}, which could hold the "
                f"same quantity. Remove one, or choose with the option columns: {spellings[0]}={matches[0]}."
            )
        return matches[0] if matches else None

    def require(self, spellings: Sequence[str], meaning: str) -> str:
        heading = self.find(spellings)
        if heading is None:
            raise InputError(
                f"{self.source} has no column for {meaning}. Name it {' or '.join(map(repr, spellings[:4]))}, or "
                f"choose one with the option columns: {spellings[0]}=HEADING. It has: {', '.join(self.headings)}."
            )
        return heading

    def text(self, heading: str) -> Labels:
        return self.column(self.headings.index(heading))

    def names(self, spellings: Sequence[str], otherwise: Sequence[str]) -> Labels:
        """The first column of names that the table has, among the spellings."""
        heading = next(filter(None, (self.find([spelling]) for spelling in spellings)), None)
        return self.text(heading) if heading else np.array(otherwise, dtype=str)

    def numbers(self, heading: str, positive: bool = False) -> Array:
        """A column as finite floats."""
        spelt = np.char.replace(self.text(heading), "\N{MINUS SIGN}", "-")
        commas = spelt[np.char.find(spelt, ",") >= 0].tolist()
        if commas and (self.decimal_comma or not (_has_point(spelt) or all(map(_THOUSANDS.fullmatch, commas)))):
            spelt = np.char.replace(spelt, ",", ".")
        self.refuse(heading, ~np.isfinite(pd.to_numeric(spelt, errors="coerce")), "is not a plain, finite number")
        values = spelt.astype(float)
        self.refuse(heading, np.isin(values, _MISSING_VALUE_FLAGS), "marks a missing value")
        if positive:
            self.refuse(heading, values <= 0, "must be positive")
        return values

    def measured(self, spellings: Sequence[str], meaning: str, positive: bool) -> Array:
        """A quantity and its error, as two rows."""
        values = self.numbers(self.require(spellings, meaning), positive)
        forms = [
            form.format(name)
            for name in spellings
            for form in ("{}_err", "e_{}", "sigma_{}", "err_{}", "d{}", "{}_error")
        ]
        heading = self.require(forms, f"the error of {meaning}")
        errors = self.numbers(heading)
        self.refuse(heading, errors < 0, "is negative")
        return np.array([values, errors])

    def refuse(self, heading: str, bad: Mask, fault: str) -> None:
        """Stop at the first bad row, naming its line and value."""
        if bad.any():
            row = int(np.argmax(bad))
            raise InputError(
                f"{self.source}, {self.unit} {self.lines[row]}: {heading} = '{self.text(heading)[row]}' {fault}. "
                f"Correct or remove that row ({bad.sum()} in all)."
            )

    def refuse_repeats(self, heading: str, *columns: Array | Labels) -> None:
        """Stop at a row whose entries in all these columns are those of an earlier one."""
        repeated = pd.DataFrame(dict(enumerate(columns))).duplicated().to_numpy()
        self.refuse(heading, repeated, "is in a row that is listed twice, so it would count twice")


def _has_point(cells: Labels) -> bool:
    return bool((np.char.find(cells, ".") >= 0).any())


def fold(heading: str) -> str:
    """A heading without its case, punctuation and trailing unit."""
    return re.sub(r"[\s_\-.]", "", _UNIT.sub("", heading)).lower()
