"""What Adaptive finds beside its samples, as it is kept in a checkpoint."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import pandas as pd

from ladder_likelihoods.emulator.verdict import Verdict
from ladder_likelihoods.inference.reproduction import CHAIN_ROUNDING, POINTS, Checks

# An emulator's test allows errors in chi-squared of 1.2, which is this many times what a model must reproduce.
_EMULATOR_SLACK = 150


class Ending(StrEnum):
    """How a run of Adaptive ended."""

    CONVERGED = "converged"
    STOPPED = "stopped"  # at max_samples, and can be continued
    GAVE_UP = "gave_up"  # since it could not move through the posterior
    MANY_MODES = "many_modes"
    DISAGREED = "disagreed"
    EMULATOR_FAILED = "emulator_failed"


@dataclass(frozen=True)
class Findings:
    """Of one run.

    Attributes:
        failure: Why the samples cannot be trusted, in words for the user. Empty if they can.
        evaluations: Of the posterior, whether emulated or not.
        best_fit: The sampled parameters at the peak, if that was verified.
        emulated: The theories that were emulated, from `theory_calls` calls, with the emulator's last `test`.
        checks: Evaluations of the real model, by which to tell later whether it has changed.
        effective_samples: If the samples are those of Markov chains, whose shuffled rows no longer show it.
    """

    ending: Ending
    failure: str
    log_evidence: float
    log_evidence_error: float
    evaluations: int
    best_fit: dict[str, float] | None = None
    emulated: Sequence[str] = ()
    theory_calls: int | None = None
    test: Verdict | None = None
    checks: Checks | None = None
    effective_samples: float | None = None

    @property
    def evidence(self) -> tuple[float, float]:
        """ln Z and its error, which are NaN unless the run converged."""
        if self.ending is not Ending.CONVERGED:
            return math.nan, math.nan
        return self.log_evidence, self.log_evidence_error

    def plain(self) -> dict[str, Any]:
        """As numbers, text and lists, without what the run does not have."""
        entries = vars(self) | {
            "ending": self.ending.value,
            "emulated": list(self.emulated) or None,
            "test": self.test and self.test.plain(),
            "checks": self.checks and self.checks.table.to_dict("list"),
        }
        return {name: value for name, value in entries.items() if value is not None}

    @classmethod
    def of_checkpoint(cls, checkpoint: Mapping[str, Any]) -> "Findings | None":
        """None if the checkpoint is another sampler's, or if Adaptive had not yet ended."""
        if not (saved := checkpoint.get("findings")):
            return None
        return cls(
            Ending(saved["ending"]) if "ending" in saved else _ending_before_it_was_saved(saved),
            saved["failure"],
            saved["log_evidence"],
            saved["log_evidence_error"],
            saved["evaluations"],
            best_fit=saved.get("best_fit"),
            emulated=saved.get("emulated", ()),
            theory_calls=saved.get("theory_calls"),
            test=Verdict(**saved["test"]) if "test" in saved else None,
            checks=Checks(pd.DataFrame(saved["checks"], dtype=float)) if "checks" in saved else None,
            effective_samples=saved.get("effective_samples"),
        )


def checks_of_run(
    tables: list[pd.DataFrame], sampled: list[str], findings: Findings | None, was_emulated: bool = False
) -> Checks | None:
    """What a model must reproduce to be that of a run, from the run's chains and findings. None if nothing tells."""
    if findings and findings.checks:
        return findings.checks
    if not (tables := [table for table in tables if len(table)]):
        return None
    table = pd.concat(tables, ignore_index=True)
    if findings and findings.emulated and findings.ending is not Ending.CONVERGED:
        return None
    if was_emulated or (findings and findings.emulated):
        # The chain is an emulator's, whose test holds for fair samples, such as the first of these shuffled rows.
        return Checks(table[:POINTS], CHAIN_ROUNDING, _EMULATOR_SLACK)
    return Checks.of_chain(table, [name for name in sampled if name in table], CHAIN_ROUNDING)


def _ending_before_it_was_saved(saved: Mapping[str, Any]) -> Ending:
    """The checkpoints of releases 0.3 and 0.4 have only the words."""
    if saved.get("emulator_failed"):
        return Ending.EMULATOR_FAILED
    return {"": Ending.CONVERGED, "it stopped at max_samples": Ending.STOPPED}.get(saved["failure"], Ending.GAVE_UP)
