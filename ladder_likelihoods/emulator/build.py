"""From finished runs of a theory to an emulator, and its errors on the runs that it did not see."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.cosmology.expansion import Expansion, transverse_distance
from ladder_likelihoods.emulator.config import Config
from ladder_likelihoods.emulator.file import EmulatorModel
from ladder_likelihoods.emulator.outputs import CHECK_Z, cosmology_of, encode, groups, tolerances
from ladder_likelihoods.emulator.surrogate import Surrogate

Runs = Sequence[tuple[Array, Mapping[str, Any]]]  # coordinates, and what the theory gave there
_MOST_ERROR_MODES = 16
_DISTANCE_TOLERANCE = 2e-4


def build_emulator(
    config: Config, design: Runs, held_out: Runs, provenance: dict[str, Any], workers: int
) -> tuple[EmulatorModel, dict[str, Array]]:
    """The emulator, and for each block its outputs less the theory's, with one row for each held-out run."""
    points, outputs = np.array([point for point, _ in design]), _blocks(config, design)
    scales = {name: tolerances(config, name, values.mean(axis=0)) for name, values in outputs.items()}
    blocks = {
        name: Surrogate.of(points, values, scales[name], groups(config, name, values.shape[1]), workers)
        for name, values in outputs.items()
    }
    residuals = {
        name: np.array([blocks[name](point) for point, _ in held_out]) - truth
        for name, truth in _blocks(config, held_out).items()
    }
    weighted = np.hstack([residuals[name] / scales[name] for name in blocks])
    mixtures, strengths, _ = np.linalg.svd(weighted / np.sqrt(len(held_out)), full_matrices=False)
    errors = {
        name: (mixtures.T[:_MOST_ERROR_MODES] @ rows / np.sqrt(len(held_out))).astype(np.float32)
        for name, rows in residuals.items()
    }
    has_distances = all(_is_our_background(run) for _, run in design)
    return EmulatorModel(config, blocks, errors, strengths[:_MOST_ERROR_MODES], has_distances, provenance), residuals


def _blocks(config: Config, runs: Runs) -> dict[str, Array]:
    encoded = [encode(config, run) for _, run in runs]
    return {name: np.array([blocks[name] for blocks in encoded]) for name in encoded[0]}


def _is_our_background(run: Mapping[str, Any]) -> bool:
    cosmology = cosmology_of(run)
    solution = Expansion(CHECK_Z, CHECK_Z).solve(cosmology) if "check" in run else None
    if solution is None:
        return False
    ours = [solution[0], transverse_distance(solution[1], cosmology) / (1 + CHECK_Z)]
    return bool(np.allclose(ours, run["check"], rtol=_DISTANCE_TOLERANCE, atol=0))
