"""Building an emulator from its configuration: the theory's runs, on the pool and in the store, and then the fit."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ladder_likelihoods import __version__
from ladder_likelihoods.adapter.output import Lock
from ladder_likelihoods.arrays import Array
from ladder_likelihoods.emulator.build import build_emulator
from ladder_likelihoods.emulator.config import Config
from ladder_likelihoods.emulator.design import held_out_points, orthogonal_latin_hypercube
from ladder_likelihoods.emulator.hold_out import Build
from ladder_likelihoods.errors import InputError, Outdated
from ladder_likelihoods.inference.pool import Pool
from ladder_likelihoods.inference.reproduction import require_same_numbers, spread_out, tolerances_of
from ladder_likelihoods.inference.store import EvaluationStore
from ladder_likelihoods.inference.theory_runs import TheoryRunner

_MARK = b"ladder-likelihoods emulator runs 1"
# With more failures than this, a whole region is missing, and the emulator would be guessing there.
_MOST_FAILED = 0.05
_CHECKED_RUNS = 4  # of those that workers have just made


def emulate(config: Config, folder: Path, pool: Pool, force: bool = False, progress: bool = False) -> Build:
    """Run the theory, keeping each run in the folder, and fit.

    Runs that are there already are used if the theory reproduces them. If not, `force` replaces them.
    """
    dimensions, runner = len(config.box.ranges), TheoryRunner(config)
    design = orthogonal_latin_hypercube(config.runs, dimensions, config.seed)
    coordinates = np.vstack([design, held_out_points(config.hold_out, dimensions, config.seed)])
    points = np.array([_values(config, each) for each in coordinates])
    provenance = {"theory_versions": runner.versions, "package_version": __version__}
    # A fault in the configuration fails at every point, so the centre is tried before the rest.
    if isinstance(failure := runner.row_or_failure(_values(config, np.zeros(dimensions))), str):
        raise InputError(f"The theory fails at the centre of the ranges: {failure}")

    folder.mkdir(parents=True, exist_ok=True)
    with Lock(str(path := _store_file(config, folder))):
        store = _reproduced_store(path, runner, force)
        failures = _run_missing(runner, store, points, pool, progress)
    if len(failures) > _MOST_FAILED * len(points):
        listed = "\n  ".join(failures[:5])
        raise InputError(
            f"The theory fails at {len(failures)} of {len(points)} points. Narrow the ranges to where it "
            f"works. The first are:\n  {listed}"
        )

    def runs_at(places: Iterable[int]) -> list[tuple[Array, dict[str, object]]]:
        worked = [place for place in places if points[place].tobytes() in store]
        return list(zip(coordinates[worked], map(runner.layout.products, store.rows_at(points[worked])), strict=True))

    fitted, held_out = runs_at(range(config.runs)), runs_at(range(config.runs, len(points)))
    return Build(*build_emulator(config, fitted, held_out, provenance | {"failed_points": failures}, pool.map))


def _values(config: Config, coordinates: Array) -> Array:
    return np.array(list(config.box.parameters(coordinates).values()))


def _store_file(config: Config, folder: Path) -> Path:
    """Each theory, set of parameters and list of products has a file of its own."""
    described = json.dumps([config.theory, list(config.box.ranges), config.fixed, config.source["products"]])
    return folder / f"theory-{hashlib.sha256(described.encode()).hexdigest()[:12]}.runs"


def _reproduced_store(path: Path, runner: TheoryRunner, force: bool) -> EvaluationStore:
    store = EvaluationStore(path, _MARK, len(runner.config.box.ranges), runner.layout.size)
    # The runs of another box may lie outside this one, where the theory's prior would reject them.
    low, high = np.transpose(list(runner.config.box.ranges.values()))
    saved = store.points[((store.points >= low) & (store.points <= high)).all(axis=1)]
    try:
        if len(saved):
            _require_reproduced(runner, store, saved[spread_out(saved)])
    except Outdated as error:
        if not force:
            raise Outdated(
                f"{error} So the runs in {path.parent} cannot be used. Add --force to replace them."
            ) from None
        path.unlink()
        return _reproduced_store(path, runner, force)
    return store


def _require_reproduced(runner: TheoryRunner, store: EvaluationStore, points: Array) -> None:
    layout, rows = runner.layout, store.rows_at(points)
    labels = np.empty(layout.size, dtype=object)
    for name in layout.tree:
        labels[layout.place(name)] = name
    require_same_numbers(
        lambda point: layout.vector(runner.run(point)), points, rows, list(labels), tolerances_of(rows)
    )


def _run_missing(runner: TheoryRunner, store: EvaluationStore, points: Array, pool: Pool, progress: bool) -> list[str]:
    """Add the runs that the store lacks. Returns a line for each that fails, which is tried again next time."""
    waiting, failures = store.missing(points), {}
    finished = pool.as_finished(runner.row_or_failure, list(waiting))
    done = len(points) - len(waiting)
    for place, row in tqdm(
        finished, "Running the theory", len(points), initial=done, unit=" runs", disable=not progress
    ):
        if isinstance(row, str):
            values = zip(runner.config.box.ranges, waiting[place], strict=True)
            failures[place] = f"{', '.join(f'{name} = {value:.5g}' for name, value in values)}: {row}"
        else:
            store.keep(waiting[place][None], row[None])
    made = np.delete(waiting, list(failures), axis=0)
    try:
        if pool.size > 1 and len(made):
            _require_reproduced(runner, store, made[:: max(1, len(made) // _CHECKED_RUNS)][:_CHECKED_RUNS])
    except Outdated:
        tqdm.write("The theory does not give the same numbers on several processes. Starting again on one.")
        store.take_back()
        return _run_missing(runner, store, points, Pool(1), progress)
    return [failures[place] for place in sorted(failures)]
