"""Taking a root for a run: what is in the way, and what the run may replace because it wrote it."""

from dataclasses import dataclass
from pathlib import Path

from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import require_not_input
from ladder_likelihoods.results import result_file
from ladder_likelihoods.run_files import MINIMA, RECORDS, SAMPLER_STATE, Root


@dataclass(frozen=True)
class Claim:
    """The files of an earlier attempt: its `outcome`, a summary and figures, and the sampler's `own` files."""

    resumes: bool
    outcome: list[Path]
    own: list[Path]

    def clear(self) -> None:
        """Delete what the new attempt replaces."""
        for path in self.outcome if self.resumes else [*self.outcome, *self.own]:
            path.unlink(missing_ok=True)


def claim_for_chains(root: Root, processes: int, force: bool, resume: bool) -> Claim:
    """The caller holds the lock."""
    chains = root.chains()
    begun = root.is_begun
    if begun and not (force or resume):
        raise InputError(
            f"{root} already has chains. Add --resume to continue them or --force to replace them, "
            "or choose another folder with -o."
        )
    own = [*chains, *_records(root, "", begun)]
    # A sampler writes one of these two before its covmat, so a covmat without them is the user's.
    if own and any(root.file(ending).exists() for ending in (".checkpoint", ".progress")):
        own += map(root.file, SAMPLER_STATE)
    endings = [*RECORDS, *SAMPLER_STATE, *(f".{rank + 1}.txt" for rank in range(processes))]
    resumes = resume and begun
    if resumes and not root.file(RECORDS[1]).exists():
        raise InputError(f"{root} cannot be resumed without {root.file(RECORDS[1])}. Restore it, or use --force.")
    # A run that resumes goes on from its own covmat, whichever one the input names.
    exempt = [root.file(".covmat")] if resumes else []
    outcome = _check(root, endings, own, result_file.path_of(root, minimum=False), exempt)
    return Claim(resumes, outcome, own)


def claim_for_minimum(root: Root, ignore_prior: bool, force: bool) -> Claim:
    """The caller holds the lock. Chains at the same root are left as they are."""
    table = MINIMA[ignore_prior]
    endings = [table, table.removesuffix(".txt"), *(f".minimize{ending}" for ending in RECORDS)]
    found = root.file(table) in root.minima()
    if found and not force:
        raise InputError(f"{root} already has a minimum. Add --force to replace it, or choose another folder with -o.")
    own = [*(map(root.file, endings[:2]) if found else ()), *_records(root, ".minimize", found)]
    return Claim(False, _check(root, endings, own, result_file.path_of(root, minimum=True), []), own)


def _records(root: Root, infix: str, has_samples: bool) -> list[Path]:
    """Cobaya writes its records in pairs, so one alone, with no samples, is the user's."""
    records = [root.file(infix + ending) for ending in RECORDS]
    return records if records[1].exists() and (has_samples or records[0].exists()) else []


def _check(root: Root, endings: list[str], own: list[Path], summary: Path, exempt: list[Path]) -> list[Path]:
    """Refuse to write over an input or a stranger. Returns the summary and the figures of the earlier attempt."""
    outcome = result_file.files_of(summary)
    for path in [*map(root.file, endings), summary, *own, *outcome]:
        if path not in exempt:
            require_not_input(path)
        if path.exists() and path not in [*own, *outcome]:
            raise InputError(
                f"The run would replace {path}, which it did not write. Rename that file, or choose another folder "
                "with -o."
            )
    return outcome
