"""The Result in which every run ends, and `ll.load_run`."""

import math
import weakref
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ladder_likelihoods.adapter.internals import silence
from ladder_likelihoods.emulator.verdict import Verdict
from ladder_likelihoods.errors import InputError, unknown
from ladder_likelihoods.files import PathLike, file_checksum
from ladder_likelihoods.inference.evaluation import AcrossCores
from ladder_likelihoods.inference.posterior import solve
from ladder_likelihoods.results import problems as checks
from ladder_likelihoods.results import result_file
from ladder_likelihoods.results.chains import Chains
from ladder_likelihoods.results.edges import Edge, pressed_edges
from ladder_likelihoods.results.expansion import Expansion
from ladder_likelihoods.results.fit import BEST_FIT, BEST_SAMPLE, POINT, UNVERIFIED, Fit, Term, fit_of
from ladder_likelihoods.results.histories import expansion_of
from ladder_likelihoods.results.limits import Limit, Limits, limit_of
from ladder_likelihoods.results.notes import Agreement, bin_agreement, notes_on
from ladder_likelihoods.results.posterior import Posterior
from ladder_likelihoods.results.problems import FEWEST_SAMPLES, Problem
from ladder_likelihoods.results.profile import Profile, profile_of
from ladder_likelihoods.results.rates import with_rates
from ladder_likelihoods.results.record import Record
from ladder_likelihoods.results.root import Root, find_root
from ladder_likelihoods.text_tables import TextTable, with_error

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A summary may spend this long on the best fit, or this share of the time that the sampling took.
_SECONDS, _SHARE = 10.0, 0.04
_EVIDENCE, _EVIDENCE_SAMPLES = ("log_evidence", "log_evidence_error"), 1000


