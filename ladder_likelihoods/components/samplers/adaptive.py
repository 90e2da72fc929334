"""The Cobaya sampler around sampling/adaptive.py."""

import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import yaml
from cobaya import mpi
from cobaya.log import LoggedError
from cobaya.sampler import Sampler

from ladder_likelihoods import __version__
from ladder_likelihoods.adapter import internals
from ladder_likelihoods.arrays import Array, whole_number
from ladder_likelihoods.emulator.products import NotEmulable
from ladder_likelihoods.emulator.verdict import Verdict
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import write_text
from ladder_likelihoods.inference.calls import CALLS
from ladder_likelihoods.inference.emulation import solve_emulated
from ladder_likelihoods.inference.evaluation import AcrossCores, AcrossMPI, row_length, serve
from ladder_likelihoods.inference.journal import JOURNAL, Journal
from ladder_likelihoods.inference.posterior import Solution, solve
from ladder_likelihoods.inference.slow_theories import slow_theories

_FEWEST, _MOST = 100, 200_000  # effective samples


class Adaptive(Sampler):
    """Samples, best fit and evidence, by importance sampling from a mixture that local moves test and refine."""

    file_base_name = "adaptive"
    _at_resume_prefer_new: ClassVar = [
        *Sampler._at_resume_prefer_new,
        "effective_samples",
        "max_samples",
        "seed",
        "emulate",
    ]
    effective_samples: int
    max_samples: float
    emulate: bool | str
    entropy: int | None

    def set_instance_defaults(self) -> None:
        super().set_instance_defaults()
        # What a checkpoint holds.
        self.converged, self.entropy, self.mpi_size = False, None, 1
        self.findings: dict[str, Any] = {}

    def initialize(self) -> None:
        try:
            if whole_number(self.effective_samples, "effective_samples", _FEWEST) > _MOST:
                raise InputError(f"effective_samples is limited to {_MOST}. Ask for fewer.")
            if self.max_samples != math.inf:
                whole_number(self.max_samples, "max_samples", 2)
            if not isinstance(self.emulate, bool) and self.emulate != "auto":
                raise InputError(f"emulate must be auto, true or false, not {self.emulate!r}.")
            if not self.model.prior.d():
                raise InputError("No parameter has a prior, so there is nothing to sample. Use the sampler evaluate.")
        except InputError as error:
            raise LoggedError(self.log, "%s", error) from None
        internals.quickened(self.model)
        self.progress = (0.0, "")
        if self.entropy is None:
            self.entropy = int(self.random_state.integers(2**62))
        if mpi.is_main_process() and self.output:
            self._write_checkpoint()

    def run(self) -> None:
        if self.converged and mpi.share(self._file(".1.txt").exists()):
            self.mpi_info("The run has already converged.")
            self.collection = internals.saved_collection(self.model, self.output)
            return
        if not mpi.is_main_process():
            serve(self.model)
        solution = mpi.from_root(self._solve)()
        self.converged, self.findings = not solution.failure, solution.findings
        self.collection = internals.collection_of(self.model, solution.weights, solution.points, solution.rows)
        if mpi.is_main_process():
            self._report(solution)

    def samples(self, combined: bool = False, skip_samples: float = 0, to_getdist: bool = False) -> Any:
        """As Cobaya's SampleCollection or GetDist's MCSamples. Every process has all of them, and none is burn-in."""
        collection = self.collection.skip_samples(skip_samples, inplace=False)
        if not to_getdist:
            return collection
        samples = collection.to_getdist()
        samples.setSampler(self.sampler_type)
        return samples

    def products(self, **options: Any) -> dict[str, Any]:
        """`sample`, `converged`, `failure`, `best_fit`, `log_evidence`, `log_evidence_error` and `evaluations`."""
        return {"sample": self.samples(**options), "converged": self.converged, **self.findings}

    def converge_info_changed(self, old_info: dict[str, Any], new_info: dict[str, Any]) -> bool:
        return bool(new_info["effective_samples"] > old_info["effective_samples"])

    @classmethod
    def output_files_regexps(cls, output: Any, info: Any = None, minimal: bool = False) -> list[tuple[Any, None]]:
        endings = [r"\d{1,3}\.txt", JOURNAL[1:], CALLS[1:], *([] if minimal else ["checkpoint", "progress", "covmat"])]
        start = re.escape(output.prefix) + (r"\." if output.prefix else r"\.?")
        return [(re.compile(f"{start}{ending}$"), None) for ending in endings]

    @classmethod
    def get_version(cls) -> str:
        return __version__

    def _solve(self) -> Solution:
        def report(spent: str, effective: float) -> None:
            self.progress = effective / self.effective_samples, spent

        try:
            with (AcrossMPI if mpi.more_than_one_process() else AcrossCores)(self.model) as shared:
                if solution := self._emulated(shared if isinstance(shared, AcrossMPI) else None, report):
                    return solution
                evaluate: Callable[[Array], Array] = shared
                if self.output:
                    evaluate = Journal(self._file(JOURNAL), shared, self.model.prior.d(), row_length(self.model))
                return solve(
                    self.model,
                    evaluate,
                    self.effective_samples,
                    np.random.default_rng(self.entropy),
                    self.max_samples,
                    lambda evaluations, effective: report(f"{evaluations} evaluations", effective),
                )
        except InputError as error:
            raise LoggedError(self.log, "%s", error) from None

    def _emulated(self, ranks: AcrossMPI | None, report: Callable[[str, float], None]) -> Solution | None:
        """None if the real theories are to be sampled. With `auto`, a run that resumes goes on as it began."""
        path, rng = self._file(CALLS) if self.output else None, np.random.default_rng([self.entropy or 0, 1])
        if not self.emulate or (self.emulate == "auto" and path and self._file(JOURNAL).exists()):
            return None
        try:
            if theories := slow_theories(self.model, self.emulate is True or bool(path and path.exists()), rng):
                self.log.info("Emulating %s.", ", ".join(theories.names))
                return solve_emulated(
                    self.model, theories, self.effective_samples, rng, self.max_samples, report, path, ranks
                )
        except NotEmulable as error:
            if self.emulate is True:
                raise InputError(f"The theory cannot be emulated, since {error}. Set `emulate: false`.") from None
            self.log.warning(
                "The theory cannot be emulated, since %s. Sampling the real one, which takes thousands of calls.", error
            )
        return None

    def _report(self, solution: Solution) -> None:
        found = self.findings
        if self.output:
            names = " ".join(self.model.parameterization.sampled_params())
            rows = (" ".join(f"{value:.10e}" for value in row) for row in solution.covariance)
            write_text(self._file(".covmat"), "\n".join([f"# {names}", *rows, ""]))
            write_text(self._file(".1.txt"), internals.collection_text(self.collection))
            self._write_checkpoint()
            if self.converged:
                self._file(JOURNAL).unlink(missing_ok=True)
        self.log.info("%d samples from %d evaluations.", len(self.collection), found["evaluations"])
        if "test" in found:
            self.log.info(
                "The emulator took %d calls of the theory. %s", found["theory_calls"], Verdict(**found["test"])
            )
        if self.converged:
            self.log.info(
                "The run has converged. ln Z = %.3f +/- %.3f", found["log_evidence"], found["log_evidence_error"]
            )
        else:
            self.log.warning("NOT CONVERGED: %s.", found["failure"])

    def _write_checkpoint(self) -> None:
        state = {name: getattr(self, name) for name in ("converged", "entropy", "findings", "mpi_size")}
        write_text(self._file(".checkpoint"), yaml.safe_dump({"sampler": {self.get_name(): state}}, sort_keys=False))

    def _file(self, ending: str) -> Path:
        """With no prefix, Cobaya leaves the dot off the name of a chain."""
        prefix = self.output.prefix
        return Path(self.output.folder) / (prefix + ending if prefix or ending != ".1.txt" else ending[1:])
