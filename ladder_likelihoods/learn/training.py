"""Training LADDER: the held-out stage of the paper, then every supernova until the ensemble converges."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

import numpy as np
import torch
from torch.optim.lr_scheduler import ReduceLROnPlateau
from tqdm import tqdm

from ladder_likelihoods.arrays import Indices
from ladder_likelihoods.curve.basis import leading_term
from ladder_likelihoods.curve.compression import Statistics, compress
from ladder_likelihoods.datasets.supernovae import Catalogue
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.learn.ensemble import Ensemble, query_encoding
from ladder_likelihoods.learn.fit import CurveFit, scatter_grid
from ladder_likelihoods.learn.objective import Objective, draw_perturbations
from ladder_likelihoods.learn.prior import Prior
from ladder_likelihoods.learn.settings import Settings
from ladder_likelihoods.learn.split import hold_out

_HELD_OUT = 0.1
_LEARNING_RATE = 0.02
_SPENT_RATE = 1e-5
_STEPS_PER_EPOCH = 20
_EARLY_STOPPING_PATIENCE = 8  # epochs
_MONITOR_DRAWS = 4
_PREDICTION_DRAWS = 64
# How far the members may be from their minima, as a share of the curve's error: the aim, and the limit.
_GAP_GOAL = 0.015
_GAP_LIMIT = 0.05


def fit_ladder(
    catalogue: Catalogue,
    statistics: Statistics,
    settings: Settings,
    rng: np.random.Generator,
    progress: bool,
) -> CurveFit:
    """Train the ensemble. Its mean is the curve, and its spread is the curve's covariance."""
    basis = statistics.basis
    prior = Prior.on(basis, settings.roughness)
    perturbations = draw_perturbations(prior, settings.ensemble_size, rng)
    offset = float(np.median(catalogue.m - leading_term(catalogue.z)))
    kept, held = hold_out(catalogue, _HELD_OUT, rng)
    typical = np.flatnonzero(catalogue.typical)
    partial = Objective.build(compress(catalogue.take(kept), basis), prior, perturbations, offset)
    whole = Objective.build(statistics, prior, perturbations, offset)
    encoding = query_encoding(basis, whole)

    with _one_thread(), tqdm(desc="Training", unit=" steps", disable=not progress) as bar:
        ensemble = Ensemble(catalogue, basis, encoding, offset, settings, rng)
        trainer = _Trainer(ensemble, bar)
        held_out_loss = trainer.until_validation_stalls(partial, *(_among(rows, typical) for rows in (kept, held)))
        # Stopping there would waste a tenth of the data, and leave the spread short of the true error.
        trainer.until_converged(whole, typical)
        outputs = ensemble.outputs(typical, _PREDICTION_DRAWS)
        grid = scatter_grid(catalogue)
        scatter = ensemble.scatter(grid, typical, _PREDICTION_DRAWS)

    gap = whole.gap(outputs, basis)
    if not gap <= _GAP_LIMIT:
        raise InputError(
            f"Training did not converge in {trainer.steps} steps: the ensemble is still {gap:.2g} sigma from "
            f"its minimum, so its errors would be wrong. Raise max_steps (--max-steps), or cut off redshifts "
            "where the catalogue has almost no supernovae."
        )
    curves = offset + perturbations.functions + outputs
    weights = {name: value.cpu().numpy().astype(np.float32) for name, value in ensemble.network.state_dict().items()}
    return CurveFit(
        values=curves.mean(axis=0),
        factor=(curves - curves.mean(axis=0)).T / np.sqrt(len(curves) - 1),
        scatter_table=np.array([grid, scatter]),
        settings=asdict(settings) | {"members": len(curves)},
        diagnostics={"steps": trainer.steps, "gap": gap, "held_out_kl": held_out_loss},
        weights=weights | {"queries": encoding, "functions": perturbations.functions, "offset": np.array(offset)},
    )


def _among(rows: Indices, typical: Indices) -> Indices:
    """Those of the rows that are typical, if any is."""
    return both if len(both := np.intersect1d(rows, typical)) else rows


class _Trainer:
    """AdamW on an ensemble, in epochs, within the budget of steps."""

    def __init__(self, ensemble: Ensemble, bar: tqdm):
        self.ensemble, self.bar, self.steps = ensemble, bar, 0
        # The roughness penalty does the work of weight decay, which would bias the curve.
        self.optimiser = torch.optim.AdamW(
            ensemble.network.parameters(), betas=(0.95, 0.95), weight_decay=0, fused=True
        )

    def until_validation_stalls(self, objective: Objective, kept: Indices, held: Indices) -> float:
        """Early stopping on the held-out KL divergence, whose lowest value is returned."""
        schedule = self._schedule(_LEARNING_RATE)
        best, stalled = np.inf, 0
        for _ in self._epochs(objective, kept, self.ensemble.settings.max_steps // 8):
            with torch.no_grad():
                loss = float(self.ensemble.divergence(self.ensemble.hidden(kept, _MONITOR_DRAWS), held).mean())
            schedule.step(loss)
            self.bar.set_postfix_str(f"held-out KL {loss:.4f}")
            stalled = 0 if loss < best - 1e-3 else stalled + 1
            best = min(best, loss)
            if stalled == _EARLY_STOPPING_PATIENCE:
                break
        return best

    def until_converged(self, objective: Objective, rows: Indices) -> None:
        """Descend until the members are at their minima, restarting the schedule if its rate runs out."""
        schedule = self._schedule(_LEARNING_RATE)
        for _ in self._epochs(objective, rows, self.ensemble.settings.max_steps):
            outputs = self.ensemble.outputs(rows, _MONITOR_DRAWS)
            gap = objective.gap(outputs, self.ensemble.basis)
            self.bar.set_postfix_str(f"{gap:.3f} sigma from the minimum, goal {_GAP_GOAL}")
            if gap < _GAP_GOAL:
                break
            schedule.step(objective.distance(outputs))
            if schedule.get_last_lr()[0] < _SPENT_RATE:
                if gap < _GAP_LIMIT / 2:
                    break
                schedule = self._schedule(_LEARNING_RATE / 8)

    def _schedule(self, rate: float) -> ReduceLROnPlateau:
        self.optimiser.param_groups[0]["lr"] = rate
        return ReduceLROnPlateau(self.optimiser, factor=0.5, patience=4, threshold=0.02)

    def _epochs(self, objective: Objective, rows: Indices, last_step: int) -> Iterator[None]:
        while True:
            for _ in range(_STEPS_PER_EPOCH):
                self.optimiser.zero_grad()
                self.ensemble.loss(objective, rows).backward()
                self.optimiser.step()
            self.steps += _STEPS_PER_EPOCH
            self.bar.update(_STEPS_PER_EPOCH)
            yield
            if self.steps >= last_step:
                return


@contextmanager
def _one_thread() -> Iterator[None]:
    """The tensors are too small to share out, and one thread makes a seed's result independent of the cores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
