"""From finished runs of a theory to an emulator, and its errors on the runs that it did not see."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.cosmology.expansion import ExpansionSolver, transverse_distance
from ladder_likelihoods.emulator.config import Config
from ladder_likelihoods.emulator.file import EmulatorModel
from ladder_likelihoods.emulator.outputs import CHECK_Z, Run, cosmology_of, encode, groups, tolerances
from ladder_likelihoods.emulator.surrogate import Spread, Surrogate

Runs = Sequence[tuple[Array, Run]]  # coordinates in the box, and what the theory gave there
_MOST_ERROR_MODES = 16
_DISTANCE_TOLERANCE = 2e-4


def build_emulator(
    config: Config, design: Runs, held_out: Runs, provenance: dict[str, Any], spread: Spread = map
) -> tuple[EmulatorModel, dict[str, Array]]:
    """Fit an emulator to the runs of the `design`, and measure its errors on those `held_out`.

    Returns the emulator, and for each block its outputs less the theory's, with one row for each held-out run.
    `spread` works as `map` does, and may share the fits among processes.
    """
    points, outputs = np.array([point for point, _ in design]), _encoded(config, design)
    scales = {name: tolerances(config, name, values.mean(axis=0)) for name, values in outputs.items()}
    blocks = {
        name: Surrogate.of(points, values, scales[name], groups(config, name, values.shape[1]), spread)
        for name, values in outputs.items()
    }
    residuals = {
        name: np.array([blocks[name](point) for point, _ in held_out]) - truth
        for name, truth in _encoded(config, held_out).items()
    }
    modes, sizes = _error_modes(residuals, scales)
    has_distances = all(_has_our_background(run) for _, run in design)
    return EmulatorModel(config, blocks, modes, sizes, has_distances, provenance), residuals


def _encoded(config: Config, runs: Runs) -> dict[str, Array]:
    """For each block, a table with one row for each run."""
    encoded = [encode(config, run) for _, run in runs]
    return {name: np.array([blocks[name] for blocks in encoded]) for name in encoded[0]}


def _error_modes(residuals: dict[str, Array], scales: dict[str, Array]) -> tuple[dict[str, Array], Array]:
    """The leading principal components of all blocks' residuals: each block's part, and their sizes in `scales`."""
    scaled = np.hstack([residuals[name] / scales[name] for name in residuals])
    root_count = np.sqrt(len(scaled))
    mixtures, sizes, _ = np.linalg.svd(scaled / root_count, full_matrices=False)
    leading = mixtures.T[:_MOST_ERROR_MODES]
    modes = {name: (leading @ rows / root_count).astype(np.float32) for name, rows in residuals.items()}
    return modes, sizes[:_MOST_ERROR_MODES]


def _has_our_background(run: Run) -> bool:
    """Whether our own background gives the H and D_A that the theory gave in this run."""
    if np.isnan(run.get("check", np.nan)).any():
        return False
    cosmology = cosmology_of(run)
    solution = ExpansionSolver(CHECK_Z, CHECK_Z).solve(cosmology)
    if solution is None:
        return False
    ours = [solution.hubble, transverse_distance(solution.radial, cosmology) / (1 + CHECK_Z)]
    return bool(np.allclose(ours, run["check"], rtol=_DISTANCE_TOLERANCE, atol=0))
