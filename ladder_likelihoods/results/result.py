"""The Result in which every run ends."""

import math
import weakref
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ladder_likelihoods.emulator.verdict import Verdict
from ladder_likelihoods.errors import InputError, Problem, unknown
from ladder_likelihoods.results import problems as checks
from ladder_likelihoods.results import result_file
from ladder_likelihoods.results.chains import Chains
from ladder_likelihoods.results.edges import Edge, pressed_edges
from ladder_likelihoods.results.evidence import new_evidence, normalised
from ladder_likelihoods.results.expansion import Expansion
from ladder_likelihoods.results.fit import At, Fit, fit_at, fit_in_chain, searched_fit
from ladder_likelihoods.results.histories import expansion_of
from ladder_likelihoods.results.limits import Limit, limit_of
from ladder_likelihoods.results.limits_table import Limits
from ladder_likelihoods.results.notes import Agreement, bin_agreement, notes_on
from ladder_likelihoods.results.peaks import best_sample
from ladder_likelihoods.results.posterior import FEWEST_SAMPLES, Posterior
from ladder_likelihoods.results.profile import Profile, profile_of
from ladder_likelihoods.results.record import Record
from ladder_likelihoods.results.result_file import SavedSummary
from ladder_likelihoods.run_files import Root
from ladder_likelihoods.text_tables import TextTable, with_error

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Result:
    """The outcome of a run, from `ll.run` or `ll.load_run`. Printed, it is the summary that `ladder run` gives.

    Each part is computed when it is first asked for. The Hubble constant is `H0`, whichever anchor the run has. If
    the cosmology and the curve each have their own, the curve's is `H0_ladder`.

    Attributes:
        name: The run's name.
        root: The prefix of its files, or None if it wrote none.
        evaluations: How many times the sampler computed the posterior, or None if that was not recorded.
    """

    def __init__(
        self,
        name: str,
        record: Record,
        chains: Chains,
        root: Root | None,
        saved: SavedSummary | None = None,
        is_reproduced: bool = False,
    ):
        """`is_reproduced` says that the record's model has just made these chains, or been tested against them."""
        self.name, self.record, self.chains, self.files = name, record, chains, root
        self.root = None if root is None else Path(str(root))
        self.evaluations = saved.evaluations if saved else chains.evaluations
        self._saved, self._is_reproduced = saved, is_reproduced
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
        self.require_limits()
        posterior, columns = self.posterior, self.columns(params)
        r_minus_1 = self.chains.convergence.r_minus_1
        burn_in = f" after {self.chains.burn_in:.0%} burn-in" if self.chains.burn_in else ""
        worth = f", worth {posterior.effective_samples:.0f} independent ones"
        return Limits(
            title=f"{self.name}: {len(posterior.weights)} samples{burn_in}{worth}",
            rows={name: self._limit(column) for name, column in columns.items()},
            labels={name: posterior.meaning(column).latex for name, column in columns.items()},
            problems=self.problems,
            footnote="" if r_minus_1 is None else f"R-1 = {r_minus_1:.4f}",
            notes=self.notes,
        )

    @property
    def problems(self) -> list[Problem]:
        """A sentence, with a short `code`, for each reason not to quote the run. It is empty if there is none."""
        return list(self._problems)

    @property
    def notes(self) -> list[str]:
        """A sentence for each thing to state beside the limits: the lenses' mass sheet, or `bin_agreement`."""
        limits = {name: self._limit(name) for name in self.posterior.shown} if self.has_limits else {}
        unchecked = [str(self.fault)] if self.lacks_model and self.record.is_foreign else []
        return [*notes_on(self.posterior, limits, self.emulator_test), *unchecked]

    @property
    def bin_agreement(self) -> Agreement | None:
        """With BAO's option `per_bin`, the `chi2`, `dof` and `p` of one r_d for all the bins. Otherwise None."""
        self.require_limits()
        return bin_agreement(self.posterior)

    @property
    def best_fit(self) -> dict[str, float]:
        """The parameters at the peak of the posterior, and its total `chi2`.

        That is -2 ln L of every likelihood, plus the squared pulls of the Gaussian priors. Those of the curve's modes
        are what the fit costs the supernovae. With a Boltzmann code, the first use may take many minutes.

        Raises:
            InputError: The run's model cannot be built again, or has changed, so only its best sample is known.
        """
        if self.fit.at is At.BEST_SAMPLE:
            self._require_model("The best fit")
            self.fit = searched_fit(self.posterior)
            vars(self).pop("_problems", None)
        return self.fit.point | {"chi2": self.fit.chi2}

    @property
    def log_evidence(self) -> float:
        """ln Z: the logarithm of the likelihood's mean over the prior, with any external priors normalised.

        Most likelihoods leave out a constant, so compare only runs on the same data. For a Markov chain of another
        sampler, the first use runs Adaptive, and says so. It is NaN if that did not converge.
        """
        return self._evidence[0]

    @property
    def log_evidence_error(self) -> float:
        """The standard error of `log_evidence`."""
        return self._evidence[1]

    @property
    def theory_calls(self) -> int | None:
        """How many times Adaptive computed the run's slowest theory, its test included. None for another sampler."""
        findings = self.chains.findings
        return (findings.theory_calls or findings.evaluations) if findings else None

    @property
    def emulator_test(self) -> Verdict | None:
        """If Adaptive emulated the theory: the `rms` error of chi-squared, and the `shifts` of the means in sigma."""
        return self.chains.findings.test if self.chains.findings else None

    def profile(self, name: str, values: ArrayLike | None = None) -> Profile:
        """The profile likelihood of a sampled or derived parameter. Gaussian priors count as data, as in `best_fit`.

        Args:
            name: The parameter.
            values: Where to hold it. The default is 15 values within 3.5 sigma of the best fit, and inside its prior.

        Returns:
            The profile: its `values` and `delta_chi2`, and `interval(sigmas)`, where chi-squared rises by sigmas^2.
        """
        self.require_limits()
        self._require_model("A profile")
        column, best = self.columns([name])[name], self.best_fit
        if column not in self.record.params:  # H0, which stands for another
            if "H0_ladder" not in self.record.params or self.record.cosmologies:
                raise InputError(f"{name} is not among the run's parameters. Ask for the profile of h.")
            column = "H0_ladder"
        return profile_of(self.posterior, name, column, best, values, self.problems)

    def expansion(
        self, z: ArrayLike | None = None, source: str | None = None, omegam: tuple[float, float] | None = None
    ) -> Expansion:
        """H(z), distances, the deceleration, the dark energy's w(z) and more, with 68% and 95% bands.

        Args:
            z: The redshifts. The default is 100 across the curve's range, or from 0 to 2.5 for a cosmology.
            source: 'ladder' for the curve, or 'cosmology'. The default is the curve, if the run has one.
            omegam: The matter density and its error, for w and f_de where the run does not measure it.

        Returns:
            The bands: `bands["H"].median`, `print(bands)`, `bands.to_csv(path)` or `bands.to_frame()`.
            `bands.figure(*others, labels=...)` draws them, with those of any other runs.
            `bands.draws(name)` gives the draws behind one.
        """
        self.require_limits()
        return expansion_of(self.posterior, z, source, omegam, self.name, self.marks)

    def triangle(
        self,
        *others: "Result",
        params: Sequence[str] | None = None,
        labels: Sequence[str] | None = None,
        marks: bool = True,
    ) -> "Figure":
        """The triangle plot of this run and any `others`: each parameter's posterior, and each pair's contours.

        Args:
            others: More results, to draw on top. A run's colour is set by its place in this order.
            params: The parameters to show. The default is the first 8, led in a cosmology by H0, omegam and rdrag.
            labels: The name of each run in the legend, as plain text.
            marks: Whether to mark the runs' problems. Set it to False for print.
        """
        from ladder_likelihoods.results.figures import triangle_of

        return triangle_of([self, *others], params, labels, marks)

    def contours(
        self, x: str, y: str, *others: "Result", labels: Sequence[str] | None = None, marks: bool = True
    ) -> "Figure":
        """One panel of 68% and 95% contours, one column wide, with any values in LCDM marked.

        Args:
            x: The parameter along the horizontal axis.
            y: That along the vertical axis.
            others: More results, to draw on top. Each must vary both parameters.
            labels: The name of each run in the legend, as plain text.
            marks: Whether to mark the runs' problems. Set it to False for print.
        """
        from ladder_likelihoods.results.figures import contours_of

        return contours_of([self, *others], x, y, labels, marks)

    def figures(self, label: str | None = None, marks: bool = True) -> dict[str, "Figure"]:
        """What `ladder run` draws, by name: 'triangle', and the figures of any bursts on a curve or of w(z).

        Args:
            label: The run's name in them, as plain text.
            marks: Whether to mark the run's problems. Set it to False for print.
        """
        from ladder_likelihoods.results.figures import figures_of

        self.require_limits()
        return figures_of(self, self.name if label is None else label, marks)

    def summary(self, params: Sequence[str] | None = None) -> str:
        """The limits, or the one point of a minimum, and chi-squared for each likelihood. `verdict` has the rest."""
        if self.chains.single_point:
            first = self._point_table()
        else:
            first = self.limits(params).table() if self.has_limits else f"{self.name}: too few samples for limits."
        known = self.chains.has_evidence and math.isfinite(self.log_evidence)
        evidence = f"\nln Z = {with_error(self.log_evidence, self.log_evidence_error)}" if known else ""
        test = self.emulator_test
        emulated = f"\nThe theory was emulated, from {self.theory_calls} calls. {test}" if test else ""
        notes = "".join(f"\n\nNote: {note}" for note in self.notes)
        fit = f"\n\n{self.fit.table()}" if self.fit.terms else ""
        return f"{first}{fit}{evidence}{emulated}{notes}"

    def verdict(self) -> str:
        """The problems as they are printed, or nothing."""
        return "\n".join(f"PROBLEM in {self.name}: {problem}" for problem in self.problems)

    @cached_property
    def posterior(self) -> Posterior:
        return Posterior(self.chains, self.record)

    @cached_property
    def fault(self) -> Problem | None:
        """Why the run's model, as it is today, cannot speak for these samples. None if it can."""
        return checks.model_fault(self.record, self.chains, self._is_reproduced)

    @cached_property
    def fit(self) -> Fit:
        """The best fit; or the best sample, if the model is too slow for a summary to wait for, or has a fault."""
        chains, posterior, findings = self.chains, self.posterior, self.chains.findings
        saved = self._saved.fit if self._saved else None
        if saved and self.lacks_model:
            return saved
        if self.fault:
            return fit_in_chain(posterior, At.POINT if chains.sampler == "evaluate" else At.BEST_SAMPLE)
        if saved and saved.at is not At.BEST_SAMPLE:
            point = np.array([saved.point[name] for name in self.record.sampled])
            return fit_at(self.record, point, saved.at, [name in saved.loose for name in self.record.sampled])
        if chains.sampler == "evaluate":
            return fit_at(self.record, best_sample(posterior), At.POINT)
        if chains.sampler == "minimize" and chains.convergence.converged is not None:
            at = At.BEST_FIT if chains.convergence.converged else At.UNVERIFIED
            return fit_at(self.record, best_sample(posterior), at, chains.convergence.loose)
        if findings and findings.best_fit:
            return fit_at(self.record, np.array([findings.best_fit[name] for name in self.record.sampled]), At.BEST_FIT)
        if chains.was_emulated or self.record.model().is_slow:
            return fit_at(self.record, best_sample(posterior), At.BEST_SAMPLE)
        return searched_fit(posterior)

    @property
    def lacks_model(self) -> bool:
        """Whether its model cannot be built here, as on another machine."""
        return bool(self.fault and self.fault.code == checks.NOT_CHECKED)

    @property
    def has_limits(self) -> bool:
        return self.posterior.has_limits

    def require_limits(self) -> None:
        """Refuse a run that has no samples, or too few."""
        self._require_samples(FEWEST_SAMPLES)

    @property
    def marks(self) -> list[Problem]:
        """The problems in a few words each."""
        return [problem.reworded(problem.mark) for problem in self._problems]

    def as_of_now(self) -> "Result":
        """The same run, with its model built again from today's code and files, if this one's may be older.

        Our own likelihoods have checksums, by which they say for themselves whether their data are the same.
        """
        if not self.record.has_model or self.fault:
            return self
        model = self.record.model()
        if not model.external_priors and all(like.is_ours for like in model.likelihoods):
            return self
        record = Record(self.record.info, self.record.folder)
        again = Result(self.name, record, self.chains, self.files, SavedSummary(self.evaluations, self.fit, None))
        return again if again.fault and not again.lacks_model else self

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
        log_evidence, error = self._evidence if self.chains.findings else (None, None)
        entries = {
            "name": self.name,
            "limits": {name: limit._asdict() for name, limit in self.limits().items()} if self.has_limits else {},
            "log_evidence": log_evidence,
            "log_evidence_error": error,
            "evaluations": self.evaluations,
            "theory_calls": self.theory_calls,
            "emulator_test": self.emulator_test and self.emulator_test.plain(),
        }
        result_file.write_summary(self.files, self.chains.sampler == "minimize", self.problems, self.fit, entries)

    def _require_model(self, wanted: str) -> None:
        if self.fault:
            raise InputError(f"{wanted} of {self.name} cannot be found from its model. {self.fault}")

    @cached_property
    def _evidence(self) -> tuple[float, float]:
        if self.chains.findings:
            return self.chains.findings.evidence
        if found := self.chains.nested_evidence:
            return found if self.fault else normalised(found, self.record.model())
        self._require_model("The evidence")
        return new_evidence(self.record.model(), self.name)

    @cached_property
    def _edges(self) -> list[Edge]:
        return pressed_edges(self.posterior)

    @cached_property
    def _problems(self) -> list[Problem]:
        # Without the components' classes, nothing says which parameters are nuisances, or what to check.
        if self._saved and self._saved.problems is not None and self.lacks_model:
            return self._saved.problems
        posterior = self.posterior
        unconverged = None if self.chains.single_point else checks.convergence_problem(self.chains, posterior)
        # Someone else's chain is not expected to come with its model, and for ours a summary may speak.
        is_excused = self.lacks_model and (self._saved or self.record.is_foreign)
        found = list(filter(None, [unconverged, None if is_excused else self.fault]))
        found += checks.fit_problems(self.fit, converged=not unconverged)
        if self.has_limits:
            found += checks.edge_problems(
                self.record, self._edges, {name: self._limit(name) for name in posterior.shown}
            )
        elif self.chains.sampler == "minimize":
            found += checks.point_problems(posterior, self.fit)
        if not self.fault:
            found += checks.doubted_problems(posterior)
        return [*found, *checks.input_problems(self.record)]

    def _limit(self, column: str) -> Limit:
        if column not in self._limits:
            self._limits[column] = limit_of(self.posterior, column, self._edges)
        return self._limits[column]

    def _point_table(self) -> str:
        names = [name for name in self.posterior.parameters if math.isfinite(self.fit.point.get(name, math.nan))]
        rows = [[name, f"{self.fit.point[name]:.6g}", self.posterior.meaning(name).unit] for name in names]
        return TextTable(f"{self.name}: {self.fit.at}", ["parameter", "value", "unit"], rows).text()

    def _require_samples(self, fewest: int) -> None:
        if self.chains.single_point:
            raise InputError(
                f"{self.name} was run with {self.chains.sampler}, so it has no samples. Run it with adaptive."
            )
        if (rows := len(self.posterior.weights)) < fewest:
            raise InputError(f"{self.name} has {rows} samples, too few for limits. Continue it with --resume.")
