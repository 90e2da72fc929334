"""Mocks of every anchor, through the shipped runs: how often the intervals of H0 hold the truth."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ladder_likelihoods.adapter.advice import advising
from ladder_likelihoods.adapter.inputs import Info
from ladder_likelihoods.adapter.logs import silence
from ladder_likelihoods.adapter.model import ModelView
from ladder_likelihoods.arrays import Array
from ladder_likelihoods.components.likelihoods.calibrators import Calibrators
from ladder_likelihoods.constants import SPEED_OF_LIGHT
from ladder_likelihoods.curve.reconstruction import Reconstruction
from ladder_likelihoods.datasets.absolute_distances import PECULIAR_VELOCITY, read_distances
from ladder_likelihoods.datasets.catalogues import read_catalogue
from ladder_likelihoods.datasets.chronometers import read_chronometers
from ladder_likelihoods.datasets.galaxies import MASER_HOST
from ladder_likelihoods.datasets.hosts import MASER_ERROR, shipped_hosts, shipped_supernovae
from ladder_likelihoods.datasets.lenses import read_lenses
from ladder_likelihoods.datasets.supernovae import Catalogue
from ladder_likelihoods.errors import HasOutliers
from ladder_likelihoods.inference.jobs import Job, JobResult
from ladder_likelihoods.inference.minimize import best_fit
from ladder_likelihoods.moments import effective_sample_size, mean_and_sigma
from ladder_likelihoods.probes.calibrators import CepheidRows, fit_cepheid_hosts
from ladder_likelihoods.probes.subsample import Subsample
from ladder_likelihoods.runs.inputs import read_input
from ladder_likelihoods.text_tables import TextTable, with_error
from ladder_likelihoods.validation.histories import H0, MB, RDRAG, TrueHistory
from ladder_likelihoods.validation.runs import model_of, shipped_run
from ladder_likelihoods.validation.study import Packages, Plan, Results, StudyReport, learn, mock_desi, write_bao

_TRUTH = TrueHistory(0.3)
_OMBH2 = 0.0224
_DRAWS, _WIDER, _NEWTON_STEPS = 400, 1.1, 40


@dataclass(frozen=True)
class _Mock:
    """One noisy copy of Pantheon+, with its curve. `noise` is that of every row, calibrators included."""

    catalogue: Catalogue
    cepheids: CepheidRows
    noise: Array
    curve: Reconstruction
    folder: Path
    rng: np.random.Generator

    def write(self, table: pd.DataFrame, name: str = "anchor.csv") -> str:
        table.to_csv(self.folder / name, index=False)
        return str(self.folder / name)


def _cepheids(mock: _Mock) -> Info:
    """A calibrator has one error, whether it is compared with its Cepheids or with the curve."""
    sample, rows = Subsample.whole(mock.curve), replace(mock.cepheids, Mb=MB + mock.noise[mock.cepheids.marked])
    hosts = fit_cepheid_hosts(mock.catalogue, rows, mock.catalogue.z > 0.01, sample.statistics.basis, sample.reference)
    own = {"read": classmethod(lambda *_: replace(hosts, on_pantheonplus=False)), "_tied_to": lambda *_: hosts}
    return {"likelihood.Calibrators": {"external": type("Calibrators", (Calibrators,), own)}}


def _hosts(name: str, mock: _Mock) -> Info:
    """Every host is at a modulus of 31, which is measured with its own error, its group's and the maser's."""
    rows, supernovae = pd.read_csv(shipped_hosts()[name], comment="#"), shipped_supernovae()
    rows = rows[rows["source"] == "CCHP"] if name == "cchp_trgb" else rows
    errors = pd.Series(mock.rng.normal(0, rows["mu_err"]), rows.index)
    anchor = rows["host"] == MASER_HOST
    shared = errors.where(anchor).groupby([rows["method"], rows["source"]]).transform("max")
    rows = rows.assign(mu=rows["mu"].where(anchor, 31 + errors + shared + mock.rng.normal(0, MASER_ERROR)))
    supernovae["m"] = mock.rng.normal(31 + MB, supernovae["m_err"])
    return {"likelihood.Calibrators": {"data": mock.write(rows), "supernovae": mock.write(supernovae, "m.csv")}}


def _lenses(mock: _Mock) -> Info:
    """Each density is stretched until the truth is a draw from it, under a prior that is flat in ln D."""
    lenses = read_lenses("h0licow")
    near, far = _TRUTH.transverse(lenses.z_lens), _TRUTH.transverse(lenses.z)
    truth = np.where(lenses.delay, near * far / (far - near), near / (1 + lenses.z_lens))
    draws = lenses.distance_at(mock.rng.standard_normal((1000, len(lenses))))
    drawn = np.array([mock.rng.choice(column, p=special.softmax(-np.log(column))) for column in draws.T])
    table = lenses.to_frame()
    table[["xi", "scale"]] = table[["xi", "scale"]].mul(truth / drawn, axis=0)
    return {"likelihood.TimeDelayLenses.data": mock.write(table)}


def _distances(z: Array, errors: Array, column: str, mock: _Mock) -> Info:
    """The distances are lognormal, and each redshift holds a peculiar velocity."""
    seen = z + mock.rng.normal(0, PECULIAR_VELOCITY / SPEED_OF_LIGHT, len(z))
    distance = _TRUTH.transverse(z) * (1 + z) ** (1 if column == "D_L" else -1) * mock.rng.lognormal(0, errors)
    table = pd.DataFrame({"z": seen, column: distance, f"{column}_err": errors * distance})
    return {"likelihood.AbsoluteDistances.data": mock.write(table)}


def _masers(mock: _Mock) -> Info:
    masers = read_distances("masers")
    return _distances(masers.z, np.sqrt(masers.covariance.variance), "D_A", mock)


def _sirens(mock: _Mock) -> Info:
    return _distances(mock.rng.uniform(0.02, 1, 100), np.full(100, 0.1), "D_L", mock)


def _chronometers(mock: _Mock) -> Info:
    data = read_chronometers("cc32")
    # Noise can make a rate negative, which the reader refuses. That is rare, and is drawn again.
    while (rates := mock.rng.multivariate_normal(_TRUTH.hubble(data.z), data.covariance, method="cholesky")).min() <= 0:
        pass
    np.savetxt(matrix := mock.folder / "anchor.cov", data.covariance)
    files = {"data": mock.write(pd.DataFrame({"z": data.z, "H": rates})), "covariance": str(matrix)}
    return {"likelihood.Chronometers": files | {"source": "ladder"}}


def _bbn(mock: _Mock) -> Info:
    """The mock BAO have the sound horizon of the true baryon density."""
    data = write_bao(mock.folder, mock_desi(_TRUTH, mock.rng, _true_horizon()))
    prior = shipped_run("bbn_ladder")["params"]["ombh2"]["prior"]
    return {"likelihood.BAO.data": data, "params.ombh2.prior.loc": mock.rng.normal(_OMBH2, prior["scale"])}


_ANCHORS: dict[str, tuple[str, Callable[[_Mock], Info]]] = {
    "Cepheid hosts": ("cepheid_ladder", _cepheids),
    **{name: ("trgb_ladder", partial(_hosts, name)) for name in ("cchp_trgb", "trgb", "jagb")},
    "lenses": ("lens_ladder", _lenses),
    "masers": ("maser_ladder", _masers),
    "100 sirens at 10%": ("maser_ladder", _sirens),
    "chronometers": ("chronometer_ladder", _chronometers),
    "BBN": ("bbn_ladder", _bbn),
}


def jobs(plan: Plan) -> dict[Any, Job]:
    batches, size = (1, 3) if plan.quick else (6, 50)
    return {batch: partial(anchor_trials, plan.packages, batch, size) for batch in range(batches)}


def anchor_trials(packages: Packages, seed: int, count: int) -> JobResult:
    """For each anchor, a row of `hubble_constant` for each mock."""
    whole = read_catalogue("pantheonplus", z_min=0, packages_path=packages.path)
    cepheids, factor, rng = CepheidRows.of(whole), whole.covariance.cholesky(), np.random.default_rng(seed)
    found: dict[str, list[Any]] = {name: [] for name in _ANCHORS}
    posteriors = {name: _Posteriors(rng) for name in _ANCHORS}
    with tempfile.TemporaryDirectory() as scratch, silence():
        for number in range(count):
            noise, folder = factor @ rng.standard_normal(len(whole)), Path(scratch, str(number))
            catalogue = replace(whole, m=_TRUTH.magnitude(whole.z) + noise)
            (curve := learn(catalogue.select(0.01, None), "spline")).save(folder / "curve.npz")
            for name, (shipped, observe) in _ANCHORS.items():
                changes = {
                    "theory.LadderDistances.model": str(folder / "curve.npz"),
                    "likelihood.BAOCalibration.data": write_bao(folder, mock_desi(_TRUTH, rng, RDRAG)),
                }
                changes = ({} if name == "BBN" else changes) | observe(
                    _Mock(catalogue, cepheids, noise, curve, folder, rng)
                )
                if model := _unless_screened(read_input(shipped, changes)[1]):
                    found[name].append(posteriors[name].hubble_constant(model))
    return {name: np.reshape(rows, (-1, 4)) for name, rows in found.items()}


def _unless_screened(info: Info) -> ModelView | None:
    """The run's model, or None for the few clean mocks in a thousand that are refused for an outlier."""
    try:
        with advising(info):
            return model_of(info)
    except HasOutliers:
        return None


