"""One slip in one cell of a table of each kind: is it refused, and if not, how far does it move the result?"""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.constants import CM_PER_MPC
from ladder_likelihoods.datasets.lookup import read
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.inference.jobs import JobResult
from ladder_likelihoods.learn import train_catalogue
from ladder_likelihoods.probes.amati import amati_plane, observed_plane
from ladder_likelihoods.probes.bao import BAOProbe
from ladder_likelihoods.probes.gaussian import Gaussian
from ladder_likelihoods.probes.quasars import flux_plane, luminosity_plane
from ladder_likelihoods.probes.relation import Points, dagostini_loglike
from ladder_likelihoods.validation.histories import H0, HISTORIES, MB, TrueHistory
from ladder_likelihoods.validation.study import mock_desi

KINDS = ("supernovae", "bao", "chronometers", "grb", "quasars")
SLIPS: dict[str, Callable[[float], float]] = {
    "x10": lambda value: 10 * value,
    "/10": lambda value: value / 10,
    "lost exponent": lambda value: float(f"{value:e}".partition("e")[0]),
    "999": lambda value: 999,
    "-99.99": lambda value: -99.99,
    "0": lambda value: 0,
}
_LCDM = HISTORIES["LCDM"]
Estimate = tuple[Array, Array]  # values and their errors


def clean_table(kind: str, rng: np.random.Generator) -> pd.DataFrame:
    """DESI DR2, the 32 chronometers and the vetted A118; or a mock of 300 supernovae or of 500 quasars."""
    if kind == "supernovae":
        z, errors = np.geomspace(0.02, 1.4, 300).round(5), rng.uniform(0.1, 0.2, 300).round(3)
        return pd.DataFrame({"z": z, "m": rng.normal(_LCDM.magnitude(z), errors).round(3), "m_err": errors})
    if kind == "quasars":
        z, ultraviolet = rng.uniform(0.7, 3, 500).round(4), rng.normal(30.3, 0.5, 500)
        area = np.log10(4 * np.pi * ((1 + z) * _LCDM.transverse(z) * CM_PER_MPC) ** 2)
        x_ray = rng.normal(26.5 + 0.6 * (ultraviolet - 30.3), 0.235)
        fluxes = {"logFUV": ultraviolet - area, "logFUV_err": 0.015, "logFX": x_ray - area, "logFX_err": 0.05}
        return pd.DataFrame({"z": z, **fluxes}).round(4)
    return read({"bao": "desi_dr2", "chronometers": "cc32", "grb": "a118_vetted"}[kind]).to_frame()


def trials(kind: str, count: int, seed: int) -> JobResult:
    """For each trial, the column, the slip, and the largest shift in sigma, which is NaN if the table was refused."""
    rng = np.random.default_rng([KINDS.index(kind), seed])
    table, found = clean_table(kind, rng), []
    numeric = table.select_dtypes("number").columns
    values, errors = estimate(kind, table)
    for _ in range(count):
        row, column, slip = rng.integers(len(table)), rng.choice(numeric), rng.choice(list(SLIPS))
        slipped = table.copy()
        slipped.loc[row, column] = SLIPS[slip](table.loc[row, column])
        try:
            moved, new_errors = estimate(kind, slipped)
            shift = float(np.max(np.abs(moved - values) / np.maximum(errors, new_errors)))
        except InputError:
            shift = np.nan
        found.append((column, slip, shift))
    return dict(zip(("column", "slip", "shift"), map(np.array, zip(*found, strict=True)), strict=True))


def false_alarms(kind: str, count: int) -> JobResult:
    """Which of these tables are refused, when each has fresh noise about flat LCDM and its relation."""
    refused = np.zeros(count, dtype=bool)
    for mock in range(count):
        rng = np.random.default_rng([KINDS.index(kind), mock, 1])
        try:
            _read(kind, _redrawn(kind, clean_table(kind, rng), rng)).screen()
        except InputError:
            refused[mock] = True
    return {"refused": refused}


def _redrawn(kind: str, table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    z = table["z"].to_numpy()
    if kind == "bao":
        return table.assign(value=mock_desi(_LCDM, rng).values)
    if kind == "chronometers":  # a rate that noise makes negative would not be published
        return table.assign(H=rng.normal(_LCDM.hubble(z), table["H_err"])).query("H > 0")
    if kind == "grb":
        energy = rng.normal(5.1 + 1.3 * np.log10(table["Ep"] / 300), 0.42)
        fluence = (1 + z) * 10 ** (energy - 0.4 * _LCDM.magnitude(z))
        return table.assign(Sbolo=fluence, Sbolo_err=0.1 * fluence)
    return table


def _read(kind: str, table: pd.DataFrame) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder) / "table.csv", index=False)
        return read(path, kind)


def estimate(kind: str, table: pd.DataFrame) -> Estimate:
    """The curve; flat LCDM from BAO or chronometers; or the relation of the objects below z = 1.5."""
    data = _read(kind, table)
    if kind == "supernovae":
        curve, z = train_catalogue(data, "spline"), np.geomspace(0.03, 1.3, 12)
        return np.append(curve.magnitude(z), curve.hubble(z, MB)), np.append(curve.error(z), curve.hubble_error(z, MB))
    data.screen()
    if kind in ("bao", "chronometers"):
        return _flat_lcdm(kind, data)
    distance = (1 + data.z) * _LCDM.transverse(data.z)
    plane = (
        amati_plane(observed_plane(data), distance, MB)
        if kind == "grb"
        else luminosity_plane(flux_plane(data), distance, 30.3)
    )
    near = Points(*(column[data.z < 1.5] for column in vars(plane).values()))
    slope, intercept = np.polyfit(near.x, near.y, 1)
    return _peak(lambda p: -dagostini_loglike(near, *p), np.array([intercept, slope, 0.3]))


def _flat_lcdm(kind: str, data: Any) -> Estimate:
    """Omega_m, and H0 or r_d as a multiple of its usual value."""
    gaussian = Gaussian.of(data.values if kind == "bao" else data.hubble, data.covariance)

    def residuals(parameters: Array) -> Array:
        history, scale = TrueHistory(parameters[0]), parameters[1]
        prediction = scale * H0 * np.sqrt(parameters[0] * (1 + data.z) ** 3 + 1 - parameters[0])
        if kind == "bao":
            prediction = BAOProbe.of(data).predict(
                history.transverse(data.z) / (1 + data.z), prediction / scale, 145 * scale
            )
        return gaussian.whitening @ prediction - gaussian.target

    best = optimize.least_squares(residuals, [0.3, 1.0], bounds=(0.001, 3), xtol=1e-5)
    return best.x, np.sqrt(np.linalg.inv(best.jac.T @ best.jac).diagonal())


def _peak(cost: Callable[[Array], float], start: Array) -> Estimate:
    best, steps = optimize.minimize(cost, start).x, 1e-3 * np.eye(len(start))
    curvature = [
        [cost(best + a + b) - cost(best + a - b) - cost(best - a + b) + cost(best - a - b) for a in steps]
        for b in steps
    ]
    return np.append(best[:2], abs(best[2])), np.sqrt(np.linalg.inv(np.array(curvature) / 4e-6).diagonal())
