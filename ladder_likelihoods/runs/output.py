"""A run's files while it lasts: locked, claimed, started or resumed, and kept whole."""

from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from ladder_likelihoods.adapter.inputs import Info
from ladder_likelihoods.adapter.model import ModelView
from ladder_likelihoods.adapter.output import KeptOutput, Lock
from ladder_likelihoods.adapter.processes import on_first_process, process_count, wait_for_all
from ladder_likelihoods.adapter.samplers import Driver, OurSampler
from ladder_likelihoods.files import protecting_inputs, require_writable
from ladder_likelihoods.inference.resuming import refusing_to_resume, require_same_input, require_same_model
from ladder_likelihoods.results import result_file
from ladder_likelihoods.results.record import Record, sampler_of
from ladder_likelihoods.run_files import Root
from ladder_likelihoods.runs.claim import Claim, claim_for_chains, claim_for_minimum
from ladder_likelihoods.runs.repair import kept_whole, repair


class RunOutput(ExitStack):
    """Under MPI, the first process alone locks, checks and repairs."""

    earlier_evaluations: int | None = 0  # of the chains that are resumed, if that is known

    def __init__(self, root: Root, sampler: str, options: Info, force: bool, resume: bool):
        super().__init__()
        self._root, self._options, self._force, self._resume = root, options, force, resume
        self._minimizes = sampler == "minimize"

    def start(self, cls: Any, given: Info, updated: Info, model: ModelView) -> Driver:
        """The sampler of this class, ready to run or to resume. `updated` is the `given` input with its defaults."""
        root, changes = self._root, {}
        claim = on_first_process(self._claim)
        if not claim.resumes:
            on_first_process(claim.clear)
        chains = root.chains()
        output = KeptOutput(str(root), claim.resumes, "minimize" if self._minimizes else None, chains)
        if claim.resumes:
            # What is read here is the run's own, and must not stay among the inputs that nothing replaces.
            with refusing_to_resume(root), protecting_inputs():
                saved = on_first_process(lambda: Record.at(root, minimum=False).info)
                require_same_input(saved, updated)
                updated = updated | {"sampler": output.resumed_sampler(saved, updated)}
                if not issubclass(cls, OurSampler):  # which does so itself, and so under cobaya-run too
                    on_first_process(lambda: require_same_model(model, root))
            summary = result_file.saved_summary(root, minimum=False)
            self.earlier_evaluations = summary.evaluations if summary else None
            # With the same seed, the chain would go on with the random numbers that it began with.
            if isinstance(seed := sampler_of(updated)[1].get("seed"), int) and chains:
                changes["seed"] = [seed, sum(chain.stat().st_size for chain in chains)]
        output.write_records(given, updated)
        driver = Driver(cls, updated, model, output, **changes)
        output.write_records(None, driver.record)
        if claim.resumes:
            on_first_process(claim.clear)
        wait_for_all()
        return driver

    def _claim(self) -> Claim:
        root = self._root
        require_writable(root.file(".lock"), force=True)
        root.folder.mkdir(parents=True, exist_ok=True)
        self.enter_context(Lock(str(root.file(".input.yaml"))))
        if self._minimizes:
            return claim_for_minimum(root, bool(self._options.get("ignore_prior")), self._force)
        claim = claim_for_chains(root, process_count(), self._force, self._resume)
        if claim.resumes:
            repair(root)
            claim = replace(claim, resumes=root.is_begun)
        self.enter_context(kept_whole(root, claim.resumes))
        return claim
