"""What each part of the photo-z method buys, beside a dense process and the sparse matrix of Habib 2010."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import cg
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist, pdist

from ladder_likelihoods.arrays import Array
from ladder_likelihoods.gp.ranges import fit_ranges
from ladder_likelihoods.gp.sparse import NEIGHBOURS, SparseProcess, wendland
from ladder_likelihoods.inference.jobs import JobResult
from ladder_likelihoods.photoz import estimator
from ladder_likelihoods.photoz.galaxies import read_galaxies
from ladder_likelihoods.photoz.inputs import Inputs, band_order
from ladder_likelihoods.photoz.noise import typical_size
from ladder_likelihoods.photoz.scores import nmad
from ladder_likelihoods.text_tables import TextTable

_FILL = 0.05
_NUGGETS = (0.03, 0.1, 0.3, 1.0, 3.0)
# A solver gives the values at new points, and the share of the covariance matrix that it used.
Solver = Callable[[SparseProcess, Array], tuple[Array, float]]


def compare_parts(table: Any, size: int, seed: int) -> JobResult:
    """Fit each variant to `size` random galaxies, and score it on the rest: NMAD, r.m.s., fill, seconds to solve."""
    galaxies, rng = read_galaxies(table), np.random.default_rng(seed)
    order = np.ix_(rng.permutation(len(galaxies)), band_order(galaxies.magnitudes, galaxies.errors))
    magnitudes, errors, z = galaxies.magnitudes[order], galaxies.errors[order], galaxies.redshifts()[1][order[0][:, 0]]
    inputs = Inputs.of(magnitudes[:size], errors[:size])
    x, y = inputs(inputs.softened(magnitudes)), np.log1p(z[:size])

    def fitted(degree: int, alike: bool = False) -> tuple[SparseProcess, Array]:
        """A process with the same noise for all galaxies, and the regression mean at the new ones."""
        terms = estimator.terms(x, degree)
        mean = terms @ np.linalg.lstsq(terms[:size], y, rcond=1e-6)[0]
        process = estimator.first_guess(x[:size], y - mean[:size])
        for _ in range(2):
            rows = np.arange(size)
            misses = process.values - process.predict(process.x, process.other_neighbours(rows)[1])[0]
            process = fit_ranges(process, np.full(size, typical_size(misses) * 1.5), rng, alike)
        return process, mean[size:]

    def scored(predict: Callable[[], tuple[Array, float]], mean: Array | float = 0.0) -> list[float]:
        start = time.process_time()
        values, fill = predict()
        e = (np.expm1(mean + values) - z[size:]) / (1 + z[size:])
        return [nmad(e), float(np.sqrt(np.mean(e**2))), fill, time.process_time() - start]

    steps = {"one range, constant mean": fitted(0, True), "a range for each input": fitted(0), "linear mean": fitted(1)}
    variants: list[tuple[str, Solver, str]] = [
        *(("dense", _dense, step) for step in steps),
        *(("sparse matrix", _sparse_matrix, step) for step in (*steps, "cubic mean")),
        *(("neighbours", _neighbours, step) for step in steps),
    ]
    steps["cubic mean"], scores = fitted(3), {}
    for name, solver, step in variants:
        process, mean = steps[step]
        process = _limited(process) if solver is _sparse_matrix else process
        scores[f"{name}: {step}"] = scored(partial(solver, process, x[size:]), mean)
    whole = estimator.fit(magnitudes[:size], errors[:size], z[:size], rng)
    scores["neighbours: each galaxy's noise"] = scored(
        lambda: (whole.predict(magnitudes[size:], errors[size:]).centre, NEIGHBOURS / size)
    )
    return {"names": np.array(list(scores)), "scores": np.array(list(scores.values())), "size": size}


def parts_table(results: Sequence[JobResult], source: str) -> TextTable:
    scores = np.mean([result["scores"] for result in results], axis=0)
    rows = [
        [str(name), f"{spread:.4f}", f"{rms:.4f}", f"{fill:.1%}", f"{seconds:.2f}"]
        for name, (spread, rms, fill, seconds) in zip(results[0]["names"], scores, strict=True)
    ]
    title = f"The parts of the method, fitted to {results[0]['size']} of the {source}: the mean of {len(results)} draws"
    note = "Each row adds to the one above it. Fill is the share of the covariance that is used."
    return TextTable(title, ["solver: model", "NMAD", "r.m.s.", "fill", "CPU s to predict"], rows, note)


def _neighbours(process: SparseProcess, x: Array) -> tuple[Array, float]:
    return process.predict(x, process.neighbours(x)[1])[0], NEIGHBOURS / len(process.x)


def _dense(process: SparseProcess, x: Array) -> tuple[Array, float]:
    def covariance(points: Array) -> Array:
        return wendland(cdist(points / process.ranges, process.x / process.ranges), x.shape[1])[0]

    weights = linalg.solve(covariance(process.x) + np.diag(process.nuggets), process.values, assume_a="pos")
    return np.concatenate([covariance(part) @ weights for part in np.array_split(x, 1 + len(x) // 500)]), 1.0


def _sparse_matrix(process: SparseProcess, x: Array) -> tuple[Array, float]:
    """The whole covariance as a sparse matrix, solved by conjugate gradients."""
    tree = KDTree(process.x / process.ranges)

    def covariance(points: Array) -> Any:
        pairs = KDTree(points / process.ranges).sparse_distance_matrix(tree, 1.0, output_type="ndarray")
        entries = wendland(pairs["v"], x.shape[1])[0], (pairs["i"], pairs["j"])
        return sparse.csr_array(entries, shape=(len(points), tree.n))

    matrix = covariance(process.x)
    weights = cg(matrix + sparse.diags_array(process.nuggets), process.values, rtol=1e-4)[0]
    return covariance(x) @ weights, matrix.nnz / tree.n**2


def _limited(process: SparseProcess) -> SparseProcess:
    """With the ranges shrunk alike to the limit on the fill, and the nugget that then best predicts a fifth."""
    ranges = process.ranges * min(1.0, float(np.quantile(pdist(process.x[:1000] / process.ranges), _FILL)))
    held = len(process.x) // 5

    def misfit(nugget: float) -> float:
        rest = SparseProcess(process.x[held:], process.values[held:], np.full(len(process.x) - held, nugget), ranges)
        return float(np.abs(_sparse_matrix(rest, process.x[:held])[0] - process.values[:held]).mean())

    return SparseProcess(process.x, process.values, np.full(len(process.x), min(_NUGGETS, key=misfit)), ranges)
