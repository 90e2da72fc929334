"""`ll.grid`: every combination of some changes to a run, in parallel, as one table."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import as_completed
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from cobaya import mpi
from joblib import cpu_count
from tqdm import tqdm

from ladder_likelihoods.adapter import internals
from ladder_likelihoods.arrays import whole_number
from ladder_likelihoods.comparisons.comparison import FILES, Comparison
from ladder_likelihoods.comparisons.grid_cell import Settings, row_of_cell
from ladder_likelihoods.comparisons.grid_file import Cell, Grid, read_grid
from ladder_likelihoods.comparisons.rows import Row
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import OwnFiles, PathLike, protecting_inputs, require_writable
from ladder_likelihoods.inference.evaluation import worker_pool

Task = tuple[Cell, Settings, Row | None]
Outcomes = Iterator[tuple[Row, list[str]]]


@protecting_inputs()
def grid(
    source: PathLike | Mapping[str, Any],
    *,
    output: PathLike | bool | None = None,
    sampler: str | None = None,
    seed: int | None = None,
    jobs: int = -1,
    progress: bool = True,
    packages_path: PathLike | None = None,
) -> Comparison:
    """Run every cell of a grid. Under MPI, every process calls this, runs its share, and gets the whole table.

    Each cell is compared with the one that has the first entry of the first axis, and is otherwise the same.

    Args:
        source: The name of a shipped grid, the path of a grid's YAML file, or the same as a dict.
        output: A folder for the table, the plot and each cell's chains; True takes chains/NAME. Cells that are
            already there and have not changed are not run again. By default nothing is kept.
        sampler: 'adaptive', 'mcmc' or 'minimize', in place of the run's own.
        seed: The same seed gives the same table, on any number of processes.
        jobs: How many cells run at once. The default is one for each core.
        progress: Show a bar, on a terminal.
        packages_path: Cobaya's packages folder, for stock likelihoods. The default is $COBAYA_PACKAGES_PATH.

    Returns:
        The `Comparison`. A cell that could not run is a row with the reason in `refused`.

    Raises:
        InputError: The grid's file is wrong, its folder is in use, or no cell could run.
    """
    layout = read_grid(source)
    options = {
        "sampler": sampler,
        "seed": None if seed is None else whole_number(seed, "The seed", 0),
        "packages_path": packages_path,
    }
    workers = min(cpu_count() if jobs == -1 else whole_number(jobs, "jobs", 1), len(layout.cells))
    with internals.processes_together(), ExitStack() as stack:
        folder = mpi.from_root(_claim)(f"chains/{layout.name}" if output is True else output, stack)
        rows = _rows(layout, Settings(folder, layout.params, options), _runner(workers, stack), progress)
        if all(row.refused for row in rows):
            raise InputError(f"No cell of the grid could run. The first, {rows[0].label}: {rows[0].refused}")
        if not output:
            return Comparison.of(layout.axes, [replace(row, root="") for row in rows], layout.params)
        comparison = Comparison.of(layout.axes, rows, layout.params)
        return replace(comparison, files=mpi.from_root(_write)(comparison, folder))


def _claim(output: PathLike | bool | None, stack: ExitStack) -> Path:
    """The grid's folder, locked. A temporary one lies in the working folder under MPI, where every node can see it."""
    if not output or output is True:
        place = Path.cwd() if mpi.more_than_one_process() else None
        return Path(stack.enter_context(tempfile.TemporaryDirectory(dir=place)))
    folder = Path(output).expanduser()
    require_writable(folder / "cells" / "grid", force=True)
    (folder / "cells").mkdir(parents=True, exist_ok=True)
    stack.enter_context(internals.Lock(str(folder / "cells" / "grid.input.yaml")))
    return folder


def _write(comparison: Comparison, folder: Path) -> list[Path]:
    own = OwnFiles(folder, folder / "cells" / "written.json")
    with ExitStack() as stack:
        return comparison.write({stem: stack.enter_context(own.files(stem, ends)) for stem, ends in FILES.items()})


def _runner(workers: int, stack: ExitStack) -> Callable[[list[Task]], Outcomes]:
    """Under MPI a run takes all the processes, so each one gives its cells to a worker that knows nothing of MPI."""
    if workers == 1 and not mpi.more_than_one_process():
        return lambda tasks: (row_of_cell(*task) for task in tasks)
    workers, cores = (1, 1) if mpi.more_than_one_process() else (workers, max(1, cpu_count() // workers))
    pool = stack.enter_context(worker_pool(workers, cores))
    return lambda tasks: (done.result() for done in as_completed([pool.submit(row_of_cell, *task) for task in tasks]))


def _rows(layout: Grid, settings: Settings, run_all: Callable[[list[Task]], Outcomes], progress: bool) -> list[Row]:
    """First the cells that others are compared with, and then the others, grouped by those."""
    first = [cell for cell in layout.cells if cell.reference == cell.labels]
    rest = sorted((cell for cell in layout.cells if cell.reference != cell.labels), key=lambda cell: cell.reference)
    stages = [cells[mpi.rank() :: mpi.size()] for cells in (first, rest)]
    rows: dict[tuple[str, ...], Row] = {}
    printed: set[str] = set()
    hidden = None if progress and mpi.is_main_process() else True
    with tqdm(desc=layout.name, total=sum(map(len, stages)), unit=" cells", leave=False, disable=hidden) as bar:
        for cells in stages:
            found = []
            for row, lines in run_all([(cell, settings, rows.get(cell.reference)) for cell in cells]):
                found.append(row)
                for line in lines:
                    if line not in printed:
                        printed.add(line)
                        bar.write(line)
                bar.update()
            rows |= {row.labels: row for part in mpi.allgather(found) for row in part}
    return [rows[cell.labels] for cell in layout.cells]