class Result:
    """The outcome of a run, from `ll.run` or `ll.load_run`. Printed, it is the summary that `ladder run` gives.

    Each part is computed when it is first asked for. The Hubble constant is `H0`, whichever anchor the run has. If
    the cosmology and the curve each have their own, the curve's is `H0_ladder`.

    Attributes:
        name: The run's name.
        root: The prefix of its files, or None if it wrote none.
        evaluations: How many times the sampler computed the posterior, or None if that was not recorded.
    """

    def __init__(self, name: str, record: Record, chains: Chains, root: Root | None, seconds: float = 0.0):
        self.name, self.record, self.chains, self.files = name, record, chains, root
        self.root = None if root is None else Path(str(root))
        self.evaluations = chains.evaluations
        self._seconds = max(_SECONDS, _SHARE * seconds)
        self._limits: dict[str, Limit] = {}
        weakref.finalize(self, record.close)

    def __repr__(self) -> str:
        return "\n\n".join(filter(None, [self.summary(), self.verdict()]))

    @cached_property
    def samples(self) -> Any:
        """GetDist's `MCSamples`, without burn-in, and cooled if the run had a temperature."""
        self._require_samples(1)
        return self.posterior.getdist({name: name for name in self.posterior.varied}, self.name)

    def limits(self, params: Sequence[str] | None = None) -> Limits:
        """The mean, sigma and 68% and 95% intervals of each parameter, one-sided where its posterior is cut.

        Args:
            params: The parameters to list. The default is all but the modes and Cobaya's bookkeeping.

        Returns:
            A table: `limits["rdrag"].mean`, `print(limits)`, `limits.to_latex(path)`, `limits.to_csv(path)` or
            `limits.to_frame()`. Each form of it carries the run's problems.
        """
        self._require_samples(FEWEST_SAMPLES)
        posterior, columns = self.posterior, self.columns(params)
        spread = self.chains.state.get("Rminus1_last")
        burn_in = f" after {self.chains.burn_in:.0%} burn-in" if self.chains.burn_in else ""
        worth = f", worth {posterior.effective_samples:.0f} independent ones"
        return Limits(
            title=f"{self.name}: {len(posterior.weights)} samples{burn_in}{worth}",
            rows={name: self._limit(column) for name, column in columns.items()},
            labels={name: posterior.quantity(column).latex for name, column in columns.items()},
            problems=self.problems,
            footnote="" if spread is None or math.isinf(spread) else f"R-1 = {spread:.4f}",
            notes=self.notes,
        )

    @property
    def problems(self) -> list[str]:
        """A sentence for each reason not to quote the run as it stands. It is empty if there is none."""
        return [problem.sentence for problem in self._problems]

    @property
    def notes(self) -> list[str]:
        """A sentence for each thing to state beside the limits: the lenses' mass sheet, or `bin_agreement`."""
        return list(notes_on(self.posterior, self.has_limits))

    @property
    def bin_agreement(self) -> Agreement | None:
        """With BAO's option `per_bin`, the `chi2`, `dof` and `p` of one r_d for all the bins. Otherwise None."""
        self._require_samples(FEWEST_SAMPLES)
        return bin_agreement(self.posterior)

    @property
    def best_fit(self) -> dict[str, float]:
        """The parameters at the peak of the posterior, and its total `chi2`.

        That is -2 ln L of every likelihood, plus the squared pulls of the Gaussian priors. Those of the curve's modes
        are what the fit costs the supernovae. With a Boltzmann code, the first use may take many minutes.

        Raises:
            InputError: The run's model cannot be built again, so only its best sample is known.
        """
        if self.fit.at == BEST_SAMPLE:
            self.fit = fit_of(self.posterior, BEST_SAMPLE, math.inf)
            vars(self).pop("_problems", None)
        if self.fit.at == BEST_SAMPLE:
            raise InputError(f"The best fit of {self.name} cannot be found from its model: {self.fit.fault}")
        return self.fit.point | {"chi2": self.fit.chi2}

    @property
    def log_evidence(self) -> float:
        """ln Z: the logarithm of the likelihood's mean over the prior, with any external priors normalised.

        Most likelihoods leave out a constant, so compare only runs on the same data. For a run by another sampler
        than Adaptive, the first use runs Adaptive. It is NaN if that did not converge.
        """
        return self._evidence["log_evidence"]

    @property
    def log_evidence_error(self) -> float:
        """The standard error of `log_evidence`."""
        return self._evidence["log_evidence_error"]

    @property
    def theory_calls(self) -> int | None:
        """How many times Adaptive computed the run's slowest theory, its test included. None for another sampler."""
        return self.chains.findings.get("theory_calls", self.chains.findings.get("evaluations"))

    @property
    def emulator_test(self) -> Verdict | None:
        """If Adaptive emulated the theory: the `rms` error of chi-squared, and the `shifts` of the means in sigma."""
        test = self.chains.findings.get("test")
        return Verdict(**test) if test else None

    def profile(self, name: str, values: ArrayLike | None = None) -> Profile:
        """The profile likelihood of a sampled or derived parameter. Gaussian priors count as data, as in `best_fit`.

        Args:
            name: The parameter.
            values: Where to hold it. The default is 15 values within 3.5 sigma of the best fit, and inside its prior.

        Returns:
            The profile: its `values` and `delta_chi2`, and `interval(sigmas)`, where chi-squared rises by sigmas^2.
        """
        self._require_samples(FEWEST_SAMPLES)
        column, best = self.columns([name])[name], self.best_fit
        if column not in self.record.params:  # H0, which stands for another
            if "H0_ladder" not in self.record.params or self.record.cosmologies:
                raise InputError(f"{name} is not among the run's parameters. Ask for the profile of h.")
            column = "H0_ladder"
        return profile_of(self.posterior, name, column, best, values, self.problems)

    def expansion(self, z: ArrayLike | None = None, source: str | None = None) -> Expansion:
        """H(z) in km/s/Mpc, the deceleration q(z) and the diagnostic Om(z), with 68% and 95% bands.

        Args:
            z: The redshifts. The default is 100 across the curve's range, or from 0 to 2.5 for a cosmology.
            source: 'ladder' for the curve, or 'cosmology'. The default is the curve, if the run has one.

        Returns:
            The bands: `bands["H"].median`, `print(bands)`, `bands.to_csv(path)` or `bands.to_frame()`.
            `bands.figure(*others, labels=...)` draws them, with those of any other runs.
        """
        self._require_samples(FEWEST_SAMPLES)
        return with_rates(expansion_of(self.posterior, z, source, self.name, self.marks), self.posterior)

    def triangle(
        self, *others: "Result", params: Sequence[str] | None = None, labels: Sequence[str] | None = None
    ) -> "Figure":
        """The triangle plot of this run and any `others`, with their problems marked.

        Args:
            others: More results, to draw on top. A run's colour is set by its place in this order.
            params: The parameters to show. The default is the first 8, led in a cosmology by H0, omegam and rdrag.
            labels: The name of each run in the legend, as plain text.
        """
        from ladder_likelihoods.results.figures import triangle_of

        return triangle_of([self, *others], params, labels)

    def figures(self, label: str | None = None) -> dict[str, "Figure"]:
        """What `ladder run` draws, by name: 'triangle', and the figures of any bursts on a curve or of w(z).

        Args:
            label: The run's name in them, as plain text.
        """
        from ladder_likelihoods.results.figures import figures_of

        self._require_samples(FEWEST_SAMPLES)
        return figures_of(self, label)

    def summary(self, params: Sequence[str] | None = None) -> str:
        """The limits, or the one point of a minimum, and chi-squared for each likelihood. `verdict` has the rest."""
        if self.chains.single_point:
            first = self._point_table()
        else:
            first = self.limits(params).table() if self.has_limits else f"{self.name}: too few samples for limits."
        known = self.chains.findings and math.isfinite(self.log_evidence)
        evidence = f"\nln Z = {with_error(self.log_evidence, self.log_evidence_error)}" if known else ""
        test = self.emulator_test
        emulated = f"\nThe theory was emulated, from {self.theory_calls} calls. {test}" if test else ""
        notes = "".join(f"\n\nNote: {note}" for note in self.notes)
        return f"{first}\n\n{self.fit.table()}{evidence}{emulated}{notes}"

    def verdict(self) -> str:
        """The problems as they are printed, or nothing."""
        return "\n".join(f"PROBLEM in {self.name}: {problem}" for problem in self.problems)

    @cached_property
    def posterior(self) -> Posterior:
        return Posterior(self.chains, self.record)

    @cached_property
    def fit(self) -> Fit:
        """The best fit; or the best sample, if the model is too slow for a summary to wait for."""
        at = BEST_SAMPLE
        if self.chains.sampler == "evaluate":
            at = POINT
        elif self.chains.sampler == "minimize" and "converged" in self.chains.state:
            at = BEST_FIT if self.chains.state["converged"] else UNVERIFIED
        return fit_of(
            self.posterior, at, self._seconds, self.chains.state.get("loose", ()), self.chains.findings.get("best_fit")
        )

    @property
    def has_limits(self) -> bool:
        return not self.chains.single_point and len(self.posterior.weights) >= FEWEST_SAMPLES

    @property
    def marks(self) -> list[str]:
        """The problems in a few words each."""
        return [problem.mark for problem in self._problems]

    def columns(self, params: Sequence[str] | None) -> dict[str, str]:
        """The column of each of these parameters, or of each that is shown by default."""
        columns = {}
        for name in [params] if isinstance(params, str) else self.posterior.shown if params is None else params:
            if (column := self.posterior.column(name)) is None:
                raise unknown("parameter", name, [*self.posterior.shown, *self.posterior.varied])
            columns[name] = column
        return columns

    def write_summary(self) -> None:
        """ROOT.result.json, for the run that has just claimed that root."""
        assert self.files is not None
        limits = {name: limit._asdict() for name, limit in self.limits().items()} if self.has_limits else {}
        content = {
            "name": self.name,
            "problems": self.problems,
            "limits": limits,
            "fit": asdict(self.fit) | {"chi2": self.fit.chi2, "terms": [term._asdict() for term in self.fit.terms]},
            **(self._evidence if self.chains.findings else dict.fromkeys(_EVIDENCE)),
            "evaluations": self.evaluations,
            "theory_calls": self.theory_calls,
            "emulator_test": self.chains.findings.get("test"),
            "checksum": _checksum(self.files, self.chains),
        }
        result_file.write(self.summary_file, content)

    @property
    def summary_file(self) -> Path:
        assert self.files is not None
        return result_file.path_of(self.files, self.chains.sampler == "minimize")

    @cached_property
    def _evidence(self) -> dict[str, float]:
        findings = self.chains.findings
        if not findings:
            with silence(), AcrossCores(model := self.record.model()) as evaluate:
                findings = solve(model, evaluate, _EVIDENCE_SAMPLES, np.random.default_rng(0)).findings
        return {name: math.nan if findings["failure"] else findings[name] for name in _EVIDENCE}

    @cached_property
    def _edges(self) -> list[Edge]:
        return pressed_edges(self.posterior)

    @cached_property
    def _problems(self) -> list[Problem]:
        posterior = self.posterior
        found = [] if self.chains.single_point else list(checks.convergence_problems(self.chains, posterior))
        found += checks.fit_problems(self.fit, converged=not found)
        if self.has_limits:
            limits = {name: self._limit(name) for name in posterior.shown}
            found += checks.edge_problems(posterior, self._edges, limits)
        elif self.chains.sampler == "minimize":
            found += checks.point_problems(posterior, self.fit)
        return [*found, *checks.model_problems(self.record)]

    def _limit(self, column: str) -> Limit:
        if column not in self._limits:
            self._limits[column] = limit_of(self.posterior, column, self._edges)
        return self._limits[column]

    def _point_table(self) -> str:
        names = [name for name in self.posterior.parameters if math.isfinite(self.fit.point.get(name, math.nan))]
        rows = [[name, f"{self.fit.point[name]:.6g}", self.posterior.quantity(name).unit] for name in names]
        return TextTable(f"{self.name}: {self.fit.at}", ["parameter", "value", "unit"], rows).text()

    def _require_samples(self, fewest: int) -> None:
        if self.chains.single_point:
            raise InputError(
                f"{self.name} was run with {self.chains.sampler}, so it has no samples. Run it with adaptive."
            )
        if (rows := len(self.posterior.weights)) < fewest:
            raise InputError(f"{self.name} has {rows} samples, too few for limits. Continue it with --resume.")


