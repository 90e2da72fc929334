"""The expansion history that a run has measured: that of its curve, or that of its cosmology."""

from contextlib import closing, suppress
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ladder_likelihoods.adapter.logs import silence
from ladder_likelihoods.adapter.model import ModelView
from ladder_likelihoods.arrays import Array
from ladder_likelihoods.bands import Band, Rates
from ladder_likelihoods.curve.kinematics import om_diagnostic
from ladder_likelihoods.declarations import Declares
from ladder_likelihoods.errors import InputError, Problem, require_choice
from ladder_likelihoods.results.expansion import GRID, Expansion, checked_redshifts, curve_expansion
from ladder_likelihoods.results.posterior import Posterior

_COSMOLOGY_Z_MAX = 2.5
# Each draw is a call of the theory. A Boltzmann code's 1000 take seconds, and give an error to 3%.
_DRAWS, _BOLTZMANN_DRAWS = 4000, 1000
_STEP = 1e-3  # in ln(1+z), for the slope of H


def expansion_of(
    posterior: Posterior, z: ArrayLike | None, source: str | None, label: str, problems: list[Problem]
) -> Expansion:
    """The bands of the run's curve, for the `source` 'ladder', or of its 'cosmology'. The default is any curve."""
    source = source or ("ladder" if posterior.record.curve else "cosmology")
    require_choice("source", source, ("ladder", "cosmology"))
    if source == "ladder":
        bands = curve_expansion(posterior.curve_draws(), label, z)
    else:
        bands = _cosmology(posterior, label, z)
    return replace(bands, problems=problems, rates=partial(_rates, posterior, source))


def _rates(posterior: Posterior, source: str) -> list[Rates]:
    """The measurements of H that were compared with this history."""
    rates = []
    for declaration in posterior.record.declarations:
        with suppress(InputError):  # their file is gone or has changed, or the chains do not hold their r_d
            if declaration.rates and declaration.source == source:
                rates.append(declaration.rates(posterior))
    return rates


def _cosmology(posterior: Posterior, label: str, z: ArrayLike | None) -> Expansion:
    """The run's own theories, with no likelihood, are asked for H at each draw."""
    record, cosmologies = posterior.record, posterior.record.cosmologies
    if not cosmologies:
        raise InputError("The run has no cosmology, such as Background, camb or classy, so it has no such history.")
    z = np.linspace(0, _COSMOLOGY_Z_MAX, GRID) if z is None else checked_redshifts(z)
    if z.min() < 0:
        raise InputError(f"Redshifts cannot be negative, as {z.min():g} is.")
    are_ours = all(issubclass(entry.cls, Declares) for entry in cosmologies)
    rows = posterior.draw_rows(_DRAWS if are_ours else _BOLTZMANN_DRAWS)
    inputs = {name: posterior.values(name, rows) for entry in cosmologies for name in entry.options["input_params"]}
    ranges = {name: {"prior": [at.min(), at.max()]} if np.ptp(at) else at[0].item() for name, at in inputs.items()}
    theories: dict[str, object] = {entry.name: entry.options | {"output_params": []} for entry in cosmologies}
    # Three points on one side give the slope even at z = 0.
    grid = np.expm1(np.log1p(z) + _STEP * np.arange(3)[:, None])
    wanted, places = np.unique(np.append(grid, 0), return_inverse=True)
    asker = {"external": lambda _self: 0.0, "requires": {"Hubble": {"z": wanted}}}
    blocks = {"theory": theories, "likelihood": {"asker": asker}, "params": ranges}
    with silence(), closing(record.build(blocks)) as model:
        points = np.transpose([inputs[name] for name in model.sampled]).reshape(len(rows), -1)
        hubble = np.array([_hubble(model, point, wanted) for point in points])[:, places]
    near, middle, far = np.log(hubble[:, :-1]).reshape(len(rows), 3, -1).transpose(1, 0, 2)
    H, q = np.exp(near), (4 * middle - 3 * near - far) / (2 * _STEP) - 1
    history = {"H": H, "q": q, "Om": om_diagnostic(z, H / hubble[:, -1:], q)}
    return Expansion(label, z, {name: Band.of(draws) for name, draws in history.items()})


def _hubble(model: ModelView, point: Array, z: Array) -> Array:
    if not np.isfinite(model.log_likelihood(point)):
        raise InputError("The run's cosmology fails at one of its samples, at these redshifts. Ask for lower ones.")
    return model.provider.get_Hubble(z)
