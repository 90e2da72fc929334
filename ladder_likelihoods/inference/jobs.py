"""Long computations as jobs for the pool. Each result is saved at once, so a second attempt resumes."""

import hashlib
import io
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from tqdm import tqdm

from ladder_likelihoods.inference.pool import Pool
from ladder_likelihoods.inference.store import Store

Key = TypeVar("Key", bound=Hashable)
JobResult = dict[str, Any]  # of numbers, text and arrays
Job = partial[JobResult]
_MARK = b"ladder-likelihoods jobs 1"


def run_jobs(jobs: Mapping[Key, Job], pool: Pool, path: Path, stamp: str, progress: bool) -> dict[Key, JobResult]:
    """The result of each job, from the store at `path` if it is there, and else from the pool.

    A result is kept under its job's function and arguments, and the `stamp`, which stands for all else that decides it.
    """
    store = Store(path, _MARK, key_size=hashlib.sha256().digest_size)
    keys = {name: _key(job, stamp) for name, job in jobs.items()}
    waiting = list({keys[name]: job for name, job in jobs.items() if keys[name] not in store}.items())
    finished = pool.as_finished(_packed_result, [job for _, job in waiting])
    done = len(jobs) - len(waiting)
    for place, result in tqdm(finished, path.stem, len(jobs), initial=done, unit=" jobs", disable=not progress):
        store.add([(waiting[place][0], result)])
    return {name: _unpacked(store[key]) for name, key in keys.items()}


def _key(job: Job, stamp: str) -> bytes:
    return hashlib.sha256(repr((stamp, job.func.__qualname__, job.args, job.keywords)).encode()).digest()


def _packed_result(job: Callable[[], JobResult]) -> bytes:
    np.savez(stream := io.BytesIO(), **job())
    return stream.getvalue()


def _unpacked(packed: bytes) -> JobResult:
    with np.load(io.BytesIO(packed), allow_pickle=False) as archive:
        return {name: array if array.ndim else array.item() for name, array in archive.items()}