def load_run(chain: PathLike, burn_in: float | None = None) -> Result:
    """Open a run that `ll.run`, `ladder run`, `cobaya-run` or Cobaya's `post` wrote. No file is changed.

    The run's model is built again to judge its fit, which runs the functions in its input, as Cobaya would.

    Args:
        chain: The run's folder, its root, or one of its files.
        burn_in: The share of each chain to drop. The default is 30% for mcmc, less what `post` has skipped.

    Returns:
        The `Result`.

    Raises:
        InputError: There is no run there, or several, or its files are damaged.
    """
    if burn_in is not None and not 0 <= burn_in < 1:
        raise InputError(f"The burn-in is a share of the chain, from 0 to below 1, not {burn_in}.")
    root = find_root(chain)
    minimum = not root.has_chains or any(
        word in Path(chain).name[len(root.prefix) :] for word in (".minim", ".bestfit")
    )
    try:
        record = Record.at(root, minimum and root.has_minimum)
        chains = Chains.at(root, record)
        chains = chains if burn_in is None else replace(chains, burn_in=burn_in)
        result = Result(root.name, record, chains, root)
        if missing := set(record.sampled) - set(result.posterior.table):
            raise ValueError(f"they lack {', '.join(missing)}")
    except Exception as error:  # a damaged file can be met in many ways
        raise InputError(f"Cannot read the chains at {root} ({error}). They are damaged, or too short.") from None
    saved = result_file.read(result.summary_file)
    if saved.get("checksum") == _checksum(root, chains):
        result.evaluations = saved["evaluations"]
        result.fit = _saved_fit(saved["fit"])
    return result


def _checksum(root: Root, chains: Chains) -> str:
    return file_checksum(*(root.minima() if chains.sampler == "minimize" else root.chains()))


def _saved_fit(saved: dict[str, Any]) -> Fit:
    point = {name: math.nan if value is None else value for name, value in saved["point"].items()}
    return Fit(
        saved["at"], point, [Term(**term) for term in saved["terms"]], saved["p"], saved["fault"], saved["loose"]
    )
