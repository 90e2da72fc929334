"""The ranges and the noise of a sparse process, fitted under its constraint of sparsity (Habib 2010)."""

from dataclasses import replace

import numpy as np

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.gp.sparse import SparseProcess

LEAST_NUGGET = 1e-4  # above the rounding of a single-precision covariance
_STEPS, _BATCH, _RATE = 60, 256, 0.2
_STEPS_PER_TREE = 5  # the neighbours of this many batches are found with one tree
_FREEDOM = 4


def fit_ranges(process: SparseProcess, scales: Array, rng: np.random.Generator, alike: bool = False) -> SparseProcess:
    """Improve the ranges, and the level of the nuggets, so that each point is best predicted by its neighbours.

    The ranges choose those neighbours too, so an input that matters little gives up its share of them to the rest.
    The loss is Student's t of the leave-one-out residuals over their `scales`. Adam (Kingma & Ba 2015) descends it on
    random batches, so the cost hardly grows with the number of points. If `alike`, the ranges keep their ratios.
    """
    logs, first, second = np.zeros((3, len(process.ranges) + 1))
    trial = process
    for step in range(_STEPS):
        if step % _STEPS_PER_TREE == 0:
            searched = trial
        rows = rng.choice(len(scales), min(len(scales), _BATCH), replace=False)
        mean, derivatives = trial.gradient(process.x[rows], searched.other_neighbours(rows)[1])
        residual = process.values[rows] - mean
        gradient = -(residual / (_FREEDOM * scales[rows] ** 2 + residual**2)) @ derivatives
        if alike:
            gradient[:-1] = gradient[:-1].sum()
        first, second = 0.7 * first + 0.3 * gradient, 0.9 * second + 0.1 * gradient**2
        direction = first / (1 - 0.7 ** (step + 1)) / np.sqrt(second / (1 - 0.9 ** (step + 1)) + 1e-12)
        logs -= _RATE * (1.1 - step / _STEPS) * direction
        nuggets = np.maximum(process.nuggets * np.exp(logs[-1]), LEAST_NUGGET)
        trial = replace(process, ranges=process.ranges * np.exp(logs[:-1]), nuggets=nuggets)
    return trial
