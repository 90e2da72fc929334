"""How good redshifts are where the truth is known, and whether their intervals mean what they say."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ladder_likelihoods.arrays import Array, Indices
from ladder_likelihoods.errors import Problem
from ladder_likelihoods.photoz.distribution import LEVELS, Redshifts
from ladder_likelihoods.text_tables import TextTable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CATASTROPHIC = 0.15
# A share fails if it is further from its level than both this, and three of its own errors.
_TOLERANCES = {"68": 0.03, "95": 0.02}
_GROUPS = ("all", "brightest third", "middle third", "faintest third")


@dataclass(frozen=True)
class Scores:
    """Of a set of galaxies, with e = (z_phot - z) / (1 + z)."""

    count: int
    bias: float  # the median of e
    nmad: float  # 1.4826 times its median absolute deviation
    rms: float
    catastrophic: float  # the share with |e| > 0.15
    log_density: float  # the mean of ln p(z)
    cover68: float
    cover95: float

    @classmethod
    def of(cls, redshifts: Redshifts, z: Array) -> "Scores":
        e = (redshifts.median - z) / (1 + z)
        central = np.abs(2 * redshifts.cdf(z) - 1)
        covers = (np.mean(central < level) for level in LEVELS.values())
        numbers = np.median(e), nmad(e), np.sqrt(np.mean(e**2)), np.mean(np.abs(e) > CATASTROPHIC)
        return cls(len(z), *map(float, (*numbers, redshifts.log_density(z).mean(), *covers)))


@dataclass(frozen=True, repr=False)
class Report:
    """Predictions beside the truth. `magnitude` is that of the `band` by which the galaxies are split in thirds."""

    title: str
    redshifts: Redshifts
    z: Array
    magnitude: Array
    band: str

    def __repr__(self) -> str:
        return self.table().text()

    @property
    def groups(self) -> dict[str, Indices]:
        order = np.argsort(self.magnitude, kind="stable")
        return {name: rows for name, rows in zip(_GROUPS, [order, *np.array_split(order, 3)], strict=True) if len(rows)}

    @property
    def scores(self) -> dict[str, Scores]:
        """For 'all', and for each third by magnitude."""
        return {name: Scores.of(self.redshifts.take(rows), self.z[rows]) for name, rows in self.groups.items()}

    @property
    def problems(self) -> list[Problem]:
        """The test of calibration: a sentence for each interval that holds too few or too many of the redshifts."""
        return [
            Problem(
                "not_calibrated",
                f"The {name}% intervals hold {share:.1%} of the redshifts of "
                f"{group if group == 'all' else f'the {group}'} of the galaxies, so they are too "
                f"{'narrow' if share < level else 'wide'}.",
            )
            for group, scores in self.scores.items()
            for (name, level), share in zip(LEVELS.items(), (scores.cover68, scores.cover95), strict=True)
            if abs(share - level) > max(_TOLERANCES[name], 3 * np.sqrt(level * (1 - level) / scores.count))
        ]

    def table(self) -> TextTable:
        headings = [f"by mag_{self.band}", "galaxies", "bias", "NMAD", "r.m.s.", "|e| > 0.15", "ln p(z)", "68%", "95%"]
        rows = [
            [
                *(name, str(s.count), f"{s.bias:+.4f}", f"{s.nmad:.4f}", f"{s.rms:.4f}", f"{s.catastrophic:.1%}"),
                *(f"{s.log_density:.3f}", f"{s.cover68:.1%}", f"{s.cover95:.1%}"),
            ]
            for name, s in self.scores.items()
        ]
        verdict = "\n".join(["Calibration FAILS.", *self.problems]) if self.problems else "Calibration passes."
        outside = f"{self.redshifts.outside.mean():.1%} are outside the training set, and are counted too."
        return TextTable(self.title, headings, rows, f"e = (z_phot - z) / (1 + z). {outside}\n{verdict}")

    def figure(self) -> "Figure":
        """z_phot against z, their difference by z_phot, and the calibration of each third."""
        from ladder_likelihoods.plots.photoz import photoz_figure

        probabilities = self.redshifts.cdf(self.z)
        groups = {name: probabilities[rows] for name, rows in self.groups.items()}
        scores = self.scores["all"]
        note = f"{scores.count} galaxies\nNMAD {scores.nmad:.4f}\nr.m.s. {scores.rms:.4f}"
        return photoz_figure(self.z, self.redshifts.median, groups, note, CATASTROPHIC)


def nmad(e: Array) -> float:
    return float(1.4826 * np.median(np.abs(e - np.median(e))))