class _Posteriors:
    """Those of one anchor's mocks, by importance sampling about each peak. Adaptive would cost 30 times as much.

    They are nearly Gaussian in ln r_d, and nearly alike, so the first one's curvature serves for all.
    """

    def __init__(self, rng: np.random.Generator):
        self._rng, self._factor = rng, np.zeros((0, 0))

    def hubble_constant(self, model: ModelView) -> tuple[float, float, float, float]:
        """The posterior's share below the true H0, its mean and error, and the effective sample size."""
        names = model.sampled
        logged = np.array([name == "rdrag" for name in names])

        def at(x: Array) -> tuple[float, Any]:
            point = np.where(logged, np.exp(x * logged), x)
            row = model.row_at(point)
            values = dict(zip([*names, *model.derived], [*point, *row[model.terms :].clip(0)], strict=True))
            return row[: model.terms].sum() + x @ logged, values.get("H0", values.get("H0_ladder"))

        if not self._factor.size:
            peak = best_fit(model, model.reference_point()).point
            self._start = np.where(logged, np.log(np.abs(peak)), peak)
            steps = 0.01 * np.where(logged, 0.01, model.first_steps())
            self._factor = _error_factor(lambda x: at(x)[0], self._start, steps)
        # Each mock's modes count from its own mean curve, so the first one's may be far off.
        modes = model.modes
        centre, axes = max(self._start, self._start * ~modes, key=lambda x: at(x)[0]), self._factor.T
        for _ in range(_NEWTON_STEPS):
            with np.errstate(invalid="ignore"):  # where both sides have no universe
                slope = np.array([at(centre + 0.1 * axis)[0] - at(centre - 0.1 * axis)[0] for axis in axes]) / 0.2
            slope = np.nan_to_num(slope, posinf=10, neginf=-10)
            step = slope @ axes / max(1, np.linalg.norm(slope) / 10)
            centre = max((centre + step / 2**halvings for halvings in range(4)), key=lambda x: at(x)[0])
            if np.linalg.norm(slope) < 0.3:
                break
        normals = _WIDER * self._rng.standard_normal((_DRAWS // 2, len(names)))
        normals = np.vstack([normals, -normals])
        log_density, values = np.transpose([at(x) for x in centre + normals @ axes])
        weights = special.softmax(log_density + 0.5 * ((normals / _WIDER) ** 2).sum(axis=1))
        mean, sigma = mean_and_sigma(values, weights)
        return weights @ (values < H0), float(mean), float(sigma), effective_sample_size(weights)


def _error_factor(log_density: Callable[[Array], float], peak: Array, steps: Array) -> Array:
    """F, where F @ F.T is the inverse of the curvature at the peak."""
    moves = np.diag(steps)
    along = np.array([log_density(peak + move) + log_density(peak - move) for move in moves])
    both = np.array([[log_density(peak + a + b) + log_density(peak - a - b) for a in moves] for b in moves])
    curvature = (along[:, None] + along - both - 2 * log_density(peak)) / 2
    return steps[:, None] * np.linalg.cholesky(np.linalg.inv(curvature))


@cache
def _true_horizon() -> float:
    model = model_of(shipped_run("bbn_ladder"))
    return model.derived_at(np.array([H0, _TRUTH.omegam, _OMBH2]))["rdrag"]


def report(results: Results) -> StudyReport:
    rows = []
    for name in _ANCHORS:
        below, means, errors, worth = np.vstack([result[name] for result in results.values()]).T
        covered = [f"{np.mean(np.abs(below - 0.5) < level / 2):.1%}" for level in (0.6827, 0.95)]
        bias = with_error(np.mean(means - H0), np.std(means) / np.sqrt(len(means)))
        rows.append(
            [
                name,
                str(len(means)),
                *covered,
                bias,
                f"{np.mean(errors):.2f}",
                f"{np.std(means):.2f}",
                f"{np.quantile(worth, 0.01):.0f}",
            ]
        )
    headings = ["anchor", "mocks", "68% cover", "95% cover", "bias", "mean error", "scatter", "fewest samples (1%)"]
    return StudyReport(
        [TextTable("H0 in km/s/Mpc from mocks of each anchor, with Pantheon+ and DESI DR2", headings, rows)]
    )
