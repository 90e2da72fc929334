"""Make the shipped fits to data that the package does not hold. docs/contributing.md says where those are published."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import ladder_likelihoods as ll
from ladder_likelihoods.datasets.catalogues import read_catalogue
from ladder_likelihoods.datasets.lenses import SHAPE, lognormal_shape
from ladder_likelihoods.learn import train_catalogue
from ladder_likelihoods.probes.calibrators import CepheidRows, fit_cepheid_hosts
from ladder_likelihoods.probes.subsample import Subsample, trained_rows

TRAINED = Path(__file__).parents[1] / "trained"
# Published as shifted lognormals (shift, mu, sigma), and not as samples (Wong et al. 2020).
B1608 = {"D_dt": (4000.0, 7.053139, 0.2282395), "D_d": (334.2, 6.79671, 0.1836)}
HEADER = """\
# Fits to the posteriors of Wong et al. 2020, arXiv:1907.04869, and Birrer et al. 2020, arXiv:2007.02941.
# For each distance D in Mpc, gamma + delta asinh((D - xi) / scale) is a unit normal. Made by scripts/fit_anchors.py.
"""


def sh0es():
    """Pantheon+ from Cobaya's packages folder."""
    catalogue, sample = read_catalogue("pantheonplus", z_min=0), Subsample.whole(ll.load("pantheonplus"))
    in_flow, basis = trained_rows(sample.model, catalogue), sample.statistics.basis
    hosts = fit_cepheid_hosts(catalogue, CepheidRows.of(catalogue), in_flow, basis, sample.reference)
    arrays = {"names": hosts.names, "Mb": hosts.Mb, "covariance": hosts.covariance, **hosts.flow._asdict()}
    np.savez_compressed(TRAINED / "anchors" / "sh0es.npz", **arrays)


def h0licow(redshifts, samples):
    """A CSV of name, z_lens and z_source, and one with a column of posterior samples of D_dt for each name."""
    samples, rows = pd.read_csv(samples), []
    for lens in pd.read_csv(redshifts).to_dict("records"):
        if lens["name"] == "B1608":
            shapes = {quantity: lognormal_shape(*published) for quantity, published in B1608.items()}
        else:
            draws = samples[lens["name"]]
            shapes = {"D_dt": stats.johnsonsu.fit(draws, -1, 2, loc=draws.median(), scale=2 * draws.std())}
            print(lens["name"], "Kolmogorov-Smirnov p =", stats.kstest(draws, "johnsonsu", shapes["D_dt"]).pvalue)
        rows += [lens | {"quantity": name} | dict(zip(SHAPE, shape, strict=True)) for name, shape in shapes.items()]
    (TRAINED / "anchors" / "h0licow.csv").write_text(
        HEADER + pd.DataFrame(rows).to_csv(index=False, float_format="%.8g")
    )


def union31(nodes, covariance):
    """A table of the 22 nodes, with the columns z and mu, and their covariance matrix."""
    catalogue = read_catalogue(nodes, covariance)
    train_catalogue(replace(catalogue, label="union31")).save(TRAINED / "union31.npz")


if __name__ == "__main__":
    fits = {fit.__name__: fit for fit in (sh0es, h0licow, union31)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=fits)
    parser.add_argument("files", nargs="*", help=" ".join(f"{name}: {fit.__doc__}" for name, fit in fits.items()))
    arguments = parser.parse_args()
    fits[arguments.name](*arguments.files)
