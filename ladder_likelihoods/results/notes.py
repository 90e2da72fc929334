"""What belongs beside a run's limits without being a fault: its assumptions, and the tests that it was asked for."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from ladder_likelihoods.results.posterior import Posterior


class Agreement(NamedTuple):
    """Whether BAO bins have one sound horizon. `p` is the chance of a larger `chi2` if they do."""

    chi2: float
    dof: int
    p: float


def bin_agreement(posterior: Posterior) -> Agreement | None:
    """How far the posterior of the bins' shifts lies from 0. None for a run that has no such shifts.

    The shifts are from the bins' mean, so the anchor's error drops out, and that of the curve between bins stays in.
    """
    instances = [*posterior.record.instances("BAOCalibration"), *posterior.record.instances("BAO")]
    starts = tuple(f"{options['sound_horizon']}_shift_" for options in instances if options.get("per_bin"))
    names = [name for name in posterior.record.sampled if name.startswith(starts)]
    if not names:
        return None
    shifts = posterior.table[names].to_numpy()
    mean, covariance = posterior.weights @ shifts, np.atleast_2d(np.cov(shifts.T, aweights=posterior.weights))
    chi2 = float(mean @ np.linalg.pinv(covariance) @ mean)
    return Agreement(chi2, len(names), float(special.chdtrc(len(names), chi2)))


def notes_on(posterior: Posterior, has_limits: bool) -> Iterator[str]:
    """A sentence for each."""
    if posterior.record.instances("TimeDelayLenses"):
        yield _mass_sheets(posterior)
    if has_limits and (test := bin_agreement(posterior)):
        verdict = "agree on" if test.p > 0.05 else "hint at more than" if test.p > 0.003 else "do not agree on"
        yield (
            f"The BAO bins {verdict} one r_d: chi2 = {test.chi2:.1f} for {test.dof} degrees of freedom, "
            f"p = {test.p:.2g}."
        )


def _mass_sheets(posterior: Posterior) -> str:
    entry = posterior.record.params.get("lens_lambda", {"value": 1})
    if "prior" in entry:
        return "The lenses are taken to share one internal mass sheet, lens_lambda. Their H0 is in proportion to it."
    if entry.get("value") == 1:
        return (
            "The lenses are taken to have no internal mass sheet (lens_lambda = 1). Their H0 is in proportion to "
            "lens_lambda, and its error doubles or more if that is measured from stellar kinematics."
        )
    return (
        "The lenses are taken to have the internal mass sheet that lens_lambda sets. Their H0 is in proportion to it."
    )
