"""The Cobaya sampler around inference/posterior.py."""

import math
import re
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import yaml

from ladder_likelihoods import __version__
from ladder_likelihoods.adapter.inputs import free_on_resume
from ladder_likelihoods.adapter.logs import logging_progress, refusing
from ladder_likelihoods.adapter.processes import is_first_process, on_first_process, process_count
from ladder_likelihoods.adapter.samplers import OurSampler, Progress
from ladder_likelihoods.arrays import whole_number
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import write_text
from ladder_likelihoods.inference.findings import Ending, Findings
from ladder_likelihoods.inference.posterior import PosteriorSearch
from ladder_likelihoods.inference.resuming import refusing_to_resume, require_same_model
from ladder_likelihoods.inference.shared_model import with_shared_model
from ladder_likelihoods.inference.solve import Goal, Solution
from ladder_likelihoods.run_files import EVALUATIONS, MARKS, Root

_FEWEST, _MOST = 100, 200_000  # effective samples


@free_on_resume("effective_samples", "max_samples", "seed", "emulate", "workers", "supports_periodic_params")
class Adaptive(OurSampler):
    """Samples, best fit and evidence, by importance sampling from a mixture that local moves test and refine."""

    file_base_name = "adaptive"
    supports_periodic_params = True
    effective_samples: int
    max_samples: float
    emulate: bool | str
    workers: int | None
    entropy: int | None

    def set_instance_defaults(self) -> None:
        super().set_instance_defaults()
        # What a checkpoint holds, and Cobaya reads back from it.
        self.converged, self.entropy, self.mpi_size = False, None, 1
        self.findings: dict[str, Any] = {}

    def initialize(self) -> None:
        self._view, self.progress = self.view_model(), Progress()
        self._root = Root(Path(self.prefix[0]), self.prefix[1]) if self.prefix else None
        with refusing(self.log), refusing_to_resume(self._root):
            self._check_options()
            if (root := self._root) and self.is_resuming:
                on_first_process(lambda: require_same_model(self._view, root))
        if self.emulate is False and self.findings.get("emulated"):
            self.converged = False
        if self.entropy is None:
            self.entropy = int(self.random_state.integers(2**62))
        # It tells which chain files are the run's own, so it must cover them before they are written.
        self.mpi_size = max(self.mpi_size, process_count())
        if is_first_process():
            self._write_checkpoint()

    def run(self) -> None:
        if self.converged and (root := self._root) and (chains := on_first_process(root.chains)):
            self.mpi_info("The run has already converged.")
            self.collect_saved(chains)
            return
        assert self.entropy is not None
        goal = Goal(self.effective_samples, self.max_samples)
        search = PosteriorSearch(goal, self.entropy, self.emulate, self._root, self._show_progress, self.log)
        progress = logging_progress(self.log, lambda: str(self.progress)) if is_first_process() else nullcontext()
        with refusing(self.log), refusing_to_resume(self._root), progress:
            solution = with_shared_model(search.run, self._view, self.workers)
        self.converged, self.findings = solution.findings.ending is Ending.CONVERGED, solution.findings.plain()
        self.collect(self._view, solution.weights, solution.points, solution.rows)
        if is_first_process():
            self._write(solution)
            self._log_outcome(len(solution.points), solution.findings)

    def products(self, **options: Any) -> dict[str, Any]:
        """`sample`, `converged`, `failure`, `best_fit`, `log_evidence`, `log_evidence_error` and `evaluations`."""
        return {"sample": self.samples(**options), "converged": self.converged, **self.findings}

    def converge_info_changed(self, old_info: dict[str, Any], new_info: dict[str, Any]) -> bool:
        return bool(new_info["effective_samples"] > old_info["effective_samples"])

    @classmethod
    def output_files_regexps(cls, output: Any, info: Any = None, minimal: bool = False) -> list[tuple[Any, None]]:
        endings = [r"\d{1,3}\.txt", *(ending[1:] for ending in MARKS)]
        if not minimal:
            endings += ["checkpoint", "progress", "covmat"]
        start = re.escape(output.prefix) + (r"\." if output.prefix else r"\.?")
        return [(re.compile(f"{start}{ending}$"), None) for ending in endings]

    @classmethod
    def get_version(cls) -> str:
        return __version__

    def _check_options(self) -> None:
        if whole_number(self.effective_samples, "effective_samples", _FEWEST) > _MOST:
            raise InputError(f"effective_samples is limited to {_MOST}. Ask for fewer.")
        if self.max_samples != math.inf:
            whole_number(self.max_samples, "max_samples", 2)
        if self.workers is not None:
            whole_number(self.workers, "workers", 1)
        if not isinstance(self.emulate, bool) and self.emulate != "auto":
            raise InputError(f"emulate must be auto, true or false, not {self.emulate!r}.")
        if not self._view.sampled:
            raise InputError("No parameter has a prior, so there is nothing to sample. Use the sampler evaluate.")

    def _show_progress(self, spent: str, effective_samples: float) -> None:
        self.progress = Progress(effective_samples / self.effective_samples, spent)

    def _write(self, solution: Solution) -> None:
        if not self._root:
            return
        rows = (" ".join(f"{value:.10e}" for value in row) for row in solution.covariance)
        write_text(self._root.file(".covmat"), "\n".join([f"# {' '.join(self._view.sampled)}", *rows, ""]))
        # Under MPI, Cobaya's `post` needs a file for each process.
        earlier, texts = self._root.chains(), self.chain_texts(process_count())
        paths = [self._root.file(f".{number}.txt") for number in range(1, len(texts) + 1)]
        for path, text in zip(paths, texts, strict=True):
            write_text(path, text)
        for path in set(earlier) - set(paths):
            path.unlink()
        self.mpi_size = len(paths)
        self._write_checkpoint()
        if self.converged:
            self._root.file(EVALUATIONS).unlink(missing_ok=True)

    def _write_checkpoint(self) -> None:
        if self._root:
            state = {name: getattr(self, name) for name in ("converged", "entropy", "findings", "mpi_size")}
            text = yaml.safe_dump({"sampler": {self.get_name(): state}}, sort_keys=False)
            write_text(self._root.file(".checkpoint"), text)

    def _log_outcome(self, samples: int, found: Findings) -> None:
        self.log.info("%d samples from %d evaluations.", samples, found.evaluations)
        if found.test:
            self.log.info("The emulator took %d calls of the theory. %s", found.theory_calls, found.test)
        if self.converged:
            self.log.info("The run has converged. ln Z = %.3f +/- %.3f", *found.evidence)
        else:
            self.log.warning("NOT CONVERGED: %s.", found.failure)
