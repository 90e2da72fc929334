"""A run's best fit, and its chi-squared term by term."""

import math
import timeit
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from ladder_likelihoods.adapter.internals import silence
from ladder_likelihoods.adapter.stock import stock_misfit
from ladder_likelihoods.arrays import Array
from ladder_likelihoods.components.checks.double_counting import require_independent_data
from ladder_likelihoods.components.likelihoods.base import DataLikelihood
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.inference.minimize import best_fit
from ladder_likelihoods.parameters import CURVE_MODE, MODE
from ladder_likelihoods.probes.gaussian import Misfit
from ladder_likelihoods.results.posterior import Posterior, add_hubble_constant
from ladder_likelihoods.results.record import Record
from ladder_likelihoods.text_tables import TextTable

BEST_FIT, UNVERIFIED, BEST_SAMPLE, POINT = "the best fit", "an unverified best fit", "the best sample", "this point"
CURVE, PRIORS = "the curve's supernovae", "Gaussian priors"
_CHANGED = 1.0  # in chi-squared. A new version of a Boltzmann code moves it by less.


class Term(NamedTuple):
    """`chi2` is -2 ln L. `p` is the chance of a worse fit, and like `count` it is None where that is not known."""

    name: str
    chi2: float
    count: int | None  # type: ignore[assignment]
    p: float | None


@dataclass(frozen=True)
class Fit:
    """`at` says what the point is. `fault` is why the run's model could not be checked, or what that check found."""

    at: str
    point: dict[str, float]
    terms: list[Term]
    p: float | None = None  # of all the terms together
    fault: str = ""
    loose: Sequence[str] = ()  # the parameters that the curvature at a best fit leaves free

    @property
    def chi2(self) -> float:
        return sum(term.chi2 for term in self.terms)

    def table(self) -> str:
        counts = [term.count for term in self.terms]
        total = Term("total", self.chi2, None if None in counts else sum(filter(None, counts)), self.p)
        rows = [
            [name, f"{chi2:.2f}", "-" if count is None else str(count), "-" if p is None else f"{p:.2g}"]
            for name, chi2, count, p in [*self.terms, total]
        ]
        return TextTable(f"At {self.at}:", ["data", "chi2", "count", "p"], rows).text()


def fit_of(
    posterior: Posterior, at: str, seconds: float, loose: Any = (), found: dict[str, float] | None = None
) -> Fit:
    """From the best row of the samples, which is `at`. A best sample is improved if that takes under `seconds`.

    `found` is the best fit, if the sampler has verified one.
    """
    record = posterior.record
    row = posterior.table.iloc[int(posterior.table["minuslogpost"].argmin())]
    point, ignore_prior = row[record.sampled].to_numpy(), bool(record.sampler[1].get("ignore_prior"))
    try:
        model = record.model()
        require_independent_data(model)
    except InputError as error:
        return _unchecked(record, row, at, str(error))
    with silence():
        chi2 = -2 * model.logposterior(point).loglike if model.logprior(point) > -math.inf else math.inf
        if not abs(chi2 - row["chi2"]) < _CHANGED + 1e-4 * abs(chi2) or math.isinf(chi2):
            fault = f"Its best sample had chi2 = {row['chi2']:.1f}, and has {chi2:.1f} with today's code and data."
            return _unchecked(record, row, at, fault)
        if found:
            point, at = np.array([found[name] for name in record.sampled]), BEST_FIT
        elif at == BEST_SAMPLE and _search_time(model, point) < seconds:
            covariance = posterior.covariance if len(posterior.weights) > 10 * len(point) else None
            measured = covariance is not None and posterior.effective_samples > 10 * len(point)
            peak = best_fit(
                model,
                point,
                covariance,
                measured=measured,
                ignore_prior=ignore_prior,
                most_evaluations=300 * (len(point) + 3) ** 2,
            )
            point, loose, at = peak.point, peak.loose, BEST_FIT if peak.verified else UNVERIFIED
        return replace(_fit_at(model, record, point, at, ignore_prior), loose=list(compress(record.sampled, loose)))


def _search_time(model: Any, point: Array) -> float:
    """In seconds. A search takes about four sets of second differences."""
    return 4 * (len(point) + 1) ** 2 * _step_time(model, point)


def is_quick(posterior: Posterior) -> bool:
    """Whether thousands of points can be computed while the user waits, as they cannot with a Boltzmann code."""
    with silence():
        return _step_time(posterior.record.model(), posterior.table[posterior.record.sampled].to_numpy()[0]) < 0.02


def _step_time(model: Any, point: Array) -> float:
    return min(timeit.repeat(lambda: model.logpost(point, cached=False), repeat=2, number=1))


def _fit_at(model: Any, record: Record, point: Array, at: str, ignore_prior: bool) -> Fit:
    result = model.logposterior(point, as_dict=True)
    terms, misfits = [], []
    for name, like in model.likelihood.items():
        chi2, ours = -2 * result["loglikes"][name], isinstance(like, DataLikelihood)
        misfit = like.misfit(chi2) if ours else stock_misfit(like, chi2)
        count = like.count if ours else misfit.terms if misfit else None
        if name != "one":
            terms.append(Term(name.removeprefix("ladder_likelihoods."), float(chi2), count, _chance(misfit)))
            misfits.append(misfit)
    pulls: dict[str, list[float]] = {CURVE: [], PRIORS: []}
    for name, pdf, value in zip(record.sampled, model.prior.pdf, point, strict=True):
        if pdf.dist.name == "norm" and (MODE.fullmatch(name) or not ignore_prior):
            pulls[CURVE if CURVE_MODE.fullmatch(name) else PRIORS].append((value - pdf.mean()) / pdf.std())
    for name, group in pulls.items():
        if group:
            misfits.append(misfit := Misfit(float(np.square(group).sum()), len(group)))
            terms.append(Term(name, *misfit, _chance(misfit)))
    known = [misfit for misfit in misfits if misfit]
    # Parameters may be set by data that cannot be counted, so they are taken off only if all can be.
    fitted = len(point) if len(known) == len(misfits) and at != POINT else 0
    overall = Misfit(sum(misfit.chi2 for misfit in known), sum(misfit.terms for misfit in known) - fitted)
    values = dict(zip(record.sampled, point, strict=True)) | result["derived"]
    values = {name: float(value) for name, value in values.items() if not name.startswith("chi2__")}
    return Fit(at, add_hubble_constant(values, record), terms, _chance(overall))


def _chance(misfit: Misfit | None) -> float | None:
    return float(special.chdtrc(misfit.terms, max(misfit.chi2, 0))) if misfit and misfit.terms > 0 else None


def _unchecked(record: Record, row: Any, at: str, fault: str) -> Fit:
    """What the chain itself says of its best row."""
    terms = [
        Term(name.removeprefix("ladder_likelihoods."), float(row[f"chi2__{name}"]), None, None)
        for name in record.info["likelihood"]
        if f"chi2__{name}" in row
    ]
    if modes := [name for name in record.sampled if CURVE_MODE.fullmatch(name)]:
        terms.append(Term(CURVE, float(np.square(row[modes]).sum()), len(modes), None))
    names = [name for name in row.index if name in (*record.params, "H0") and not name.startswith("chi2__")]
    return Fit(at, {name: float(row[name]) for name in names}, terms, None, fault)
