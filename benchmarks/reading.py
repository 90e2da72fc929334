"""What the screening of rows adds to reading and fitting a large table, and the direct solution beside the network."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import once, show

import ladder_likelihoods as ll
from ladder_likelihoods.datasets.catalogues import read_catalogue
from ladder_likelihoods.datasets.repeats import require_each_once
from ladder_likelihoods.learn import train_catalogue
from ladder_likelihoods.learn.spline import solve
from ladder_likelihoods.validation.study import learn

SIZE = 100_000


def quickest(functions, repeats=5):
    """They take turns, so that all meet the same load."""
    return np.min([[once(function) for function in functions] for _ in range(repeats)], axis=0)


def screening(title, table, **options):
    catalogue = read_catalogue(table, **options)
    reading, repeats, fitting, screened = quickest(
        [
            lambda: read_catalogue(table, **options),
            lambda: require_each_once(catalogue, catalogue.m),
            lambda: learn(catalogue, "spline"),
            lambda: train_catalogue(catalogue, "spline"),
        ]
    )
    without = reading - repeats + fitting
    show(f"{title}: reading and fitting", without)
    show("  screening", added := screened - fitting + repeats, f"{added / without:9.0%}")


def surveys():
    rng = np.random.default_rng(0)
    z, errors = rng.uniform(0.01, 2.2, SIZE), rng.uniform(0.1, 0.25, SIZE)
    frame = pd.DataFrame({"z": z, "m": rng.normal(ll.load().magnitude(z), errors), "m_err": errors}).round(5)
    with tempfile.TemporaryDirectory() as scratch:
        table, shifts = Path(scratch) / "survey.csv", Path(scratch) / "shifts.npy"
        frame.to_csv(table, index=False)
        np.save(shifts, 0.003 * np.cos(np.outer(z, rng.uniform(0, 8, 100)) + rng.uniform(0, 6, 100)))
        screening(f"{SIZE} rows", table)
        screening(f"{SIZE} rows, 100 systematics", table, systematics=shifts)
        frame.assign(name=[f"SN{row}" for row in range(SIZE)]).to_csv(table, index=False)
        screening(f"{SIZE} rows with names", table)
    screening("Pantheon+, with its dense matrix", "pantheonplus")


def methods():
    catalogue, shipped = read_catalogue("pantheonplus"), ll.load()
    statistics, direct = shipped.statistics.on(shipped.basis), learn(catalogue, "spline")
    z = np.geomspace(0.01, shipped.z_max, 300)
    gap = np.abs((shipped.magnitude(z) - direct.magnitude(z)) / direct.error(z)).max()
    (seconds,) = quickest([lambda: solve(statistics, 13.0)])
    show("Pantheon+: the loss solved directly", seconds, f"{gap:9.4f} sigma from the shipped network in m")
    show("Pantheon+: the network", network := once(lambda: learn(catalogue, "ladder")), f"{network / seconds:9.0f} x")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("surveys", "methods"):
        {"surveys": surveys, "methods": methods}[part]()
