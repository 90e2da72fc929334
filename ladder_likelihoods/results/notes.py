"""What belongs beside a run's limits without being a fault: its assumptions, and the tests that it was asked for."""

from typing import NamedTuple

import numpy as np
from scipy import special

from ladder_likelihoods.moments import weighted_covariance, weighted_mean
from ladder_likelihoods.results.posterior import Posterior

_HINT, _EVIDENCE = 0.05, 0.003  # p-values


class Agreement(NamedTuple):
    """Whether BAO bins have one sound horizon. `p` is the chance of a larger `chi2` if they do."""

    chi2: float
    dof: int
    p: float

    def __str__(self) -> str:
        verdict = "agree on" if self.p > _HINT else "hint at more than" if self.p > _EVIDENCE else "do not agree on"
        return (
            f"The BAO bins {verdict} one r_d: chi2 = {self.chi2:.1f} for {self.dof} degrees of freedom, "
            f"p = {self.p:.2g}."
        )


def bin_agreement(posterior: Posterior) -> Agreement | None:
    """How far the posterior of the bins' shifts lies from 0. None for a run that samples no such shifts.

    The shifts are from the bins' mean, so the anchor's error drops out, and that of the curve between bins stays in.
    """
    declared = {name for declaration in posterior.record.declarations for name in declaration.shifts}
    names = [name for name in posterior.record.sampled if name in declared]
    if not names:
        return None
    shifts = posterior.table[names].to_numpy()
    mean, covariance = weighted_mean(shifts, posterior.weights), weighted_covariance(shifts, posterior.weights)
    chi2 = float(mean @ np.linalg.pinv(covariance) @ mean)
    return Agreement(chi2, len(names), float(special.chdtrc(len(names), chi2)))


def notes_on(posterior: Posterior) -> list[str]:
    """The sentences that the run's components declare, each once, and the test of any bins."""
    notes = [note for declaration in posterior.record.declarations for note in declaration.notes(posterior)]
    if posterior.has_limits and (agreement := bin_agreement(posterior)):
        notes.append(str(agreement))
    return list(dict.fromkeys(notes))
