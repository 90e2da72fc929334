"""The expansion history that a run has measured: that of its curve, or that of its cosmology."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ladder_likelihoods.adapter.internals import silence
from ladder_likelihoods.arrays import Array
from ladder_likelihoods.bands import Band
from ladder_likelihoods.components.likelihoods.distances import require_source
from ladder_likelihoods.components.supernova_options import subsample_of
from ladder_likelihoods.curve.geometry import magnitude_tilt
from ladder_likelihoods.curve.kinematics import om_diagnostic
from ladder_likelihoods.curve.reconstruction import load
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.results.expansion import DRAWS, GRID, CurveDraws, Expansion, checked_redshifts, magnitudes
from ladder_likelihoods.results.posterior import Posterior

_COSMOLOGY_Z_MAX = 2.5
# Each draw is a call of the theory. A Boltzmann code's 1000 take seconds, and give an error to 3%.
_DRAWS, _BOLTZMANN_DRAWS = 4000, 1000
_STEP = 1e-3  # in ln(1+z), for the slope of H


def expansion_of(
    posterior: Posterior, z: ArrayLike | None, source: str | None, label: str, problems: list[str]
) -> Expansion:
    source = source or ("ladder" if posterior.record.options("LadderDistances") else "cosmology")
    require_source(source)
    found = curve_draws(posterior).expansion(label, z) if source == "ladder" else _cosmology(posterior, label, z)
    return replace(found, problems=problems)


def curve_draws(posterior: Posterior) -> CurveDraws:
    """The modes that the run did not sample are drawn from their prior, since q(z) depends on them."""
    options = posterior.record.options("LadderDistances")
    if options is None:
        raise InputError("The run has no LadderDistances, so it says nothing of a curve. Ask for its cosmology.")
    if posterior.record.options("Emulator") and not posterior.record.emulated:
        raise InputError("The run's emulator, which sets its curvature, cannot be read. Restore that file.")
    curve = load(options["model"])
    if options.get("checksum") not in (None, curve.checksum):
        raise InputError(f"The model {options['model']} has changed since the run was made. Restore that file.")
    packages = {"packages_path": posterior.record.packages_path}
    curve = subsample_of({**options, **packages}, curve).curve
    rows, anchor = posterior.draw_rows(DRAWS), options["anchor"]
    unsampled = np.random.default_rng(1).standard_normal((curve.modes.shape[1], DRAWS))
    amplitudes = [posterior.values(f"ladder_{index}", rows, draws) for index, draws in enumerate(unsampled)]
    values = curve.values + np.transpose(amplitudes) @ curve.modes.T
    # A cosmology may give the curve an H0 that the chains do not hold.
    if "Mb_ladder" in posterior.varied:
        Mb = posterior.values("Mb_ladder", rows)
    else:
        Mb = magnitudes(values, anchor, posterior.values(anchor, rows))
    tilt = magnitude_tilt(*(posterior.values(name, rows, 0.0) for name in ("ddr_epsilon", "Mb_slope")))
    return CurveDraws(curve, values, Mb, posterior.values("omk", rows, 0.0), tilt)


def _cosmology(posterior: Posterior, label: str, z: ArrayLike | None) -> Expansion:
    """The run's own theories, with no likelihood, are asked for H at each draw."""
    record = posterior.record
    if not record.cosmologies:
        raise InputError("The run has no cosmology, such as Background, camb or classy, so it has no such history.")
    z = np.linspace(0, _COSMOLOGY_Z_MAX, GRID) if z is None else checked_redshifts(z)
    if z.min() < 0:
        raise InputError(f"Redshifts cannot be negative, as {z.min():g} is.")
    ours = record.options("Background") or record.options("Emulator")
    rows = posterior.draw_rows(_DRAWS if ours else _BOLTZMANN_DRAWS)
    names = [name for options in record.cosmologies.values() for name in options["input_params"]]
    inputs = {name: posterior.values(name, rows) for name in names}
    ranges = {name: {"prior": [at.min(), at.max()]} if np.ptp(at) else at[0].item() for name, at in inputs.items()}
    theories: Any = {name: options | {"output_params": []} for name, options in record.cosmologies.items()}
    # Three points on one side give the slope even at z = 0.
    grid = np.expm1(np.log1p(z) + _STEP * np.arange(3)[:, None])
    wanted, places = np.unique(np.append(grid, 0), return_inverse=True)
    asker = {"external": lambda _self: 0.0, "requires": {"Hubble": {"z": wanted}}}
    with silence(), record.build({"theory": theories, "likelihood": {"asker": asker}, "params": ranges}) as model:
        points = np.transpose([inputs[name] for name in model.parameterization.sampled_params()]).reshape(len(rows), -1)
        hubble = np.array([_hubble(model, point, wanted) for point in points])[:, places]
    near, middle, far = np.log(hubble[:, :-1]).reshape(len(rows), 3, -1).transpose(1, 0, 2)
    H, q = np.exp(near), (4 * middle - 3 * near - far) / (2 * _STEP) - 1
    history = {"H": H, "q": q, "Om": om_diagnostic(z, H / hubble[:, -1:], q)}
    return Expansion(label, z, {name: Band.of(draws) for name, draws in history.items()})


def _hubble(model: Any, point: Array, z: Array) -> Array:
    if not np.isfinite(model.loglike(point, return_derived=False)):
        raise InputError("The run's cosmology fails at one of its samples, at these redshifts. Ask for lower ones.")
    return model.provider.get_Hubble(z)
