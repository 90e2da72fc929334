"""Long computations as jobs that run in parallel. Each result is saved at once, so a second attempt resumes."""

import hashlib
import zipfile
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed
from tqdm import tqdm

from ladder_likelihoods.files import atomic_write

Key = TypeVar("Key", bound=Hashable)
Result = dict[str, Any]  # of numbers, text and arrays
Job = partial[Result]


@dataclass(frozen=True)
class SavedJobs:
    """A folder of results. `stamp` stands for all that decides them, other than each job's own arguments."""

    folder: Path
    stamp: str

    def run(self, jobs: Mapping[Key, Job], workers: int, title: str, progress: bool = True) -> None:
        """Run the jobs whose results are missing or damaged. `workers` = -1 uses every core."""
        waiting = {path: job for job in jobs.values() if not _is_whole(path := self._file(job))}
        finished = Parallel(workers, batch_size=1, return_as="generator_unordered")(
            delayed(_run)(job, path) for path, job in waiting.items()
        )
        for _ in tqdm(finished, title, len(jobs), initial=len(jobs) - len(waiting), unit=" jobs", disable=not progress):
            pass

    def results(self, jobs: Mapping[Key, Job]) -> dict[Key, Result]:
        return {key: _load(self._file(job)) for key, job in jobs.items()}

    def _file(self, job: Job) -> Path:
        """Named for everything that decides the result, so that a changed job never finds an old one."""
        call = repr((self.stamp, job.func.__qualname__, job.args, job.keywords))
        return self.folder / f"{job.func.__name__.strip('_')}-{hashlib.sha256(call.encode()).hexdigest()[:20]}.npz"


def _run(job: Callable[[], Result], path: Path) -> None:
    result = job()
    with atomic_write(path) as stream:
        np.savez(stream, **result)


def _is_whole(path: Path) -> bool:
    try:
        return bool(_load(path))
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return False


def _load(path: Path) -> Result:
    with path.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive:
        return {name: array if array.ndim else array.item() for name, array in archive.items()}
