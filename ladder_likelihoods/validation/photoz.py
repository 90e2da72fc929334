"""Photometric redshifts on mocks: what each part of the method buys, and how large errors the curve can carry."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ladder_likelihoods import photoz
from ladder_likelihoods.arrays import Array
from ladder_likelihoods.curve.basis import leading_term
from ladder_likelihoods.datasets.covariance import Covariance
from ladder_likelihoods.datasets.redshift_errors import LARGEST_ERROR, LARGEST_SHARE, carry_errors, past_limits
from ladder_likelihoods.datasets.supernovae import from_arrays
from ladder_likelihoods.inference.jobs import Job, JobResult
from ladder_likelihoods.learn.sample import Sample
from ladder_likelihoods.learn.settings import SplineSettings
from ladder_likelihoods.learn.spline import solve
from ladder_likelihoods.text_tables import TextTable
from ladder_likelihoods.validation.histories import HISTORIES
from ladder_likelihoods.validation.photoz_parts import compare_parts, parts_table
from ladder_likelihoods.validation.study import Plan, Results, StudyReport

SHAPES = ("flat", "peaked", "rising")
_SCATTER = 0.12  # mag
_SMOOTH = [history for history in HISTORIES.values() if history.smooth]
# The error over 1 + z; the redshift above which it applies; the kind of mock; and how the errors are treated.
_CASES = [
    (0.0, 0.3, "noisy", "carried"),
    (0.02, 0.3, "noisy", "variance only"),
    *((0.02, 0.3, kind, "carried") for kind in ("noisy", "posterior", "uneven", "growing", "heavy tails", "cut")),
    *((sigma, 0.3, "noisy", "carried") for sigma in (0.03, 0.04, 0.05, 0.07)),
    (0.02, 0.0, "noisy", "clipped"),
]


def jobs(plan: Plan) -> dict[Any, Job]:
    counts = {2000: 4} if plan.quick else {2000: 60, 20_000: 20}
    parts = {
        ("parts", seed): partial(_parts, 600 if plan.quick else 3000, seed) for seed in range(1 if plan.quick else 3)
    }
    return parts | {(case, size): partial(inject, *case, size, counts[size]) for case in _CASES for size in counts}


def _parts(size: int, seed: int) -> JobResult:
    return compare_parts(photoz.mock(3 * size, seed=seed), size, seed)


def mock_supernovae(
    size: int, shape: str, sigma: float, above: float, kind: str, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """True redshifts, listed ones, and the listed errors.

    A `noisy` redshift scatters about the truth, and a `posterior` one has the truth scattered about it. The other
    kinds are noisy: with errors that are `uneven` by 40%, `growing` with z or have `heavy tails`; or `cut` at z = 0.8.
    """
    far = {"flat": 1.2 * rng.random(size), "peaked": 1.2 * rng.beta(4, 4, size), "rising": 0.9 * rng.power(2.5, size)}
    z = 0.01 + np.where(np.arange(size) % 10, far[shape], 0.09 * rng.random(size))
    factors = {"uneven": rng.lognormal(-0.08, 0.4, size).clip(0, 2), "growing": 0.4 + z}
    scatter = sigma * (z > above) * factors.get(kind, 1.0)
    noise = rng.standard_t(5, size) / 1.31 if kind == "heavy tails" else rng.standard_normal(size)
    listed = z + scatter * (1 + z) * noise
    z, listed = (listed, z) if kind == "posterior" else (z, listed)
    kept = (z > 0) & (listed > 0.01) & (listed < (0.8 if kind == "cut" else np.inf))
    return z[kept], listed[kept], (scatter * (1 + listed))[kept]


def inject(sigma: float, above: float, kind: str, treatment: str, size: int, count: int) -> JobResult:
    """The curve's misses and errors in mag, by shape, mock and redshift. The limits are lifted, to see past them."""
    misses, errors = np.empty((2, len(SHAPES), count, 16))
    for shape, mock in np.ndindex(len(SHAPES), count):
        rng, history = np.random.default_rng([shape, mock, size]), _SMOOTH[mock % len(_SMOOTH)]
        true, z, z_errors = mock_supernovae(size, SHAPES[shape], sigma, above, kind, rng)
        m, scatter = history.magnitude(true) + _SCATTER * rng.standard_normal(len(z)), z_errors / (1 + z)
        covariance = Covariance(np.full(len(z), _SCATTER**2))
        if treatment == "variance only":
            slope = (history.magnitude(z + 1e-4) - history.magnitude(z)) / 1e-4
            covariance = Covariance(_SCATTER**2 + (slope * z_errors) ** 2)
        else:
            z, m, covariance = carry_errors(z, m, covariance, z_errors, largest=np.inf)
        catalogue = replace(from_arrays(z, m, errors=np.ones(len(z))), covariance=covariance)
        if treatment == "clipped":
            catalogue = catalogue.take(np.flatnonzero(~past_limits(z, scatter)))
        statistics = Sample.of(catalogue, SplineSettings().knots).statistics
        values, factor = solve(statistics, SplineSettings().roughness)
        at = np.linspace(np.quantile(catalogue.z, 0.01), np.quantile(catalogue.z, 0.998), misses.shape[-1])
        design = statistics.basis.design(at)
        misses[shape, mock] = leading_term(at) + design @ values - history.magnitude(at)
        errors[shape, mock] = np.linalg.norm(design @ factor, axis=1)
    return {"misses": misses, "errors": errors}


def report(results: Results) -> StudyReport:
    parts = [result for (case, _), result in results.items() if case == "parts"]
    sizes = sorted({size for case, size in results if case != "parts"})
    rows = []
    for case in _CASES:
        rows.append([f"{case[0]:g} above z = {case[1]:g}", *case[2:]])
        for size in sizes:
            misses, errors = results[case, size]["misses"], results[case, size]["errors"]
            cover = np.mean(np.abs(misses) < 1.96 * errors, axis=(1, 2))
            bias = "{:.3f} ({:.1f})".format(*(np.abs(each.mean(axis=1)).max() for each in (misses, misses / errors)))
            rows[-1] += [f"{cover.mean():.0%} ({cover.min():.0%})", bias, f"{np.median(errors):.3f}"]
    headings = [name for size in sizes for name in (f"cover, {size}", "bias", "error")]
    note = (
        "Cover is that of the 95% band, over three shapes of n(z), and in brackets for the worst. The bias is in mag, "
        "and in sigma, at the worst redshift and shape. The error is the curve's median. Training refuses errors past "
        f"{LARGEST_ERROR:g} (1 + z) or {LARGEST_SHARE:g} z."
    )
    curves = TextTable("Supernovae with redshift errors", ["error / (1 + z)", "mock", "errors", *headings], rows, note)
    return StudyReport([parts_table(parts, "mock galaxies"), curves])
