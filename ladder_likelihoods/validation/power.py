"""`ladder check` on mocks: how often it raises a false alarm, and what it can find."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import stats

from ladder_likelihoods.consistency.statistics import check_bao, check_supernovae
from ladder_likelihoods.constants import FIDUCIAL_MB
from ladder_likelihoods.curve.reconstruction import load
from ladder_likelihoods.datasets.bao import read_bao
from ladder_likelihoods.datasets.supernovae import from_arrays
from ladder_likelihoods.inference.jobs import Job, JobResult
from ladder_likelihoods.mocks.redshifts import draw_redshifts
from ladder_likelihoods.mocks.universe import Universe, mock_supernovae
from ladder_likelihoods.probes.bao import BAOProbe
from ladder_likelihoods.text_tables import TextTable
from ladder_likelihoods.validation.study import Plan, Results, StudyReport

# A tilt in mag per unit of ln(1+z), and the shift of one row in sigma.
_FAULTS = {
    "supernovae": [(0, 0), (0.1, 0), (0.2, 0), (0, 5), (0, 7)],
    "BAO": [(0, 0), (0.2, 0), (0.4, 0), (0, 5), (0, 7)],
}
_TESTS = ("chi2", "tilt", "outlier")


def jobs(plan: Plan) -> dict[Any, Job]:
    return {
        (kind, *fault): partial(trials, kind, *fault, 20 if plan.quick else 300)
        for kind, faults in _FAULTS.items()
        for fault in faults
    }


def trials(kind: str, tilt: float, outlier: float, count: int) -> JobResult:
    """Each mock has its own draw of the Pantheon+ curve: 1000 supernovae like its own, or DESI DR2's rows."""
    curve, desi, rng, checks = load("pantheonplus"), read_bao("desi_dr2"), np.random.default_rng(0), []
    for _ in range(count):
        drawn = Universe(curve, {"Mb": FIDUCIAL_MB}).redrawn(rng)
        universe = replace(drawn, curve=replace(drawn.curve, values=drawn.curve.values + tilt * curve.basis.knots))
        if kind == "BAO":
            transverse, hubble = universe.distances(desi.z)
            truth = BAOProbe.of(desi).predict(transverse / (1 + desi.z), hubble, 137.0)
            values = rng.multivariate_normal(truth, desi.covariance, method="cholesky")
            values += (
                outlier * np.sqrt(desi.covariance.diagonal()) * (np.arange(len(values)) == rng.integers(len(values)))
            )
            checks.append(check_bao(curve, replace(desi, values=values)))
        else:
            z = draw_redshifts(universe, "catalogue", 1000, 0.01, 2.26, rng)
            _, m, errors, _ = mock_supernovae(universe, z, universe.scatter(z), rng).to_numpy().T
            m = m + outlier * errors * (np.arange(len(z)) == rng.integers(len(z)))
            checks.append(check_supernovae(curve, from_arrays(z, m, errors=errors)))
    flagged = [bool(check.failed) for check in checks]
    return {"flagged": flagged} | {test: [check.p_values[test] for check in checks] for test in _TESTS}


def report(results: Results) -> StudyReport:
    rows = []
    for (kind, tilt, outlier), r in results.items():
        fault = f"tilt of {tilt:g}" if tilt else f"one row off by {outlier:g} sigma" if outlier else "none"
        uniform = (
            " / ".join(f"{stats.kstest(r[test], 'uniform').pvalue:.2g}" for test in _TESTS) if fault == "none" else ""
        )
        rows.append([kind, fault, str(len(r["flagged"])), f"{np.mean(r['flagged']):.1%}", uniform])
    headings = ["data", "fault", "mocks", "called inconsistent", "uniform p-values? chi2 / tilt / outlier"]
    return StudyReport(
        [TextTable("The power of ladder check", headings, rows, "The last column holds Kolmogorov-Smirnov p-values.")]
    )
