"""A run's files while it lasts: locked, claimed, started or resumed, and kept whole."""

from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from cobaya import mpi

from ladder_likelihoods.adapter import internals
from ladder_likelihoods.adapter.internals import Info
from ladder_likelihoods.files import file_checksum, require_writable
from ladder_likelihoods.results import result_file
from ladder_likelihoods.results.root import Root
from ladder_likelihoods.runs.claim import Claim, claim_for_chains, claim_for_minimum
from ladder_likelihoods.runs.repair import kept_whole, repair


class RunOutput(ExitStack):
    """Under MPI, the first process alone locks, checks and repairs."""

    earlier_evaluations: int | None = 0  # of the chains that are resumed, if that is known

    def __init__(self, root: Root, sampler: str, options: Info, force: bool, resume: bool):
        super().__init__()
        self._root, self._options, self._force, self._resume = root, options, force, resume
        self._minimizes = sampler == "minimize"

    def start(self, cls: Any, given: Info, updated: Info, model: Any) -> tuple[Any, Info]:
        """The sampler, ready to run, and Cobaya's record of the run."""
        root, changes = self._root, {}
        claim = mpi.from_root(self._claim)()
        if not claim.resumes:
            mpi.from_root(claim.clear)()
        chains = root.chains()
        output = internals.KeptOutput(str(root), claim.resumes, "minimize" if self._minimizes else None, chains)
        if claim.resumes:
            updated = output.resumed(updated)
            self.earlier_evaluations = self._saved_evaluations()
            # With the same seed, the chain would go on with the random numbers that it began with.
            if isinstance(seed := next(iter(updated["sampler"].values())).get("seed"), int) and chains:
                changes["seed"] = [seed, sum(chain.stat().st_size for chain in chains)]
        output.write_records(given, updated)
        sampler = internals.build_sampler(cls, updated, model, output, **changes)
        record = internals.record_of(updated, model, sampler)
        output.write_records(None, record)
        if claim.resumes:
            mpi.from_root(claim.clear)()
        mpi.sync_processes()
        return sampler, record

    def _claim(self) -> Claim:
        root = self._root
        require_writable(root.file(".lock"), force=True)
        root.folder.mkdir(parents=True, exist_ok=True)
        self.enter_context(internals.Lock(str(root.file(".input.yaml"))))
        if self._minimizes:
            return claim_for_minimum(root, bool(self._options.get("ignore_prior")), self._force)
        claim = claim_for_chains(root, mpi.size(), self._force, self._resume)
        if claim.resumes:
            repair(root)
            claim = replace(claim, resumes=bool(root.chains()) or root.has_journal)
        self.enter_context(kept_whole(root, claim.resumes))
        return claim

    def _saved_evaluations(self) -> int | None:
        summary = result_file.read(result_file.path_of(self._root, minimum=False))
        return summary.get("evaluations") if summary.get("checksum") == file_checksum(*self._root.chains()) else None
