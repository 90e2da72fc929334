"""Long computations as jobs that run in parallel. Each result is saved at once, so a second attempt resumes."""

import hashlib
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed
from tqdm import tqdm

from ladder_likelihoods import __version__
from ladder_likelihoods.files import atomic_write

Key = TypeVar("Key", bound=Hashable)
Result = dict[str, Any]  # of numbers, text and arrays
Job = partial[Result]


def run_jobs(jobs: Mapping[Key, Job], folder: Path, workers: int, title: str, progress: bool = True) -> None:
    """Run the jobs whose results are not yet in the folder. `workers` = -1 uses every core."""
    waiting = {path: job for job in jobs.values() if not (path := _result_file(job, folder)).exists()}
    finished = Parallel(workers, batch_size=1, return_as="generator_unordered")(
        delayed(_run)(job, path) for path, job in waiting.items()
    )
    for _ in tqdm(finished, title, len(jobs), initial=len(jobs) - len(waiting), unit=" jobs", disable=not progress):
        pass


def job_results(jobs: Mapping[Key, Job], folder: Path) -> dict[Key, Result]:
    return {key: _load(_result_file(job, folder)) for key, job in jobs.items()}


def _result_file(job: Job, folder: Path) -> Path:
    """Named for everything that decides the result, so that a changed job never finds an old one."""
    call = repr((__version__, job.func.__qualname__, job.args, job.keywords))
    return folder / f"{job.func.__name__.strip('_')}-{hashlib.sha256(call.encode()).hexdigest()[:20]}.npz"


def _run(job: Callable[[], Result], path: Path) -> None:
    result = job()
    with atomic_write(path) as stream:
        np.savez(stream, **result)


def _load(path: Path) -> Result:
    with np.load(path, allow_pickle=False) as archive:
        return {name: array if array.ndim else array.item() for name, array in archive.items()}
