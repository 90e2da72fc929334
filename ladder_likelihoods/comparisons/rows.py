"""What a table of runs says of one run: its limits and problems, and how it stands against another."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from scipy import special

from ladder_likelihoods.adapter.inputs import is_gaussian
from ladder_likelihoods.comparisons.sharing import have_same_data
from ladder_likelihoods.comparisons.tension import Tension, tension_between
from ladder_likelihoods.errors import Problem
from ladder_likelihoods.results.citations import citations_of
from ladder_likelihoods.results.fit import At
from ladder_likelihoods.results.limits import Limit
from ladder_likelihoods.results.result import Result

# Where the user names no parameters, those that papers quote come first.
_USUAL = ("H0", "rdrag", "omegam", "w", "wa", "omk", "mnu", "nnu")
_SLACK = 0.05  # in chi-squared, by which a search may miss a best fit


class Preference(NamedTuple):
    """Of one model over another on the same data. Each figure is NaN where it is not known.

    `delta_chi2` is negative, and `ln_B` positive, in its favour. `sigma` is the significance of `delta_chi2` by Wilks's
    theorem, if one model is the other with some parameters fixed.
    """

    delta_chi2: float
    sigma: float
    ln_B: float
    ln_B_error: float


@dataclass(frozen=True)
class Row:
    """One run. `labels` has its entry on each axis of a grid. A cell that could not run has only those and `refused`.

    `tension` or `preference` is against the run that is labelled `against`.
    """

    labels: tuple[str, ...]
    refused: str = ""
    limits: dict[str, Limit] = field(default_factory=dict)
    latex: dict[str, str] = field(default_factory=dict)
    sampled: tuple[str, ...] = ()
    chi2: float = math.nan
    log_evidence: float = math.nan
    problems: tuple[Problem, ...] = ()
    notes: tuple[str, ...] = ()
    citations: dict[str, str] = field(default_factory=dict)
    root: str = ""
    against: str = ""
    tension: Tension | None = None
    preference: Preference | None = None

    @property
    def label(self) -> str:
        return ", ".join(filter(None, self.labels))


def row_of(result: Result, labels: tuple[str, ...]) -> Row:
    """Parameters go by CAMB's names, so that a run with CLASS shares their columns."""
    standard = result.record.names.standard
    limits = result.limits() if result.has_limits else None
    return Row(
        labels,
        limits={standard(name): limit for name, limit in (limits or {}).items()},
        latex={standard(name): label for name, label in (limits.labels if limits else {}).items()},
        sampled=tuple(map(standard, result.record.sampled)),
        chi2=_least_chi2(result),
        log_evidence=result.log_evidence if result.chains.findings else math.nan,
        problems=tuple(result.problems),
        notes=tuple(result.notes),
        citations=citations_of(result.record),
        root=str(result.root or ""),
    )


def default_parameters(rows: Sequence[Row]) -> list[str]:
    """The usual ones of cosmology; or, if the runs have none, those that they sample."""
    varied = dict.fromkeys(name for row in rows for name in row.limits)
    usual = [name for name in _USUAL if name in varied]
    return usual or [name for name in varied if any(name in row.sampled for row in rows)][:4]


def on_same_data(one: Result, other: Result) -> bool:
    """Whether two runs differ only in their models. That cannot be told of a run whose model has a fault."""
    return not (one.fault or other.fault) and have_same_data(one.posterior, other.posterior)


def set_against(row: Row, result: Result, reference: Result, label: str, parameters: Sequence[str]) -> Row:
    """With the preference between the models if the data are the same, or else with the tension.

    That is in the first of the `parameters` which both runs measure.
    """
    if on_same_data(result, reference):
        row = replace(row, preference=_preference(result, reference))
    elif name := next((name for name in parameters if _measures(result, name) and _measures(reference, name)), None):
        row = replace(row, tension=tension_between(result.posterior, reference.posterior, name))
    else:
        return row
    sentence = f"It is compared with {label}, which has a problem."
    inherited = [Problem("reference_has_problem", sentence)] if reference.problems else []
    return replace(row, against=label, problems=(*row.problems, *inherited))


def _measures(result: Result, name: str) -> bool:
    """Whether it has a mean and an error."""
    if not (result.has_limits and result.posterior.column(name)) or result.fault:
        return False
    return math.isfinite(result.limits([name])[name].sigma)


def _least_chi2(result: Result) -> float:
    return result.fit.chi2 if result.fit.at is At.BEST_FIT else math.nan


def _preference(result: Result, reference: Result) -> Preference:
    pair = result, reference
    delta_chi2, sigma, ln_B, error = _least_chi2(result) - _least_chi2(reference), math.nan, math.nan, math.nan
    ours, theirs = (_free_parameters(each) for each in pair)
    extra = {name: flat for name, flat in (ours | theirs).items() if name not in ours or name not in theirs}
    gain = -delta_chi2 if len(ours) > len(theirs) else delta_chi2
    if extra and len(extra) == abs(len(ours) - len(theirs)) and all(extra.values()) and gain > -_SLACK:
        sigma = abs(float(special.ndtri(special.chdtrc(len(extra), max(gain, 0)) / 2)))
    # For a chain of another sampler, the evidence is a new run.
    if all(each.chains.findings or (each.has_limits and not each.record.model().is_slow) for each in pair):
        ln_B = result.log_evidence - reference.log_evidence
        error = math.hypot(result.log_evidence_error, reference.log_evidence_error)
    return Preference(delta_chi2, sigma, ln_B, error)


def _free_parameters(result: Result) -> dict[str, bool]:
    """Each sampled parameter, and whether it is free of a Gaussian prior, whose pull counts in chi-squared."""
    record = result.record
    return {record.names.standard(name): not is_gaussian(prior) for name, prior in record.model().priors.items()}
