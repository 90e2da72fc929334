"""Cobaya's files and its lock. `cobaya.run` deletes and writes files before it has the lock, or has built the model."""

import os
from collections.abc import Iterable
from typing import Any

from cobaya.log import LoggedError
from cobaya.output import FileLock, Output, OutputReadOnly
from cobaya.sampler import check_sampler_info

from ladder_likelihoods.adapter.inputs import Info, copy_of
from ladder_likelihoods.adapter.logs import silence
from ladder_likelihoods.errors import InputError, Outdated


def saved_record(prefix: str, infix: str | None) -> Info | None:
    """ROOT.updated.yaml as Cobaya reads it, which brings back the run's Python functions if it can."""
    return OutputReadOnly(prefix, infix).get_updated_info()


class KeptOutput(Output):
    """Cobaya's output for a run whose files are already locked, checked and cleared. It deletes nothing."""

    def __init__(self, prefix: str, resume: bool, infix: str | None, chains: Iterable[os.PathLike[str]]):
        super().__init__(prefix, resume=resume, infix=infix)
        self._chains = list(map(str, chains))

    def find_collections(self, name: Any = None, extension: Any = None) -> list[str]:
        return self._chains

    def delete_file_or_folder(self, filename: str) -> None:
        """Cobaya's patterns also match users' files, such as ROOT.2024.txt and ROOT_1.txt."""

    def resumed_sampler(self, saved: Info, updated: Info) -> Info:
        """The `sampler` block with which to go on from the `saved` record. Outdated if there is none."""
        self._old_updated_info = saved  # which the sampler compares its options with
        old, new = copy_of(saved.get("sampler")), copy_of(updated["sampler"])
        for name in set(old or ()) & set(new):
            if "seed" in new[name]:
                seed = new[name]["seed"]
                old[name]["seed"] = new[name]["seed"] = old[name].get("seed") if seed is None else seed
        try:
            with silence():
                return check_sampler_info(old, new, is_resuming=True)
        except LoggedError:
            raise Outdated("These chains were made by another sampler, or with other options of it.") from None

    def write_records(self, given: Info | None, record: Info) -> None:
        """ROOT.input.yaml, if the input is given, and ROOT.updated.yaml."""
        self.check_and_dump_info(given, record, check_compatible=False)


class Lock(FileLock):
    """Cobaya's lock on a run. Cobaya's own answer to a second process is a file that stops the first one too."""

    def lock_error(self) -> None:
        name = self.lock_file.removesuffix(".locked").removesuffix(".input.yaml")
        raise InputError(
            f"Another process is writing {name}. Wait for it, or choose another place with -o. Processes that mpiexec "
            "starts share a run only if mpi4py is installed. On a disk without file locks, set "
            "COBAYA_USE_FILE_LOCKING=False."
        )
