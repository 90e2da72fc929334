"""Table 1 of Shah et al. 2024: LADDER and other regressors, on the same random 80/20 splits of Pantheon."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy import stats

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.datasets.supernovae import Catalogue
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.inference.jobs import Job, JobResult
from ladder_likelihoods.learn.split import hold_out
from ladder_likelihoods.text_tables import TextTable, with_error
from ladder_likelihoods.validation.histories import HISTORIES
from ladder_likelihoods.validation.study import METHOD_NAMES, Packages, Plan, Results, StudyReport, learn

# The paper's MSE and smoothness.
_PUBLISHED = {
    "kNN": "0.0221, 90.7",
    "SVR": "0.0194, 3.11",
    "LADDER": "0.0185, 2.30",
    "spline": "0.0185, 2.30 (LADDER)",
}
_GRID = np.linspace(0.3, 2.0, 171)


def jobs(plan: Plan) -> dict[Any, Job]:
    if find_spec("sklearn") is None:
        raise InputError('The baselines need scikit-learn. In the checkout, run: pip install ".[validate]"')
    models = ["kNN", "SVR", *plan.methods]
    splits = range(2 if plan.quick else 10)
    return {
        (METHOD_NAMES.get(model, model), split): partial(score, plan.packages, model, split)
        for model in models
        for split in splits
    }


def score(packages: Packages, model: str, split: int) -> JobResult:
    """The mean squared error on the held-out fifth, and the monotonicity and smoothness (eq. 13) of the curve."""
    catalogue = packages.catalogue("pantheon")
    _, held = hold_out(catalogue, 0.2, np.random.default_rng(split))
    # No method is asked to extrapolate.
    held = np.setdiff1d(held, [catalogue.z.argmin(), catalogue.z.argmax()])
    training = catalogue.take(np.setdiff1d(np.arange(len(catalogue)), held))
    predict = _regressor(model, training) if model in ("kNN", "SVR") else learn(training, model, split).magnitude
    return {
        "mse": np.mean((predict(catalogue.z[held]) - catalogue.m[held]) ** 2),
        "monotonicity": stats.spearmanr(_GRID, predict(_GRID)).statistic,
        "smoothness": _smoothness(predict),
    }


def _regressor(model: str, training: Catalogue) -> Callable[[Array], Array]:
    """Both read ln z, in which the magnitude is nearly linear. The SVR is tuned by cross-validation."""
    from sklearn.model_selection import GridSearchCV, KFold
    from sklearn.neighbors import KNeighborsRegressor
    from sklearn.svm import SVR

    grid = {"C": [3, 30], "gamma": [0.02, 0.1, 0.5], "epsilon": [0.05, 0.15]}
    tuned = GridSearchCV(SVR(), grid, scoring="neg_mean_squared_error", cv=KFold(4, shuffle=True, random_state=0))
    regressor = KNeighborsRegressor(5) if model == "kNN" else tuned
    regressor.fit(np.log(training.z)[:, None], training.m)
    return lambda z: regressor.predict(np.log(z)[:, None])


def _smoothness(predict: Callable[[Array], Array]) -> float:
    return float(np.abs(np.diff(predict(_GRID), 2)).mean() / (_GRID[1] - _GRID[0]) ** 2)


def report(results: Results) -> StudyReport:
    models = list(dict.fromkeys(model for model, _ in results))
    scores = {
        model: {
            name: np.array([r[name] for key, r in results.items() if key[0] == model])
            for name in ("mse", "monotonicity", "smoothness")
        }
        for model in models
    }
    best = min(("kNN", "SVR"), key=lambda model: scores[model]["mse"].mean())
    rows = []
    for model, found in scores.items():
        excess = 1e3 * (found["mse"] - scores[best]["mse"])
        rows.append(
            [
                model,
                with_error(found["mse"].mean(), found["mse"].std(ddof=1)),
                "0" if model == best else with_error(excess.mean(), stats.sem(excess)),
                f"{found['monotonicity'].mean():.5f}",
                f"{found['smoothness'].mean():.3g}",
                _PUBLISHED.get(model, ""),
            ]
        )
    headings = [
        "model",
        "MSE",
        f"1000 x (MSE - that of {best})",
        "monotonicity",
        "smoothness",
        "paper: MSE, smoothness",
    ]
    note = (
        f"{len(scores[best]['mse'])} splits. The MSE shows their spread, and the difference its standard error. "
        f"Smoothness, the mean |m''| at 0.3 < z < 2, is {_smoothness(HISTORIES['LCDM'].magnitude):.3g} for LCDM."
    )
    return StudyReport([TextTable("Table 1: prediction of held-out Pantheon supernovae", headings, rows, note)])
