"""Functions of redshift with their 68% and 95% bands."""

from typing import Any, NamedTuple

import numpy as np

from ladder_likelihoods.arrays import Array

_LEVELS = (0.025, 0.1587, 0.5, 0.8413, 0.975)


class Band(NamedTuple):
    """The median and the equal-tailed intervals at each redshift."""

    low95: Array
    low68: Array
    median: Array
    high68: Array
    high95: Array

    @classmethod
    def of(cls, draws: Array) -> "Band":
        """From equally weighted draws along the first axis."""
        return cls(*np.quantile(draws, _LEVELS, axis=0, method="nearest"))

    def columns(self, name: str) -> dict[str, Array]:
        return {name: self.median} | {
            f"{name}_{part}": getattr(self, part) for part in ("low68", "high68", "low95", "high95")
        }

    def draw(self, panel: Any, z: Array, color: str, label: str, alpha: float = 1.0) -> None:
        """An infinite limit runs off the panel."""
        far = 1e3 * np.abs(self.median).max()
        for low, high, shade in ((self.low95, self.high95, 0.2), (self.low68, self.high68, 0.35)):
            panel.fill_between(z, low.clip(-far, far), high.clip(-far, far), color=color, alpha=shade * alpha, lw=0)
        panel.plot(z, self.median, color=color, label=label, alpha=alpha)
