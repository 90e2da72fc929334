"""Cobaya writes its files in place, so a kill or a full disk can cut one short. This makes them whole again."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ladder_likelihoods.files import atomic_write
from ladder_likelihoods.runs.chains import chain_files

_RECORDS = (".input.yaml", ".updated.yaml")


@contextmanager
def kept_whole(root: Path, resume: bool) -> Iterator[None]:
    """Repair a run before it resumes and after it fails. The records that a resume rewrites are copied first."""
    copies = {Path(f"{root}{end}"): root.with_name(f".{root.name}{end}.copy") for end in _RECORDS}
    if resume:
        _repair(root, copies)
        for record, copy in copies.items():
            if record.exists():
                with atomic_write(copy) as stream:
                    stream.write(record.read_bytes())
    else:
        _discard(copies)
    try:
        yield
    except BaseException:
        _repair(root, copies)
        raise
    _discard(copies)


def _discard(copies: dict[Path, Path]) -> None:
    for copy in copies.values():
        copy.unlink(missing_ok=True)


def _repair(root: Path, copies: dict[Path, Path]) -> None:
    for record, copy in copies.items():
        if copy.exists():
            copy.replace(record)
    for path in [*chain_files(root), Path(f"{root}.progress")]:
        with suppress(FileNotFoundError):
            os.truncate(path, path.read_bytes().rfind(b"\n") + 1)
    for path in chain_files(root):
        if path.read_bytes().count(b"\n") < 2:  # no sample below the header
            path.unlink()
    # The sampler can learn these two again.
    for path, is_whole in ((Path(f"{root}.covmat"), _is_square), (Path(f"{root}.checkpoint"), _is_checkpoint)):
        with suppress(FileNotFoundError):
            if not ((text := path.read_text()).endswith("\n") and is_whole(text)):
                path.unlink()


def _is_square(text: str) -> bool:
    rows = text.splitlines()[1:]
    return bool(rows) and len(rows) == len(rows[-1].split())


def _is_checkpoint(text: str) -> bool:
    return "mpi_size" in text
