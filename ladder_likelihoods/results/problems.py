"""What stands between a run's numbers and a paper."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ladder_likelihoods.results.chains import Chains
from ladder_likelihoods.results.edges import Edge, is_natural_floor
from ladder_likelihoods.results.fit import BEST_SAMPLE, UNVERIFIED, Fit
from ladder_likelihoods.results.limits import PRIOR, UNCONSTRAINED, Limit
from ladder_likelihoods.results.posterior import Posterior, support_of
from ladder_likelihoods.results.record import Record
from ladder_likelihoods.sampling.adaptive import STOPPED

FEWEST_SAMPLES = 30
_FEWEST_EFFECTIVE = 100  # which give an error to 7%
_LARGEST_R_MINUS_1 = 0.1
_BAD_FIT = 1e-3
# A Gaussian prior on any other parameter is a measurement, such as the anchor, and may well be all that is known.
_EXTENSIONS = re.compile(r"w|wa|omk|mnu|m_ncdm|nnu|ddr_epsilon|Mb_slope|(amati|qso)_\w+")
# What only the distances of a cosmology can measure. Curvature is not here, since the curve shares it.
_LATE_TIME = re.compile(r"w|wa|w_mode_0|mnu|m_ncdm")
_CONTINUE = "Continue it with --resume, with a larger max_samples if the run sets one."


class Problem(NamedTuple):
    mark: str  # a few words, for a figure
    sentence: str


def convergence_problems(chains: Chains, posterior: Posterior) -> Iterator[Problem]:
    converged, spread = chains.state.get("converged"), chains.state.get("Rminus1_last")
    judged = f" (R-1 = {spread:.3g})" if spread is not None and math.isfinite(spread) else ""
    advice = "Continue the chain that `post` was given, and run `post` again." if chains.reweighted else _CONTINUE
    rows = len(posterior.weights)
    if chains.findings.get("emulator_failed"):
        yield Problem(
            "NOT CONVERGED",
            f"NOT CONVERGED: {chains.findings['failure']}. Raise the theory's accuracy settings, or sample the real "
            "theory with Adaptive's `emulate: false` or with --sampler mcmc.",
        )
    elif not converged and (failure := chains.findings.get("failure", STOPPED)) != STOPPED:
        yield Problem(
            "NOT CONVERGED",
            f"NOT CONVERGED: Adaptive could not manage this posterior, since {failure}. Run it with --sampler mcmc, as "
            "several chains under MPI, or in parameters that make the posterior simpler.",
        )
    elif rows < FEWEST_SAMPLES:
        yield Problem("NOT CONVERGED", f"NOT CONVERGED: {rows} samples are too few for limits. {advice}")
    elif converged is None:
        cause = (
            "the chain that `post` was given is not beside it, as it was"
            if chains.reweighted
            else "it has no checkpoint"
        )
        yield Problem(
            "NOT KNOWN TO HAVE CONVERGED",
            f"NOT CONVERGED, as far as is known: {cause}. Restore those files, or run it again.",
        )
    elif not converged:
        yield Problem("NOT CONVERGED", f"NOT CONVERGED: the sampler stopped before it met its test{judged}. {advice}")
    elif judged and spread and spread > _LARGEST_R_MINUS_1:
        yield Problem(
            "NOT CONVERGED",
            f"NOT CONVERGED: the sampler's test was too loose{judged}. Set Rminus1_stop to 0.02 or less. {advice}",
        )
    elif (effective := posterior.effective_samples) < _FEWEST_EFFECTIVE:
        advice = "Lower Rminus1_stop or raise effective_samples, and continue with --resume."
        if chains.reweighted or chains.temperature != 1:
            advice = "Sample this posterior itself, with no `post` and no `temperature`."
        yield Problem(
            "NOT CONVERGED",
            f"NOT CONVERGED: the samples are worth only {effective:.0f} independent ones, and limits need "
            f"{_FEWEST_EFFECTIVE}. {advice}",
        )


def fit_problems(fit: Fit, converged: bool) -> Iterator[Problem]:
    if "twice" in fit.fault:
        yield Problem("data counted twice", fit.fault)
    elif fit.fault:
        yield Problem("fit not checked", f"The run's fit and data could not be checked against its model: {fit.fault}")
    if fit.at == UNVERIFIED:
        yield Problem(
            "best fit not verified",
            "The best fit could not be shown to be a minimum, so chi2 may be too large. Start nearer to it with `ref`, "
            "or raise max_evals.",
        )
    if fit.at == BEST_SAMPLE and not converged:
        return
    bad = [term for term in fit.terms if term.p is not None and term.p < _BAD_FIT]
    parts = [f"chi2 = {term.chi2:.1f} for {term.name} (count {term.count}, p = {term.p:.1g})" for term in bad]
    if not bad and fit.p is not None and fit.p < _BAD_FIT:
        parts = [f"chi2 = {fit.chi2:.1f} in all (p = {fit.p:.1g})"]
    if parts:
        yield Problem(
            "bad fit",
            f"A bad fit: at {fit.at}, {' and '.join(parts)}. The data disagree with the model or with each other, so "
            "the errors do not hold. Check the data and the priors, or free the model.",
        )


def edge_problems(posterior: Posterior, edges: Sequence[Edge], limits: dict[str, Limit]) -> Iterator[Problem]:
    record = posterior.record
    hyperparameters = {"w", "w_kappa", "w_rho"} if "w_kappa" in record.params else set()
    passed_over = record.nuisance | hyperparameters
    for name, limit in limits.items():
        is_extension = _EXTENSIONS.fullmatch(record.names.standard(name))
        if name in record.sampled and name not in passed_over:
            bounded = all(map(math.isfinite, support_of(record.params[name])))
            if limit.note == UNCONSTRAINED or (limit.note == PRIOR and (is_extension or bounded)):
                passed_over.add(name)
                yield Problem(
                    f"{name} unconstrained",
                    f"The data do not constrain {name} within its prior, so the prior sets its limits and may set "
                    "those of others. Widen the prior, add data that measure it, or fix it.",
                )
    found = (_edge_problem(edge) for edge in edges if edge.origin != "natural" and edge.parameter not in passed_over)
    yield from dict.fromkeys(found)


def _edge_problem(edge: Edge) -> Problem:
    name, where = edge.parameter, f"{'lower' if edge.side < 0 else 'upper'} edge"
    start, end = f"The posterior of {name} presses on the {where} of", f"at {edge.position:.6g}, which cuts its limits."
    if edge.origin == "prior":
        return Problem(f"{name} at its prior's edge", f"{start} its prior, {end} Widen the prior.")
    if edge.origin == "emulator":
        advice = "Use CAMB or CLASS, or build a wider emulator with `ladder emulate`."
        return Problem(f"{name} at the emulator's edge", f"{start} the emulator's range, {end} {advice}")
    if edge.origin == "Background":
        return Problem(f"{name} at Background's edge", f"{start} Background's range, {end} Use CAMB or CLASS.")
    return Problem(
        f"at the edge of the prior {edge.origin}",
        f"The posterior presses on the edge of the prior {edge.origin}, which cuts its limits. Loosen that prior, or "
        "state it with the result.",
    )


def point_problems(posterior: Posterior, fit: Fit) -> Iterator[Problem]:
    """A minimum that lies on the edge of a prior, or that could lie anywhere in one."""
    record = posterior.record
    for name in (name for name in record.sampled if name not in {*record.nuisance, "w_kappa", "w_rho"}):
        if name in fit.loose:
            yield Problem(
                f"{name} unconstrained",
                f"The data do not constrain {name}, so its best value is arbitrary, as may be those of others. "
                "Add data that measure it, or fix it.",
            )
            continue
        low, high = support_of(record.params[name])
        for side, position in ((-1, low), (1, high)):
            on_edge = math.isfinite(high - low) and abs(fit.point[name] - position) < 1e-4 * (high - low)
            if on_edge and not (side < 0 and is_natural_floor(posterior, name, position, 0.1 * (high - low))):
                yield Problem(
                    f"{name} at its prior's edge",
                    f"The best fit of {name} lies on the edge of its prior, at {position:.6g}. Widen the prior.",
                )


def model_problems(record: Record) -> Iterator[Problem]:
    """Those that the input shows by itself."""
    curve = record.options("LadderDistances")
    if curve is None:
        return
    if curve.get("modes") == 0:
        yield Problem(
            "the curve's error is left out",
            "With `modes: 0` the error of the curve is left out, so the errors are too small. Remove that option.",
        )
    beside = [
        name
        for name in ("BAOCalibration", "Chronometers", "GRBAmati", "Quasars", "TimeDelayLenses", "AbsoluteDistances")
        for options in record.instances(name)
        if options.get("source", "ladder") == "ladder" and not options.get("high_z")
    ]
    inputs = {name for options in record.cosmologies.values() for name in options.get("input_params") or ()}
    varied = [name for name in record.params if name in record.sampled or _is_function(record.params[name])]
    late = [name for name in varied if name in inputs and _LATE_TIME.fullmatch(record.names.standard(name))]
    if beside and late:
        silent = ", ".join(dict.fromkeys("w" if name == "w_mode_0" else name for name in late))
        yield Problem(
            f"the added data cannot touch {silent}".replace(", ", " or "),
            f"The curve's supernovae and {' and '.join(beside)} are not compared with the cosmology's distances, so "
            f"they cannot touch {silent}. To constrain the cosmology, remove LadderDistances and use Supernovae, "
            "with BAO in place of BAOCalibration and `source: cosmology` in the rest.",
        )


def _is_function(entry: dict[str, Any]) -> bool:
    return isinstance(entry.get("value"), str) or callable(entry.get("value"))
