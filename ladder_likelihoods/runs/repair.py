"""Cobaya writes its files in place, so a kill or a full disk can cut one short. This makes them whole again."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ladder_likelihoods.files import atomic_write
from ladder_likelihoods.run_files import RECORDS, Root


@contextmanager
def kept_whole(root: Root, resumes: bool) -> Iterator[None]:
    """Repair a run after it fails. The records that a resume rewrites are copied first."""
    for record, copy in _copies(root).items():
        copy.unlink(missing_ok=True)
        if resumes and record.exists():
            with atomic_write(copy) as stream:
                stream.write(record.read_bytes())
    try:
        yield
    except BaseException:
        repair(root)
        raise
    for copy in _copies(root).values():
        copy.unlink(missing_ok=True)


def repair(root: Root) -> None:
    """The caller holds the lock, and has claimed the root."""
    for record, copy in _copies(root).items():
        if copy.exists():
            copy.replace(record)
    chains = root.chains()
    for path in [*chains, root.file(".progress")]:
        with suppress(FileNotFoundError):
            if not (content := path.read_bytes()).endswith(b"\n"):
                os.truncate(path, content.rfind(b"\n") + 1)
    for path in chains:
        if path.read_bytes().count(b"\n") < 2:  # no sample below the header
            path.unlink()
    # The sampler can learn these two again.
    for path, is_whole in ((root.file(".covmat"), _is_square), (root.file(".checkpoint"), _is_checkpoint)):
        with suppress(FileNotFoundError):
            if not ((text := path.read_text()).endswith("\n") and is_whole(text)):
                path.unlink()


def _copies(root: Root) -> dict[Path, Path]:
    return {record: record.with_name(f".{record.name}.copy") for record in map(root.file, RECORDS)}


def _is_square(text: str) -> bool:
    rows = text.splitlines()[1:]
    return bool(rows) and len(rows) == len(rows[-1].split())


def _is_checkpoint(text: str) -> bool:
    return "mpi_size" in text
