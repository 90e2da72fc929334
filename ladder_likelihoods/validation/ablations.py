"""The ablations of Shah et al. 2024 (figure 2): the size of the support, and a corrupted covariance."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ladder_likelihoods.data.catalogues import systematics_matrix
from ladder_likelihoods.data.covariance import Covariance
from ladder_likelihoods.jobs import Job, Result
from ladder_likelihoods.text_tables import TextTable
from ladder_likelihoods.validation.baselines import score
from ladder_likelihoods.validation.study import Packages, Plan, Report, Results, learn

_Z = np.geomspace(0.01, 2.3, 50)


def jobs(plan: Plan) -> dict[Any, Job]:
    method = plan.methods[0]
    sizes = () if method != "ladder" else (1,) if plan.quick else (1, 4, 16, 32, 64)
    shares = (0.0, 1.0) if plan.quick else (0.0, 0.25, 0.5, 0.75, 1.0)
    supports: dict[Any, Job] = {
        (architecture, size): partial(score, plan.packages, "network", 0, architecture=architecture, support=size)
        for architecture in ("lstm", "mlp")
        for size in sizes
    }
    return supports | {("noise", share): partial(_corrupt, plan.packages, method, share) for share in shares}


def _corrupt(packages: Packages, method: str, share: float) -> Result:
    """Train with this share of the systematics replaced by a random matrix of the same trace (eq. 14)."""
    catalogue, systematics = packages.catalogue("pantheon"), systematics_matrix("pantheon", packages.path)
    root = np.random.default_rng(0).standard_normal(systematics.shape)
    noise = root @ root.T * systematics.trace() / (root**2).sum()
    covariance = Covariance(catalogue.covariance.matrix + share * (noise - systematics))
    curve = learn(replace(catalogue, covariance=covariance), method)
    return {"m": curve.magnitude(_Z), "error": curve.error(_Z)}


def report(results: Results) -> Report:
    supports = [
        [kind.upper(), str(size), f"{r['mse']:.5f}", f"{r['monotonicity']:.5f}", f"{r['smoothness']:.3f}"]
        for (kind, size), r in results.items()
        if kind != "noise"
    ]
    clean, corrupted = results["noise", 0.0], []
    for (kind, share), r in results.items():
        if kind == "noise":
            ratio, shift = r["error"] / clean["error"], (r["m"] - clean["m"]) / clean["error"]
            divergence = np.mean((ratio**2 + shift**2 - 1) / 2 - np.log(ratio))
            corrupted.append([f"{share:g}", f"{divergence:.4f}", f"{ratio.mean():.2f}"])
    tables = [
        TextTable(
            "Ablation: the support, on one split", ["network", "K", "MSE", "monotonicity", "smoothness"], supports
        ),
        TextTable(
            "Ablation: systematics replaced by noise",
            ["lambda", "KL from lambda = 0", "error / that at lambda = 0"],
            corrupted,
        ),
    ]
    return Report([table for table in tables if table.rows])
