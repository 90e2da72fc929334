"""The ablation of Shah et al. 2024 (figure 2) that can change our curve: a corrupted covariance."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ladder_likelihoods.datasets.catalogues import systematics_matrix
from ladder_likelihoods.datasets.covariance import Covariance
from ladder_likelihoods.inference.jobs import Job, JobResult
from ladder_likelihoods.text_tables import TextTable
from ladder_likelihoods.validation.study import Packages, Plan, Results, StudyReport, learn

_Z = np.geomspace(0.01, 2.3, 50)


def jobs(plan: Plan) -> dict[Any, Job]:
    shares = (0.0, 1.0) if plan.quick else (0.0, 0.25, 0.5, 0.75, 1.0)
    return {share: partial(_corrupt, plan.packages, plan.methods[0], share) for share in shares}


def _corrupt(packages: Packages, method: str, share: float) -> JobResult:
    """Train with this share of the systematics replaced by a random matrix of the same trace (eq. 14)."""
    catalogue, systematics = packages.catalogue("pantheon"), systematics_matrix("pantheon", packages.path)
    root = np.random.default_rng(0).standard_normal(systematics.shape)
    noise = root @ root.T * systematics.trace() / (root**2).sum()
    covariance = Covariance(catalogue.covariance.matrix + share * (noise - systematics))
    curve = learn(replace(catalogue, covariance=covariance), method)
    return {"m": curve.magnitude(_Z), "error": curve.error(_Z)}


def report(results: Results) -> StudyReport:
    clean, rows = results[0.0], []
    for share, r in results.items():
        ratio, shift = r["error"] / clean["error"], (r["m"] - clean["m"]) / clean["error"]
        divergence = np.mean((ratio**2 + shift**2 - 1) / 2 - np.log(ratio))
        rows.append([f"{share:g}", f"{divergence:.4f}", f"{ratio.mean():.2f}"])
    headings = ["lambda", "KL from lambda = 0", "error / that at lambda = 0"]
    return StudyReport([TextTable("Ablation: systematics replaced by noise", headings, rows)])
