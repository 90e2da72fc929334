"""The container of saved models: one .npz with JSON metadata and a format version, and no pickle."""

import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import PathLike, atomic_write

Arrays = dict[str, NDArray[Any]]


def write_archive(path: PathLike, kind: str, version: int, metadata: dict[str, Any], arrays: Arrays) -> None:
    header = json.dumps({"format": f"ladder-likelihoods {kind}", "format_version": version, **metadata})
    entries: dict[str, Any] = {"metadata": np.array(header), **arrays}
    with atomic_write(path) as stream:
        np.savez_compressed(stream, **entries)


def read_archive(path: Path, kind: str, version: int) -> tuple[dict[str, Any], Arrays]:
    """The metadata and arrays of a file of this kind, whose format is no newer than `version`."""
    try:
        with path.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive:
            arrays = dict(archive)
        metadata = json.loads(str(arrays.pop("metadata", "null")))
    except (OSError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise damaged(path, kind, error) from None
    if not isinstance(metadata, dict) or metadata.get("format") != f"ladder-likelihoods {kind}":
        raise InputError(f"{path} is not a ladder-likelihoods {kind}. Give a file that `ladder` wrote.")
    found = metadata.get("format_version")
    if not isinstance(found, int) or not 1 <= found <= version:
        raise InputError(
            f"{path} has format version {found}, and this release reads up to version {version}. Upgrade "
            "ladder-likelihoods to open it."
        )
    return metadata, arrays


def damaged(path: Path, kind: str, cause: object) -> InputError:
    return InputError(f"{path} is damaged, or is not a {kind} ({cause}). Copy it again, or make it anew.")
