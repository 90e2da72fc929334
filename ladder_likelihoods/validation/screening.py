"""The screening of rows: how often it refuses clean data, what `clip` leaves of impostors, and which slips it sees."""

from functools import partial
from typing import Any

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.inference.jobs import Job, JobResult
from ladder_likelihoods.learn import train
from ladder_likelihoods.text_tables import TextTable
from ladder_likelihoods.validation import slips
from ladder_likelihoods.validation.histories import HISTORIES, MB
from ladder_likelihoods.validation.study import Plan, Results, StudyReport

_Z = np.geomspace(0.03, 1.3, 12)
_LCDM = HISTORIES["LCDM"]
# How many mocks there are of each size.
_CLEAN = {50: 2000, 300: 2000, 1500: 1000, 10_000: 400, 100_000: 200}
_CONTAMINATED = {1500: 200, 100_000: 25}


def jobs(plan: Plan) -> dict[Any, Job]:
    share = 25 if plan.quick else 1
    return {
        **{
            ("clean", f"{size} supernovae"): partial(false_alarms, size, count // share)
            for size, count in _CLEAN.items()
        },
        **{("clean", kind): partial(slips.false_alarms, kind, 1000 // share) for kind in slips.KINDS[1:]},
        **{
            ("clip", size, shift): partial(contaminated, size, shift, count // share)
            for size, count in _CONTAMINATED.items()
            for shift in (1.0, 0.5)
        },
        **{
            ("slip", kind, seed): partial(slips.trials, kind, 200 // share, seed)
            for kind in slips.KINDS
            for seed in range(3)
        },
    }


def survey(size: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """z, m and errors of 0.1 to 0.2 mag, rounded as a table would be, so that large ones repeat rows by chance."""
    z, errors = rng.uniform(0.02, 1.4, size).round(3), rng.uniform(0.1, 0.2, size).round(2)
    return z, rng.normal(_LCDM.magnitude(z), errors).round(3), errors


def false_alarms(size: int, count: int) -> JobResult:
    refused = np.zeros(count, dtype=bool)
    for mock in range(count):
        z, m, errors = survey(size, np.random.default_rng([size, mock]))
        try:
            train(z, m, errors=errors, method="spline")
        except InputError:
            refused[mock] = True
    return {"refused": refused}


def contaminated(size: int, shift: float, count: int) -> JobResult:
    """0.5% of the rows are fainter by `shift` mag, and one at z = 0.23 is typed as 2.3."""
    pulls, clipped = [], []
    for mock in range(count):
        z, m, errors = survey(size, np.random.default_rng([size, mock, 1]))
        m[: size // 200] += shift
        z[-1], m[-1] = 2.3, _LCDM.magnitude(np.array(0.23))
        curve = train(z, m, errors=errors, method="spline", clip=True, progress=False)
        in_m = (curve.magnitude(_Z) - _LCDM.magnitude(_Z)) / curve.error(_Z)
        pulls.append([in_m, (curve.hubble(_Z, MB) - _LCDM.hubble(_Z)) / curve.hubble_error(_Z, MB)])
        clipped.append(size - curve.statistics.count)
    return {"m": np.array(pulls)[:, 0], "H": np.array(pulls)[:, 1], "clipped": clipped}


def report(results: Results) -> StudyReport:
    clean = [
        [str(key[1]), str(len(r["refused"])), f"{r['refused'].mean():.2%}"]
        for key, r in results.items()
        if key[0] == "clean"
    ]
    clipped = [
        [str(key[1]), f"{key[2]:g}", str(len(r["m"])), f"{r['clipped'].mean():.1f} of {key[1] // 200 + 1}"]
        + [f"{np.mean(np.abs(r[quantity]) < 1.96):.0%}" for quantity in ("m", "H")]
        for key, r in results.items()
        if key[0] == "clip"
    ]
    slipped = []
    for kind in slips.KINDS:
        found = [r for key, r in results.items() if key[:2] == ("slip", kind)]
        column, slip, shift = (np.concatenate([r[name] for r in found]) for name in ("column", "slip", "shift"))
        unseen = shift >= 1
        names = ", ".join(sorted({f"{c} {s}" for c, s in zip(column[unseen], slip[unseen], strict=True)}))
        counts = (len(shift), np.isnan(shift).sum(), (shift < 1).sum(), unseen.sum())
        slipped.append([kind, *map(str, counts), f"{np.nanmax(np.append(shift, 0)):.1f}", names])
    return StudyReport(
        [
            TextTable("Clean mocks that are refused", ["data", "mocks", "refused"], clean),
            TextTable(
                "Contaminated mocks, with clip: how often the 95% band holds the truth",
                ["rows", "fainter by", "mocks", "clipped", "m", "H"],
                clipped,
            ),
            TextTable(
                "One slip in one cell",
                ["data", "trials", "refused", "under 1 sigma", "unseen", "largest shift", "unseen slips"],
                slipped,
            ),
        ]
    )
