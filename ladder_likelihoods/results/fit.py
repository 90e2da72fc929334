"""A run's best fit, and its chi-squared term by term."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ladder_likelihoods.adapter.inputs import is_gaussian
from ladder_likelihoods.adapter.logs import silence
from ladder_likelihoods.arrays import Array
from ladder_likelihoods.inference.minimize import best_fit
from ladder_likelihoods.parameters import Role
from ladder_likelihoods.probes.gaussian import Misfit
from ladder_likelihoods.results.posterior import Posterior, add_hubble_constant
from ladder_likelihoods.results.record import Record
from ladder_likelihoods.text_tables import TextTable

CURVE, PRIORS = "the curve's supernovae", "Gaussian priors"
_SAMPLES_FOR_COVARIANCE = 10  # for each parameter


class At(StrEnum):
    """The point of a fit."""

    BEST_FIT = "the best fit"
    UNVERIFIED = "an unverified best fit"
    BEST_SAMPLE = "the best sample"
    POINT = "this point"


class Term(NamedTuple):
    """`chi2` is -2 ln L. `p` is the chance of a worse fit, and like `count` it is None where that is not known."""

    name: str
    chi2: float
    count: int | None  # type: ignore[assignment]
    p: float | None


@dataclass(frozen=True)
class Fit:
    """How well one point fits the data.

    Attributes:
        point: The sampled and derived parameters.
        p: The chance of a worse fit of all the terms together, if that is known.
        loose: The parameters that the curvature at a best fit leaves free.
    """

    at: At
    point: dict[str, float]
    terms: list[Term]
    p: float | None = None
    loose: Sequence[str] = ()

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


def best_sample(posterior: Posterior) -> Array:
    """The sampled parameters of the sample with the highest posterior."""
    return _best_row(posterior)[posterior.record.sampled].to_numpy()


def searched_fit(posterior: Posterior) -> Fit:
    """The fit at the peak of the posterior, which is sought from the best sample."""
    record, start = posterior.record, best_sample(posterior)
    enough = _SAMPLES_FOR_COVARIANCE * len(start)
    covariance = posterior.covariance if len(posterior.weights) > enough else None
    with silence():
        peak = best_fit(
            record.model(),
            start,
            covariance,
            measured=covariance is not None and posterior.effective_samples > enough,
            ignore_prior=_ignores_prior(record),
            most_evaluations=300 * (len(start) + 3) ** 2,
        )
    return fit_at(record, peak.point, At.BEST_FIT if peak.verified else At.UNVERIFIED, peak.loose.tolist())


def fit_at(record: Record, point: Array, at: At, loose: Sequence[bool] = ()) -> Fit:
    """The fit of the run's model at this point. `loose` marks the sampled parameters that are free there."""
    model = record.model()
    with silence():
        row = model.row_at(point)
    terms, misfits = [], []
    for like, log_likelihood in zip(model.likelihoods, row[model.prior_terms : model.terms].tolist(), strict=True):
        if like.name != "one":
            misfit, count = like.misfit(-2 * log_likelihood)
            terms.append(Term(like.short_name, -2 * log_likelihood, count, _chance(misfit)))
            misfits.append(misfit)
    for name, pulls in _pulls_of_priors(record, point).items():
        misfits.append(misfit := Misfit(float(np.square(pulls).sum()), len(pulls)))
        terms.append(Term(name, *misfit, _chance(misfit)))
    known = [misfit for misfit in misfits if misfit]
    # Parameters may be set by data that cannot be counted, so they are taken off only if all can be.
    fitted = len(point) if len(known) == len(misfits) and at is not At.POINT else 0
    overall = Misfit(sum(misfit.chi2 for misfit in known), sum(misfit.terms for misfit in known) - fitted)
    values = zip([*model.sampled, *model.derived], [*point.tolist(), *row[model.terms :].tolist()], strict=True)
    parameters = add_hubble_constant({name: value for name, value in values if not name.startswith("chi2__")}, record)
    return Fit(at, parameters, terms, _chance(overall), list(compress(record.sampled, loose)))


def fit_in_chain(posterior: Posterior, at: At) -> Fit:
    """What the chain itself says of its best sample, for a run whose model cannot be asked."""
    record, row = posterior.record, _best_row(posterior)
    terms = [
        Term(name.removeprefix("ladder_likelihoods."), float(row[f"chi2__{name}"]), None, None)
        for name in record.info["likelihood"]
        if f"chi2__{name}" in row
    ]
    if modes := [name for name in record.sampled if record.meaning(name).role is Role.CURVE_MODE]:
        terms.append(Term(CURVE, float(np.square(row[modes]).sum()), len(modes), None))
    names = [name for name in row.index if name in (*record.params, "H0") and not name.startswith("chi2__")]
    return Fit(at, {name: float(row[name]) for name in names}, terms)


def _pulls_of_priors(record: Record, point: Array) -> dict[str, list[float]]:
    """Of the Gaussian priors, in sigma: those of the curve's modes, and the rest. An empty group is left out."""
    pulls: dict[str, list[float]] = {CURVE: [], PRIORS: []}
    for (name, prior), value in zip(record.model().priors.items(), point, strict=True):
        meaning = record.meaning(name)
        if is_gaussian(prior) and (meaning.is_mode or not _ignores_prior(record)):
            pulls[CURVE if meaning.role is Role.CURVE_MODE else PRIORS].append((value - prior.mean()) / prior.std())
    return {name: group for name, group in pulls.items() if group}


def _best_row(posterior: Posterior) -> pd.Series:
    return posterior.table.iloc[int(posterior.table["minuslogpost"].argmin())]


def _ignores_prior(record: Record) -> bool:
    return bool(record.sampler[1].get("ignore_prior"))


def _chance(misfit: Misfit | None) -> float | None:
    return float(special.chdtrc(misfit.terms, max(misfit.chi2, 0))) if misfit and misfit.terms > 0 else None
